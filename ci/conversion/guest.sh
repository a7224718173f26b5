# Runs in the guest, in the shared folder, with the folders of an old and a new perf, each followed
# by the program's place in it. All that a recording names is under /run/suite, not on the host.
set -eu
shared=$PWD
mkdir -p /run/suite/out /run/suite/old /run/suite/new
cp workload /run/suite
mount --bind "$1" /run/suite/old
mount --bind "$3" /run/suite/new
cd /run/suite/out
echo guest > /proc/sys/kernel/hostname
busybox ip link set lo up

# Argument names that are CTF keywords, or that perf gives to a field of its own.
echo 'p:suite/awkward do_sys_openat2 event=%di:s32 string=+0(%si):ustring perf_ip=%si:x64' \
    'small=%di:s8' > /sys/kernel/tracing/kprobe_events
echo 'p:suite/arrays do_sys_openat2 shorts=+0(%dx):s16[3] words=+0(%si):x32[2]' \
    >> /sys/kernel/tracing/kprobe_events

record() {
    name=$1 mode=$2
    shift 2
    "$perf" record -q -B -N --no-bpf-event --sample-cpu -o "$name" "$@" -- /run/suite/workload "$mode"
}
clock=cpu-clock/period=2000000/

perf=/run/suite/old/$2
record callchains.data tasks -e $clock -g -k monotonic --namespaces
record fields.data tasks -e $clock -e page-faults/period=9,call-graph=no/ -P -d -W --transaction \
    --intr-regs=ip --call-graph dwarf,64
record group.data work -e "{$clock,page-faults,context-switches}:S" --no-inherit
record same-name.data work -e cpu-clock -e cpu-clock -F 500
record tracepoints.data tasks -e sched:sched_switch/call-graph=fp/ -e sched:sched_process_exec \
    -e raw_syscalls:sys_enter --filter 'id != 228' -e syscalls:sys_enter_openat \
    -e syscalls:sys_exit_openat
record keywords.data work -e suite:awkward
record kprobe-arrays.data work -e suite:arrays
record byte-arrays.data connection -e sock:inet_sock_set_state
record names.data names -e task:task_rename -e $clock
record not-ascii.data not-ascii -e task:task_rename
record bpf-output.data bpf-output -e bpf-output/no-inherit/ -T --per-thread
record overwrite.data tasks -e $clock --overwrite
record - tasks -e $clock -e sched:sched_process_exec > pipe.data

perf=/run/suite/new/$4
record zstd.data tasks -e $clock -g -z
record threads.data tasks -e $clock --threads

cp -r . "$shared/out"
