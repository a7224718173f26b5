"""Machine code for s390x."""

import struct

from perfconform.agent.machines.base import Code, Loop, Registers, Unwinding, loop

_BITS = {f"r{number}": number for number in range(16)}
_REGISTERS = Registers(
    _BITS,
    ip=33,
    loaded=tuple(_BITS),
    counter="r9",
    first="r8",
    stride="r10",
    path="r12",
    block="r13",
    frame="r11",
    stack="r15",
    call_number="r1",
    arguments=("r3", "r4", "r5", "r6", "r7"),
    changed_by_system_call=("r2",),
    link="r14",
    for_x86=None,
)

_CALL = bytes.fromhex("e3e0c0000004 0dee")  # lg r14, 0(r12); basr r14, r14
_RETURN = bytes.fromhex("07fe")  # br r14
_LOAD_ALL = bytes.fromhex(
    "eb6ff0300024"  # stmg r6, r15, 48(r15)
    "e3f020000024"  # stg r15, 0(r2)
    "eb0f20080004"  # lmg r0, r15, 8(r2)
)
_RESTORE = bytes.fromhex("e3f0d0000004 eb6ff0300004")  # lg r15, 0(r13); lmg r6, r15, 48(r15)
_MAKE_FRAME = bytes.fromhex(
    "a7fbfff0"  # aghi r15, -16
    "e3b0f0000024 e3e0f0080024"  # stg r11, 0(r15); stg r14, 8(r15)
    "b90400bf"  # lgr r11, r15
)
_LEAVE = bytes.fromhex(
    "e3b0f0000004 e3e0f0080004"  # lg r11, 0(r15); lg r14, 8(r15)
    "a7fb0010 07fe"  # aghi r15, 16; br r14
)
_CALL_NEXT = bytes.fromhex("a7cb0008") + _CALL  # aghi r12, 8


def _loop(event: str, before: str = "") -> Loop:
    lead, own = bytes.fromhex(before), bytes.fromhex(event)
    advance = bytes.fromhex("b908008a")  # agr r8, r10
    back = struct.pack(">Hh", 0xA797, -len(lead + own + advance) // 2)  # brctg r9
    return loop(_MAKE_FRAME, lead, own, advance + back, _LEAVE, 3 + bool(lead))


CODE = Code(
    _REGISTERS,
    enter=_LOAD_ALL + _CALL + _RESTORE + _RETURN,
    enter_return=len(_LOAD_ALL + _CALL),
    link=_MAKE_FRAME + _CALL_NEXT + _LEAVE,
    link_return=len(_MAKE_FRAME + _CALL_NEXT),
    loops={
        "visit": _loop("0700"),  # nopr
        "store": _loop("50908000"),  # st r9, 0(r8)
        "system_call": _loop("0a00", before="b9040028"),  # lgr r2, r8; svc 0
        "compute": _loop("0700"),
    },
    unwinding=Unwinding(
        code_alignment=1,
        return_column=14,
        at_entry=bytes.fromhex("0c0fa001"),  # the CFA is r15 + 160
        of_enter=bytes.fromhex("070e"),  # r14 is undefined: the chain ends here
        of_frame=bytes.fromhex(
            "44 0eb001"  # after the aghi, the CFA is r15 + 176
            "4c 8b16 8e15"  # after the stores, r11 and r14 lie 22 and 21 words below it
        ),
    ),
    count_down=bytes.fromhex("a7270000") + _RETURN,  # 1: brctg r2, 1b
    call_next=b"",
    # Older kernels follow no user stack, and newer ones only the ABI's frames of 160 bytes.
    kernel_follows_frames=False,
    faults_tell_offset=False,
)
