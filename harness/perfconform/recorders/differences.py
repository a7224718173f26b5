"""The listed reasons why a right recorder differs from real perf."""

import re
from dataclasses import dataclass
from functools import cache

from perfconform.common import shipped, yamlfile
from perfconform.results import selection
from perfconform.results.result import Case
from perfconform.results.selection import Selection


@dataclass(frozen=True)
class Difference:
    cases: Selection
    message: re.Pattern[str]
    reason: str


@cache
def _listed() -> list[Difference]:
    document = yamlfile.load(shipped.SUITES / "differences.yaml", ["differences"])
    entries = (
        v.fields((*selection.KEYS, "message", "reason")) for v in document.each("differences")
    )
    return [
        Difference(Selection.read(f), f["message"].pattern(), " ".join(f["reason"].text().split()))
        for f in entries
    ]


def reason_for(perf: Case, message: str) -> str:
    """Why a recording may differ from that of `perf` in this way. Empty if it may not."""
    matching = (d for d in _listed() if perf in d.cases and d.message.search(message))
    return next((difference.reason for difference in matching), "")
