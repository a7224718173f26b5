"""The flags of `perf record` that a scenario may use. Each is a feature that a recorder has."""

import re
from collections.abc import Callable
from typing import NamedTuple

from perfconform.evidence.conditions import CLOCKS, PASSED, Options
from perfconform.evidence.events import BREAKPOINT, HARDWARE, TRACEPOINT, Event


class Values(NamedTuple):
    pattern: str
    description: str
    optional: bool = False
    """Whether it may be left out. It is then given only in the flag's own word."""


class Flag(NamedTuple):
    spellings: str
    """With spaces between. The first is the one that a recorder is given."""
    values: Values | None = None
    trial: str = ""
    """For a flag that the first release lacked: a line that shows whether a recorder has it."""


class Usage(NamedTuple):
    """A feature that is a kind of value of some flag."""

    is_in: Callable[[Options], bool]
    trial: str


_TEXT = Values(r"(?s).+", "a value")
_NUMBER = Values(r"\d+", "a whole number")
_REGISTERS = Values(r"\w+(,\w+)*", "names of registers with commas between", optional=True)
_TRACEPOINT = "-e syscalls:sys_enter_getpgid -c 1"


def _switch(spellings: str, beside: str = "") -> Flag:
    return Flag(spellings, trial=f"{beside} {spellings.split()[0]}")


FLAGS = {
    "system-wide": Flag("-a --all-cpus"),
    "pid": Flag("-p --pid", _TEXT),
    "tid": Flag("-t --tid", _TEXT),
    "cpu": Flag("-C --cpu", Values(r"\d+(,\d+)*", "CPUs such as 0,2-3")),
    "event": Flag("-e --event", _TEXT),
    "frequency": Flag("-F --freq", Values(r"\d+|max", "a whole number, or max")),
    "period": Flag("-c --count", _NUMBER),
    "call-graph": Flag("-g"),
    "data": Flag("-d --data"),
    "timestamp": Flag("-T --timestamp"),
    "sample-cpu": Flag("--sample-cpu"),
    "mmap-pages": Flag("-m --mmap-pages", Values(r"\d+[BKMG]?", "pages, or a size such as 512K")),
    "namespaces": Flag("--namespaces"),
    "buildid-mmap": Flag("--buildid-mmap"),
    "compression": Flag(
        "-z --compression-level", Values(r"1?\d|2[0-2]", "a level up to 22", optional=True)
    ),
    "proc-map-timeout": Flag("--proc-map-timeout", _NUMBER),
    "synth": Flag("--synth", Values("no|task|mmap|all", "no, task, mmap, cgroup or all")),
    "num-thread-synthesize": Flag("--num-thread-synthesize", _NUMBER),
    "guestmount": Flag("--guestmount", _TEXT),
    "control": Flag("--control", _TEXT),
    "no-buildid": Flag("-B --no-buildid"),
    "no-buildid-cache": Flag("-N --no-buildid-cache"),
    "no-bpf-event": Flag("--no-bpf-event"),
    "buildid-all": _switch("--buildid-all"),
    "call-graph-mode": Flag(
        "--call-graph",
        Values(r"(fp|dwarf)(,[1-9]\d{0,4})?", "fp, fp,DEPTH, dwarf or dwarf,BYTES"),
        "--call-graph fp",
    ),
    "user-callchains": _switch("--user-callchains", "-g"),
    "kernel-callchains": _switch("--kernel-callchains", "-g"),
    "user-regs": Flag("--user-regs", _REGISTERS, "--user-regs"),
    "intr-regs": Flag("--intr-regs -I", _REGISTERS, "--intr-regs"),
    "sample-period": _switch("-P --period"),
    "sample-identifier": _switch("--sample-identifier"),
    "data-page-size": _switch("--data-page-size", "-d"),
    "code-page-size": _switch("--code-page-size"),
    "phys-data": _switch("--phys-data", "-d"),
    "weight": _switch("-W --weight"),
    "transaction": _switch("--transaction"),
    "running-time": _switch("--running-time"),
    "switch-events": _switch("--switch-events"),
    "no-inherit": _switch("-i --no-inherit"),
    "all-cgroups": _switch("--all-cgroups"),
    "cgroup": Flag("-G --cgroup", _TEXT, "-a -e cpu-clock -G /"),
    "filter": Flag("--filter", _TEXT, f"{_TRACEPOINT} --filter pid==1"),
    "clockid": Flag("-k --clockid", Values("|".join(CLOCKS), ", ".join(CLOCKS)), "-k monotonic"),
    "threads": _switch("--threads"),
    "switch-output": Flag(
        "--switch-output",
        Values(r"signal|[1-9]\d*[BKMGsmhd]", "signal, a size or a time", optional=True),
        "--switch-output",
    ),
    "overwrite": _switch("--overwrite"),
    "tail-synthesize": _switch("--tail-synthesize"),
    "delay": Flag("-D --delay", Values(r"-1|\d{1,10}", "milliseconds, or -1"), "-D 1"),
}


def _event(has: Callable[[Event], object]) -> Callable[[Options], bool]:
    return lambda options: any(map(has, options.events))


def _call_graph(pattern: str) -> Callable[[Options], bool]:
    return lambda options: bool(re.match(pattern, options.last("call-graph-mode")))


USAGES = {
    "tracepoints": Usage(_event(lambda e: e.type == TRACEPOINT), _TRACEPOINT),
    "breakpoints": Usage(_event(lambda e: e.type == BREAKPOINT), "-e mem:VARIABLE:w:u -c 1"),
    "hardware-events": Usage(_event(lambda e: e.type == HARDWARE), "-e instructions:u"),
    "minor-faults": Usage(_event(lambda e: e.name == "minor-faults"), "-e minor-faults"),
    "context-switches": Usage(
        _event(lambda e: e.name == "context-switches"), "-e context-switches"
    ),
    "event-groups": Usage(_event(lambda e: e.leader is not None), "-e {cpu-clock,page-faults}"),
    "group-reads": Usage(_event(lambda e: "S" in e.modifiers), "-e {cpu-clock,page-faults}:S"),
    "event-terms": Usage(_event(lambda e: e.terms), "-e page-faults/period=9,name=named/"),
    "kernel-only": Usage(_event(lambda e: "k" in e.modifiers), "-e cpu-clock:k"),
    "precise": Usage(_event(lambda e: "p" in e.modifiers.lower()), "-e page-faults:p"),
    "dwarf": Usage(_call_graph("dwarf"), "--call-graph dwarf,1024"),
    "call-graph-depth": Usage(_call_graph("fp,"), "--call-graph fp,8"),
}

TRIALS = {feature: flag.trial for feature, flag in FLAGS.items() if flag.trial}
TRIALS |= {feature: usage.trial for feature, usage in USAGES.items()}
TRIALS |= {"pipe": "-o -"}  # perf itself refuses it under --threads
"""The features that a recorder may lack without having said so."""

ABILITIES = ("workload", "pipe", "perfconfig", "force", *USAGES)
"""Features that are no flag of their own."""

ADDITIONS = {
    *("namespaces", "call-graph", "data", "timestamp", "sample-cpu", "sample-identifier"),
    *("user-regs", "intr-regs", "weight", "transaction", "running-time", "buildid-mmap"),
    *("frequency", "mmap-pages", "compression", "pipe"),
    *("no-buildid", "no-buildid-cache", "no-bpf-event"),
}
"""The flags that a scenario can do without, unless they are its subject. The others say who and
what is recorded."""

FEATURE_OF = {word: feature for feature, flag in FLAGS.items() for word in flag.spellings.split()}


def features_in(options: Options) -> set[str]:
    used = {feature for feature, usage in USAGES.items() if usage.is_in(options)}
    return used | {feature for feature, _ in options.pairs if feature != PASSED}


def title(feature: str) -> str:
    """What a summary calls it: `--namespaces`, `-g`, `tracepoints`."""
    if feature in FLAGS:
        return FLAGS[feature].spellings.split()[0]
    return {"pipe": "-o -", "workload": "a workload"}.get(feature, feature)
