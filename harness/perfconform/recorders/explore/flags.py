"""Which flags a generated scenario is recorded with."""

from collections.abc import Sequence
from random import Random

from perfconform.recorders.scenarios import spelling
from perfconform.recorders.scenarios.flags import FLAGS, features_in

SYSTEM_WIDE = "-a"

_BREAKPOINTS = ("-e mem:VARIABLE:w:u -c 1", "-e mem:INSTRUCTION:x:u -c 1")
_GROUP = "-e {mem:VARIABLE:w:u,mem:INSTRUCTION:x:u}"
_FAULTS = ("-e page-faults:u -c 1 -m 1024", "-e page-faults:u -c 1 -d -m 1024")
"""Every process has these, so they are not for recording a whole machine."""

FAVOURED = {
    _BREAKPOINTS[0]: ("write",),
    _BREAKPOINTS[1]: ("call",),
    f"{_GROUP} -c 1": ("write", "call"),
    f"{_GROUP}:S -c 1": ("write", "call"),
    "-e syscalls:sys_enter_getpgid -c 1": ("syscall",),
    **dict.fromkeys(_FAULTS, ("touch",)),
    "--switch-events": ("sleep",),
    "--switch-output": ("control",),
    "--all-cgroups": ("join",),
    "-C 0": ("pin",),
    "-C 1": ("pin",),
}
"""The steps whose effect shows with these flags."""

_EVENTS = (*(flags for flags in FAVOURED if flags.startswith("-e")), _BREAKPOINTS[0], *_FAULTS)

_NOT_EXTRA = {
    *("system-wide", "namespaces", "cgroup", "filter"),  # these say what is recorded
    *("no-buildid", "no-buildid-cache", "no-bpf-event"),  # the harness adds them
    "delay",  # only after seconds is anything certain
}
EXTRAS = (
    *(
        flag.trial.strip() or flag.spellings.split()[0]
        for feature, flag in FLAGS.items()
        if feature not in _NOT_EXTRA and (flag.trial or not flag.values or flag.values.optional)
    ),
    *("-o -", "--synth=task", "--synth=no", "--num-thread-synthesize 2", "--call-graph dwarf,512"),
    *("-g", "--sample-cpu", "--buildid-mmap"),  # twice as likely
)

_EXCLUSIVE = (
    {"pipe", "threads", "switch-output", "overwrite", "buildid-all"},
    {"threads", "compression", "overwrite"},
    {"buildid-all", "buildid-mmap"},
    {"user-callchains", "kernel-callchains", "call-graph-mode"},
    {"tail-synthesize", "switch-output"},
)
"""perf takes only one of each set, or lets one undo another."""


def choose_flags(random: Random, roles: Sequence[str], focus: str) -> tuple[str, ...]:
    """`roles` are those that live when the recorder starts. It follows `focus`, if any of them."""
    both = ",".join(dict.fromkeys((focus, random.choice(roles))))
    tasks = {SYSTEM_WIDE: 50, f"-p {both}": 8, "": 8, "-C 0": 3, "-C 1": 3, f"-t {both}": 3}
    tasks |= {f"-p {focus}": 20, f"-t {focus}": 5}
    flags = random.choices(list(tasks), list(tasks.values()))
    is_wide = flags[0].startswith(("-a", "-C"))
    if random.random() < 0.8:
        flags.append("--namespaces")
    if random.random() < 0.6:
        flags.append(random.choice([e for e in _EVENTS if not (is_wide and e in _FAULTS)]))
    for _ in range(random.choice((0, 0, 0, 1, 1, 2, 3))):
        extra = random.choice(EXTRAS)
        own, others = features_of(extra), features_of(" ".join(flags))
        if not own & others and not any(own & each and others & each for each in _EXCLUSIVE):
            flags.append(extra)
    return tuple(filter(None, flags))


def chooses_tasks(flag: str) -> bool:
    return flag[:2] in ("-a", "-C", "-p", "-t")


def features_of(flags: str) -> set[str]:
    return features_in(spelling.parse(flags))
