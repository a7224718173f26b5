"""The routines: a library with which an actor causes events whose every detail is known.

It lies at the same address in each process, so that a breakpoint can be set before there is one.
"""

import os
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from perfconform.agent import LackingError, elf
from perfconform.agent import x86_64 as machine
from perfconform.evidence.conditions import LINKS
from perfconform.evidence.events import ADDRESSES
from perfconform.evidence.series import Register, Series, Stack

_FUNCTIONS = {
    "enter": machine.ENTER,
    **{name: loop.code for name, loop in machine.LOOPS.items()},
    **dict.fromkeys(LINKS, machine.LINK),
}

CODE = ADDRESSES["INSTRUCTION"] & ~0xFFFF
DATA = ADDRESSES["VARIABLE"] & ~0xFFFF
"""The variable, and then each of these:"""
SCRATCH, SCRATCH_SIZE = DATA + 0x1000, 0x1000
BLOCK = DATA + 0x2000
_PATH = BLOCK + 0x100
DATA_END = DATA + 0x20000
_STACK = DATA_END - 0x1780
"""It grows down from here. What lies above makes a dump of it longer than a page."""

ADDRESS_OF = dict(
    zip(_FUNCTIONS, elf.addresses(CODE + elf.TEXT_OFFSET, len(_FUNCTIONS)), strict=True)
)
COUNTER = BLOCK + 8 * (1 + machine.LOADED.index(machine.COUNTER))
"""Where the block holds the number of rounds."""

_WORD = (1 << 64) - 1


def library() -> bytes:
    if (name := os.uname().machine) != "x86_64":
        raise LackingError(f"the routines have machine code for x86_64, not for {name}")
    code = b"".join(own.ljust(elf.FUNCTION_SIZE, b"\0") for own in _FUNCTIONS.values())
    return elf.shared_object(list(_FUNCTIONS), code=code, unwinding=_unwinding())


def _unwinding() -> tuple[bytes, bytes]:
    """.eh_frame_hdr and .eh_frame, as the Linux Standard Base lays them out."""

    def entry(body: bytes) -> bytes:
        body += bytes(-len(body) % 8 + 4)
        return struct.pack("=I", len(body)) + body

    relative_32, unsigned_32, from_header_32 = 0x1B, 0x03, 0x3B
    numbers = [machine.CODE_ALIGNMENT, machine.DATA_ALIGNMENT, machine.RETURN_COLUMN]
    common = bytes(4) + b"\1zR\0" + bytes([*numbers, 1, relative_32]) + machine.RULES_AT_ENTRY
    frames, table = entry(common), b""
    header_at, frames_at = elf.UNWINDING_OFFSETS
    for name, code in _FUNCTIONS.items():
        at, start = frames_at + len(frames), ADDRESS_OF[name] - CODE
        rules = machine.RULES_OF_ENTER if name == "enter" else machine.RULES_OF_FRAME
        table += struct.pack("=ii", start - header_at, at - header_at)
        frames += entry(struct.pack("=IiIx", len(frames) + 4, start - at - 8, len(code)) + rules)
    encodings = bytes([1, relative_32, unsigned_32, from_header_32])
    header = encodings + struct.pack("=iI", frames_at - header_at - 4, len(_FUNCTIONS))
    return header + table, frames + bytes(4)


class Plan(NamedTuple):
    series: Series
    memory: Mapping[int, bytes]
    """What to write where, before the actor calls `enter` with `BLOCK`."""


def plan(
    loop_name: str,
    links: Sequence[str],
    count: int,
    first: int = 0,
    stride: int = 0,
    system_call: str = "",
    arguments: Sequence[int] = (),
) -> Plan:
    """`count` rounds of a loop that is reached through `links`, the outermost first."""
    loaded = {name: 0x0101_0101_0101_0101 * (0x21 + bit) for name, bit in machine.REGISTERS.items()}
    loaded |= dict(zip(machine.ARGUMENTS, arguments, strict=False))
    loaded |= {machine.COUNTER: count, machine.FIRST: first, machine.STRIDE: stride}
    loaded |= {machine.PATH: _PATH, machine.BLOCK: BLOCK, machine.STACK: _STACK, machine.FRAME: 0}
    if system_call:
        loaded[machine.CALL_NUMBER] = machine.SYSTEM_CALLS[system_call]

    returns = [ADDRESS_OF["enter"] + machine.ENTER_RETURN]
    returns += [ADDRESS_OF[link] + machine.LINK_RETURN for link in links]
    frames: list[int] = []
    pointer, frame = _STACK, 0
    for address in returns:
        frames[:0] = frame, address
        pointer = frame = pointer - 16

    in_loop = loaded | {machine.STACK: pointer, machine.FRAME: frame}
    in_loop[machine.PATH] += 8 * len(links)
    strides = {machine.COUNTER: -1, machine.FIRST: stride}
    loop, at = machine.LOOPS[loop_name], ADDRESS_OF[loop_name]
    series = Series(
        count,
        ip=at + loop.event,
        next_ip=at + loop.after_event,
        loop_start=at + loop.start,
        loop_end=at + loop.end,
        callers=tuple(reversed(returns)),
        registers=tuple(
            Register(bit, name, in_loop[name], strides.get(name, 0))
            for name, bit in machine.REGISTERS.items()
            if not (system_call and name in machine.CHANGED_BY_SYSTEM_CALL)
        ),
        ip_register=machine.IP,
        stack=Stack(pointer, tuple(frames), DATA_END),
        first=first,
        stride=stride,
        instructions=loop.instructions,
    )
    if system_call:
        others = tuple(loaded[name] for name in machine.ARGUMENTS)
        series = replace(series, system_call=loaded[machine.CALL_NUMBER], arguments=others)
    memory = {
        DATA: bytes(SCRATCH + SCRATCH_SIZE - DATA),
        BLOCK: _words([0, *(loaded[name] for name in machine.LOADED)]),
        _PATH: _words([ADDRESS_OF[name] for name in (*links, loop_name)]),
        pointer: _words([*frames, *range(_STACK, DATA_END, 8)]),
    }
    return Plan(series, memory)


def _words(values: Sequence[int]) -> bytes:
    return struct.pack(f"={len(values)}Q", *(value & _WORD for value in values))
