"""The features that describe the run: its command, the span of its samples, its compression.

A feature that is there must be true. One that is absent is a fault only where a flag asks for it.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from perfconform.common.text import as_text, printable, quoted
from perfconform.perfdata import Feature, RecordType, SampleType
from perfconform.perfdata.constants import CONTAINERS, RECORD_HEADER_SIZE
from perfconform.recorders.rules.base import FILE_FORMAT
from perfconform.recorders.rules.run import Run
from perfconform.results.rule import Check, Finding, Level, Policy, Skipped, rule

_ZSTD_LEVELS = range(1, 23)
_LONGEST_TEXT = 200


def readable(run: Run, name: str) -> Feature | None:
    """The feature, if it has a value. The file rules report one that is damaged or empty."""
    assert run.header is not None
    feature = run.header.features.get(name)
    return None if feature is None or feature.damage or feature.value is None else feature


def each_present(
    run: Run, checks: Mapping[str, Callable[[Feature], Iterator[Check]]]
) -> Iterator[Check]:
    """Apply each feature's function to it, and say so if the recording has none of them."""
    present = [feature for name in checks if (feature := readable(run, name))]
    if not present:
        yield Skipped(f"the recording has no {' or '.join(map(str.upper, checks))} feature")
    for feature in present:
        yield from checks[feature.name](feature)


def false_feature(feature: Feature, what: str, actual: object, expected: object) -> Finding:
    """`what` names the part that is false, or is empty for the whole. It may hold any text."""
    actual, expected = _shown(actual), _shown(expected)
    claim = f"{printable(what)} {actual}" if what else actual
    message = f"the {feature.name.upper()} feature has {claim}; expected {expected}"
    return Finding(message, feature.offset, expected, actual, excerpt=feature.excerpt())


def holds(feature: Feature, what: str, actual: Any, *right: Any) -> Check:
    """Whether a part of a feature has one of its right values."""
    if actual in right:
        return None
    return false_feature(feature, what, actual, " or ".join(dict.fromkeys(map(_shown, right))))


def _shown(value: object) -> str:
    text = quoted(value) if isinstance(value, bytes) else printable(str(value))
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


@rule(
    "features.command",
    Level.REQUIRED,
    source=f"{FILE_FORMAT}, HEADER_CMDLINE, HEADER_VERSION",
    policy=Policy.NEEDS_SURVEY,
)
def features_command(run: Run) -> Iterator[Check]:
    """CMDLINE has the arguments that the recorder got, and VERSION the version that it prints.

    A wrapper may change the words, so those of any of the recorder's processes will do.
    """
    if run.evidence.commands:
        yield from each_present(
            run, {"cmdline": partial(_command_line, run), "version": partial(_version, run)}
        )


def _command_line(run: Run, feature: Feature) -> Iterator[Check]:
    words = [as_text(word) for word in feature.value]
    commands = [list(command) for command in (run.session.argv, *run.evidence.commands)]
    if feature.dialect:  # one string, in which nothing tells the words apart
        words, commands = words[0].split(), [" ".join(command).split() for command in commands]
    if any(_tells_of(words, command) for command in commands):
        yield None
    else:
        yield false_feature(feature, "", quoted(" ".join(words)), quoted(" ".join(commands[0])))


def _tells_of(words: list[str], command: list[str]) -> bool:
    """A name of the program, then all its arguments. An interpreter's own may come before them."""
    start = len(command) - len(words) + 1
    if len(words) < 2 or start < 1 or command[start:] != words[1:]:
        return False
    names = {os.path.basename(word) for word in command[:start]}
    return "record" not in names and os.path.basename(words[0]) in {"perf", *names}


def _version(run: Run, feature: Feature) -> Iterator[Check]:
    """No other recorder is asked for its version, and a profile's is only a label."""
    known = run.version and run.implementation in ("perf", "refperf")
    if known and run.version not in as_text(feature.value).split():
        yield false_feature(feature, "", feature.value, quoted(run.version))
    elif known:
        yield None


@rule(
    "features.sample-time",
    Level.REQUIRED,
    source=f"{FILE_FORMAT}, HEADER_SAMPLE_TIME",
    policy=Policy.BY_CHANCE,
)
def features_sample_time(run: Run) -> Iterator[Check]:
    """SAMPLE_TIME has the times of the first and the last sample, or two zeros for unknown."""
    feature = readable(run, "sample_time")
    if feature is None or not any(feature.value.values()):
        yield Skipped("the recording does not say when its samples begin and end")
        return
    times = [sample.time for sample in run.of_type(RecordType.SAMPLE) if sample.time is not None]
    for field, pick in ("first_sample_time", min), ("last_sample_time", max):
        yield holds(feature, field, feature.value[field], pick(times, default=0))


@rule(
    "features.compression",
    Level.RECOMMENDED,
    source=f"{FILE_FORMAT}, HEADER_COMPRESSED",
    needs=("compression",),
)
def features_compression(run: Run) -> Iterator[Check]:
    """COMPRESSED is there only under `-z` or with compressed records, and has a level of zstd's
    and the true ratio."""
    if (feature := readable(run, "compressed")) is None:
        return
    assert run.header is not None
    value = feature.value
    if "compression" not in run.options and not run.of_type(*CONTAINERS):
        yield false_feature(feature, "type", value["type"], "no such feature without -z")
        return
    yield holds(feature, "version", value["version"], 0)
    if value["level"] not in _ZSTD_LEVELS:
        yield false_feature(feature, "level", value["level"], "1 to 22")
    of_its_file = run.parts[0].records if len(run.parts) > 1 else run.records
    chunks = [record for record in of_its_file if record.type in CONTAINERS]
    plain = sum(record.size for record in of_its_file if record.place.inner_offset is not None)
    if plain and (value["ratio"] or run.header.mode != "pipe"):  # a pipe's features come first
        # The ratio is rounded either way, and may count the records' own headers or not.
        least = plain // sum(chunk.size for chunk in chunks)
        most = -(-plain // max(1, sum(chunk.size - 3 * RECORD_HEADER_SIZE for chunk in chunks)))
        yield holds(feature, "ratio", value["ratio"], *range(least, min(most, least + 1000) + 1))


@rule("features.only", Level.REQUIRED, source=f"{FILE_FORMAT}, Flags section")
def features_only(run: Run) -> Iterator[Check]:
    """No feature claims what the recording is not: counts, branch stacks or a hardware trace."""
    assert run.header is not None
    sampled = [attribute["sample_type"] for attribute in run.header.attributes]
    true = {
        "stat": bool(run.of_type(RecordType.STAT)),
        "branch_stack": any(bits & SampleType.BRANCH_STACK for bits in sampled),
        "auxtrace": bool(run.of_type(RecordType.AUXTRACE_INFO)),
    }
    for name in true.keys() & run.header.features.keys():
        message = f"the recording has the {name.upper()} feature, and no such data"
        yield None if true[name] else Finding(message, run.header.features[name].offset)
