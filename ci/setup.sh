#!/usr/bin/env bash
# Install what `make run` needs, or `make check` and `make test`: system packages, then .venv.
# Usage: ci/setup.sh run|test
set -euo pipefail
# shellcheck source=ci/common.sh
. "$(dirname "$0")/common.sh"

purpose=${1:-}
[ "$purpose" = run ] || [ "$purpose" = test ] || die "usage: $0 run|test"

# Each package, after the program or file by which it is recognized.
needs=(
    qemu-system-x86_64:qemu-system-x86 modprobe:kmod file:file ps:procps gpgv:gpgv
    static-busybox:busybox-static debian-keys:debian-archive-keyring debian-mirror:python-apt-common
)
[ "$purpose" = run ] || needs+=(
    babeltrace2:babeltrace2 dockerd:docker.io gcc:gcc /usr/include/stdio.h:libc6-dev
    objcopy:binutils unshare:util-linux gpg:gpg gpg-agent:gpg-agent git:git ssh:openssh-client
    /usr/sbin/sshd:openssh-server shellcheck:shellcheck browser:chromium
    qemu-system-s390x:qemu-system-s390x
)

find_python() {
    local candidate candidates=(python3 python3.{15,14,13,12,11} /usr/bin/python3)
    [ -z "${PERFCONFORM_PYTHON:-}" ] || candidates=("$PERFCONFORM_PYTHON")
    for candidate in "${candidates[@]}"; do
        if "$candidate" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

# no_python PYTHON: that one will not do, and no package can help.
no_python() {
    say "this takes Python 3.11 or later, with venv; $1 says: $("$1" --version 2>&1 || :)"
    say "get one, as with 'uv python install 3.13' or 'conda create -p DIR python=3.13', then run:"
    die "PERFCONFORM_PYTHON=/path/to/that/python make $purpose"
}

install_python() {
    ! find_python >/dev/null || return 0
    [ -z "${PERFCONFORM_PYTHON:-}" ] || no_python "$PERFCONFORM_PYTHON"
    local package=python3-venv
    if ! has /usr/bin/python3; then
        update_package_lists "python3 $package"
        apt_install python3
    fi
    if /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info >= (3, 11))'; then
        # Ubuntu 22.04 has this beside its older python3. Debian 11 has nothing.
        package=python3.11-venv
        { has apt-cache && can_be_root; } || no_python /usr/bin/python3
        update_package_lists "$package"
        apt_offers "$package" || no_python /usr/bin/python3
    fi
    update_package_lists "$package"
    apt_install "$package"
}

apt_offers() { apt-cache show "$1" 2>/dev/null | grep '^Package:' >/dev/null; }

apt_names_debian() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(LABEL)' | grep -x Debian
}

has() {
    case $1 in
    static-busybox) command -v busybox && ! ldd "$(command -v busybox)" ;;
    debian-keys) [ -n "${PERFCONFORM_KEYRING:-}" ] || compgen -G '/usr/share/keyrings/debian-archive-*' ;;
    debian-mirror) [ -n "${PERFCONFORM_MIRROR:-}" ] || compgen -G '/usr/share/python-apt/templates/[Dd]ebian.info' || apt_names_debian ;;
    browser) command -v chromium || command -v google-chrome ;;
    /*) [ -e "$1" ] ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

missing_packages() {
    local need
    for need in "${needs[@]}"; do
        has "${need%%:*}" || echo "${need#*:}"
    done
}

install_packages() {
    local missing
    mapfile -t missing < <(missing_packages)
    [ ${#missing[@]} -gt 0 ] || return 0
    update_package_lists "${missing[*]}"
    # Before Debian 13, this is part of another package.
    apt_offers qemu-system-s390x || missing=("${missing[@]/qemu-system-s390x/qemu-system-misc}")
    apt_install "${missing[@]}"
}

# update_package_lists WANTED: once. WANTED is what a user must install where this cannot.
update_package_lists() {
    [ -z "${lists_updated:-}" ] || return 0
    if ! grep -qE '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release 2>/dev/null; then
        die "this is neither Debian nor Ubuntu. Install what they call: $1"
    fi
    can_be_root || die "there is no sudo. As root, run: apt-get install $1"
    as_root "to update the package lists" apt-get -qq update ||
        say "some package lists could not be updated; trying with those that there are"
    lists_updated=1
}

apt_install() {
    say "installing system packages: $*"
    # The tests start an engine and an sshd of their own, so the packages' services stay off.
    as_root "to install them" env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 RUNLEVEL=1 \
        apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@" >/dev/null
}

install_venv() {
    local stamp=.venv/.$purpose-ready project=.
    [ ! "$stamp" -nt pyproject.toml ] || return 0
    say "installing perfconform and refperf into .venv"
    [ -x .venv/bin/pip ] || "$(find_python)" -m venv .venv
    [ "$purpose" = run ] || project='.[dev]'
    .venv/bin/pip install --quiet --disable-pip-version-check --editable "$project"
    .venv/bin/python -m compileall -q harness impl suites vm-images
    touch "$stamp"
}

# conda_create PREFIX PACKAGE: with micromamba, or else with conda's rattler library from PyPI.
conda_create() {
    if command -v micromamba >/dev/null; then
        micromamba create -qy -p "$1" -c conda-forge "$2" >/dev/null
        return
    fi
    .venv/bin/pip install --quiet --disable-pip-version-check 'py-rattler~=0.30.0' || return
    .venv/bin/python - "$@" <<'PYTHON'
import asyncio, sys
from rattler import VirtualPackage, install, solve

async def create(prefix, package):
    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)

asyncio.run(create(*sys.argv[1:]))
PYTHON
}

# Debian has neither of these. The known failures of the reader suite are those of samply 0.13.
install_from_conda_forge() {
    local package tool
    for package in samply=0.13 actionlint; do
        tool=${package%=*}
        [ ! -x ".venv/bin/$tool" ] || continue
        say "installing $package from conda-forge into .venv"
        conda_create "$PWD/.venv/tools/$tool" "$package" ||
            die "the tests need $package. Make conda-forge reachable, or link yours to .venv/bin/$tool"
        ln -sf "../tools/$tool/bin/$tool" .venv/bin/
    done
}

# unpack_program PACKAGE PROGRAM LIBRARIES: one program of a package, into .venv, with those of its
# dependencies that match LIBRARIES. The rest are a desktop or a compiler. The package is always
# Debian 12's, since the known failures of the reader suite are those of its version.
unpack_program() {
    local package=$1 program=$2 folder=.venv/tools/$1 depends libraries
    if [ -x ".venv/bin/$program" ] && [[ $(ldd ".venv/bin/$program") != *'not found'* ]]; then
        return
    fi
    update_package_lists "$package, and link its $program to .venv/bin/$program"
    say "unpacking $program from Debian's $package into .venv"
    rm -rf "$folder"
    depends=$(.venv/bin/python ci/unpack_package.py "$package" "$folder") ||
        die "the tests need $program of Debian 12's $package. Link yours to .venv/bin/$program"
    mapfile -t libraries < <(grep -oE "lib($3)[^ ,]*" <<<"$depends")
    apt_install "${libraries[@]}"
    ln -sfr "$(find "$folder" -type f -name "$program")" .venv/bin/
}

install_python
install_packages
install_venv
if [ "$purpose" = test ]; then
    install_from_conda_forge
    unpack_program hotspot hotspot-perfparser 'qt5(core|network)|dw|elf'
    unpack_program autofdo sample_merger 'google-glog|gflags|protobuf|ssl|elf'
fi
