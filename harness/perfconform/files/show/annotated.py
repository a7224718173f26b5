"""One part of a recording with a line for each field: its offset, bytes, name and value."""

from collections.abc import Iterable, Iterator, Mapping

from perfconform.common.text import count, printable
from perfconform.files.show import tracepoints
from perfconform.files.show.reading import Bytes, Inside, Part, Reading
from perfconform.files.show.text import attribute_name, damage_lines, flags_of, record_lines
from perfconform.files.show.values import BINARY, text_of
from perfconform.perfdata import Attribute, Feature, Header, Place, Record, header
from perfconform.perfdata.excerpt import ROW
from perfconform.perfdata.features import name_of
from perfconform.perfdata.fields import Cursor, Span
from perfconform.perfdata.meanings import last_name

ROWS_SHOWN = 4
"""Of a long field, at its start and around the marked byte."""

_AS_CHARACTERS = bytes(byte if 0x20 <= byte < 0x7F else ord(".") for byte in range(256))


def lines(reading: Reading, part: Part, at: Place, width: int | None) -> Iterator[str]:
    match part:
        case Header():
            yield f"header, {part.size} bytes"
            yield from _rows(part.raw, 0, _header(part), at.offset)
        case Attribute():
            yield f"{attribute_name(reading.index_of(part), part)} at {part.offset:#x}"
            yield from _rows(part.raw, part.offset, _attribute(part, 0), at.offset)
        case Feature():
            yield f"{part.name.upper()} feature at {part.offset:#x}, {count(part.size, 'byte')}"
            yield from _rows(part.raw, part.offset, _feature(part, -part.offset), at.offset)
            if part.damage:
                yield from damage_lines(part.damage)
        case Record():
            owner = part.attribute
            of = f", of {attribute_name(reading.index_of(owner), owner)}" if owner else ""
            yield f"{part}, {part.size} bytes{of}"
            yield from _rows(part.raw, part.place.base, _record(reading, part), at.base)
            if part.damage:
                yield from damage_lines(part.damage)
        case Inside():
            yield from (f"  {line}" for line in record_lines(reading, part.record, width))
        case Bytes():
            yield f"{at._replace(file=part.place.file)} is in {part.what}"
            yield from _dump(part.data, part.place.offset, range(0, len(part.data), ROW), at.offset)


def _header(part: Header) -> Iterator[Span]:
    spans: list[Span] = []
    padded = part.raw.ljust(header.FILE_SIZE, b"\0")
    Cursor(padded, part.byte_order, 0, len(padded), spans.append).struct(header.LAYOUT)
    features = " ".join(name_of(bit).upper() for bit in part.feature_bits) or "none"
    return _described("header", spans, 0, {"adds_features": features})


def _attribute(attribute: Attribute, shift: int) -> Iterator[Span]:
    spans = (span for span in attribute.spans() if span.end <= len(attribute.raw))
    return _described("attribute", spans, shift, {"flags": flags_of(attribute)})


def _feature(feature: Feature, shift: int) -> Iterator[Span]:
    whole = feature.offset, feature.offset + feature.size
    for span in feature.spans():
        if (span.start, span.end) == whole and span.value == feature.raw:
            continue  # Its layout is unknown.
        name = span.name.removeprefix(feature.name).lstrip(".") or feature.name
        yield from _described(feature.name, [span._replace(name=name)], shift, {})


def _record(reading: Reading, record: Record) -> Iterator[Span]:
    fields = record.decoded.fields
    for span in record.spans():
        if span.name == "attr":
            yield from _attribute(Attribute(0, fields["attr"], reading.order), span.start)
        elif span.name == "data" and fields.get("feat_id", 256) < 256:
            data = fields["data"]
            feature = Feature(
                fields["feat_id"], data, range(len(data)), 0, reading.order, reading.walk.features
            )
            yield from _feature(feature, span.start)
        elif span.name == "raw.data" and (event := reading.tracepoints.format_of(record)):
            name = printable(tracepoints.name_of(event))
            for field in reading.tracepoints.fields(event, fields["raw"]):
                yield Span(
                    f"{name}.{field.name}",
                    span.start + field.start,
                    span.start + field.end,
                    text_of("tracepoint", field.name, field.value),
                )
        else:
            yield from _described(record.name, [span], 0, {})


def _described(
    owner: str, spans: Iterable[Span], shift: int, special: Mapping[str, str]
) -> Iterator[Span]:
    """The spans, with text for a value. Binary data has None, since its bytes say it all."""
    for name, start, end, value in spans:
        text: str | None = special.get(name) or text_of(owner, name, value)
        if isinstance(value, bytes) and b"\n" in value and owner == "tracing_data":
            text = "".join(f"\n{printable(line.expandtabs(2))}" for line in value.splitlines())
        elif isinstance(value, bytes) and last_name(name) in BINARY:
            is_file = owner == "tracing_data" or last_name(name) == "build_id"
            text = text if is_file else None
        yield Span(name, start + shift, end + shift, text)


def _rows(data: bytes, base: int, spans: Iterable[Span], mark: int) -> Iterator[str]:
    covered = 0
    inside = [span for span in spans if span.start < span.end <= len(data)]
    for span in [*sorted(inside, key=lambda span: span.start), Span("", len(data), 0, None)]:
        if span.start > covered:
            yield from _field(data, base, Span("(not decoded)", covered, span.start, None), mark)
        if span.end:
            yield from _field(data, base, span, mark)
        covered = max(covered, span.end)


def _field(data: bytes, base: int, span: Span, mark: int) -> Iterator[str]:
    name, start, end, value = span
    rows = range(start, end, ROW)
    shown = set(rows[: ROWS_SHOWN if value is None else 1])
    if start <= mark - base < end:
        first = max((mark - base - start) // ROW - 1, 0)
        shown.update(rows[first : first + ROWS_SHOWN])
    label = f"{name}, {count(end - start, 'byte')}" if value is None else f"{name} = {value}"
    label, *more = label.split("\n")
    for at in sorted(shown):
        chunk = data[at : min(at + ROW, end)]
        skips = at + ROW < end and at + ROW not in shown
        yield _row(base + at, chunk, mark, label if at == start else None, skips)
    yield from (f"{'':14}{line}".rstrip() for line in more)


def _dump(data: bytes, base: int, rows: range, mark: int) -> Iterator[str]:
    return (_row(base + at, data[at : at + ROW], mark, None, False) for at in rows)


def _row(offset: int, chunk: bytes, mark: int, label: str | None, skips: bool) -> str:
    arrow = ">" if offset <= mark < offset + len(chunk) else " "
    label = label or f"  |{chunk.translate(_AS_CHARACTERS).decode()}|"
    return f"{arrow} {offset:#08x}  {chunk.hex(' ') + ' ..' * skips:26}  {label}".rstrip()
