"""Pairing the parts of two recordings, and saying where each pair differs."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import NamedTuple

from perfconform.files.diff_exact import sides
from perfconform.files.diff_exact.sides import Side
from perfconform.files.show.reading import Reading
from perfconform.files.show.values import leaves, text_of
from perfconform.perfdata import Place, Record, RecordType
from perfconform.perfdata.constants import CONTAINERS
from perfconform.perfdata.framing import payload_size
from perfconform.perfdata.record import HEADER
from perfconform.perfdata.walk import Batch

LOOKAHEAD = 256
"""How many records may be missing in a row on one side, for the two to be paired again."""
PRESENT = "present"

_STAND_INS = RecordType.HEADER_ATTR, RecordType.HEADER_FEATURE, RecordType.HEADER_TRACING_DATA
"""The records that stand in pipe mode for the sections of file mode."""


@dataclass(frozen=True)
class Mismatch:
    part: str
    """`header`, `attributes`, `features`, `records` or `damage`."""
    subject: str
    detail: str
    a: str | None
    b: str | None
    """None where a file has no such thing."""
    a_at: Place | None = None
    b_at: Place | None = None


class _Stored(NamedTuple):
    raw: bytes
    batch: Batch
    row: int
    number: int

    @property
    def record(self) -> Record:
        return self.batch[self.row]


class Comparison:
    def __init__(self, a: Reading, b: Reading) -> None:
        self._readings = self._a, self._b = a, b
        self._same_order = a.order == b.order
        self._pipes = sum(not side.store.sections for side in self._readings)
        self.records = 0
        """How many pairs were compared so far."""

    def __iter__(self) -> Iterator[Mismatch]:
        a, b = self._readings
        for subject, *values in (
            ("mode", a.store.mode, b.store.mode),
            ("byte order", a.order, b.order),
        ):
            if values[0] != values[1]:
                yield Mismatch("header", subject, "", values[0], values[1], Place(0), Place(0))
        # A pipe's attributes and features are known only at its end, and two pipes have them
        # among their records.
        if not self._pipes:
            yield from self._sections()
        yield from self._records()
        if self._pipes == 1:
            yield from self._sections()
        ours, theirs = ({d.rule: Place(d.offset) for d in reversed(s.damage)} for s in (a, b))
        for rule in sorted(ours.keys() ^ theirs.keys()):
            yield _one_sided("damage", rule, ours.get(rule), theirs.get(rule))

    def _sections(self) -> Iterator[Mismatch]:
        a, b = self._a.walk, self._b.walk
        for index, pair in enumerate(zip_longest(a.events.attributes, b.events.attributes)):
            ours, theirs = (sides.of_attribute(each) if each else None for each in pair)
            yield from self._compare("attributes", f"attribute {index}", ours, theirs)
        for name in a.features | b.features:
            ours, theirs = (sides.of_feature(each, name) for each in self._readings)
            yield from self._compare("features", name.upper(), ours, theirs)
        if not self._pipes:
            ours, theirs = map(sides.of_event_types, self._readings)
            yield from self._compare("header", "event types", ours, theirs)

    def _records(self) -> Iterator[Mismatch]:
        streams = [self._stream(side) for side in self._readings]
        ours, theirs = ahead = deque[_Stored](), deque[_Stored]()
        while True:
            a = ours.popleft() if ours else next(streams[0], None)
            b = theirs.popleft() if theirs else next(streams[1], None)
            if a and b and self._key(a) == self._key(b):
                yield from self._pair(a, b)
                continue
            for queue, first, stream in zip(ahead, (a, b), streams, strict=True):
                queue.extendleft([first] if first else [])
                queue.extend(islice(stream, max(LOOKAHEAD + 1 - len(queue), 0)))
            if not ours and not theirs:
                return
            more_in_a, more_in_b = self._until_equal(ours, theirs)
            while more_in_a or more_in_b:
                if more_in_a and more_in_b and ours[0].record.type == theirs[0].record.type:
                    yield from self._pair(ours.popleft(), theirs.popleft())
                    more_in_a, more_in_b = more_in_a - 1, more_in_b - 1
                elif more_in_a >= more_in_b:
                    lone, more_in_a = ours.popleft(), more_in_a - 1
                    yield _one_sided("records", _subject(lone), lone.record.place, None)
                else:
                    lone, more_in_b = theirs.popleft(), more_in_b - 1
                    yield _one_sided("records", _subject(lone), None, lone.record.place)

    def _stream(self, side: Reading) -> Iterator[_Stored]:
        left_out = {*CONTAINERS, *(_STAND_INS if self._pipes == 1 else ())}
        unpack, number = HEADER[side.order].unpack_from, 0
        for batch in side.store.batches(side.walk):
            for row, start in enumerate(batch.starts.tolist()):
                type, _, size = unpack(batch.data, start)
                if type not in left_out:
                    yield _Stored(bytes(batch.data[start : start + size]), batch, row, number)
                    number += 1

    def _key(self, stored: _Stored) -> object:
        """Records with equal keys belong together."""
        return (
            stored.raw
            if self._same_order
            else repr(sides.values_of(stored.record, stored.batch.order))
        )

    def _until_equal(self, ours: deque[_Stored], theirs: deque[_Stored]) -> tuple[int, int]:
        """How many records lie on each side before the nearest two that are equal."""
        rows = {self._key(each): row for row, each in reversed(list(enumerate(theirs)))}
        keys = enumerate(map(self._key, ours))
        pairs = ((row, rows[key]) for row, key in keys if key in rows)
        return min(pairs, key=sum, default=(min(len(ours), 1), min(len(theirs), 1)))

    def _pair(self, a: _Stored, b: _Stored) -> Iterator[Mismatch]:
        self.records += 1
        if a.raw != b.raw or not self._same_order:
            ours, theirs = (sides.of_record(each.record, each.batch.order) for each in (a, b))
            if a.record.damaged or b.record.damaged:
                ours, theirs = ours.as_far_as(theirs), theirs.as_far_as(ours)
            yield from self._compare("records", _subject(a), ours, theirs)
        if self._a.store.mode == self._b.store.mode == "directory":
            here, there = a.record.place, b.record.place
            if here.file != there.file:
                names = here.file or "data", there.file or "data"
                yield Mismatch("records", _subject(a), "file", *names, here, there)
        if payload_size(a.raw, self._a.order):
            yield from self._payloads(a, b)

    def _payloads(self, a: _Stored, b: _Stored) -> Iterator[Mismatch]:
        first, second = a.record, b.record
        streams = self._a.recording.payload_chunks(first), self._b.recording.payload_chunks(second)
        ours = theirs = b""
        done = 0
        while True:
            ours, theirs = ours or next(streams[0], b""), theirs or next(streams[1], b"")
            size = min(len(ours), len(theirs))
            if not ours and not theirs:
                return
            if not size or ours[:size] != theirs[:size]:
                at = _first_difference(ours, theirs)
                shown = _word_at(ours, at), _word_at(theirs, at)
                here, there = (r.place.advanced(r.size + done + at) for r in (first, second))
                detail = f"byte {done + at} of the payload"
                yield Mismatch("records", _subject(a), detail, *shown, here, there)
                return
            ours, theirs, done = ours[size:], theirs[size:], done + size

    def _compare(
        self, part: str, subject: str, a: Side | None, b: Side | None
    ) -> Iterator[Mismatch]:
        if not a or not b:
            if a or b:
                yield _one_sided(part, subject, a and a.place, b and b.place)
            return
        ours, theirs = dict(leaves(a.values)), dict(leaves(b.values))
        paths = [path for path in ours | theirs if ours.get(path) != theirs.get(path)]
        longer: set[str] = set()
        for path in paths:
            if "[" in path and (path in ours) != (path in theirs):
                # Of a list that is longer on one side, the first extra entry is enough.
                if (name := path.rpartition("[")[0]) in longer:
                    continue
                longer.add(name)
            yield Mismatch(part, subject, *_at_path(path, a, ours.get(path), b, theirs.get(path)))
        if not paths and self._same_order and a.raw != b.raw:
            at = _first_difference(a.raw, b.raw)
            shown = _word_at(a.raw, at), _word_at(b.raw, at)
            places = a.place.advanced(at), b.place.advanced(at)
            yield Mismatch(part, subject, f"byte {at}, in no field", *shown, *places)


def _at_path(
    path: str, a: Side, ours: object, b: Side, theirs: object
) -> tuple[str, str | None, str | None, Place, Place]:
    here, there = a.place_of(path), b.place_of(path)
    first, second = (
        None if value is None else text_of(side.owner, path, value)
        for side, value in ((a, ours), (b, theirs))
    )
    if isinstance(ours, bytes) and isinstance(theirs, bytes) and first == second:
        # The start, which is all that is shown of long data, is the same.
        at = _first_difference(ours, theirs)
        first, second = _word_at(ours, at), _word_at(theirs, at)
        path = f"{path}, from byte {at}"
    return path, first, second, here, there


def _one_sided(part: str, subject: str, a: Place | None, b: Place | None) -> Mismatch:
    return Mismatch(part, subject, "", PRESENT if a else None, PRESENT if b else None, a, b)


def _first_difference(a: bytes, b: bytes) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(a), len(b)))


def _word_at(data: bytes, at: int) -> str | None:
    return data[at : at + 8].hex() or None


def _subject(stored: _Stored) -> str:
    return f"record {stored.number}, {stored.record.name}"
