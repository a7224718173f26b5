"""The listed reasons why a right recorder differs from real perf."""

from functools import cache
from typing import NamedTuple

from perfconform.common import shipped, yamlfile


class Difference(NamedTuple):
    """What an entry of differences.yaml is matched against. That file describes each field."""

    role: str
    origin: str
    record: str
    map: str
    choice: str
    field: str
    ours: str
    perf: str


@cache
def _entries() -> list[yamlfile.Fields]:
    document = yamlfile.load(shipped.SUITES / "differences.yaml", ["differences"])
    return [entry.fields((*Difference._fields, "reason")) for entry in document.each("differences")]


def listed_reason(difference: Difference) -> str:
    """Why a recording may differ from perf's in this way. Empty if it may not."""
    facts = difference._asdict()
    for entry in _entries():
        if all(entry[key].pattern().fullmatch(facts[key]) for key in entry.keys() & facts):
            return " ".join(entry["reason"].text().split())
    return ""
