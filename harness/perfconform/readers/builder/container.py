"""The three containers (a file, a pipe, a directory), and compression inside them."""

from collections.abc import Iterable
from itertools import groupby

import zstandard

from perfconform.readers.builder.blob import Blob, Values
from perfconform.readers.builder.events import event_line, write_attr
from perfconform.readers.builder.features import FeatureWriter, bit_of
from perfconform.readers.builder.records import FIRST_USER_TYPE, RecordWriter, framed, type_number

MAGIC = int.from_bytes(b"PERFILE2", "little")
FILE_HEADER_SIZE, PIPE_HEADER_SIZE, SECTION_SIZE, FEATURE_BITS = 104, 16, 16, 256
FIRST_ATTR_SIZE = 64
MAIN_FILE = "data"


class Recording:
    """The files of one description, by their names in the directory format."""

    def __init__(self, description: Values) -> None:
        self._description = description
        self._events: list[Values] = description["events"]
        self._records = RecordWriter(self._events)
        self._features = FeatureWriter(description)
        main = self._blob()
        self.files = {MAIN_FILE: main}
        if description["mode"] == "pipe":
            self._write_pipe(main)
        else:
            self._write_file(main)
        for number, records in enumerate(description.get("thread_files", ())):
            self.files[f"{MAIN_FILE}.{number}"] = blob = self._blob()
            self._write_records(blob, records)

    def lines(self) -> list[Values]:
        named = "event_desc" in self._features.names
        return [
            *(event_line(index, event, named=named) for index, event in enumerate(self._events)),
            *self._features.lines,
            *self._records.lines,
            {"kind": "counts"} | self._records.counts,
        ]

    def _blob(self) -> Blob:
        return Blob(self._description["byte_order"])

    def _write_pipe(self, blob: Blob) -> None:
        with blob.scope("header"):
            blob.write("magic:u64 size:u64", {"magic": MAGIC, "size": PIPE_HEADER_SIZE})
        for event in self._events:
            with (
                self._records.counted(blob, "HEADER_ATTR"),
                framed(blob, type_number("HEADER_ATTR")),
            ):
                write_attr(blob, event)
                blob.write("ids:u64[]", event)
        for name in self._features.names:
            with (
                self._records.counted(blob, "HEADER_FEATURE"),
                framed(blob, type_number("HEADER_FEATURE")),
            ):
                blob.write("bit:u64", {"bit": bit_of(name)})
                self._features.write(blob, name)
        self._write_records(blob, self._description["records"])

    def _write_file(self, blob: Blob) -> None:
        self._write_header(blob)
        id_sections = []
        with blob.scope("ids"):
            for event in self._events:
                id_sections.append({"offset": len(blob), "size": 8 * len(event["ids"])})
                blob.write("ids:u64[]", event)
        with blob.scope("attrs"):
            for number, event in enumerate(self._events, 1):
                with blob.scope(str(number)):
                    write_attr(blob, event)
                    with blob.scope("ids"):
                        blob.write("offset:u64 size:u64", id_sections[number - 1])
        _close_section(blob, "header.attrs", "attrs")
        blob.raw("gap", bytes(self._description.get("gap", 0)))
        blob.raw("data", b"")
        self._write_records(blob, self._description["records"])
        _close_section(blob, "header.data", "data")
        with blob.scope("table"):
            for name in self._features.names:
                _reserve_section(blob, str(name))
        for name in self._features.names:
            with blob.scope(f"feature.{name}"):
                self._features.write(blob, name)
            _close_section(blob, f"table.{name}", f"feature.{name}")

    def _write_header(self, blob: Blob) -> None:
        """The feature bitmap is an array of `unsigned long`, whose size is the producer's."""
        bits = self._description["word_size"]
        bitmap = sum(1 << bit_of(name) for name in self._features.names)
        words = [(bitmap >> shift) % (1 << bits) for shift in range(0, FEATURE_BITS, bits)]
        entry = (self._events[0]["size"] if self._events else FIRST_ATTR_SIZE) + SECTION_SIZE
        with blob.scope("header"):
            start = {"magic": MAGIC, "size": FILE_HEADER_SIZE, "attr_size": entry}
            blob.write("magic:u64 size:u64 attr_size:u64", start)
            for section in "attrs", "data", "event_types":
                _reserve_section(blob, section)
            blob.write(f"features:u{bits}[]", {"features": words})

    def _write_records(self, blob: Blob, described: list[Values] | bytes) -> None:
        """perf compresses what it drains from the kernel, but not its own records."""
        if isinstance(described, bytes):
            blob.raw("records", described)
            return
        records = [(name, fields or {}) for entry in described for name, fields in entry.items()]
        compression = self._description.get("compression")
        stream = zstandard.ZstdCompressor(level=1).compressobj()
        by_origin = groupby(records, lambda record: type_number(record[0]) < FIRST_USER_TYPE)
        runs = [(is_kernel, list(run)) for is_kernel, run in by_origin]
        last = next((run for is_kernel, run in reversed(runs) if is_kernel), None)
        for is_kernel, run in runs:
            target = self._blob() if compression and is_kernel else blob
            for name, fields in run:
                self._records.write(target, name, fields)
            if compression and is_kernel:
                lost = compression.get("lose_last", 0) if run is last else 0
                for chunk in _chunks(stream, bytes(target.data[: len(target) - lost]), compression):
                    self._records.write(blob, compression["record"], {"data": chunk.hex()})


def _chunks(stream: "zstandard.ZstdCompressionObj", plain: bytes, how: Values) -> Iterable[bytes]:
    """Flush a block after every `flush_every` bytes, and store each in `parts` records."""
    step, parts = how.get("flush_every", len(plain)), how.get("parts", 1)
    for start in range(0, len(plain), step):
        block = stream.compress(plain[start : start + step])
        block += stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        for part in range(parts):
            yield block[len(block) * part // parts : len(block) * (part + 1) // parts]


def _reserve_section(blob: Blob, label: str) -> None:
    with blob.scope(label):
        blob.write("offset:u64 size:u64", {"offset": 0, "size": 0})


def _close_section(blob: Blob, section: str, content: str) -> None:
    start = blob.labels[content].start
    blob.set(f"{section}.offset", start)
    blob.set(f"{section}.size", len(blob) - start)
