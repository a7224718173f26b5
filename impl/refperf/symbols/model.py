"""What a recording says about its machine and its tasks, as far as symbols depend on it."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from refperf.symbols.ranges import SharedRanges
from refperf.symbols.table import Symbol

_ANONYMOUS = (b"//anon", b"/dev/zero", b"/anon_hugepage", b"/SYSV", b"[anon", b"[heap", b"[stack")


class Inode(NamedTuple):
    device: int
    number: int
    generation: int = 0  # Synthesized records have none.


@dataclass(frozen=True, slots=True)
class Mapping:
    start: int
    end: int
    offset: int
    path: bytes
    inode: Inode | None = None
    build_id: bytes | None = None
    executable: bool = True

    @property
    def is_jit(self) -> bool:
        return self.executable and self.path.startswith(_ANONYMOUS)

    @property
    def is_file(self) -> bool:
        return self.path.startswith(b"/") and not self.path.startswith(_ANONYMOUS)

    @property
    def name(self) -> bytes:
        return os.path.basename(self.path)


@dataclass(eq=False)
class Process:
    """One program in one process: an exec, or a reuse of the pid, makes a new one."""

    pid: int
    mappings: SharedRanges[Mapping] = field(default_factory=SharedRanges)


@dataclass(eq=False, slots=True)
class Task:
    tid: int
    process: Process
    comm: bytes
    mount_namespace: int | None = None  # Its inode, if there are NAMESPACES records.
    # Until exec returns, the user part of a call chain is still in the program that called it.
    before_exec: "Task | None" = None


@dataclass(frozen=True)
class Origin:
    """Where and when the recording was made. The defaults say that nothing is known."""

    hostname: str | None = None
    release: str | None = None
    finished: float = 0.0
    build_ids: dict[bytes, set[bytes]] = field(default_factory=dict)  # by path

    @property
    def may_be_this_machine(self) -> bool:
        system = os.uname()
        return self.hostname in (None, system.nodename) and self.release in (None, system.release)


class Location(NamedTuple):
    """Where an address is. With no symbol, `address` is what a report shows in its place."""

    dso: bytes
    symbol: Symbol | None
    address: int
    path: bytes = b""
    """What `dso` is short for, if it is."""
    into: int = 0
    """How far the address is from the symbol's start."""


UNKNOWN = b"[unknown]"
