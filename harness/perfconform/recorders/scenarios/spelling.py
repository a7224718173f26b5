"""Reading a line of flags, in any spelling that `perf record` takes.

Each value comes out in one plain form, which is what the rules read and a recorder is given.
"""

import re
import shlex
from collections import deque
from collections.abc import Callable, Iterator

from perfconform.common.text import quoted
from perfconform.common.yamlfile import suggestion
from perfconform.evidence.conditions import CLOCKS, PASSED, Options
from perfconform.recorders.scenarios.flags import FEATURE_OF, FLAGS

Pair = tuple[str, str]

_OUTPUT = ("-o", "--output")
_UNJUDGED = {"-R", "-q"} | {
    f"--{no}{name}" for name in ("raw-samples", "quiet", "host", "guest") for no in ("", "no-")
}
"""Switches about which no rule has anything to say."""
_LAST_COUNTS = ("cpu", "frequency", "period", "synth", "compression", "proc-map-timeout")
_CLOCK_NAMES = {"real": "realtime", "mono": "monotonic", "raw": "monotonic_raw", "boot": "boottime"}
_CLOCK_NAMES |= {str(id): name for name, id in CLOCKS.items()}


def parse(line: str) -> Options:
    """Read flags as a shell would pass them. Raises ValueError with the cause."""
    pairs: list[Pair] = []
    for flag, value in _flags(deque(shlex.split(line))):
        if opposite := _turned_off(flag):
            pairs = [pair for pair in pairs if pair[0] != opposite]
            # Without either flag, the recorder decides whether a sample has a period.
            pairs += [(PASSED, flag)] * (opposite == "sample-period")
        elif flag in _UNJUDGED:
            pairs.append((PASSED, flag))
        elif flag in _OUTPUT:
            if value != "-":
                raise ValueError("the harness names the output file; only `-o -` can be asked for")
            pairs.append(("pipe", ""))
        else:
            feature = FEATURE_OF[flag]
            pairs = [pair for pair in pairs if pair[0] != feature or feature not in _LAST_COUNTS]
            pairs += _plain(flag, value)
    return Options(tuple(pairs))


def passed_through(line: str) -> tuple[Pair, ...]:
    """Words for the recorder alone. A flag that the rules know must not go behind their back."""
    words = shlex.split(line)
    for word in words:
        flag = word.partition("=")[0] if word.startswith("--") else word[:2]
        if flag in ("--", "--control", *_OUTPUT):
            raise ValueError(f"{flag} is for the harness to give")
        if flag in FEATURE_OF:
            raise ValueError(f"the rules know {flag}, so it belongs under `record`")
    return tuple((PASSED, word) for word in words)


def _flags(words: deque[str]) -> Iterator[Pair]:
    """Each flag with its value: `-agF99` is -a, -g and -F with 99."""
    while words:
        word = words.popleft()
        if word == "--" or not re.match(r"-.", word):
            if word != "--" or words:
                raise ValueError(
                    f"{quoted(word)} is not a flag; the harness gives the workload, "
                    "if the scenario says `workload: true`"
                )
            return
        is_long = word.startswith("--")
        flag, _, joined = word.partition("=") if is_long else (word[:2], "", word[2:])
        feature = FEATURE_OF.get(flag, "")
        is_known = feature or flag in (*_OUTPUT, *_UNJUDGED) or _turned_off(flag)
        if not is_known or feature == "control":
            raise ValueError(_unknown(flag))
        values = FLAGS[feature].values if feature else None
        if flag in _OUTPUT or (values and not values.optional):
            if not (value := joined or (words.popleft() if words else "")):
                raise ValueError(f"{flag} needs a value")
            yield flag, value
        elif values or not joined:
            yield flag, joined
        elif is_long or joined.startswith("-"):
            raise ValueError(f"{flag} takes no value")
        else:
            words.appendleft(f"-{joined}")
            yield flag, ""


def _unknown(flag: str) -> str:
    if flag == "--control":
        return "the harness gives --control itself; a `control` step sends a command"
    hint = suggestion(flag, FEATURE_OF) if flag.startswith("--") else ""
    return (
        f"{quoted(flag)} is not a flag that the rules know{hint or '.'} "
        "To give it to the recorder all the same, put it under `pass-through`"
    )


def _turned_off(flag: str) -> str:
    """The feature of the switch that a flag such as --no-namespaces takes back."""
    positive = f"--{flag.removeprefix('--no-')}"
    if flag in FEATURE_OF or positive == flag:
        return ""
    feature = FEATURE_OF.get(positive, "")
    return feature if feature and not FLAGS[feature].values else ""


def _plain(flag: str, value: str) -> list[Pair]:
    feature = FEATURE_OF[flag]
    if not (values := FLAGS[feature].values) or not value:
        return [(feature, "")]
    plain = _PLAIN_FORMS.get(feature, str)(value)
    if not re.fullmatch(values.pattern, plain, re.ASCII):
        raise ValueError(f"{flag} takes {values.description}, not {quoted(value)}")
    if feature == "synth" and plain != "all" and "cgroup" in value.lower():
        return [(feature, plain), (PASSED, f"{flag}={value}")]  # the later one counts
    return [] if (feature, plain) == ("compression", "0") else [(feature, plain)]


def _without_spaces(value: str) -> str:
    return ",".join(item.strip() for item in value.split(","))


def _cpus(value: str) -> str:
    def spread(span: re.Match[str]) -> str:
        return ",".join(map(str, range(int(span[1]), int(span[2]) + 1))) or span[0]

    return re.sub(r"(?<![^,])(\d{1,5})-(\d{1,5})(?![^,])", spread, _without_spaces(value))


def _clock(value: str) -> str:
    name = value.lower().removeprefix("clock_")
    return _CLOCK_NAMES.get(name, name)


def _synthesis(value: str) -> str:
    """The most that it asks for about tasks: their maps bring the tasks along."""
    kinds = set(value.lower().split(","))
    if kinds - {"no", "none", "task", "mmap", "cgroup", "all"}:
        return value
    if kinds >= {"mmap", "cgroup"}:
        return "all"
    return next((kind for kind in ("all", "mmap", "task") if kind in kinds), "no")


_PLAIN_FORMS: dict[str, Callable[[str], str]] = {
    "cpu": _cpus,
    "clockid": _clock,
    "synth": _synthesis,
    "mmap-pages": str.upper,
    "call-graph-mode": lambda value: re.sub(r"^fp,0$", "fp", _without_spaces(value)),
    **dict.fromkeys(("pid", "tid", "user-regs", "intr-regs"), _without_spaces),
}
