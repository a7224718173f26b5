"""Every record that can be found in a damaged file."""

import re
from collections.abc import Iterator
from dataclasses import replace

from perfconform.common.text import count
from perfconform.files.repair import tears
from perfconform.files.repair.changes import Changes
from perfconform.perfdata import FormatError, Place, Record, RecordType
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import CONTAINERS, RECORD_HEADER_SIZE, USER_TYPE_START
from perfconform.perfdata.damage import Gap
from perfconform.perfdata.layouts import FIXED_SIZES, LAYOUTS
from perfconform.perfdata.record import HEADER
from perfconform.perfdata.store import Store
from perfconform.perfdata.walk import Batch, Walk

PROOF = 8
"""How many sound records in a row show that the chain of records has been found again."""

_STEP = 1 << 18
_LONGEST_MESSAGE = 1 << 14
_WITH_PAYLOAD = RecordType.AUXTRACE, RecordType.HEADER_TRACING_DATA
_PLAIN = {RecordType.SAMPLE, RecordType.READ, *LAYOUTS} - {*CONTAINERS, *_WITH_PAYLOAD}
_LOW_BYTE = b"[%b]" % re.escape(bytes(type for type in _PLAIN if type < 256))
_TYPE = {"little": re.compile(_LOW_BYTE + b"\0\0\0"), "big": re.compile(b"\0\0\0" + _LOW_BYTE)}
_REASONS = {
    "text": "text, not records",
    "zeros": "zeros have taken the place of records",
    "recording": "a second recording, which `check` says how to split off",
    "cut": "a record whose end is missing",
    "unreadable": "no record can be found there",
}


class Salvage:
    """One pass. Unlike the reader, it looks for the chain of records again after a break."""

    def __init__(
        self, store: Store, max_decompressed: int | None, changes: Changes, damaged: bool
    ) -> None:
        self._may_be_torn = damaged and not store.sections
        self._store = store
        self._changes = changes
        self._breaks: list[Gap] = []
        self.unfinished: set[Place] = set()
        """Where records start that are not whole. One that lacks only payload is passed on."""
        self.walk: Walk = store.walk(self._on_damage, max_decompressed)

    def batches(self) -> Iterator[Batch]:
        yield from self._untorn(self._store.batches(self.walk))
        sections = self._store.sections
        if sections and self._store.header.data.offset > sections.file_size:
            start = max(extent.section.end for extent in sections.extents if extent.section.size)
            self._breaks.append(Gap("unreadable", Place(start), sections.file_size - start))
        while self._breaks:
            gap = self._breaks.pop(0)
            end = gap.place.offset + (gap.size or 0)
            found = self._chain_in(gap.place, end)
            self._drop(gap._replace(size=(found.offset if found else end) - gap.place.offset))
            if found:
                yield from self._untorn(self.walk.batches(self._chunks(found, end), found, end))

    def _untorn(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Without the records of a stream that a message went into. A false one is a break."""
        if not self._may_be_torn:
            yield from batches
            return
        end = self._store.size
        for batch in batches:
            whole, broken_at = tears.first_torn_header(Columns(batch)) or (len(batch.starts), None)
            # Whatever else breaks the chain of records ends a batch too.
            if whole and self._holds_message(last := batch[whole - 1], end):
                whole, broken_at = whole - 1, last.place.advanced(last.size)
                self._changes.note("dropped", f"the {last}", "a message went into the middle of it")
            if broken_at is None:
                yield batch
                continue
            if whole:
                data = batch.data[: batch.starts[whole]]
                yield replace(batch, data=data, starts=batch.starts[:whole])
            self._breaks.append(Gap("unreadable", broken_at, end - broken_at.offset))
            return

    def _holds_message(self, record: Record, end: int) -> bool:
        if record.place.inner_offset is not None or record.type not in _PLAIN:
            return False
        after = record.place.advanced(record.size)
        found = self._chain_in(after, end, _LONGEST_MESSAGE)
        excess = self._store.read(after, found.offset - after.offset) if found else b""
        return tears.holds_message(record.raw, excess)

    def _on_damage(self, damage: FormatError) -> None:
        if not (gap := damage.skipped):
            return
        if gap.kind != "text":
            self.unfinished.add(gap.place)
        if self._may_hide_records(gap):
            self._breaks.append(gap)
        else:
            self._drop(gap)

    def _drop(self, gap: Gap) -> None:
        if gap.size is None:
            what = f"the compressed data from {gap.place} on"
        else:
            what = f"{count(gap.size, 'byte')} at {gap.place}"
        if gap.size != 0:
            self._changes.note("dropped", what, _REASONS[gap.kind])

    def _may_hide_records(self, gap: Gap) -> bool:
        """What looks like records inside a cut record or a payload is only its contents."""
        if gap.size is None or gap.place.inner_offset is not None:
            return False
        head = self._store.read(gap.place, 16)
        type = int.from_bytes(head[:4], self.walk.order)
        if gap.kind in ("text", "recording") or type in (*_WITH_PAYLOAD, *CONTAINERS):
            return False
        if self._may_be_torn and tears.is_torn_header(head.ljust(4, b"\0"), self.walk.order):
            return gap.size > RECORD_HEADER_SIZE
        sections = self._store.sections
        in_file = sections and sections.records_end and sections.records_end <= sections.file_size
        return gap.kind != "cut" or bool(in_file and not gap.place.file)

    def _chain_in(self, place: Place, end: int, within: int | None = None) -> Place | None:
        """The first place from which sound records follow one another, if need be up to `end`."""
        stop = min(end, place.offset + within) if within else end
        for base in range(place.offset, stop, _STEP):
            window = self._store.read(place._replace(offset=base), min(_STEP + 3, stop - base))
            if window.count(0) == len(window):
                continue
            for match in _TYPE[self.walk.order].finditer(window):
                start = place._replace(offset=base + match.start())
                if start not in self.unfinished and self._starts_chain(start, end):
                    return start
        return None

    def _starts_chain(self, place: Place, end: int) -> bool:
        for _ in range(PROOF):
            header = self._store.read(place, RECORD_HEADER_SIZE).ljust(RECORD_HEADER_SIZE, b"\0")
            size = HEADER[self.walk.order].unpack(header)[2]
            raw = self._store.read(place, min(size, end - place.offset))
            if not RECORD_HEADER_SIZE <= size == len(raw) or not _TYPE[self.walk.order].match(raw):
                return False
            record = Record(raw, place, self.walk.order, self.walk.events)
            exact = record.type < USER_TYPE_START or record.type in FIXED_SIZES
            if size % 4 or record.damaged or (exact and record.spare):
                return False
            place = place.advanced(size)
            if place.offset == end:
                break
        return True

    def _chunks(self, place: Place, end: int) -> Iterator[bytes]:
        for at in range(place.offset, end, _STEP):
            yield self._store.read(place._replace(offset=at), min(_STEP, end - at))
