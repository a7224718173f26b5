"""All that the agent must know of an architecture: system call numbers and machine code.

What a host must know to fetch and boot a guest is in `perfconform_images.architectures`.
"""

import os

from perfconform.agent import LackingError
from perfconform.agent.machines import aarch64, s390x, x86_64
from perfconform.agent.machines.base import Code, Machine

_CALLS = ("exit", "perf_event_open", "bpf", "nanosleep", "getpgid", "getcpu", "getrandom")


def _machine(elf_machine: int, numbers: tuple[int, ...], code: Code | None = None) -> Machine:
    return Machine(elf_machine, dict(zip(_CALLS, numbers, strict=True)), code)


_GENERIC_CALLS = (93, 241, 280, 101, 155, 168, 278)
"""Those of asm-generic/unistd.h, which every newer architecture has."""

MACHINES = {
    "x86_64": _machine(62, (60, 298, 321, 35, 121, 309, 318), x86_64.CODE),
    "aarch64": _machine(183, _GENERIC_CALLS, aarch64.CODE),
    "s390x": _machine(22, (1, 331, 351, 162, 132, 311, 349), s390x.CODE),
    "ppc64le": _machine(21, (1, 319, 361, 162, 132, 302, 359)),
}
"""By what `uname -m` says."""


def current() -> Machine:
    return MACHINES.get(os.uname().machine) or _machine(0, _GENERIC_CALLS)


def code() -> Code:
    if (found := current().code) is None:
        having = ", ".join(name for name, machine in MACHINES.items() if machine.code)
        raise LackingError(f"there is machine code for {having}, not for {os.uname().machine}")
    return found
