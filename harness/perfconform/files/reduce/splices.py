"""Replacing ranges of a recording's bytes, so that its sections' offsets and sizes stay in step."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from perfconform.perfdata.constants import ByteOrder

MAIN = "data"
"""The file that has the header. It is the only one, except in a directory."""

Files = Mapping[str, bytes]
"""A recording, by the name of each file."""

_WILD = 1 << 62
"""A size or offset this large is damage, and is kept as it is."""


class Splice(NamedTuple):
    file: str
    start: int
    end: int
    new: bytes = b""


class Edit:
    """Splices that are made together. Where some overlap, the first one takes in the others."""

    def __init__(self, splices: Iterable[Splice]) -> None:
        self._splices: dict[str, list[Splice]] = {}
        for splice in sorted(splices, key=lambda each: (each.start, -each.end)):
            kept = self._splices.setdefault(splice.file, [])
            if kept and splice.start < kept[-1].end:
                kept[-1] = kept[-1]._replace(end=max(kept[-1].end, splice.end))
            else:
                kept.append(splice)
        self._ends = {file: [s.end for s in kept] for file, kept in self._splices.items()}
        self._shifts = {
            file: [0, *accumulate(len(s.new) - (s.end - s.start) for s in kept)]
            for file, kept in self._splices.items()
        }

    def moved(self, file: str, offset: int) -> int:
        """Where an offset is afterwards. One inside a cut goes to the place of the cut."""
        if file not in self._splices or offset >= _WILD:
            return offset
        before = bisect_right(self._ends[file], offset)
        for splice in self._splices[file][before : before + 1]:
            offset = min(offset, splice.start + len(splice.new))
        return offset + self._shifts[file][before]

    def removes(self, file: str, offset: int) -> bool:
        before = bisect_right(self._ends.get(file, []), offset)
        following = self._splices.get(file, [])[before : before + 1]
        return any(splice.start + len(splice.new) <= offset for splice in following)

    def applied(self, files: Files, sections: Iterable[int], order: ByteOrder) -> Files:
        """`sections` are the places in the main file of each pair of an offset and a size."""
        main, splices = files[MAIN], [each for kept in self._splices.values() for each in kept]
        for at in sections:
            offset, size = (int.from_bytes(main[p : p + 8], order) for p in (at, at + 8))
            start, end = self.moved(MAIN, offset), self.moved(MAIN, offset + size)
            new = start, end - start if offset + size < _WILD else size
            if new != (offset, size) and at + 16 <= len(main) and not self.removes(MAIN, at):
                splices.append(
                    Splice(MAIN, at, at + 16, b"".join(n.to_bytes(8, order) for n in new))
                )
        whole = Edit(splices)
        return {name: whole._joined(name, data) for name, data in files.items()}

    def _joined(self, file: str, data: bytes) -> bytes:
        if file not in self._splices:
            return data
        view, at = memoryview(data), 0
        pieces: list[bytes | memoryview] = []
        for splice in self._splices[file]:
            pieces += view[at : splice.start], splice.new
            at = splice.end
        return b"".join([*pieces, view[at:]])


def size_of(files: Files) -> int:
    return sum(map(len, files.values()))


def is_directory(files: Files) -> bool:
    return len(files) > 1


def write_into(folder: Path, files: Files) -> None:
    for name, data in files.items():
        (folder / name).write_bytes(data)
