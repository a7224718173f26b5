"""Small readers for /proc and /sys, and the system calls that Python does not wrap."""

import ctypes
import os
import sys

from refperf.errors import RefperfError

PAGE_SIZE = os.sysconf("SC_PAGE_SIZE")

# perf_event_open's number for a 64-bit and a 32-bit process, by the start of the machine's name.
_PERF_EVENT_OPEN = {
    ("x86_64", "i386", "i486", "i586", "i686"): (298, 336),
    ("aarch64", "arm"): (241, 364),
    ("riscv", "loongarch"): (241, 241),
    ("ppc",): (319, 319),
    ("s390",): (331, 331),
}
_PERF_FLAG_FD_CLOEXEC = 8
_FSOPEN, _FSCONFIG, _FSMOUNT = 430, 431, 432
_FSCONFIG_CMD_CREATE = 6
_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15

_libc = ctypes.CDLL(None, use_errno=True)


def read(path: str) -> bytes:
    """The content of a file, or nothing if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def read_text(path: str) -> str:
    return os.fsdecode(read(path)).strip()


def list_folder(path: str) -> list[str]:
    try:
        return sorted(os.listdir(path))
    except OSError:
        return []


def numbered_entries(path: str) -> list[int]:
    return sorted(int(name) for name in list_folder(path) if name.isascii() and name.isdigit())


def sysctl(name: str, default: int) -> int:
    return int(read(f"/proc/sys/kernel/{name}") or default)


def status_field(task: int | str, name: str) -> list[str]:
    """The words of one line of /proc/TASK/status.

    The match starts at a newline, so a task that calls itself "Tgid: 1" fools nobody.
    """
    _, _, rest = read_text(f"/proc/{task}/status").partition(f"\n{name}:")
    return rest.partition("\n")[0].split()


def perf_event_open(attr: bytes, tid: int, cpu: int) -> int:
    machine = os.uname().machine
    for names, (wide, narrow) in _PERF_EVENT_OPEN.items():
        if machine.startswith(names):
            number = wide if sys.maxsize > 1 << 32 else narrow
            writable = ctypes.create_string_buffer(attr)
            return _syscall(number, writable, tid, cpu, -1, _PERF_FLAG_FD_CLOEXEC)
    raise RefperfError(f"recording is not supported on {machine}")


def mount_detached(filesystem: str) -> str:
    """Mount a filesystem where only this process sees it, until it exits. Returns its path."""
    context = _syscall(_FSOPEN, filesystem.encode(), 1)
    try:
        _syscall(_FSCONFIG, context, _FSCONFIG_CMD_CREATE, 0, 0, 0)
        return f"/proc/self/fd/{_syscall(_FSMOUNT, context, 1, 0)}"
    finally:
        os.close(context)


def set_name(name: bytes) -> None:
    _libc.prctl(_PR_SET_NAME, name)


def signal_on_parent_death(number: int) -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(number))


def _syscall(*arguments: object) -> int:
    result: int = _libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result
