"""The routines' machine code, and how to unwind it.

    enter   saves the caller's registers, loads all of them from a block, the stack pointer too,
            and calls the first function of a path
    a link  makes a frame and calls the next function of the path
    a loop  makes a frame and repeats one instruction

So a sample in a loop has a known value in each register, and a stack that holds only the path.
"""

import struct
from typing import NamedTuple

REGISTERS = {
    **{name: bit for bit, name in enumerate(["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"])},
    **{f"r{number}": number + 8 for number in range(8, 16)},
}
"""Each one's bit in `sample_regs_user`."""
IP = 8

LOADED = (*(name for name in REGISTERS if name != "sp"), "sp")
"""The order of the block, which starts with a word for the caller's stack pointer."""
COUNTER, FIRST, STRIDE, PATH, CALL_NUMBER, BLOCK = "bx", "di", "r13", "r12", "r14", "r15"
FRAME, STACK = "bp", "sp"
ARGUMENTS = ("si", "dx", "r10", "r8", "r9")
"""Those of a system call, after `FIRST`."""
CHANGED_BY_SYSTEM_CALL = ("ax", "cx", "r11")
SYSTEM_CALLS = {"nanosleep": 35, "getpgid": 121, "getcpu": 309, "getrandom": 318}

_ENTER_TO_CALL = bytes.fromhex(
    "53 55 4154 4155 4156 4157"  # push rbx, rbp, r12 to r15
    "488927 488d6708"  # mov [rdi], rsp; lea rsp, [rdi + 8]
    "58 5b 59 5a 5e 5f 5d 4158 4159 415a 415b 415c 415d 415e 415f 5c"  # pop each of LOADED
    "41ff1424"  # call [r12]
)
ENTER = _ENTER_TO_CALL + bytes.fromhex(
    "498b27"  # mov rsp, [r15]
    "415f 415e 415d 415c 5d 5b c3"  # pop r15 to r12, rbp, rbx; ret
)
ENTER_RETURN = len(_ENTER_TO_CALL)

_MAKE_FRAME = bytes.fromhex("55 4889e5")  # push rbp; mov rbp, rsp
_LEAVE = bytes.fromhex("5d c3")  # pop rbp; ret
_CALL_NEXT = bytes.fromhex("4983c408 41ff1424")  # add r12, 8; call [r12]
LINK = _MAKE_FRAME + _CALL_NEXT + _LEAVE
LINK_RETURN = len(_MAKE_FRAME + _CALL_NEXT)


class Loop(NamedTuple):
    """The numbers are offsets into `code`."""

    code: bytes
    start: int
    event: int
    after_event: int
    end: int
    instructions: int


def _loop(event: str, before: str = "") -> Loop:
    lead, body = bytes.fromhex(before), bytes.fromhex(before + event)
    advance = bytes.fromhex("4c01ef 48ffcb 75")  # add rdi, r13; dec rbx; jnz
    round = body + advance + struct.pack("b", -len(body + advance) - 1)
    start = len(_MAKE_FRAME)
    event_at, after, end = (start + len(part) for part in (lead, body, round))
    return Loop(_MAKE_FRAME + round + _LEAVE, start, event_at, after, end, 4 + bool(lead))


LOOPS = {
    "visit": _loop("90"),  # nop
    "store": _loop("891f"),  # mov [rdi], ebx
    "system_call": _loop("0f05", before="4c89f0"),  # mov rax, r14; syscall
    "compute": _loop("90"),
}

CODE_ALIGNMENT, DATA_ALIGNMENT, RETURN_COLUMN = 1, 0x78, 16
"""Of .eh_frame. 0x78 is -8 as a signed LEB128."""
RULES_AT_ENTRY = bytes.fromhex("0c0708 9001")  # the CFA is rsp + 8, with rip just below it
RULES_OF_ENTER = bytes.fromhex("0710")  # rip is undefined: the chain ends here
RULES_OF_FRAME = bytes.fromhex(
    "41 0e10 8602"  # after the push, the CFA is rsp + 16, with rbp two words below it
    "43 0d06"  # after the mov, it is rbp + 16
)
