.PHONY: run check test matrix hosts clean

# The namespace census, for refperf and perf, on the running kernel and in a VM.
run:
	@ci/setup.sh run
	@ci/census.sh

# Before each commit: lint, layers, types and all tests but those marked vm, docker or slow.
check:
	@ci/setup.sh test
	@ci/test.sh --quick

# Lint, types, every test, the local suite, and the census on the oldest and the newest kernel.
test:
	@ci/setup.sh test
	@ci/test.sh

# Every scenario on every kernel of the catalog.
matrix:
	@ci/setup.sh run
	.venv/bin/perfconform run --kernel all -n 2

# `make run` as an ordinary user, in minimal roots of three Debian releases.
hosts:
	@ci/setup.sh run
	@ci/hosts.sh

clean:
	rm -rf .venv perfconform-out
