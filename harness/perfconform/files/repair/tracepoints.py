"""TRACING_DATA, without which perf refuses a file that records a tracepoint."""

import re
from collections.abc import Mapping
from dataclasses import replace

from perfconform.common.text import printable
from perfconform.files.repair.changes import Changes
from perfconform.perfdata import Attribute, Feature, RecordType
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import RECORD_HEADER_SIZE, TYPE_TRACEPOINT, ByteOrder
from perfconform.perfdata.features import BITS, build_feature
from perfconform.perfdata.fields import Values
from perfconform.perfdata.framing import LONGEST_TRACING_DATA
from perfconform.perfdata.record import HEADER
from perfconform.perfdata.tracing import EventFormat
from perfconform.perfdata.walk import Batch

_EVENT_NAME = re.compile(rb"(\w+):(\w+)")
_NO_FIELDS = b"format:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
"""The raw data of every tracepoint starts with its id."""
_PAGE_HEADER = b"".join(
    b"\tfield: %b;\toffset:%d;\tsize:%d;\tsigned:0;\n" % field
    for field in ((b"u64 timestamp", 0, 8), (b"long commit", 8, 8), (b"char data", 16, 4080))
)
_PRINTS_NOTHING = b'\nprint fmt: ""\n'


class PrivateTracingData:
    """simpleperf keeps tracing data in a record of its own, which it splits if it is long."""

    def __init__(self) -> None:
        self.data: bytes | None = None
        self._pieces = bytearray()

    def take(self, batch: Batch) -> None:
        rows = Columns(batch).rows(
            RecordType.SIMPLEPERF_TRACING_DATA,
            RecordType.SIMPLEPERF_SPLIT,
            RecordType.SIMPLEPERF_SPLIT_END,
        )
        for record in batch.select(rows):
            raw = record.raw
            if record.type == RecordType.SIMPLEPERF_SPLIT:
                if len(self._pieces) < LONGEST_TRACING_DATA:
                    self._pieces += raw[RECORD_HEADER_SIZE:]
                continue
            if record.type == RecordType.SIMPLEPERF_SPLIT_END:
                raw, self._pieces = bytes(self._pieces.ljust(12, b"\0")), bytearray()
            if HEADER[batch.order].unpack_from(raw)[0] == RecordType.SIMPLEPERF_TRACING_DATA:
                self.data = raw[12 : 12 + int.from_bytes(raw[8:12], batch.order)]


def mend_tracing_data(
    features: dict[str, Feature],
    attributes: list[Attribute],
    private: bytes | None,
    order: ByteOrder,
    changes: Changes,
) -> None:
    """Give each recorded tracepoint a format that perf can parse."""
    empty = build_feature(BITS["tracing_data"], None, order)
    if private and "tracing_data" not in features and not empty.with_raw(private).damage:
        features["tracing_data"] = empty.with_raw(private)
        changes.note("rebuilt", "the TRACING_DATA feature", "from simpleperf's own record")
    tracing = features.get("tracing_data", empty).value or _without_formats(order)
    names = _names(attributes, features)
    formats = []
    for format in tracing["formats"]:
        if format.id in names:
            formats.append(_parsable(format, names[format.id][1], changes))
        elif format.name and format.id is not None:
            formats.append(_parsable(format, format.name, changes))
        else:
            changes.count("dropped", 1, "tracepoint format", "without a name or an ID")
    for id in sorted(names.keys() - {format.id for format in formats}):
        system, name = names[id]
        text = b"name: %b\nID: %d\n" % (name, id) + _NO_FIELDS + _PRINTS_NOTHING
        formats.append(EventFormat(system, name, id, (), text))
        what = f"an empty format for tracepoint {id}, as {printable(system + b':' + name)}"
        changes.note("rebuilt", what, "its own is lost, so the raw data is kept but has no fields")
    if formats != tracing["formats"]:
        features["tracing_data"] = empty.replace(tracing | {"formats": formats})


def _parsable(format: EventFormat, name: bytes, changes: Changes) -> EventFormat:
    text, what = format.text, f"the format of tracepoint {format.id}"
    if not format.name:
        text = b"name: %b\n" % name + text[text.find(b"\nID:") + 1 :]
        changes.note("rebuilt", what, f"it had no name, and is now {printable(name)}")
    if b"print fmt:" not in text:
        # An empty line ends the common fields, and another the tracepoint's own.
        text = text.rstrip(b"\n\0")
        text += (b"\n" if b"\n\n" in text else b"\n\n") + _PRINTS_NOTHING
        changes.note("rebuilt", what, "it had no `print fmt`, and now has an empty one")
    return replace(format, text=text)


def _names(
    attributes: list[Attribute], features: Mapping[str, Feature]
) -> dict[int, tuple[bytes, bytes]]:
    """The system and the name of each recorded tracepoint, as far as the file still has them."""
    meta = features.get("simpleperf_meta_info")
    lines = ((meta and meta.value) or {}).get(b"event_type_info", b"").splitlines()
    listed = {line.partition(b",")[2]: line for line in lines}
    names = {}
    for attribute in attributes:
        if attribute["type"] == TYPE_TRACEPOINT:
            id = attribute["config"]
            known = attribute.name or listed.get(b"%d,%d" % (TYPE_TRACEPOINT, id), b"")
            match = _EVENT_NAME.match(known)
            names[id] = (match[1], match[2]) if match else (b"unknown", b"tracepoint_%d" % id)
    return names


def _without_formats(order: ByteOrder) -> Values:
    """perf insists on a description of ftrace's pages, though a perf.data file holds none."""
    files = {"header_page": _PAGE_HEADER, "header_event": b"\n", "kallsyms": b"", "printk": b""}
    sizes = {"long_size": 8, "page_size": 4096}
    start = {"version": b"0.5", "big_endian": int(order == "big")}
    return {**start, **sizes, **files, "formats": [], "saved_cmdlines": None}
