#!/bin/sh
# Record the bundles of suites/tests/recorded again, in a VM. Run it as root.
# Usage: ci/record_bundles.sh [RECORDER--SCENARIO]...     The default is all that are there.
#
# Paths end up in recordings, so this checkout is first installed in a neutral place.
set -eu

checkout=$(cd "$(dirname "$0")/.." && pwd)
recorded=$checkout/suites/tests/recorded
place=/opt/perfconform-recorded
[ $# -gt 0 ] || set -- "$recorded"/*.tar.xz

[ -d $place/venv ] || /usr/bin/python3 -m venv $place/venv
$place/venv/bin/pip install --quiet "$checkout"
unset PYTHONPATH
export PATH=$place/venv/bin:/usr/bin:/bin:/usr/sbin PERFCONFORM_CACHE=$place/cache
cd $place
perfconform kernels --fetch 7.x

for recorder in refperf perf; do
    chosen=$(basename -s .tar.xz "$@" | sed -n "s/^$recorder--/-k /p")
    [ -n "$chosen" ] || continue
    rm -rf out
    # shellcheck disable=SC2086
    perfconform run --kernel 7.x --recorder $recorder --out out $chosen
    if grep -rlF -e "$checkout" -e "$HOME/" out/bundles; then
        echo "these files hold a path of this machine" >&2
        exit 1
    fi
    for bundle in out/bundles/*; do
        tar --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 \
            -cJf "$recorded/${bundle#*--}.tar.xz" -C "$bundle" .
    done
done
