"""A fault in one plain sentence, without the ids and offsets of any one run."""

import re
from collections.abc import Iterable, Sequence

from perfconform.common.text import printable
from perfconform.results.faults.symptoms import Sighting

_LONGEST = 240
_THREAD = r"thread -?\d+( \([^()]*\))?"
_GENERAL = (
    (r"^perf[-.]\S*: ", ""),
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
    cause = f": {finding.cause}" if finding.cause else ""
    if not (finding.record and example.field and example.has_wrong_value):
        message = finding.message
        for pattern, general in _GENERAL:
            message = re.sub(pattern, general, message)
        rule = example.result.rule
        types = _types(each for each in sightings if each.result.rule == rule)
        others = [type for type in types if type not in message and type != finding.record]
        return _sentence(message + cause + f"; likewise {_listed(others)} records" * bool(others))
    types = _types(each for each in sightings if each.field == example.field)
    return _sentence(f"{_listed(types)} records have a wrong {example.field}{cause}")


def _types(sightings: Iterable[Sighting]) -> list[str]:
    return sorted({each.finding.record for each in sightings if each.finding.record})


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _sentence(text: str) -> str:
    text = printable(text)
    if len(text) > _LONGEST:
        text = text[:_LONGEST] + "..."
    if re.match(r"(it|a|an|the|one|no|there)\b", text):  # any other word may be a name
        text = text[0].upper() + text[1:]
    return text if text.endswith(".") else f"{text}."
