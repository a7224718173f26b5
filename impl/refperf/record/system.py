"""Small readers for /proc and /sys, and the system calls that Python does not wrap."""

import ctypes
import os
import sys
from functools import cache

from refperf.errors import RefperfError

PAGE_SIZE = os.sysconf("SC_PAGE_SIZE")

# A system call's number for a 64-bit and a 32-bit process, by the start of the machine's name.
_SYSTEM_CALLS = {
    ("x86_64", "i386", "i486", "i586", "i686"): {"perf_event_open": (298, 336), "bpf": (321, 357)},
    ("aarch64", "arm"): {"perf_event_open": (241, 364), "bpf": (280, 386)},
    ("riscv", "loongarch"): {"perf_event_open": (241, 241), "bpf": (280, 280)},
    ("ppc",): {"perf_event_open": (319, 319), "bpf": (361, 361)},
    ("s390",): {"perf_event_open": (331, 331), "bpf": (351, 351)},
}
_PERF_FLAG_PID_CGROUP, _PERF_FLAG_FD_CLOEXEC = 4, 8
_FSOPEN, _FSCONFIG, _FSMOUNT = 430, 431, 432
_FSCONFIG_CMD_CREATE = 6
_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15
_MFD_HUGETLB, _MFD_HUGE_SHIFT = 4, 26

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


def perf_event_open(
    attr: bytes, tid: int, cpu: int, leader: int = -1, cgroup: int | None = None
) -> int:
    """`leader` and `cgroup` are descriptors. A cgroup takes the place of the thread."""
    whom, flags = (tid, 0) if cgroup is None else (cgroup, _PERF_FLAG_PID_CGROUP)
    writable = ctypes.create_string_buffer(attr)
    number = _number_of("perf_event_open")
    return _syscall(number, writable, whom, cpu, leader, flags | _PERF_FLAG_FD_CLOEXEC)


def bpf(command: int, request: bytes) -> tuple[int, bytes]:
    """The result, and the request as the kernel left it."""
    writable = ctypes.create_string_buffer(request, len(request))
    return _syscall(_number_of("bpf"), command, writable, len(request)), writable.raw


def mount_detached(filesystem: str) -> str:
    """Mount a filesystem where only this process sees it, until it exits. Returns its path."""
    context = _syscall(_FSOPEN, filesystem.encode(), 1)
    try:
        _syscall(_FSCONFIG, context, _FSCONFIG_CMD_CREATE, 0, 0, 0)
        return f"/proc/self/fd/{_syscall(_FSMOUNT, context, 1, 0)}"
    finally:
        os.close(context)


def huge_memfd(page_size: int) -> int:
    """conda's Python is built for a C library that has no memfd_create, so its `os` has none."""
    flags = _MFD_HUGETLB | page_size.bit_length() - 1 << _MFD_HUGE_SHIFT
    return _checked(_libc.memfd_create(b"", ctypes.c_uint(flags)))


def order_loads() -> None:
    """A barrier: the CPU finishes the loads before it, before any load or store after it.

    Python has no atomics. But a post is a release and a wait is an acquire, and each CPU that runs
    Linux orders loads across that pair. Unlike a mutex, a semaphore that processes could share
    keeps its barriers while there is only one thread.
    """
    semaphore = _semaphore()
    _libc.sem_post(semaphore)
    _libc.sem_wait(semaphore)


@cache
def _semaphore() -> ctypes.Array[ctypes.c_long]:
    semaphore = (ctypes.c_long * 32)()  # more than any C library's sem_t
    _checked(_libc.sem_init(semaphore, 1, 0))
    return semaphore


def set_name(name: bytes) -> None:
    _libc.prctl(_PR_SET_NAME, name)


def signal_on_parent_death(number: int) -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(number))


@cache
def _number_of(call: str) -> int:
    machine = os.uname().machine
    for names, calls in _SYSTEM_CALLS.items():
        if machine.startswith(names):
            wide, narrow = calls[call]
            return wide if sys.maxsize > 1 << 32 else narrow
    raise RefperfError(f"recording is not supported on {machine}")


def _syscall(*arguments: object) -> int:
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    return _checked(_libc.syscall(*words))


def _checked(result: int) -> int:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result
