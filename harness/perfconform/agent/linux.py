"""System calls that the `os` module lacks: in Python 3.11, or in a build for an old C library."""

from __future__ import annotations

import _thread
import ctypes
import os
import struct
import sys

from perfconform.agent import machines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

NOBODY = 65534

CLONE_FLAGS = {
    "fs": 0x00000200,
    "time": 0x00000080,
    "mnt": 0x00020000,
    "cgroup": 0x02000000,
    "uts": 0x04000000,
    "ipc": 0x08000000,
    "user": 0x10000000,
    "pid": 0x20000000,
    "net": 0x40000000,
}

MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
_MS_RDONLY, _MS_REMOUNT = 0x1, 0x20
MAP_FIXED, MAP_NORESERVE, MAP_HUGETLB = 0x10, 0x4000, 0x40000
MAP_FIXED_NOREPLACE = 0x100000
_MADV_NOHUGEPAGE = 15

_SYS_PIDFD_OPEN, _SYS_CLONE3 = 434, 435
_SYSTEM_CALLS = machines.current().system_calls

_PR_SET_PDEATHSIG, _PR_SET_NAME, _PR_SET_SECUREBITS = 1, 15, 28
_PR_SET_CHILD_SUBREAPER, _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE = 36, 47, 2
_SECBIT_NO_SETUID_FIXUP = 4
_CAP_DAC_READ_SEARCH, _CAPABILITY_VERSION_3 = 2, 0x20080522
_MNT_DETACH, _AT_EMPTY_PATH = 2, 0x1000
_TMPFS_HANDLE = 12, 1
_MADV_DONTNEED = 4
_MFD_CLOEXEC = 1
_SIGKILL, _SIGCHLD = 9, 17
_ASK_PERSONALITY, _ADDR_NO_RANDOMIZE = 0xFFFF_FFFF, 0x40000

_libc = ctypes.CDLL(None, use_errno=True)
_libc_keeping_gil = ctypes.PyDLL(None, use_errno=True)


def _call(name: str, *arguments: object, library: ctypes.CDLL = _libc) -> int:
    function = getattr(library, name)  # unlike library[name], this looks it up only once
    function.restype = ctypes.c_long if name in ("mmap", "syscall") else ctypes.c_int
    result: int = function(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result == -1:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def _flags(namespaces: tuple[str, ...]) -> int:
    return sum(CLONE_FLAGS[kind] for kind in set(namespaces))


def unshare(*namespaces: str) -> None:
    _call("unshare", _flags(namespaces))


def setns(path: str) -> None:
    with open(path) as link:
        _call("setns", link.fileno(), 0)


def fork() -> int:
    """`os.fork`. What Python does about other threads takes half as long as the fork itself under
    emulation, so it is left out if there are none."""
    return os.fork() if _thread._count() else _call("fork", library=_libc_keeping_gil)


def clone(namespaces: tuple[str, ...]) -> int:
    """`fork`, with the child born into new namespaces."""
    if not namespaces:
        return fork()
    arguments = struct.pack("8Q", _flags(namespaces), 0, 0, 0, _SIGCHLD, 0, 0, 0)
    pid = -1
    ctypes.pythonapi.PyOS_BeforeFork()
    try:
        pid = _call("syscall", _SYS_CLONE3, arguments, len(arguments), library=_libc_keeping_gil)
    finally:
        if pid:
            ctypes.pythonapi.PyOS_AfterFork_Parent()
        else:
            ctypes.pythonapi.PyOS_AfterFork_Child()
    return pid


def pidfd_open(pid: int) -> int:
    return _call("syscall", _SYS_PIDFD_OPEN, pid, 0)


def memfd_create(name: str) -> int:
    return _call("memfd_create", os.fsencode(name), _MFD_CLOEXEC)


def start_idle_threads(count: int) -> None:
    """Threads that sleep in pause(2) and never enter Python."""
    attributes, handle = ctypes.create_string_buffer(128), ctypes.c_void_p()
    _libc.pthread_attr_init(attributes)
    _libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(256 * 1024))
    for _ in range(count):
        if error := _libc.pthread_create(ctypes.byref(handle), attributes, _libc.pause, None):
            raise OSError(error, f"pthread_create: {os.strerror(error)}")


def pause() -> None:
    _libc.pause()


def fix_addresses() -> None:
    """Each program that this process or its children start gets the same addresses every time."""
    _call("personality", _call("personality", _ASK_PERSONALITY) | _ADDR_NO_RANDOMIZE)


def exit_thread() -> NoReturn:
    """End the calling thread alone, even if it is the leader."""
    _call("syscall", _SYSTEM_CALLS["exit"], 0)
    raise AssertionError("exit(2) returned")


def set_name(name: str) -> None:
    _call("prctl", _PR_SET_NAME, os.fsencode(name), 0, 0, 0)


def die_with_parent() -> None:
    _call("prctl", _PR_SET_PDEATHSIG, _SIGKILL, 0, 0, 0)


def adopt_orphans() -> None:
    _call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def become_nobody() -> None:
    """Drop every privilege but reading files: the recorder may be installed in a private home."""
    _call("prctl", _PR_SET_SECUREBITS, _SECBIT_NO_SETUID_FIXUP, 0, 0, 0)
    os.setgroups([])
    os.setresgid(NOBODY, NOBODY, NOBODY)
    os.setresuid(NOBODY, NOBODY, NOBODY)
    kept = 1 << _CAP_DAC_READ_SEARCH
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    _call("capset", header, struct.pack("6I", kept, kept, kept, 0, 0, 0))
    _call("prctl", _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, _CAP_DAC_READ_SEARCH, 0, 0)


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    source_, target_, kind_, options_ = map(os.fsencode, (source, target, kind, options))
    _call("mount", source_, target_, kind_, flags, options_)


def make_read_only(folder: str) -> None:
    """For this mount namespace alone: with MS_BIND, a remount leaves the file system as it is."""
    mount(folder, folder, flags=MS_BIND)
    mount("none", folder, flags=MS_BIND | _MS_REMOUNT | _MS_RDONLY)


def resize_tmpfs(folder: str, size: int) -> None:
    mount("none", folder, flags=_MS_REMOUNT, options=f"size={size}")


def unmount(target: str) -> None:
    _call("umount2", os.fsencode(target), _MNT_DETACH)


def cover(folder: str, keep: str) -> None:
    """Hide all that is in a folder behind an empty tmpfs, except `keep` if that lies in it."""
    folder, keep = os.path.realpath(folder), os.path.realpath(keep)
    kept = os.open(keep, os.O_PATH)
    try:
        mount("tmpfs", folder, "tmpfs")
        if not os.path.exists(keep):
            os.makedirs(keep)
            mount(f"/proc/thread-self/fd/{kept}", keep, flags=MS_BIND | MS_REC)
    finally:
        os.close(kept)


def mmap(address: int, length: int, protection: int, flags: int, fd: int, offset: int) -> int:
    return _call("mmap", address, length, protection, flags, fd, offset)


def bpf(command: int, attributes: ctypes.Array[ctypes.c_char]) -> int:
    return _call("syscall", _SYSTEM_CALLS["bpf"], command, attributes, len(attributes))


def getcpu(address: int) -> None:
    """The system call itself, so that it is the kernel that writes to the address."""
    _call("syscall", _SYSTEM_CALLS["getcpu"], address, 0, 0)


def drop_page(address: int) -> None:
    """The next use of the page that holds this address is a page fault."""
    _call("madvise", address & -os.sysconf("SC_PAGESIZE"), 1, _MADV_DONTNEED)


def keep_pages_small(address: int, length: int) -> None:
    """A kernel without transparent huge pages refuses, which does no harm."""
    _libc.madvise(ctypes.c_void_p(address), ctypes.c_size_t(length), _MADV_NOHUGEPAGE)


def tmpfs_generation(fd: int) -> int | None:
    """The generation of an inode on tmpfs, which is the first word of its file handle."""
    handle = ctypes.create_string_buffer(struct.pack("Ii", 128, 0), 136)
    _call("name_to_handle_at", fd, b"", handle, ctypes.byref(ctypes.c_int()), _AT_EMPTY_PATH)
    size, kind, first_word = struct.unpack_from("IiI", handle)
    return first_word if (size, kind) == _TMPFS_HANDLE else None


def function_at(address: int) -> Callable[[int], None]:
    return ctypes.CFUNCTYPE(None, ctypes.c_long)(address)


def bit_fields(flags: int) -> int:
    """A word of one-bit fields. On a big-endian machine, C fills it from the other end."""
    return flags if sys.byteorder == "little" else int(f"{flags:064b}"[::-1], 2)


def perf_event_open(attribute: bytes, pid: int, cpu: int) -> int:
    buffer = ctypes.create_string_buffer(attribute)
    return _call("syscall", _SYSTEM_CALLS["perf_event_open"], buffer, pid, cpu, -1, 0)
