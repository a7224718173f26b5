"""Machine code for x86-64."""

import struct

from perfconform.agent.machines.base import Code, Loop, Registers, Unwinding, loop

_BITS = {
    **{name: bit for bit, name in enumerate(["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"])},
    **{f"r{number}": number + 8 for number in range(8, 16)},
}
_REGISTERS = Registers(
    _BITS,
    ip=8,
    loaded=(*(name for name in _BITS if name != "sp"), "sp"),
    counter="bx",
    first="di",
    stride="r13",
    path="r12",
    block="r15",
    frame="bp",
    stack="sp",
    call_number="r14",
    arguments=("si", "dx", "r10", "r8", "r9"),
    changed_by_system_call=("ax", "cx", "r11"),
)

_ENTER_TO_CALL = bytes.fromhex(
    "53 55 4154 4155 4156 4157"  # push rbx, rbp, r12 to r15
    "488927 488d6708"  # mov [rdi], rsp; lea rsp, [rdi + 8]
    "58 5b 59 5a 5e 5f 5d 4158 4159 415a 415b 415c 415d 415e 415f 5c"  # pop each of `loaded`
    "41ff1424"  # call [r12]
)
_ENTER_AFTER_CALL = bytes.fromhex(
    "498b27"  # mov rsp, [r15]
    "415f 415e 415d 415c 5d 5b c3"  # pop r15 to r12, rbp, rbx; ret
)
_MAKE_FRAME = bytes.fromhex("55 4889e5")  # push rbp; mov rbp, rsp
_LEAVE = bytes.fromhex("5d c3")  # pop rbp; ret
_CALL_NEXT = bytes.fromhex("4983c408 41ff1424")  # add r12, 8; call [r12]


def _loop(event: str, before: str = "") -> Loop:
    lead, own = bytes.fromhex(before), bytes.fromhex(event)
    advance = bytes.fromhex("4c01ef 48ffcb 75")  # add rdi, r13; dec rbx; jnz
    back = struct.pack("b", -len(lead + own + advance) - 1)
    return loop(_MAKE_FRAME, lead, own, advance + back, _LEAVE, 4 + bool(lead))


def _calling(distance: int) -> bytes:
    return _MAKE_FRAME + struct.pack("<Bi", 0xE8, distance) + _LEAVE  # call


CODE = Code(
    _REGISTERS,
    enter=_ENTER_TO_CALL + _ENTER_AFTER_CALL,
    enter_return=len(_ENTER_TO_CALL),
    link=_MAKE_FRAME + _CALL_NEXT + _LEAVE,
    link_return=len(_MAKE_FRAME + _CALL_NEXT),
    loops={
        "visit": _loop("90"),  # nop
        "store": _loop("891f"),  # mov [rdi], ebx
        "system_call": _loop("0f05", before="4c89f0"),  # mov rax, r14; syscall
        "compute": _loop("90"),
    },
    unwinding=Unwinding(
        code_alignment=1,
        return_column=16,
        at_entry=bytes.fromhex("0c0708 9001"),  # the CFA is rsp + 8, with rip just below it
        of_enter=bytes.fromhex("0710"),  # rip is undefined: the chain ends here
        of_frame=bytes.fromhex(
            "41 0e10 8602"  # after the push, the CFA is rsp + 16, with rbp two words below it
            "43 0d06"  # after the mov, it is rbp + 16
        ),
    ),
    count_down=bytes.fromhex("48ffcf 75fb c3"),  # 1: dec rdi; jnz 1b; ret
    call_next=_calling(2) * 2 + _calling(33),
)
