"""Numbers on the command line: deadlines and sizes."""

import argparse
import re
from contextlib import suppress

from perfconform.common.text import quoted

MOST_SECONDS = 1_000_000
"""poll(2) takes its milliseconds as an int."""

_SIZE = re.compile(r"([0-9]{1,20})(?:([KMGT])i?)?B?", re.IGNORECASE)


def seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= MOST_SECONDS:
            return float(text)
    raise argparse.ArgumentTypeError(
        f"{quoted(text)} is not a number of seconds above 0, and at most {MOST_SECONDS}"
    )


def size(text: str) -> int:
    match = _SIZE.fullmatch(text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 4096, 512M or 20G")
    return int(match[1]) << 10 * " KMGT".index((match[2] or " ").upper())
