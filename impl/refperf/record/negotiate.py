"""Find out what this kernel grants by asking it, and explain what it refuses."""

import errno
import os
import time

from refperf.abi import EventType, Flag, ReadFormat, SampleType
from refperf.errors import RefperfError, warn
from refperf.event_names import NAMED
from refperf.record import system
from refperf.record.attribute import Event, dummy_event
from refperf.record.target import EVERY_TASK

_UNSUPPORTED = (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.EOPNOTSUPP)
_CAP_SYS_ADMIN, _CAP_PERFMON = 21, 38
_HARDWARE = (EventType.HARDWARE, EventType.HW_CACHE, EventType.RAW)
_SAFE_IN_NMI = (time.CLOCK_MONOTONIC, time.CLOCK_MONOTONIC_RAW)
_BPF = Flag.KSYMBOL | Flag.BPF_EVENT
# The sample fields that a kernel may lack: the flag that asks for each, and what it takes.
_YOUNG_FIELDS = {
    SampleType.PHYS_ADDR: ("--phys-data", "Linux 4.14"),
    SampleType.CGROUP: ("--all-cgroups", "Linux 5.7, built with CONFIG_CGROUP_PERF"),
    SampleType.DATA_PAGE_SIZE: ("--data-page-size", "Linux 5.11"),
    SampleType.CODE_PAGE_SIZE: ("--code-page-size", "Linux 5.11"),
}


def drop_unknown_features(events: list[Event]) -> None:
    """Clear the bits that are newer than the kernel, where a recording can do without them."""
    if not _is_known(read_format=ReadFormat.LOST):
        for event in events:
            event.read_format &= ~ReadFormat.LOST
    for event in events:
        if event.flags & Flag.BUILD_ID and not _is_known(flags=Flag.BUILD_ID):
            warn("this kernel cannot put build ids in MMAP2: only synthesized records have them")
            event.flags &= ~Flag.BUILD_ID
        if event.flags & _BPF and not _is_known(flags=_BPF):
            event.flags &= ~_BPF
    read = [event for event in events if event.group_is_read]
    if read and not _is_known(flags=Flag.INHERIT, fields=SampleType.READ):  # before Linux 6.12
        for event in read:
            event.flags &= ~Flag.INHERIT


def fall_back(event: Event, error: OSError) -> bool:
    """Change an event that did not open into the next best, as perf does, if there is one."""
    too_precise = event.precision and error.errno in (errno.EOPNOTSUPP, errno.EINVAL)
    is_cycles = (event.type, event.config) == NAMED["cycles"]
    if too_precise and event.takes_any_precision:
        event.precision -= 1
    elif error.errno in _UNSUPPORTED and is_cycles and not too_precise:
        event.base_name = "cpu-clock"
        event.type, event.config = NAMED["cpu-clock"]
    elif error.errno == errno.EACCES and not event.levels and _paranoia() > 1:
        event.limit_to("u")
    elif error.errno == errno.EACCES and _asks_for_kernel_frames_in_vain(event):
        event.flags |= Flag.EXCLUDE_CALLCHAIN_KERNEL
    elif error.errno == errno.EINVAL and event.flags & Flag.EXCLUDE_GUEST:
        event.flags &= ~Flag.EXCLUDE_GUEST
    else:
        return False
    return True


def _asks_for_kernel_frames_in_vain(event: Event) -> bool:
    """Samples of user space have none, and yet some kernels want a privilege for asking."""
    asks = not event.flags & Flag.EXCLUDE_CALLCHAIN_KERNEL
    return bool(event.sample_type & SampleType.CALLCHAIN) and asks and not event.counts_kernel


def refusal(event: Event, tid: int, error: OSError, namespaces: bool) -> RefperfError:
    if isinstance(error, PermissionError):
        return RefperfError("no permission to record: " + _denial(event, tid, namespaces))
    if cause := _cause_in_attribute(event, error.errno):
        return RefperfError(f"cannot record {event.name}: {cause}")
    if error.errno in _UNSUPPORTED:
        return RefperfError(f"this machine cannot sample the event {event.name}; try cpu-clock")
    if error.errno == errno.ENOSYS:
        return RefperfError("this kernel has no perf events, or a sandbox hides perf_event_open")
    if error.errno == errno.EMFILE:
        return RefperfError(
            "too many open files: it takes one for each event, CPU and thread; "
            "raise `ulimit -n`, or record with -a"
        )
    return RefperfError(f"the kernel refused the event {event.name}: {error.strerror}")


def _cause_in_attribute(event: Event, code: int | None) -> str | None:
    """The kernel gives one number for many faults, so try the suspects one at a time."""
    if code == errno.EINVAL:
        for field, (flag, needed) in _YOUNG_FIELDS.items():
            if event.sample_type & field and not _is_known(fields=field):
                return f"this kernel lacks what {flag} asks for; it takes {needed}"
        if event.flags & Flag.USE_CLOCKID:
            if not _is_known(flags=Flag.USE_CLOCKID, clock=event.clock):
                return f"the kernel cannot take times from clock {event.clock}; try -k monotonic"
            if event.type != EventType.SOFTWARE and event.clock not in _SAFE_IN_NMI:
                return "only a software event can use that clock; try -k monotonic"
    if code == errno.EOVERFLOW and event.max_stack:
        most = system.sysctl("perf_event_max_stack", 127)
        return f"a depth of {event.max_stack} is above kernel.perf_event_max_stack, {most}"
    if event.cgroup and code in (errno.EBADF, errno.ENOENT) and event.type not in _HARDWARE:
        return (
            f"the cgroup {event.cgroup!r} is gone, or has no perf_event controller. In version 2, "
            "it gets that once the root's cgroup.subtree_control has enabled any other"
        )
    if event.type == EventType.BREAKPOINT and code == errno.ENOSPC:
        return "the CPU has no breakpoint register left"
    if event.type == EventType.BREAKPOINT and code in (errno.EINVAL, errno.EOPNOTSUPP):
        return (
            "the CPU cannot watch that. The address must be a multiple of the length, which is "
            "1, 2, 4 or 8; and x86 cannot watch reads alone"
        )
    if event.precision and code in (errno.EINVAL, errno.EOPNOTSUPP):
        return "the CPU cannot sample it so precisely; give fewer p, or P for the most that it can"
    if not event.is_leader and code == errno.EINVAL:
        return f"the kernel cannot count it together with the group of {event.group[0].name}"
    return None


def _is_known(read_format: int = 0, flags: int = 0, fields: int = 0, clock: int = 0) -> bool:
    probe = dummy_event()
    probe.read_format = read_format
    probe.flags |= Flag.DISABLED | flags
    probe.sample_type |= fields
    probe.clock = clock
    try:
        os.close(system.perf_event_open(probe.attr, 0, -1))
    except OSError as error:
        return error.errno != errno.EINVAL
    return True


def _denial(event: Event, tid: int, namespaces: bool) -> str:
    causes = []
    paranoia = _paranoia()
    # Above 2, the kernels of Debian and Ubuntu refuse every event without CAP_SYS_ADMIN.
    wanted = "CAP_SYS_ADMIN" if paranoia > 2 else "CAP_PERFMON"
    if not _has(_CAP_SYS_ADMIN, _CAP_PERFMON):
        if namespaces:
            causes.append(
                "--namespaces needs CAP_PERFMON (or CAP_SYS_ADMIN), whatever perf_event_paranoid "
                f"is. Run as root, get {wanted}, or leave out --namespaces."
            )
        what, most = _paranoia_allowed(event, tid)
        if paranoia > most:
            causes.append(
                f"kernel.perf_event_paranoid is {paranoia}, and {what} needs {most} or less. "
                f"Run as root, get {wanted}, or `sysctl kernel.perf_event_paranoid={most}`."
            )
        if tid != EVERY_TASK and not os.path.exists(f"/proc/{tid}/ns/pid"):
            causes.append(
                f"task {tid} is another user's, or may not be traced. "
                f"Run as its owner or as root, or get {wanted}."
            )
    elif paranoia > 2 and not _has(_CAP_SYS_ADMIN):
        causes.append(
            f"kernel.perf_event_paranoid is {paranoia}, and above 2 CAP_PERFMON is not enough. "
            "Run as root, get CAP_SYS_ADMIN, or `sysctl kernel.perf_event_paranoid=2`."
        )
    return " Also, ".join(causes) or (
        f"the kernel denied the event {event.name}, though perf_event_paranoid allows it. Look "
        "for a seccomp filter (a container's default has one), a security module, or lockdown."
    )


def _paranoia_allowed(event: Event, tid: int) -> tuple[str, int]:
    if tid == EVERY_TASK and event.type == EventType.TRACEPOINT:
        return "recording a tracepoint on whole CPUs", -1
    if tid == EVERY_TASK:
        return "recording whole CPUs (-a, -C)", 0
    if event.type == EventType.TRACEPOINT:
        return "recording a tracepoint", -1
    if event.sample_type & SampleType.PHYS_ADDR:
        return "--phys-data", 1
    if event.counts_kernel:
        return "sampling the kernel", 1
    return "recording your own tasks", 2


def _paranoia() -> int:
    return system.sysctl("perf_event_paranoid", 2)


def _has(*capabilities: int) -> bool:
    """Any of them. Capabilities count for perf events only in the first user namespace."""
    if system.read_text("/proc/self/uid_map").split() not in ([], ["0", "0", "4294967295"]):
        return False
    effective = int(system.status_field("self", "CapEff")[0], 16)
    return any(effective >> capability & 1 for capability in capabilities)
