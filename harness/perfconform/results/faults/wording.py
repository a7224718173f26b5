"""A fault in one plain sentence, without the ids and offsets of any one run."""

import re
from collections.abc import Iterable, Sequence

from perfconform.common.text import printable
from perfconform.results.faults.symptoms import PLACE, Sighting

_LONGEST = 240
_NO_SINGULAR = ("s", "data", "raw")
"""The ends of the fields' names that cannot follow `a wrong`."""
_PLAIN_START = re.compile(r"(it|a|an|the|this|one|no|there|read alone|event)\b")
"""Any other word may be a name, which gets no capital."""
_THREAD = r"thread -?\d+( \([^()]*\))?"
_PROGRAM = r"the BPF program .+, on (\w+)"
_SWITCHED = r"perf[-.\w]*\.\d+"
_GENERAL = (
    (r"^perf[-.]\S*: ", ""),
    (r"^function \d+ of the BPF", "a function of the BPF"),
    (
        rf"{_PROGRAM}: the (\w+) record .* too many",
        r"a BPF program has one \2 record too many, on \1",
    ),
    (
        rf"{_PROGRAM} has no (\w+) record, synthesized",
        r"a BPF program has no synthesized \2 record",
    ),
    (rf"{_PROGRAM} has no (\w+) record, the .*", r"a BPF program has no \2 record of its \1"),
    (r"^(the BPF\w+ feature has no entry for) .*", r"\1 a program that was loaded at the start"),
    (r"; expected one$", ""),
    (rf"^.*: read alone, {_SWITCHED}", "read alone, a switched file"),
    (r"(?<=switched file lacks )the name .*", "the name of a thread that it has samples of"),
    (r"(?<=switched file lacks )a map .*", "a map of code that it has samples of"),
    (rf" is in {_SWITCHED}, not {_SWITCHED}$", " is not in the switched file of its time"),
    (rf"^{_THREAD}, on \w+: its ", "a thread's "),
    (r"^the file ends at 0x[0-9a-f]+,", "the file ends"),
    (r" \(0x[0-9a-f]+ to 0x[0-9a-f]+\)", ""),
    (rf"(?<=record) at {PLACE}", ""),
    (r"(\b[A-Z_2]+ record\b)(.*) the \1", r"\1\2 another"),
    (r"^TYPE_\d+ record\b", "a record of an unknown type"),
    (rf"^({_THREAD}(, on \w+)?|the kernel|the recording): (?=the )", ""),
    (_THREAD, "a thread"),
    (r"\bprocess \d+", "a process"),
    (r"(,( the first two)?)? (at|for) 0x[0-9a-f]+((,| and) 0x[0-9a-f]+)*", ""),
    (r"(^|\bthe )(?=([AEIOU]|MMAP)[A-Z_2]* record\b)", "an "),
    (r"(^|\bthe )(?=(synthesized )?[A-Z_2]+ record\b)", "a "),
    (r'"/\S{32,}/(?=[^/"]*")', '".../'),
)


def summary(example: Sighting, sightings: Sequence[Sighting]) -> str:
    finding = example.finding
    if example.habit:
        return _sentence(re.sub(r"/\S*perfconform-\S*/", "", example.habit))
    cause = f": {finding.cause.partition('. Whole records end at ')[0]}" if finding.cause else ""
    if not (finding.record and example.field and example.has_wrong_value):
        message = finding.message
        for pattern, general in _GENERAL:
            message = re.sub(pattern, general, message)
        rule = example.result.rule
        if example.lacks_feature:
            own = (each for each in sightings if each.result.rule == rule and each.lacks_feature)
            more = sorted({each.feature for each in own} - {example.feature})
            return _sentence(message + f"; likewise {_listed(more)}" * bool(more))
        types = _types(each for each in sightings if each.result.rule == rule)
        others = [type for type in types if type not in message and type != finding.record]
        return _sentence(message + cause + f"; likewise {_listed(others)} records" * bool(others))
    types = _types(each for each in sightings if each.field == example.field)
    field = example.field + " field" * example.field.endswith(_NO_SINGULAR)
    return _sentence(f"{_listed(types)} records have a wrong {field}{cause}")


def _types(sightings: Iterable[Sighting]) -> list[str]:
    return sorted({each.finding.record for each in sightings if each.finding.record})


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _sentence(text: str) -> str:
    text = printable(text)
    if len(text) > _LONGEST:
        text = text[:_LONGEST] + "..."
    if _PLAIN_START.match(text):
        text = text[0].upper() + text[1:]
    return text if text.endswith(".") else f"{text}."
