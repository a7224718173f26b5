"""Find out what this kernel grants by asking it, and explain what it refuses."""

import errno
import os

from refperf.abi import EventType, Flag, ReadFormat, SampleType
from refperf.errors import RefperfError, warn
from refperf.event_names import NAMED
from refperf.record import system
from refperf.record.events import Event
from refperf.record.target import EVERY_TASK

_UNSUPPORTED = (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.EOPNOTSUPP)
_CAP_SYS_ADMIN, _CAP_PERFMON = 21, 38


def drop_unknown_features(events: list[Event]) -> None:
    """Clear the bits that are newer than the kernel. Readers need one read_format for all."""
    if not _is_known(read_format=ReadFormat.LOST):
        for event in events:
            event.read_format &= ~ReadFormat.LOST
    for event in events:
        if event.flags & Flag.BUILD_ID and not _is_known(flags=Flag.BUILD_ID):
            warn("this kernel cannot put build ids in MMAP2: only synthesized records have them")
            event.flags &= ~Flag.BUILD_ID


def fall_back(event: Event, error: OSError) -> bool:
    """Change an event that did not open into the next best, as perf does, if there is one."""
    if error.errno in _UNSUPPORTED and (event.type, event.config) == NAMED["cycles"]:
        event.base_name = "cpu-clock"
        event.type, event.config = NAMED["cpu-clock"]
    elif error.errno == errno.EACCES and not event.levels and _paranoia() > 1:
        event.limit_to("u")
    elif error.errno == errno.EINVAL and event.flags & Flag.EXCLUDE_GUEST:
        event.flags &= ~Flag.EXCLUDE_GUEST
    else:
        return False
    return True


def refusal(event: Event, tid: int, error: OSError, namespaces: bool) -> RefperfError:
    if isinstance(error, PermissionError):
        return RefperfError("no permission to record: " + _denial(event, tid, namespaces))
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


def _is_known(read_format: int = 0, flags: int = 0) -> bool:
    probe = Event("dummy", *NAMED["dummy"], levels="u")
    probe.read_format = read_format
    probe.flags |= flags
    try:
        os.close(system.perf_event_open(probe.attr, 0, -1))
    except OSError as error:
        return error.errno != errno.EINVAL
    return True


def _denial(event: Event, tid: int, namespaces: bool) -> str:
    causes = []
    if not _is_capable():
        if namespaces:
            causes.append(
                "--namespaces needs CAP_PERFMON (or CAP_SYS_ADMIN), whatever perf_event_paranoid "
                "is. Run as root, get that capability, or leave out --namespaces."
            )
        what, most = _paranoia_allowed(event, tid)
        if _paranoia() > most:
            causes.append(
                f"kernel.perf_event_paranoid is {_paranoia()}, and {what} needs {most} or less. "
                f"Run as root, get CAP_PERFMON, or `sysctl kernel.perf_event_paranoid={most}`."
            )
        if tid != EVERY_TASK and not os.path.exists(f"/proc/{tid}/ns/pid"):
            causes.append(
                f"task {tid} is another user's, or may not be traced. "
                "Run as its owner or as root, or get CAP_PERFMON."
            )
    return " Also, ".join(causes) or (
        f"the kernel denied the event {event.name}, though perf_event_paranoid allows it. Look "
        "for a seccomp filter (a container's default has one), a security module, or lockdown."
    )


def _paranoia_allowed(event: Event, tid: int) -> tuple[str, int]:
    if tid == EVERY_TASK and event.sample_type & SampleType.RAW:
        return "recording a tracepoint on whole CPUs", -1
    if tid == EVERY_TASK:
        return "recording whole CPUs (-a, -C)", 0
    if event.type == EventType.TRACEPOINT:
        return "recording a tracepoint", -1
    if not event.flags & Flag.EXCLUDE_KERNEL:
        return "sampling the kernel", 1
    return "recording your own tasks", 2


def _paranoia() -> int:
    return system.sysctl("perf_event_paranoid", 2)


def _is_capable() -> bool:
    """Capabilities count for perf events only in the first user namespace."""
    if system.read_text("/proc/self/uid_map").split() not in ([], ["0", "0", "4294967295"]):
        return False
    effective = int(system.status_field("self", "CapEff")[0], 16)
    return bool(effective & (1 << _CAP_SYS_ADMIN | 1 << _CAP_PERFMON))
