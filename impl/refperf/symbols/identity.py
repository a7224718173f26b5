"""Whether a file that we have opened is the one that a task had mapped."""

import ctypes
import fcntl
import os
import struct
from typing import BinaryIO

from refperf.symbols.model import Inode

# On overlayfs, btrfs and bcachefs, stat(2) and MMAP2 give different devices for one file.
_UNSTABLE_DEVICE = {0x794C7630, 0x9123683E, 0xCA451A4E}
_FS_IOC_GETVERSION = 0x80007601 | struct.calcsize("l") << 16


def same_build_id(recorded: bytes, actual: bytes | None) -> bool:
    """Old recordings pad every id to 20 bytes."""
    return actual is not None and recorded.rstrip(b"\0") == actual.rstrip(b"\0")


def allows_build_id(recorded: set[bytes], actual: bytes | None) -> bool:
    """A recording that names no id rules nothing out."""
    return not recorded or any(same_build_id(each, actual) for each in recorded)


def same_inode_number(recorded: int, actual: int) -> bool:
    """overlayfs keeps a layer's number in the high bits, and not every kernel reports them."""
    return (recorded ^ actual) & 0xFFFF_FFFF_FFFF == 0


def same_inode(recorded: Inode, file: BinaryIO) -> bool:
    status = os.fstat(file.fileno())
    return (
        same_inode_number(recorded.number, status.st_ino)
        and (recorded.device == status.st_dev or _filesystem(file) in _UNSTABLE_DEVICE)
        # A file that is rebuilt often gets its old number back, but never its old generation.
        and (not recorded.generation or _generation(file) in (0, recorded.generation))
    )


def _filesystem(file: BinaryIO) -> int:
    statfs = (ctypes.c_ulong * 64)()
    ctypes.CDLL(None).fstatfs(file.fileno(), statfs)
    return int(statfs[0]) & 0xFFFF_FFFF


def _generation(file: BinaryIO) -> int:
    try:
        reply = fcntl.ioctl(file, _FS_IOC_GETVERSION, bytes(8))
    except OSError:
        return 0
    return int(struct.unpack_from("I", reply)[0])
