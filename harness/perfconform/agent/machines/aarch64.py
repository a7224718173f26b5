"""Machine code for arm64. Each instruction is one little-endian word."""

import struct

from perfconform.agent.machines.base import Code, Loop, Registers, Unwinding, loop

_BITS = {name: bit for bit, name in enumerate([*(f"x{n}" for n in range(30)), "lr", "sp"])}
_REGISTERS = Registers(
    _BITS,
    ip=32,
    loaded=tuple(_BITS),
    counter="x19",
    first="x21",
    stride="x22",
    path="x20",
    block="x28",
    frame="x29",
    stack="sp",
    call_number="x8",
    arguments=("x1", "x2", "x3", "x4", "x5"),
    changed_by_system_call=("x0",),
    link="lr",
    for_x86={"ax": "x0", "bp": "x29", "ip": "pc", "r15": "x15"},
)


def _words(*instructions: int) -> bytes:
    return struct.pack(f"<{len(instructions)}I", *instructions)


_STP, _LDP, _LR, _SP = 0xA900_0000, 0xA940_0000, 30, 31


def _pairs(operation: int, registers: range, base: int, word: int) -> bytes:
    """Store or load `registers`, two at a time, from that word above the register `base` on."""
    places = list(enumerate(registers, word))[::2]
    return _words(*(operation | at << 15 | r + 1 << 10 | base << 5 | r for at, r in places))


_CALL = _words(0xF940029E, 0xD63F03C0)  # ldr lr, [x20]; blr lr
_RETURN = _words(0xD65F03C0)  # ret
_KEPT = range(19, 31)
_ENTER_TO_CALL = (
    _words(0xD10183FF)  # sub sp, sp, 96
    + _pairs(_STP, _KEPT, _SP, 0)
    + _words(0x910003E1, 0xF9000001)  # mov x1, sp; str x1, [x0]
    + _words(0xF9408001, 0x9100003F)  # ldr x1, [x0, 256]; mov sp, x1
    + _words(0xAA0003FE)  # mov lr, x0
    + _pairs(_LDP, range(30), _LR, 1)
    + _CALL
)
_ENTER_AFTER_CALL = (
    _words(0xF9400381, 0x9100003F)  # ldr x1, [x28]; mov sp, x1
    + _pairs(_LDP, _KEPT, _SP, 0)
    + _words(0x910183FF)  # add sp, sp, 96
    + _RETURN
)
_MAKE_FRAME = _words(0xA9BF7BFD, 0x910003FD)  # stp x29, lr, [sp, -16]!; mov x29, sp
_LEAVE = _words(0xA8C17BFD) + _RETURN  # ldp x29, lr, [sp], 16
_CALL_NEXT = _words(0x91002294) + _CALL  # add x20, x20, 8
_NOP = 0xD503201F


def _back_unless_zero(instructions: int) -> int:
    return 0x54000001 | (-instructions & 0x7FFFF) << 5  # b.ne


def _loop(event: int, *lead: int) -> Loop:
    advance = 0x8B1602B5, 0xF1000673  # add x21, x21, x22; subs x19, x19, 1
    rest = _words(*advance, _back_unless_zero(len(lead) + 3))
    return loop(_MAKE_FRAME, _words(*lead), _words(event), rest, _LEAVE, len(lead) + 4)


def _calling(instructions: int) -> bytes:
    return _MAKE_FRAME + _words(0x94000000 | instructions) + _LEAVE  # bl


CODE = Code(
    _REGISTERS,
    enter=_ENTER_TO_CALL + _ENTER_AFTER_CALL,
    enter_return=len(_ENTER_TO_CALL),
    link=_MAKE_FRAME + _CALL_NEXT + _LEAVE,
    link_return=len(_MAKE_FRAME + _CALL_NEXT),
    loops={
        "visit": _loop(_NOP),
        "store": _loop(0xB90002B3),  # str w19, [x21]
        "system_call": _loop(0xD4000001, 0xAA1503E0),  # svc 0, after mov x0, x21
        "compute": _loop(_NOP),
    },
    unwinding=Unwinding(
        code_alignment=4,
        return_column=_LR,
        at_entry=bytes.fromhex("0c1f00"),  # the CFA is sp
        of_enter=bytes.fromhex("071e"),  # lr is undefined: the chain ends here
        of_frame=bytes.fromhex(
            "41 0e10 9d02 9e01"  # after the stp, the CFA is sp + 16, with x29 and lr below it
            "41 0d1d"  # after the mov, it is x29 + 16
        ),
    ),
    count_down=_words(0xF1000400, _back_unless_zero(1)) + _RETURN,  # subs x0, x0, 1
    call_next=_calling(3) * 2 + _calling(4),
    stops_before_write=True,
)
