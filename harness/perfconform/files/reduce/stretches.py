"""The things in a recording of which any number can be cut: records, features, a list's entries."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from perfconform.files.reduce.splices import MAIN, Splice
from perfconform.files.reduce.survey import Survey
from perfconform.perfdata import RecordType
from perfconform.perfdata.fields import Span
from perfconform.perfdata.header import FEATURES_AT, FILE_SIZE, SECTION

WORD = 8
"""Records and payloads are cut by whole words, so that what follows stays aligned."""

_INDEX = re.compile(r"\[(\d+)\]")
_COUNTS = "nr", "count"
_SIZES = "size", "data_size", "data_len", "info_len"


class Stretch(NamedTuple):
    length: int
    cut: Callable[[int, int], Sequence[Splice]]
    """What removes the items from one index up to another."""
    tail_only: bool = False
    """It is plain bytes, of which only the end is tried."""


Finder = Callable[[Survey], Sequence[Stretch]]
"""It is asked again after each cut, since everything has moved."""


def finders(current: Callable[[], Survey]) -> Iterator[tuple[str, Finder]]:
    """The large parts first. Those that are found later are those that are left by then."""
    yield "features", _features
    yield "records", _records
    yield "unread bytes", _unread
    yield "attributes", _attributes
    yield "ids", _ids
    for name in list(current().features):
        yield "parts of features", partial(_in_feature, name)
    for file, ranges in current().records.items():
        for row in range(len(ranges)):
            yield "parts of records", partial(_in_record, file, row)


def _records(survey: Survey) -> list[Stretch]:
    def cut(file: str, first: int, last: int) -> list[Splice]:
        ranges = survey.records[file]
        return [Splice(file, int(ranges[first, 0]), int(ranges[last - 1, 1]))]

    return [Stretch(len(ranges), partial(cut, file)) for file, ranges in survey.records.items()]


def _features(survey: Survey) -> list[Stretch]:
    bits = survey.header.feature_bits if survey.header else ()
    return [Stretch(len(bits), lambda first, last: without_features(survey, bits[first:last]))]


def without_features(survey: Survey, bits: Sequence[int]) -> list[Splice]:
    header = survey.header
    assert header
    # The recorder's longs may be of either width.
    width = 8 if _bitmap(header.feature_bits, 8, survey) == header.raw[FEATURES_AT:] else 4
    bitmap = _bitmap([bit for bit in header.feature_bits if bit not in bits], width, survey)
    splices = [Splice(MAIN, FEATURES_AT, FILE_SIZE, bitmap)]
    entries = zip(header.feature_bits, survey.feature_table, strict=False)
    splices += (Splice(MAIN, at, at + SECTION.least) for bit, at in entries if bit in bits)
    gone = (feature for feature in survey.features.values() if feature.bit in bits)
    return splices + [Splice(MAIN, f.offset, f.offset + f.size) for f in gone if f.size]


def _bitmap(bits: Sequence[int], width: int, survey: Survey) -> bytes:
    little = sum(1 << bit for bit in bits).to_bytes(FILE_SIZE - FEATURES_AT, "little")
    step = 1 if survey.order == "little" else -1
    return b"".join(little[at : at + width][::step] for at in range(0, len(little), width))


def _attributes(survey: Survey) -> list[Stretch]:
    """Each goes with its ids, and with its entry in EVENT_DESC."""

    def cut(first: int, last: int) -> list[Splice]:
        splices = []
        for attribute in survey.attributes[first:last]:
            at = survey.ids_declared_at(attribute)
            splices.append(Splice(MAIN, attribute.offset, at + SECTION.least))
            ids = (extent.section for extent in survey.extents if extent.declared_at == at)
            splices += (Splice(MAIN, each.offset, each.end) for each in ids if each.size)
        described = _in_feature("event_desc", survey)
        if (
            described
            and not described[0].tail_only
            and described[0].length == len(survey.attributes)
        ):
            splices += described[0].cut(first, last)
        return splices

    return [Stretch(len(survey.attributes), cut)]


def _ids(survey: Survey) -> list[Stretch]:
    def cut(start: int, first: int, last: int) -> list[Splice]:
        return [Splice(MAIN, start + 8 * first, start + 8 * last)]

    places = set(map(survey.ids_declared_at, survey.attributes))
    sections = (extent.section for extent in survey.extents if extent.declared_at in places)
    return [Stretch(section.size // 8, partial(cut, section.offset)) for section in sections]


def _unread(survey: Survey) -> list[Stretch]:
    """What belongs to no record or section: slack, text, and all that follows lasting damage."""
    stretches = []
    for file, ranges in survey.records.items():
        breaks = (ranges[1:, 0] != ranges[:-1, 1]).nonzero()[0].tolist()
        runs = zip([0, *(row + 1 for row in breaks)], [*breaks, len(ranges) - 1], strict=True)
        known = [(int(ranges[a, 0]), int(ranges[b, 1])) for a, b in runs if len(ranges)]
        if file == MAIN and (header := survey.header):
            known.append((0, header.size))
            sections = (e.section for e in survey.extents if e.section != header.data)
            known += ((s.offset, s.end) for s in sections if s.size and s != header.event_types)
        at, size = 0, len(survey.files[file])
        for start, end in [*sorted(known), (size, size)]:
            if start > at:
                stretches.append(_bytes(survey, file, at, min(start, size), [], unit=1))
            at = max(at, end)
    return stretches


def _in_feature(name: str, survey: Survey) -> list[Stretch]:
    if not (feature := survey.features.get(name)):
        return []
    spans = feature.spans()
    decoded = max((span.end for span in spans), default=feature.offset)
    rest = _bytes(survey, MAIN, decoded, feature.offset + feature.size, [])
    return [*_in_spans(survey, MAIN, spans, []), rest]


def _in_record(file: str, row: int, survey: Survey) -> list[Stretch]:
    if row >= len(survey.records[file]):
        return []
    record = survey.record(file, row)
    start, end = survey.records[file][row].tolist()
    spans = [s._replace(start=start + s.start, end=start + s.end) for s in record.spans()]
    body = [span for span in spans if not span.name.startswith("sample_id")]
    size = [span for span in body if span.name == "header.size"]
    stretches = list(_in_spans(survey, file, body, size))
    body_end = start + (record.span("sample_id").start if record.sample_id else record.size)
    stretches.append(_bytes(survey, file, max(span.end for span in body), body_end, size))
    if record.type in (RecordType.AUXTRACE, RecordType.HEADER_TRACING_DATA):
        announced = [span for span in body if span.name == "size"]
        stretches.append(_bytes(survey, file, start + record.size, end, announced))
    return stretches


def _in_spans(
    survey: Survey, file: str, spans: Sequence[Span], sizes: list[Span]
) -> Iterator[Stretch]:
    """The lists, the binary data and the strings among these fields. `sizes` span them all."""
    lists: dict[str, tuple[int, dict[str, range]]] = {}
    for position, span in enumerate(spans):
        for index in _INDEX.finditer(span.name):
            _, entries = lists.setdefault(span.name[: index.start()], (position, {}))
            entries[index[1]] = range(entries.get(index[1], span).start, span.end)
    for position, entries in lists.values():
        counts = (s for s in spans[:position][::-1] if _last(s).startswith(_COUNTS))
        count = [span for span in counts if span.value == len(entries)][:1]
        yield _entries(survey, file, list(entries.values()), count, sizes)
    for position, span in enumerate(spans):
        if not isinstance(span.value, bytes):
            continue
        if _last(span) in ("filename", "path", "comm", "name") and sizes:
            yield _string(survey, file, span, sizes)
        elif len(span.value) == span.end - span.start and _last(span) not in ("attr", "build_id"):
            before = [s for s in spans[position - 1 : position] if _last(s) in _SIZES]
            used = [s for s in spans[position + 1 : position + 2] if _last(s) == "dyn_size"]
            own = [each for each in before if each not in sizes]
            yield _bytes(survey, file, span.start, span.end, own + sizes, used=used)


def _entries(
    survey: Survey, file: str, entries: list[range], count: list[Span], sizes: list[Span]
) -> Stretch:
    def cut(first: int, last: int) -> list[Splice]:
        start, end = entries[first].start, entries[last - 1].stop
        if sizes and (end - start) % WORD:
            return []
        lowered = _lowered(survey, file, count, last - first)
        return [Splice(file, start, end), *lowered, *_lowered(survey, file, sizes, end - start)]

    return Stretch(len(entries), cut)


def _string(survey: Survey, file: str, span: Span, sizes: list[Span]) -> Stretch:
    """The first character and the last few stay, so that a path is still one."""
    assert isinstance(span.value, bytes)
    words = max(len(span.value) - 2, 0) // WORD
    return _bytes(survey, file, span.start + 1, span.start + 1 + words * WORD, sizes)


def _bytes(
    survey: Survey,
    file: str,
    start: int,
    end: int,
    sizes: list[Span],
    *,
    unit: int = WORD,
    used: Sequence[Span] = (),
) -> Stretch:
    """`used` is the `dyn_size` of a stack dump: at most its size, and absent when that is 0."""
    length = max(end - start, 0) // unit

    def cut(first: int, last: int) -> list[Splice]:
        gone, left = (last - first) * unit, end - start - (last - first) * unit
        splices = [Splice(file, end - (length - first) * unit, end - (length - last) * unit)]
        if used and not left:
            splices.append(Splice(file, used[0].start, used[0].end))
            splices += _lowered(survey, file, sizes[:1], gone)
            return splices + _lowered(survey, file, sizes[1:], gone + WORD)
        for span in used:
            assert isinstance(span.value, int)
            splices += _lowered(survey, file, [span], max(span.value - left, 0))
        return splices + _lowered(survey, file, sizes, gone)

    return Stretch(length, cut, tail_only=True)


def _lowered(survey: Survey, file: str, numbers: Sequence[Span], by: int) -> list[Splice]:
    return [
        Splice(file, start, end, max(value - by, 0).to_bytes(end - start, survey.order))
        for _, start, end, value in numbers
        if isinstance(value, int)
    ]


def _last(span: Span) -> str:
    return span.name.rpartition(".")[2]
