# shellcheck shell=bash
# Shared by the scripts behind `make`. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
export PATH="$PWD/.venv/bin:$PATH:/usr/sbin:/sbin"

say() { printf '==> %s\n' "$*" >&2; }

die() {
    say "$@"
    exit 3
}

can_be_root() { [ "$(id -u)" = 0 ] || command -v sudo >/dev/null; }

# as_root WHY COMMAND...: run COMMAND as root, and say why if that takes sudo.
as_root() {
    local why=$1
    shift
    if [ "$(id -u)" = 0 ]; then
        "$@"
        return
    fi
    say "using sudo $why"
    local passed=("PATH=$PATH" PYTHONDONTWRITEBYTECODE=1) name
    passed+=("PERFCONFORM_CACHE=${PERFCONFORM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfconform}")
    for name in PERFCONFORM_MIRROR PERFCONFORM_NO_KVM DOCKER_HOST http_proxy https_proxy; do
        [ -z "${!name:-}" ] || passed+=("$name=${!name}")
    done
    sudo env "${passed[@]}" "$@"
}

# record_as_root ARGUMENT...: `perfconform run` as root, with its output left to the user.
record_as_root() {
    local status=0
    python -m compileall -q harness impl suites vm-images # or root would own the byte code
    as_root "to record system-wide on the running kernel" perfconform run "$@" || status=$?
    [ "$(id -u)" = 0 ] || [ ! -e perfconform-out ] || sudo chown -R "$(id -u):$(id -g)" perfconform-out
    return "$status"
}

# use_catalog_perf SERIES: put that build of perf first on PATH.
use_catalog_perf() {
    local perf
    perf=$(python -c 'import sys, perfconform_images as i; print(i.perf(sys.argv[1]).executable)' "$1")
    PATH="$(dirname "$perf"):$PATH"
}
