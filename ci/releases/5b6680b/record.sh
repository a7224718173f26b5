#!/bin/sh
# Record this release's bundles into runs/, all of them in VMs. ../README.md says where to run it.
set -eu

scenarios() {
    for name; do
        echo --scenario "$(find scenarios shipped/scenarios -name "$name.yaml")"
    done
}

# Some of these fail or end in an error on purpose.
run() {
    out=runs/$1 flags=$2
    shift 2
    # shellcheck disable=SC2046,SC2086
    perfconform run --out "$out" --timeout 120 $flags $(scenarios "$@") || [ $? -ne 2 ]
}

if [ "${1:-}" = docker ]; then
    run docker '--docker --recorder refperf --recorder perf-6.12' own-containers
    exit
fi

suites=$(python -c 'import perfconform_suites as suites; print(*suites.__path__)')
mkdir -p shipped
cp -r "$suites/scenarios" "$suites/known_failures" shipped/

run pair '--kernel 6.12 --recorder refperf --recorder perf' own-steps own-failure \
    census-workload file-pipe symbols-decoy-outside threads-die-in-scan
run single '--kernel 6.12 --recorder refperf' own-lacking own-error census-flag-absent \
    census-one-cpu config-foreign file-compressed file-overflow file-sigint file-workload-missing \
    kernel-guestmount kernel-kptr-restrict kernel-modules kernel-paranoid-1-wide maps-build-id \
    maps-timeout namespaces-two-recorders symbols-jit-forced symbols-jit-foreign \
    threads-any-workers threads-born-in-scan
run profile '--kernel 6.12 --recorder profile.yaml' own-profile

python - "$0" <<'END'
import sys

import perfconform_images as images
from perfconform.vm import run_in_vm

script = f"PERFCONFORM_CACHE={images.cache_folder()} {sys.argv[1]} docker"
sys.exit(run_in_vm(images.kernel("6.12"), script, ".", timeout=400))
END

perfconform judge runs/pair/bundles --write-known-failures written.yaml --out out/written
rm -r out console.log runs/*/logs runs/*/report.html runs/*/summary.md runs/*/junit.xml
perfconform readers --export fixtures -k records- -k samples-every -k samples-branch -k simd \
    -k only-ip -k only-tid -k damage-magic

lines() { echo "replay/$(sha256sum <"$1" | cut -c-16).jsonl"; }
refperf dump --describe >replay/declaration.json
for file in fixtures/records-*.data fixtures/samples-*.data; do
    refperf dump "$file" >"$(lines "$file")"
done
# One silent misread, so that a failure is frozen too.
refperf dump fixtures/samples-only-tid.data >"$(lines fixtures/samples-only-ip.data)"
