"""Names for links, which stay the same from run to run and need no escaping in a URL."""

import re
import zlib
from collections import Counter

_LONGEST = 48


def anchor(*parts: str) -> str:
    """`mine--census-process`. A part that cannot be spelled so gets a checksum of itself."""
    return "--".join(map(_spelled, filter(None, parts)))


def _spelled(text: str) -> str:
    plain = "-".join(re.findall(r"[\w.]+", text, re.ASCII))[:_LONGEST].strip("-")
    if plain == text:
        return text
    return f"{plain}-{zlib.crc32(text.encode(errors='backslashreplace')):08x}".lstrip("-")


class Anchors:
    """Hands out each name once. Whoever asks for it again gets a number after it."""

    def __init__(self) -> None:
        self._given = Counter[str]()

    def unique(self, name: str) -> str:
        self._given[name] += 1
        return name if self._given[name] == 1 else f"{name}--{self._given[name]}"
