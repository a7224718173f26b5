"""What each architecture provides. Its routines are of three kinds:

    enter   saves the caller's registers, loads all of them from a block, the stack pointer too,
            and calls the first function of a path
    a link  makes a frame and calls the next function of the path
    a loop  makes a frame and repeats one instruction

So a sample in a loop has a known value in each register, and a stack that holds only the path.
A frame is two words: the frame pointer of the caller, and above it the return address.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Loop(NamedTuple):
    """The numbers are offsets into `code`."""

    code: bytes
    start: int
    event: int
    after_event: int
    end: int
    instructions: int


def loop(frame: bytes, lead: bytes, event: bytes, rest: bytes, leave: bytes, length: int) -> Loop:
    """Each round runs `lead`, `event` and `rest`, which are `length` instructions together."""
    at = len(frame + lead)
    end = at + len(event + rest)
    return Loop(frame + lead + event + rest + leave, len(frame), at, at + len(event), end, length)


class Registers(NamedTuple):
    bits: Mapping[str, int]
    """Each one's bit in `sample_regs_user`, by perf's name for it."""
    ip: int
    loaded: tuple[str, ...]
    """The order of the block, which starts with a word for the caller's stack pointer."""
    counter: str
    first: str
    stride: str
    path: str
    block: str
    frame: str
    stack: str
    call_number: str
    arguments: tuple[str, ...]
    """Those of a system call, after `first`."""
    changed_by_system_call: tuple[str, ...]
    link: str = ""
    """The one in which a call leaves its return address."""
    for_x86: Mapping[str, str] | None = {}
    """What stands for each of x86's that a scenario names. None where perf's flags take no
    names, so that all registers are asked for instead."""


class Unwinding(NamedTuple):
    """The parts of .eh_frame."""

    code_alignment: int
    return_column: int
    at_entry: bytes
    of_enter: bytes
    of_frame: bytes


class Code(NamedTuple):
    registers: Registers
    enter: bytes
    enter_return: int
    link: bytes
    link_return: int
    loops: Mapping[str, Loop]
    unwinding: Unwinding
    count_down: bytes
    """A function that counts its argument down to zero."""
    call_next: bytes
    """One with frames, which calls itself twice and then the function 64 bytes after it."""
    kernel_follows_frames: bool = True
    """Whether the kernel makes a call chain of these frames."""
    stops_before_write: bool = False
    """Whether a breakpoint on data stops at the instruction, and not after it."""
    faults_tell_offset: bool = True
    """Whether a page fault tells the address, and not only the page."""
