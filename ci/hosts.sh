#!/usr/bin/env bash
# `make hosts`: `make run` as a new user meets it. For each Debian release, in a minimal root, from
# a fresh clone of HEAD, as an ordinary user with sudo.
# Usage: ci/hosts.sh [RELEASE[:unlabelled]]...
# In an unlabelled root no apt source names Debian, as on Ubuntu.
set -euo pipefail
self=$(realpath "$0")
# shellcheck source=ci/common.sh
. "$(dirname "$0")/common.sh"

# What a root needs to reach the network as this machine does.
PASSED=(http_proxy https_proxy no_proxy PIP_INDEX_URL PERFCONFORM_NO_KVM)
CERTIFICATES=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}

# Let apt read the index from a folder with another label, and only the packages from the mirror.
unlabel() {
    local root=$1 release=$2 mirror=$3 index=main/binary-amd64/Packages
    local suite=$root/srv/other/dists/$release
    mkdir -p "$suite/${index%/*}"
    /usr/lib/apt/apt-helper cat-file "$root"/var/lib/apt/lists/*_Packages* >"$suite/$index"
    printf '%s\n' "Origin: Other" "Label: Other" "Codename: $release" "Date: $(date -Ru)" \
        "Architectures: amd64" "Components: main" "SHA256:" \
        " $(sha256sum <"$suite/$index" | cut -d' ' -f1) $(stat -c%s "$suite/$index") $index" \
        >"$suite/Release"
    printf '%s\ttype:%s\n' file:/srv/other index "$mirror" deb >"$root/srv/other/mirrors"
    echo "deb [trusted=yes] mirror+file:/srv/other/mirrors $release main" >"$root/etc/apt/sources.list"
}

# Runs in a mount namespace of its own, so none of its mounts is seen outside or outlives it.
try_in() {
    local root=$1 release=${2%:unlabelled} mirror=$3 name
    # As for the catalog, a snapshot of the archive may serve as the mirror. Signatures are checked.
    mmdebstrap --quiet --variant=apt --skip=cleanup/apt/lists \
        --aptopt='Acquire::Check-Valid-Until "false"' \
        --include=sudo,make,ca-certificates,passwd,mount "$release" "$root" "deb $mirror $release main"
    [ "$release" = "$2" ] || unlabel "$root" "$release" "$mirror"
    rm -f "$root"/var/lib/apt/lists/*_*
    cp /etc/hosts /etc/resolv.conf "$root/etc/"
    cp "$CERTIFICATES" "$root/etc/outside.crt"
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
    echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
    echo 'Defaults !fqdn, env_keep += "http_proxy https_proxy no_proxy"' >"$root/etc/sudoers.d/network"
    echo 'Acquire::https::CaInfo "/etc/outside.crt";' >"$root/etc/apt/apt.conf.d/outside"
    chroot "$root" useradd --create-home user
    git -c safe.directory='*' clone --quiet --no-hardlinks . "$root/home/user/perfconform"
    chroot "$root" chown -R user: /home/user

    local settings=(HOME=/home/user PATH=/usr/bin:/bin {SSL_CERT_FILE,PIP_CERT}"=/etc/outside.crt")
    for name in "${PASSED[@]}"; do
        [ -z "${!name:-}" ] || settings+=("$name=${!name}")
    done
    mount --bind "$root" "$root"
    for name in proc sys dev; do
        mount --rbind "/$name" "$root/$name"
    done
    cd "$root"
    # Unlike chroot, this leaves the scenarios free to create user namespaces.
    pivot_root . mnt
    hash -r
    umount --lazy /mnt
    exec setpriv --reuid=user --regid=user --init-groups \
        env -i "${settings[@]}" make -C /home/user/perfconform run
}

if [ "${1:-}" = --in ]; then
    [ "$(readlink /proc/self/ns/mnt)" != "$(readlink "/proc/$PPID/ns/mnt")" ] ||
        die "--in is for this script alone"
    shift
    try_in "$@"
fi

[ $# -gt 0 ] || set -- bookworm trixie:unlabelled forky
for host; do
    [[ $host =~ ^[a-z]+(:unlabelled)?$ ]] || die "usage: $0 [RELEASE[:unlabelled]]..."
done
command -v mmdebstrap >/dev/null || die "this needs mmdebstrap: apt-get install mmdebstrap"
can_be_root || die "making a root takes root or sudo"
mirror=$(python -c 'from perfconform_images.mirror import choose_mirrors as m; print(m()[0])')

folder=$(mktemp -d -p "${TMPDIR:-/var/tmp}" perfconform-hosts.XXXXXX)
chmod 755 "$folder"
trap 'as_root "to remove the roots" rm -rf --one-file-system "$folder"' EXIT
kept=("SSL_CERT_FILE=$CERTIFICATES")
for name in "${PASSED[@]}"; do
    kept+=("$name=${!name:-}")
done

failed=()
for host; do
    say "$host"
    as_root "to make a root and enter it" env "${kept[@]}" unshare --mount --propagation private \
        "$self" --in "$folder/${host/:/-}" "$host" "$mirror" || failed+=("$host")
done
[ ${#failed[@]} = 0 ] || die "make run failed in: ${failed[*]}"
say "make run passed in: $*"
