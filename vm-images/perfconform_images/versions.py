"""The order of Debian package versions, as deb-version(7) defines it."""

import re

_Part = list[tuple[list[int], int]]
_END = ([0], 0)


def version_key(version: str) -> tuple[int, _Part, _Part]:
    epoch, colon, rest = version.partition(":")
    if not colon:
        epoch, rest = "0", version
    upstream, revision = rest.rsplit("-", 1) if "-" in rest else (rest, "0")
    return int(epoch), _part_key(upstream), _part_key(revision)


def _part_key(part: str) -> _Part:
    runs = [run for run in re.findall(r"(\D*)(\d*)", part) if any(run)]
    return [*(([*map(_weight, text), 0], int(digits or 0)) for text, digits in runs), _END]


def _weight(char: str) -> int:
    """A tilde sorts before the end of the text, and letters before all other characters."""
    if char == "~":
        return -1
    return ord(char) if char.isalpha() else ord(char) + 256
