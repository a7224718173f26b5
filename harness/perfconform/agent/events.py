"""Whether the kernel has the events and sample fields that the flags ask for, found by trying."""

import errno
import mmap
import os
import struct
from collections.abc import Iterable
from contextlib import suppress

from perfconform.agent import LackingError, linux, procfs
from perfconform.agent.machines import codes
from perfconform.evidence.conditions import Options
from perfconform.evidence.events import BREAKPOINT, HARDWARE, SOFTWARE, TRACEPOINT, Event
from perfconform.evidence.series import Tracing

UNSUPPORTED = "this kernel's perf_event_open does not support "
"""A flag's feature follows."""

_TRACEFS = "/sys/kernel/tracing"
_DISABLED_AND_USER_ONLY = 0b110_0001
_DUMMY = 9
_ATTRIBUTE_BITS = {"namespaces": 28, "buildid-mmap": 34, "switch-events": 26, "all-cgroups": 32}
_SAMPLE_BITS = {"all-cgroups": 21, "data-page-size": 22, "code-page-size": 23}
_BREAKPOINT_WRITE = 2


def require(options: Options) -> None:
    for feature in {**_ATTRIBUTE_BITS, **_SAMPLE_BITS}:
        if feature in options and open_error(feature) == errno.EINVAL:
            raise LackingError(UNSUPPORTED + feature)
    for cpu in options.values("cpu"):
        if int(cpu) not in os.sched_getaffinity(0):
            raise LackingError(f"this machine has no CPU {cpu} to record")
    for event in options.events:
        if event.type in (HARDWARE, BREAKPOINT) and (error := _event_error(event)):
            what = "hardware counter for" if event.type == HARDWARE else "free breakpoint for"
            raise LackingError(f"this machine has no {what} {event}: {os.strerror(error)}")


def require_call_chain(options: Options) -> None:
    """If these flags ask the kernel for one, it must be able to follow the routines' frames."""
    unwinds = options.last("call-graph-mode").startswith("dwarf")
    asks = "call-graph" in options or "call-graph-mode" in options
    if asks and not (unwinds or codes.current().kernel_follows_frames):
        raise LackingError(f"the steps have no known call chain on {os.uname().machine}")


def open_error(feature: str = "", cpu_wide: bool = False) -> int:
    """0 if an event that counts nothing can be opened, with the bits that a feature sets."""
    flags, fields = (
        1 << bits[feature] if feature in bits else 0 for bits in (_ATTRIBUTE_BITS, _SAMPLE_BITS)
    )
    numbers = SOFTWARE, 64, _DUMMY, fields, linux.bit_fields(_DISABLED_AND_USER_ONLY | flags)
    return _error(struct.pack("=IIQ8xQ8xQ16x", *numbers), cpu_wide)


def _event_error(event: Event) -> int:
    """A counter that cannot interrupt is refused only with a period."""
    watched = (_BREAKPOINT_WRITE, event.address & ~7, 4) if event.type == BREAKPOINT else (0, 0, 0)
    flags = linux.bit_fields(_DISABLED_AND_USER_ONLY)
    numbers = event.type, 72, event.config, 1 << 20, flags, *watched
    return _error(struct.pack("=IIQQ16xQ4xIQQ", *numbers), cpu_wide=False)


def _error(attribute: bytes, cpu_wide: bool) -> int:
    pid, cpu = (-1, min(os.sched_getaffinity(0))) if cpu_wide else (0, -1)
    try:
        os.close(linux.perf_event_open(attribute, pid, cpu))
    except OSError as error:
        return error.errno or errno.EIO
    return 0


def tracing(events: Iterable[Event]) -> Tracing:
    """Where tracefs is not mounted, this mounts it, in the case's own mount namespace."""
    names = [event.name for event in events if event.type == TRACEPOINT]
    if not names:
        return Tracing()
    if not os.path.isdir(f"{_TRACEFS}/events"):
        with suppress(OSError):
            linux.mount("tracefs", _TRACEFS, "tracefs")

    def read(name: str, path: str) -> str:
        try:
            return procfs.read(f"{_TRACEFS}/events/{path}")
        except FileNotFoundError:
            raise LackingError(f"this kernel has no tracepoint {name}") from None

    formats = {name: read(name, f"{name.replace(':', '/')}/format") for name in names}
    headers = (read(names[0], name) for name in ("header_page", "header_event"))
    return Tracing(formats, next(headers), next(headers), mmap.PAGESIZE)
