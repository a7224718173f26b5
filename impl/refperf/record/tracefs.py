"""Tracepoints: their ids, and the tracing data that tells a reader how to decode their samples."""

import os
import sys
from functools import cache

from refperf.abi import U32, U64
from refperf.errors import RefperfError, UsageError
from refperf.record import system
from refperf.record.records import counted

_WAYS_IN = "run as root, or give your user access to /sys/kernel/tracing"


def find(subsystems: str, names: str) -> dict[str, int]:
    """The id of each "subsystem:name" that matches the two patterns."""
    events = f"{_root()}/events"
    found = {}
    try:
        for subsystem in _matches(events, subsystems):
            for name in _matches(f"{events}/{subsystem}", names):
                try:
                    with open(f"{events}/{subsystem}/{name}/id", "rb") as file:
                        found[f"{subsystem}:{name}"] = int(file.read())
                except (FileNotFoundError, NotADirectoryError):
                    continue
    except PermissionError as error:
        raise RefperfError(f"no permission to read {error.filename}; {_WAYS_IN}") from None
    if not found:
        wanted = f"{subsystems}:{names}"
        raise UsageError(f"unknown event {wanted!r}: this kernel has no such tracepoint")
    return found


def tracing_data(tracepoints: list[str]) -> bytes:
    """Version 0.6 of trace-cmd's file header, with the formats of these tracepoints alone."""
    root = _root()
    formats: dict[str, list[bytes]] = {}
    for tracepoint in sorted(set(tracepoints)):
        subsystem, name = tracepoint.split(":")
        formats.setdefault(subsystem, []).append(_sized(f"{root}/events/{subsystem}/{name}/format"))
    ftrace = formats.pop("ftrace", [])
    printk_formats = system.read(f"{root}/printk_formats")
    return b"".join(
        [
            b"\x17\x08\x44tracing0.6\0",
            bytes([sys.byteorder == "big", 8 if sys.maxsize > 1 << 32 else 4]),
            U32.pack(system.PAGE_SIZE),
            b"header_page\0" + _sized(f"{root}/events/header_page"),
            b"header_event\0" + _sized(f"{root}/events/header_event"),
            counted(ftrace),
            counted([name.encode() + b"\0" + counted(each) for name, each in formats.items()]),
            U32.pack(0),  # kallsyms: readers have the kernel's map instead
            U32.pack(len(printk_formats)) + printk_formats,
            U64.pack(0),  # saved_cmdlines: readers have COMM records instead
        ]
    )


@cache
def _root() -> str:
    for line in system.read_text("/proc/mounts").splitlines():
        _, folder, filesystem, *_ = line.split(" ")
        if filesystem == "tracefs" and os.path.isdir(f"{folder}/events"):
            return folder
    try:
        return system.mount_detached("tracefs")
    except OSError as error:
        raise RefperfError(
            f"tracepoints need tracefs, which can be neither read nor mounted ({error.strerror}); "
            + _WAYS_IN
        ) from None


def _matches(folder: str, pattern: str) -> list[str]:
    if not any(mark in pattern for mark in "*?["):
        return [pattern]
    from fnmatch import fnmatchcase

    names = os.listdir(folder) if os.path.isdir(folder) else []
    return sorted(name for name in names if fnmatchcase(name, pattern))


def _sized(path: str) -> bytes:
    content = system.read(path)
    return U64.pack(len(content)) + content
