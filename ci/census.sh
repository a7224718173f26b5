#!/usr/bin/env bash
# `make run`: the namespace census for refperf and perf, on the running kernel and in a VM.
set -euo pipefail
# shellcheck source=ci/common.sh
. "$(dirname "$0")/common.sh"

series=6.12
perfconform kernels --fetch "$series" >/dev/null
if ! perf --version >/dev/null 2>&1; then
    say "no perf is installed, so the catalog's perf $series records the running kernel too"
    use_catalog_perf "$series"
fi

local_works() {
    local probe='from perfconform.targets.local import why_not_local as why; raise SystemExit(why() or 0)'
    can_be_root && as_root "to see whether the running kernel can be recorded" python -c "$probe"
}

if local_works; then
    record_as_root --kernel local --kernel "$series" -k census
else
    say "the running kernel cannot be recorded from here, so only the VM runs"
    perfconform run --kernel "$series" -k census
fi
