#!/bin/busybox sh
# Process 1 of a guest. It starts on the small root that boot_root.py made, builds the real root on a
# tmpfs, and runs the command. Nothing else runs: no udev, no network.

export PATH=/bin
NINE_P=version=9p2000.L,trans=virtio,access=any,msize=512000

# Each of these takes an absolute path of the host, which is also the path in the guest.
# Only `show` can be given another.
show() {
    place=/new${2:-$1}
    if [ -d "/host$1" ]; then
        [ -d "$place" ] || mkdir -p "$place"
    else
        mkdir -p "${place%/*}"
        [ -e "$place" ] || : >"$place"
    fi
    mount -o bind "/host$1" "$place" || echo "init: cannot show $1"
}

show_if_hidden() {
    [ -e "/new$1" ] || show "$1"
}

# Writes stay in the guest. A kernel without overlayfs gets an empty folder instead.
make_writable() {
    layer=/layers/$((layers += 1))
    mkdir -p "$layer/upper" "$layer/work" "/new$1"
    chmod 1777 "$layer/upper"
    mount -t overlay -o "lowerdir=/host$1,upperdir=$layer/upper,workdir=$layer/work" \
        overlay "/new$1" || mount -t tmpfs tmpfs "/new$1"
}

share() {
    mkdir -p "/new$1"
    mount -t 9p -o "$NINE_P,cache=none" shared "/new$1"
}

# Runs on the real root, where a link resolves as it does on the host.
link_if_hidden() {
    [ -e "$1" ] || { $busybox mkdir -p "${1%/*}" && $busybox ln -s "$2" "$1"; }
}

set -e
# This root is not cached, which makes each start of a program from it slow.
if [ "$1" != moved ]; then
    mount -t tmpfs -o mode=755 tmpfs /new
    cp -dR /bin /init /plan /skeleton /new/
    cd /new
    mkdir old new host layers proc
    pivot_root . old
    exec /init moved
fi
mount -t proc proc /proc
umount -l /old

mount -t 9p -o "$NINE_P,ro,cache=loose" host /host
mount -t tmpfs -o mode=755 tmpfs /new
cp -dR /skeleton/. /new/
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs devtmpfs /new/dev
mkdir -p /new/dev/pts /new/dev/shm
mount -t devpts -o gid=5,mode=620 devpts /new/dev/pts
mount -t tmpfs tmpfs /new/dev/shm
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr
mount -t cgroup2 cgroup2 /new/sys/fs/cgroup || :
mount -t tracefs tracefs /new/sys/kernel/tracing || :
mount -t 9p -o "$NINE_P,cache=none" control /new/run/vm/control
cp /bin/busybox /new/run/vm/
. /plan

# Unlike chroot, this leaves the guest free to create user namespaces.
cd /new
pivot_root . run/vm/old
busybox=/run/vm/busybox
$busybox umount -l /run/vm/old
$busybox ip link set lo up || :
echo perfconform >/proc/sys/kernel/hostname
# Debian's s390x kernel can compile BPF programs, and does so only when told to.
[ ! -e /proc/sys/net/core/bpf_jit_enable ] || echo 1 >/proc/sys/net/core/bpf_jit_enable
ulimit -n 65536

set +e
: >/run/vm/control/alive
(run_command) </dev/null
echo $? >/run/vm/control/status
# The console is slow, and what it has not sent yet would be lost.
$busybox stty -F /dev/console onlcr
exec $busybox reboot -f
