"""A recording in file, pipe or directory mode."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from refperf.abi import EVENT_UPDATE_NAME, FIRST_USER_TYPE, EventType, Feature, RecordType
from refperf.reader import source
from refperf.reader.attr import Event
from refperf.reader.damage import Damage, Incomplete, Malformed
from refperf.reader.decoder import Decoder
from refperf.reader.features import HIPERF_FIRST_FEATURE, SIMPLEPERF_META_INFO, parse_feature
from refperf.reader.framing import HEADER_SIZE, Block, Record, Region
from refperf.reader.header import PIPE_HEADER_SIZE, FileHeader, byte_order
from refperf.reader.layout import Buffer, Cursor
from refperf.reader.records import SIMPLEPERF_SPLIT, SIMPLEPERF_SPLIT_END, SIMPLEPERF_TRACING_DATA
from refperf.reader.text import is_text, pipe_header_at
from refperf.reader.tracing import MAGIC, Tracepoint


class Recording:
    """Opens a path, or standard input for `-`. Raises `Damage` if the header cannot be used.

    In a pipe, records do the header's job. Those before the first kernel record have taken effect
    when the constructor returns; later ones take effect as they are read.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.is_directory = self.path != source.STANDARD_INPUT and os.path.isdir(path)
        name = "data" if self.is_directory else ""
        data, cut = source.load(os.path.join(path, name) if name else self.path)
        preamble = pipe_header_at(data) or 0
        start = data[preamble : preamble + PIPE_HEADER_SIZE]
        self.order = byte_order(start)
        self.is_pipe = int.from_bytes(start[8:], self.order) == PIPE_HEADER_SIZE
        self.decoder = Decoder([], self.order)
        self.events = self.decoder.events
        self.features: dict[int, Any] = {}
        """The value of each feature by its bit: see `features.parse_feature`."""
        self.header: FileHeader | None = None
        self.regions: list[Region] = []
        self.aux_bytes = 0
        """The size of the AUX traces, such as Intel PT's, among the records read so far."""
        self._loss = cut
        """The first thing that is known to be missing. It explains whatever else is."""
        self._incomplete: Incomplete | None = None
        self._event_types: dict[int, bytes] = {}
        self._split = bytearray()
        self._blocks_seen = 0

        if self.is_pipe:
            first = preamble + PIPE_HEADER_SIZE
            region = Region(data, self.order, first, len(data), name, open_ended=True, is_pipe=True)
            self.regions.append(region)
            if preamble:
                self._incomplete = Incomplete(0, "text before the header is passed over", name)
        else:
            self._read_header(data, name)
        for name in source.thread_files(self.path) if self.is_directory else ():
            data = source.load_thread_file(os.path.join(path, name))
            unfinished = self.regions[0].open_ended
            self.regions.append(Region(data, self.order, 0, len(data), name, unfinished))
        # Damage is raised again when the caller reaches it, after the records before it.
        with suppress(Damage):
            for block in self.blocks():
                if block.record(block.starts[0]).type < FIRST_USER_TYPE:
                    break

    def records(self) -> Iterator[Record]:
        """Every record in file order, undecoded. Those inside a compressed record follow it."""
        for block in self.blocks():
            yield from map(block.record, block.starts)

    def blocks(self) -> Iterator[Block]:
        """The same records in bulk."""
        incomplete = None
        count = 0
        for region in self.regions:
            try:
                for block in region.blocks():
                    count += 1
                    if count > self._blocks_seen:
                        self._absorb(block.record(block.starts[0]))
                        self._blocks_seen = count
                    yield block
            except Incomplete as error:
                incomplete = incomplete or error
        if incomplete := self._loss or incomplete or self._incomplete:
            raise incomplete

    def left_out(self) -> str | None:
        """A warning for whoever has shown or converted all the samples."""
        if not self.aux_bytes:
            return None
        return (
            f"{self.aux_bytes} bytes of AUX trace, such as Intel PT or Arm SPE writes, are left "
            "out: refperf does not decode them, and perf does"
        )

    def tracepoint(self, event: Event) -> Tracepoint | None:
        tracing = self.features.get(Feature.TRACING_DATA)
        if not tracing or event.attr["type"] != EventType.TRACEPOINT:
            return None
        found: Tracepoint | None = tracing.tracepoints.get(event.attr["config"])
        return found

    def _read_header(self, data: Buffer, name: str) -> None:
        self.header = header = FileHeader(data, self.order)
        for event in header.events:
            self.decoder.add(event)
        self._event_types = header.event_types
        self._loss = self._loss or next(iter(header.losses), None)
        hiperf = any(bit >= HIPERF_FIRST_FEATURE for bit in header.feature_bits)
        for bit, section in header.features.items():
            cursor = Cursor(data, self.order, section.offset, section.end)
            try:
                self.features[bit] = parse_feature(bit, cursor, hiperf=hiperf)
            except Malformed as error:
                self._leave_out_feature(section.offset, error, name)
        self._name_events()
        self._group_events()

        region = Region(data, self.order, header.data.offset, header.data.end, name)
        if header.unfinished:
            region = replace(region, end=len(data), open_ended=True, features_may_follow=True)
            cause = "the recording is unfinished: the header's data.size is 0"
            self._incomplete = Incomplete(header.data.declared_at + 8, cause, name)
        elif header.cut:
            region = replace(region, end=len(data), open_ended=True)
        elif is_text(data, header.end, len(data)):
            cause = f"{len(data) - header.end} bytes of text follow the last section"
            self._incomplete = Incomplete(header.end, cause, name)
        self.regions.append(region)

    def _absorb(self, record: Record) -> None:
        """Take in a record that says what a file's header would."""
        try:
            match record.type:
                case RecordType.HEADER_ATTR:
                    fields = self.decoder.decode(record)
                    self.decoder.add(Event(fields["attr"], fields["ids"]))
                case RecordType.HEADER_EVENT_TYPE:
                    fields = self.decoder.decode(record)
                    self._event_types[fields["event_id"]] = fields["name"]
                    self._name_events()
                case RecordType.HEADER_FEATURE:
                    fields = self.decoder.decode(record)
                    self._add_feature(record, fields["feat_id"], fields["data"])
                case RecordType.HEADER_TRACING_DATA:
                    data = bytes(record.payload) or record.data[HEADER_SIZE + 4 :]
                    self._add_feature(record, Feature.TRACING_DATA, data)
                case RecordType.AUXTRACE:
                    self.aux_bytes += len(record.payload)
                case RecordType.HEADER_BUILD_ID:
                    entry = {"misc": record.misc, **self.decoder.decode(record)}
                    self.features[Feature.BUILD_ID] = self.features.get(Feature.BUILD_ID) or []
                    self.features[Feature.BUILD_ID].append(entry)
                case RecordType.EVENT_UPDATE:
                    fields = self.decoder.decode(record)
                    if fields["type"] == EVENT_UPDATE_NAME and fields["id"] in self.decoder.by_id:
                        self.decoder.by_id[fields["id"]].name = fields["name"]
                case _:
                    self._absorb_simpleperf(record)
        except Malformed as error:
            raise record.damage(error) from None

    def _absorb_simpleperf(self, record: Record) -> None:
        """simpleperf has its own record for tracing data, and splits one that passes 64 KiB."""
        type, data = record.type, record.data
        if type == SIMPLEPERF_SPLIT:
            self._split += data[HEADER_SIZE:]
        elif type == SIMPLEPERF_SPLIT_END:
            data, self._split = bytes(self._split), bytearray()
            type = int.from_bytes(data[:4], self.order)
        if type == SIMPLEPERF_TRACING_DATA and data[HEADER_SIZE + 4 :].startswith(MAGIC):
            self._add_feature(record, Feature.TRACING_DATA, data[HEADER_SIZE + 4 :])

    def _add_feature(self, record: Record, bit: int, data: bytes) -> None:
        try:
            value = parse_feature(bit, Cursor(data, self.order))
        except Malformed as error:
            self._leave_out_feature(record.offset, error, record.file)
            return
        if value is not None or bit not in self.features:
            self.features[bit] = value
        if bit in (Feature.EVENT_DESC, Feature.TRACING_DATA):
            self._name_events()
        elif bit == Feature.GROUP_DESC:
            self._group_events()

    def _leave_out_feature(self, offset: int, error: Malformed, file: str) -> None:
        self._loss = self._loss or Incomplete(offset, f"{error}, so it is left out", file)

    def _group_events(self) -> None:
        for group in (self.features.get(Feature.GROUP_DESC) or [])[: len(self.events)]:
            first = group["leader_idx"]
            self.decoder.group(self.events[first : first + group["nr_members"]])

    def _name_events(self) -> None:
        described = self.features.get(Feature.EVENT_DESC) or []
        meta_info = self.features.get(SIMPLEPERF_META_INFO) or {}
        listed = meta_info.get(b"event_type_info", b"").splitlines()
        for index, event in enumerate(self.events):
            if event.name:
                continue
            if index < len(described):
                event.name = described[index].name
            elif point := self.tracepoint(event):
                event.name = point.system + b":" + point.name
            elif len(listed) == len(self.events):
                event.name = listed[index].rsplit(b",", 2)[0]
            elif event.attr["type"] == EventType.TRACEPOINT:
                event.name = self._event_types.get(event.attr["config"], b"")
