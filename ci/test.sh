#!/usr/bin/env bash
# `make test`: every test. With --quick, `make check`: no VM, Docker or slow test.
set -euo pipefail
# shellcheck source=ci/common.sh
. "$(dirname "$0")/common.sh"

[ $# = 0 ] || [ "$*" = --quick ] || die "usage: $0 [--quick]"
quick=${1:-}
can_be_root || die "the tests record system-wide and start a Docker engine, which takes root or sudo"

run_tests() {
    as_root "for the tests that record, mount and start containers" \
        env HYPOTHESIS_STORAGE_DIRECTORY=/tmp/perfconform-hypothesis pytest -q -p no:cacheprovider "$@"
}

say "lint, layers and types"
ruff check .
ruff format --check .
lint-imports --no-cache
mypy
mypy ci/*.py ci/action/*.py ci/conversion/*.py
shellcheck -x .ci/run ci/*.sh

say "kernels and perf builds"
perfconform kernels --fetch
# Debian's perf 6.1 is the one that converts to CTF, and the tests' peer on every distribution.
use_catalog_perf 6.1

# No engine answers here, so each run starts a private one and yours is left alone.
export DOCKER_HOST=unix://$PWD/.venv/no-engine.sock

say "the tests that need no VM"
# They start Python a thousand times, and under sudo it may not write byte code.
python -m compileall -q harness impl suites vm-images
chosen="not vm"
[ -z "$quick" ] || chosen+=" and not docker and not slow"
corpus=()
[ ! -e ../shared ] || corpus=(--require-corpus)
# Many tests wait for a timeout or an engine, so there is one more worker than cores.
run_tests -m "$chosen" -n $(($(nproc) + 1)) --dist worksteal "${corpus[@]}"
[ -z "$quick" ] || exit 0

# Each of these two keeps one core busy, so they run side by side.
say "the suite on the running kernel and with Docker; its output comes after the next part's"
local_log=$(mktemp)
record_as_root --kernel local --docker >"$local_log" 2>&1 &
local_run=$!

say "the tests that boot a VM"
status=0
run_tests -m vm || status=$?
wait "$local_run" || status=$?
cat "$local_log"
rm "$local_log"
[ "$status" = 0 ] || exit "$status"

say "the census on the oldest and the newest kernel, and on a big-endian one"
perfconform run --kernel 6.1:s390x --kernel 5.10 --kernel 7.x -k census -n 2 --out perfconform-out/census
