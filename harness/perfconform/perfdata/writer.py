"""Writing a recording, one record or one batch at a time."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Literal, Self

import numpy as np

from perfconform.perfdata import writing
from perfconform.perfdata.attribute import Attribute
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import (
    CONTAINERS,
    RECORD_HEADER_SIZE,
    USER_TYPE_START,
    ByteOrder,
    RecordType,
)
from perfconform.perfdata.features import BITS, Feature, build_feature
from perfconform.perfdata.fields import Values
from perfconform.perfdata.framing import payload_size
from perfconform.perfdata.record import HEADER, Record
from perfconform.perfdata.recording import Recording
from perfconform.perfdata.rows import Mask
from perfconform.perfdata.source import WINDOW
from perfconform.perfdata.store import File
from perfconform.perfdata.walk import Batch

Payloads = Callable[[Record], Iterable[bytes]]

_SECTIONS_IN_A_PIPE = (
    RecordType.HEADER_ATTR,
    RecordType.HEADER_FEATURE,
    RecordType.HEADER_TRACING_DATA,
    RecordType.HEADER_BUILD_ID,
)


class Writer:
    """Writes to a new file or to a binary stream. Use it in a `with` block, or call `close`."""

    def __init__(
        self,
        file: File,
        attributes: Iterable[Attribute] = (),
        features: Iterable[Feature] = (),
        *,
        byte_order: ByteOrder = "little",
        mode: Literal["file", "pipe"] = "file",
        compressed: bool = False,
    ) -> None:
        if mode not in ("file", "pipe"):
            raise ValueError(f"the mode is file or pipe, not {mode}")
        if byte_order not in HEADER:
            raise ValueError(f"the byte order is little or big, not {byte_order}")
        self.mode = mode
        self.byte_order: ByteOrder = byte_order
        self.features = {feature.name: feature for feature in features}
        """In file mode they are written last, and can be changed until then."""
        self.payloads: Payloads = lambda _: ()
        """Where to get the payload of a record that is written without one."""
        self.left_out: set[int] = set(CONTAINERS)
        """The types of record that are passed over."""
        self._attributes = list(attributes)
        self._require_order([*self._attributes, *self.features.values()])
        self._compressor = writing.Compressor(byte_order) if compressed else None
        self._build_ids: list[Values] = []
        self._aux_index: list[Values] = []
        self._at = 0
        with ExitStack() as stack:
            self._open(file, stack)
            if mode == "file":
                self._put(writing.file_start(self._attributes, 0, (), byte_order))
            else:
                self._put(*writing.pipe_start(self._attributes, self._features(), byte_order))
            self._data_offset = self._at
            self._first_features = dict(self.features)
            self._resources: ExitStack | None = stack.pop_all()

    @classmethod
    def like(
        cls,
        recording: Recording,
        file: File,
        *,
        attributes: Iterable[Attribute] | None = None,
        features: Iterable[Feature] | None = None,
        mode: Literal["file", "pipe"] | None = None,
        compressed: bool = False,
    ) -> Self:
        """A writer for the records of `recording`, with its attributes and features."""
        from_pipe = recording.header.mode == "pipe"
        mode = mode or recording.header.mode
        # From pipe to pipe, the records that carry them are copied like any other.
        as_records = from_pipe and mode == "pipe" and attributes is None and features is None
        as_records = as_records and not compressed
        if not as_records:
            attributes = recording.attributes if attributes is None else attributes
            features = recording.features.values() if features is None else features
        writer = cls(
            file,
            attributes or (),
            features or (),
            byte_order=recording.header.byte_order,
            mode=mode,
            compressed=compressed,
        )
        writer.payloads = recording.payload_chunks
        if from_pipe and not as_records:
            writer.left_out.update(_SECTIONS_IN_A_PIPE)
            if mode == "pipe":
                writer.left_out.remove(RecordType.HEADER_BUILD_ID)
        if recording.mode == "directory":
            # The rounds of one file promise nothing about the files that now follow it.
            writer.left_out.add(RecordType.FINISHED_ROUND)
        return writer

    def write(self, record: Record | bytes, payload: bytes | None = None) -> None:
        """Add one record, and the payload that it announces."""
        if self._resources is None:
            raise ValueError("the writer is closed")
        raw = record.raw if isinstance(record, Record) else record
        whole = len(raw) >= RECORD_HEADER_SIZE
        type, _, size = HEADER[self.byte_order].unpack_from(raw) if whole else (0, 0, -1)
        if isinstance(record, Record):
            self._require_order([record])
        if size != len(raw):
            raise ValueError(f"these {len(raw)} bytes are not one record, by its header.size")
        if type in self.left_out:
            if type == RecordType.HEADER_BUILD_ID and isinstance(record, Record):
                self._build_ids += [] if record.damaged else [record.fields | {"misc": record.misc}]
            return
        announced = payload_size(raw, self.byte_order)
        if payload is not None or not isinstance(record, Record):
            _require_payload(announced, len(payload or b""))
        if type < USER_TYPE_START:
            self._put_kernel_records(raw)
            return
        self._flush()
        if type == RecordType.AUXTRACE:
            self._aux_index.append({"file_offset": self._at, "sz": size})
        self._put(raw)
        if payload is not None:
            self._put(payload)
        elif announced and isinstance(record, Record):
            with ExitStack() as stack:
                stack.push(self._give_up)  # What is written of the record cannot be taken back.
                start = self._at
                for chunk in self.payloads(record):
                    self._put(chunk)
                _require_payload(announced, self._at - start)
                stack.pop_all()

    def write_batch(self, batch: Batch, keep: Mask | None = None) -> None:
        """Add the records of a batch, or those that `keep` selects. This is internal."""
        columns = Columns(batch)
        keep = np.ones(len(batch.starts), bool) if keep is None else keep
        singly = np.isin(columns.types, [*self.left_out, RecordType.AUXTRACE])
        singly |= columns.types == RecordType.HEADER_TRACING_DATA
        if self._compressor:
            singly |= columns.types >= USER_TYPE_START
        in_bulk = keep & ~singly
        data = batch.data
        if not in_bulk.all():
            data = np.frombuffer(data, np.uint8)[np.repeat(in_bulk, columns.sizes)].data
        ends, done = np.cumsum(columns.sizes * in_bulk), 0
        for row in np.flatnonzero(keep & singly).tolist():
            self._put_kernel_records(data[done : ends[row]])
            self.write(batch[row])
            done = ends[row]
        self._put_kernel_records(data[done:])

    def close(self) -> None:
        """Finish the recording. A stream that was given stays open."""
        resources, self._resources = self._resources, None
        if resources is None:
            return
        with resources:
            self._flush()
            if self.mode == "file":
                self._finish_file()
            elif self.features != self._first_features:
                raise ValueError("a pipe's features are written first: pass them as `features`")
            self._target.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if error[0] is None:
            self.close()
        else:
            self._give_up(*error)

    def _give_up(self, *error: object) -> None:
        if resources := self._resources:
            self._resources = None
            resources.__exit__(*error)  # type: ignore[arg-type]

    def _open(self, file: File, stack: ExitStack) -> None:
        if isinstance(file, str | os.PathLike):
            path = Path(file)
            file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
            stack.push(lambda failed, *_: path.unlink() if failed else None)
            stack.enter_context(file)
        self._target: BinaryIO = file
        self._file: BinaryIO = file
        if self.mode == "file" and not writing.can_go_back(file):
            import tempfile  # Seldom needed, and the import shows in the time of a check.

            self._file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def _finish_file(self) -> None:
        features, order = self._features(), self.byte_order
        data_size = self._at - self._data_offset
        for part in writing.file_end(features, self._at, order):
            self._put(part)
        self._file.seek(0)
        bits = [feature.bit for feature in features]
        self._file.write(writing.file_start(self._attributes, data_size, bits, order))
        if self._file is self._target:
            self._file.seek(self._at)
        else:
            self._file.seek(0)
            self._target.writelines(iter(lambda: self._file.read(WINDOW), b""))

    def _features(self) -> Sequence[Feature]:
        """Those that were given, except that the writer states how the records are stored."""
        features = {feature.bit: feature for feature in self.features.values()}
        self._require_order(features.values())
        had_index = features.pop(BITS["auxtrace"], None)
        for name in "compressed", "dir_format":
            features.pop(BITS[name], None)
        own: Values = {}
        if self._compressor:
            own["compressed"] = writing.COMPRESSED_FEATURE
        if self.mode == "file" and (had_index or self._aux_index):
            own["auxtrace"] = self._aux_index
        if self._build_ids and BITS["build_id"] not in features:
            own["build_id"] = self._build_ids
        for name, value in own.items():
            features[BITS[name]] = build_feature(BITS[name], value, self.byte_order)
        return [features[bit] for bit in sorted(features)]

    def _require_order(self, parts: Iterable[Attribute | Feature | Record]) -> None:
        if any(part.byte_order != self.byte_order for part in parts):
            raise ValueError(f"a {self.byte_order}-endian file cannot hold the other byte order")

    def _put_kernel_records(self, records: bytes | memoryview) -> None:
        self._put(*(self._compressor.add(records) if self._compressor else [records]))

    def _flush(self) -> None:
        self._put(*(self._compressor.flush() if self._compressor else ()))

    def _put(self, *parts: bytes | memoryview) -> None:
        for part in parts:
            self._file.write(part)
            self._at += len(part)


def _require_payload(announced: int, given: int) -> None:
    if given != announced:
        raise ValueError(f"a record announces {announced} bytes of payload, and has {given}")
