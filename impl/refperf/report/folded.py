"""What `report -g` takes."""

import re
from argparse import ArgumentTypeError
from dataclasses import dataclass, replace

FOLDED_SYNTAX = "folded[,THRESHOLD[,LIMIT]][,caller|callee][,percent|period|count]"


@dataclass(frozen=True)
class Folded:
    threshold: float = 0.5
    """The least percentage of a chain that is shown."""
    limit: int = 0
    """The most chains of one row, or 0 for all."""
    order: str = ""
    """Which end comes first. As in perf, by default the caller's if there is a Children column."""
    value: str = "percent"


def parse_call_graph(text: str) -> Folded | None:
    words = text.split(",")
    if "none" in words:
        return None
    folded, numbers = Folded(), 0
    for word in words:
        if word in ("caller", "callee"):
            folded = replace(folded, order=word)
        elif word in ("percent", "period", "count"):
            folded = replace(folded, value=word)
        elif numbers == 0 and re.fullmatch(r"[0-9]{1,3}(\.[0-9]*)?|\.[0-9]+", word):
            folded, numbers = replace(folded, threshold=float(word)), 1
        elif numbers == 1 and re.fullmatch(r"[0-9]{1,9}", word):
            folded, numbers = replace(folded, limit=int(word)), 2
        elif word not in ("folded", "function") or "folded" not in words:
            break
    else:
        if "folded" in words:
            return folded
    raise ArgumentTypeError(f"expected none or {FOLDED_SYNTAX}, not {text!r}")
