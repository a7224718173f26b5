#!/usr/bin/env bash
# `make test`: everything that CI runs.
set -euo pipefail
# shellcheck source=ci/common.sh
. "$(dirname "$0")/common.sh"

can_be_root || die "the tests record system-wide and start a Docker engine, which takes root or sudo"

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

say "the suite on the running kernel and with Docker, and the census on the oldest and newest kernel"
record_as_root --kernel local --docker
perfconform run --kernel 5.10 --kernel 7.x -k census --out perfconform-out/census

say "tests"
corpus=()
[ ! -e ../shared ] || corpus=(--require-corpus)
as_root "for the tests that record, mount and start containers" \
    env HYPOTHESIS_STORAGE_DIRECTORY=/tmp/perfconform-hypothesis pytest -q -p no:cacheprovider \
    "${corpus[@]}"
