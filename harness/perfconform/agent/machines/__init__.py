"""All that the agent must know of an architecture: its numbers here, its machine code in `codes`.

What a host must know to fetch and boot a guest is in `perfconform_images.architectures`.
"""

import os

_CALLS = ("exit", "perf_event_open", "bpf", "nanosleep", "getpgid", "getcpu", "getrandom")
_GENERIC_CALLS = (93, 241, 280, 101, 155, 168, 278)
"""Those of asm-generic/unistd.h, which every newer architecture has."""


class Machine:
    def __init__(self, elf_machine: int, numbers: tuple[int, ...]) -> None:
        self.elf_machine = elf_machine
        self.system_calls = dict(zip(_CALLS, numbers, strict=True))


MACHINES = {
    "x86_64": Machine(62, (60, 298, 321, 35, 121, 309, 318)),
    "aarch64": Machine(183, _GENERIC_CALLS),
    "s390x": Machine(22, (1, 331, 351, 162, 132, 311, 349)),
    "ppc64le": Machine(21, (1, 319, 361, 162, 132, 302, 359)),
}
"""By what `uname -m` says."""


def current() -> Machine:
    return MACHINES.get(os.uname().machine) or Machine(0, _GENERIC_CALLS)
