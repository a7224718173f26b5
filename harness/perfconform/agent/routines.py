"""The routines: a library with which an actor causes events whose every detail is known.

It lies at the same address in each process, so that a breakpoint can be set before there is one.
"""

import os
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from perfconform.agent import elf, machines
from perfconform.agent.machines import codes
from perfconform.evidence.conditions import LINKS
from perfconform.evidence.events import ADDRESSES
from perfconform.evidence.series import Register, Series, Stack

CODE = ADDRESSES["INSTRUCTION"] & ~0xFFFF
DATA = ADDRESSES["VARIABLE"] & ~0xFFFF
"""The variable, and then each of these:"""
SCRATCH, SCRATCH_SIZE = DATA + 0x1000, 0x1000
BLOCK = DATA + 0x2000
_PATH = BLOCK + 0x200
DATA_END = DATA + 0x20000
_STACK = DATA_END - 0x1780
"""It grows down from here. What lies above makes a dump of it longer than a page."""

_WORD = (1 << 64) - 1
_DATA_ALIGNMENT = 0x78
"""Of .eh_frame: -8, as a signed LEB128."""


class _Function(NamedTuple):
    address: int
    code: bytes
    size: int


def _functions() -> dict[str, _Function]:
    return _functions_on(os.uname().machine)


@cache
def _functions_on(_machine: str) -> dict[str, _Function]:
    """The loop `visit` has its event at the watched address. `enter` comes first if it fits."""
    machine, start = codes.current(), CODE + elf.TEXT_OFFSET
    address = ADDRESSES["INSTRUCTION"] - machine.loops["visit"].event
    bodies = {name: loop.code for name, loop in machine.loops.items()}
    bodies |= dict.fromkeys(LINKS, machine.link) | {"enter": machine.enter}
    found = {}
    if len(machine.enter) <= address - start:
        found["enter"] = _Function(start, bodies.pop("enter"), address - start)
    for name, code in bodies.items():
        found[name] = _Function(address, code, max(len(code), elf.FUNCTION_SIZE))
        address += found[name].size
    return found


def address_of(name: str) -> int:
    return _functions()[name].address


def counter() -> int:
    """Where the block holds the number of rounds."""
    registers = codes.current().registers
    return BLOCK + 8 * (1 + registers.loaded.index(registers.counter))


def library() -> bytes:
    return _library_on(os.uname().machine)


@cache
def _library_on(_machine: str) -> bytes:
    functions, code, places = _functions(), b"", []
    for function in functions.values():
        at = function.address - CODE - elf.TEXT_OFFSET
        code = code.ljust(at, b"\0") + function.code.ljust(function.size, b"\0")
        places.append(range(at, len(code)))
    return elf.shared_object(list(functions), code=code, unwinding=_unwinding(), places=places)


def _unwinding() -> tuple[bytes, bytes]:
    """.eh_frame_hdr and .eh_frame, as the Linux Standard Base lays them out."""

    def entry(body: bytes) -> bytes:
        body += bytes(-len(body) % 8 + 4)
        return struct.pack("=I", len(body)) + body

    relative_32, unsigned_32, from_header_32 = 0x1B, 0x03, 0x3B
    parts, functions = codes.current().unwinding, _functions()
    numbers = [parts.code_alignment, _DATA_ALIGNMENT, parts.return_column]
    common = bytes(4) + b"\1zR\0" + bytes([*numbers, 1, relative_32]) + parts.at_entry
    frames, table = entry(common), b""
    header_at, frames_at = elf.UNWINDING_OFFSETS
    for name, (address, code, _) in functions.items():
        at, start = frames_at + len(frames), address - CODE
        rules = parts.of_enter if name == "enter" else parts.of_frame
        table += struct.pack("=ii", start - header_at, at - header_at)
        frames += entry(struct.pack("=IiIx", len(frames) + 4, start - at - 8, len(code)) + rules)
    encodings = bytes([1, relative_32, unsigned_32, from_header_32])
    header = encodings + struct.pack("=iI", frames_at - header_at - 4, len(functions))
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
    machine = codes.current()
    named, addresses = machine.registers, {name: f.address for name, f in _functions().items()}
    loaded = {name: 0x0101_0101_0101_0101 * (0x21 + bit) for name, bit in named.bits.items()}
    loaded |= dict(zip(named.arguments, arguments, strict=False))
    loaded |= {named.counter: count, named.first: first, named.stride: stride}
    loaded |= {named.path: _PATH, named.block: BLOCK, named.stack: _STACK, named.frame: 0}
    if system_call:
        loaded[named.call_number] = machines.current().system_calls[system_call]

    returns = [addresses["enter"] + machine.enter_return]
    returns += [addresses[link] + machine.link_return for link in links]
    frames: list[int] = []
    pointer, frame = _STACK, 0
    for address in returns:
        frames[:0] = frame, address
        pointer = frame = pointer - 16

    in_loop = loaded | {named.stack: pointer, named.frame: frame}
    in_loop[named.path] += 8 * len(links)
    if named.link:
        in_loop[named.link] = returns[-1]
    strides = {named.counter: -1, named.first: stride}
    loop, at = machine.loops[loop_name], addresses[loop_name]
    series = Series(
        count,
        ip=at + loop.event,
        next_ip=at + loop.after_event,
        loop_start=at + loop.start,
        loop_end=at + loop.end,
        callers=tuple(reversed(returns)),
        registers=tuple(
            Register(bit, name, in_loop[name], strides.get(name, 0))
            for name, bit in named.bits.items()
            if not (system_call and name in named.changed_by_system_call)
        ),
        ip_register=named.ip,
        stack=Stack(pointer, tuple(frames), DATA_END),
        first=first,
        stride=stride,
        instructions=loop.instructions,
        stops_before_write=machine.stops_before_write,
    )
    if system_call:
        others = tuple(loaded[name] for name in named.arguments)
        series = replace(series, system_call=loaded[named.call_number], arguments=others)
    memory = {
        DATA: bytes(SCRATCH + SCRATCH_SIZE - DATA),
        BLOCK: _words([0, *(loaded[name] for name in named.loaded)]),
        _PATH: _words([addresses[name] for name in (*links, loop_name)]),
        pointer: _words([*frames, *range(_STACK, DATA_END, 8)]),
    }
    return Plan(series, memory)


def _words(values: Sequence[int]) -> bytes:
    return struct.pack(f"={len(values)}Q", *(value & _WORD for value in values))
