#!/bin/sh
# Have `explore` look for each fault of suites/tests/planted.py, on the running kernel. Each must be
# found within 300 cases, and be shrunk to one file of at most five steps. It needs root.
#
# usage: ci/explore_planted.sh [SEED [FAULT...]]
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/.venv/bin/python planted=$root/suites/tests/planted.py
seed=${1:-1}
[ $# -eq 0 ] || shift
out=$(mktemp -d)
status=0

# shellcheck disable=SC2046 # each fault's name is one word
[ $# -gt 0 ] || set -- $("$python" "$planted")
for fault; do
    printf '#!/bin/sh\nexec "%s" "%s" %s "$@"\n' "$python" "$planted" "$fault" >"$out/$fault"
    chmod +x "$out/$fault"
    code=0
    "$root/.venv/bin/perfconform" explore --seed "$seed" --cases 300 --first \
        --recorder "$out/$fault" --out "$out/$fault.out" >"$out/$fault.log" 2>&1 || code=$?
    files=$(find "$out/$fault.out/found" -name '*.yaml' | wc -l)
    steps=$(find "$out/$fault.out/found" -name '*.yaml' -exec cat {} + | grep -c '^ *- ' || true)
    cases=$(sed -n "s/^local: $fault: \([0-9]* cases*\).*/\1/p" "$out/$fault.log")
    verdict=found
    [ "$code" -eq 1 ] && [ "$files" -eq 1 ] && [ "$steps" -le 5 ] || verdict=MISSED status=1
    echo "$verdict  $fault: $cases, $files file, $steps steps"
done
echo "the scenarios and logs are in $out"
exit "$status"
