"""The flags of `perf record` that a scenario may use. Each is a feature that a recorder has."""

import shlex
from collections.abc import Iterator

from perfconform.common.text import quoted
from perfconform.evidence.conditions import NAMES_ROLES, Options

FLAGS = {
    "system-wide": ("-a", "--all-cpus"),
    "pid": ("-p", "--pid"),
    "tid": ("-t", "--tid"),
    "cpu": ("-C", "--cpu"),
    "event": ("-e", "--event"),
    "frequency": ("-F", "--freq"),
    "period": ("-c", "--count"),
    "call-graph": ("-g",),
    "data": ("-d", "--data"),
    "timestamp": ("-T", "--timestamp"),
    "sample-cpu": ("--sample-cpu",),
    "mmap-pages": ("-m", "--mmap-pages"),
    "namespaces": ("--namespaces",),
    "buildid-mmap": ("--buildid-mmap",),
    "compression": ("-z", "--compression-level"),
    "proc-map-timeout": ("--proc-map-timeout",),
    "synth": ("--synth",),
    "num-thread-synthesize": ("--num-thread-synthesize",),
    "guestmount": ("--guestmount",),
    "control": ("--control",),
    "no-buildid": ("-B", "--no-buildid"),
    "no-buildid-cache": ("-N", "--no-buildid-cache"),
    "no-bpf-event": ("--no-bpf-event",),
}
"""Each feature's flags. The first is the one that a recorder is given."""

ABILITIES = ("workload", "pipe", "perfconfig", "force")
"""Features that are no flag of their own."""

TAKES_NUMBER = ("frequency", "period", "mmap-pages", "proc-map-timeout", "num-thread-synthesize")
TAKES_VALUE = (*NAMES_ROLES, *TAKES_NUMBER, "cpu", "event", "synth", "control")

_FEATURE_OF = {flag: feature for feature, flags in FLAGS.items() for flag in flags}


def parse(line: str) -> Options:
    """Read flags as a shell would pass them. Raises ValueError with the cause."""
    return Options(tuple(_pairs(iter(shlex.split(line)))))


def _pairs(words: Iterator[str]) -> Iterator[tuple[str, str]]:
    for word in words:
        if word.startswith("--"):
            flag, _, value = word.partition("=")
        else:
            flag, value = word[:2], word[2:]
        if flag in ("-o", "--output"):
            if (value or next(words, "")) != "-":
                raise ValueError("the harness names the output file; only `-o -` can be asked for")
            yield "pipe", ""
            continue
        feature = _FEATURE_OF.get(flag)
        if feature is None or feature == "control":
            known = " ".join(flags[0] for name, flags in FLAGS.items() if name != "control")
            raise ValueError(f"{quoted(word)} is not a flag that the rules know; they know {known}")
        if feature in TAKES_VALUE:
            yield feature, _checked(feature, flag, value or next(words, ""))
        elif value:
            raise ValueError(f"{flag} takes no value; write each flag as a word of its own")
        else:
            yield feature, ""


def _checked(feature: str, flag: str, value: str) -> str:
    if not value:
        raise ValueError(f"{flag} needs a value")
    if feature in TAKES_NUMBER and not value.isdecimal():
        raise ValueError(f"{flag} takes a whole number, not {quoted(value)}")
    if feature == "cpu" and not all(cpu.isdecimal() for cpu in value.split(",")):
        raise ValueError(f"{flag} takes CPU numbers with commas between, not {quoted(value)}")
    if feature == "synth" and value not in ("no", "all", "task", "mmap"):
        raise ValueError(f"{flag} takes no, task, mmap or all, not {quoted(value)}")
    return value
