"""`data convert --to-json`: the document that perf writes, one sample at a time."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TextIO

from refperf.abi import Feature, RecordType, SampleType
from refperf.errors import RefperfError
from refperf.reader import Event, Incomplete, Record, Recording
from refperf.reader.ordered import Decoded, SampleRun, Site
from refperf.reader.tracing import TraceField
from refperf.report.header import captured, data_section
from refperf.report.integers import signed
from refperf.report.replay import Frame, Replay, in_order
from refperf.script.payload import as_text, own_fields, value_of
from refperf.symbols.model import Task

_STRINGS = {
    "hostname": Feature.HOSTNAME,
    "os-release": Feature.OSRELEASE,
    "arch": Feature.ARCH,
    "cpu-desc": Feature.CPUDESC,
    "cpuid": Feature.CPUID,
}
_OWN_KEYS = ("timestamp", "pid", "tid", "cpu", "comm", "callchain")


@dataclass
class Written:
    samples: int = 0
    size: int = 0
    warnings: list[str] = field(default_factory=list)


def write_json(
    recording: Recording, replay: Replay, readable: Callable[[bytes], bytes], out: TextIO
) -> Written:
    samples, written = _Samples(recording, replay, readable), Written()
    headers = json.dumps(_headers(recording), indent="\t", ensure_ascii=False).replace("\n", "\n\t")
    out.write(f'{{\n\t"linux-perf-json-version": 1,\n\t"headers": {headers},\n\t"samples": [')
    with_records = recording.is_pipe or any(map(recording.tracepoint, recording.events))
    try:
        for each in in_order(recording, with_records):
            if isinstance(each, Decoded):
                replay.apply(each)
                continue
            for text in samples.of(each):
                written.size += out.write(f",\n{text}" if written.samples else f"\n{text}")
                written.samples += 1
    except Incomplete as error:
        written.warnings.append(f"{error}; every whole record was converted")
    out.write("\n\t]\n}\n")
    if left_out := recording.left_out():
        written.warnings.append(left_out)
    return written


def _headers(recording: Recording) -> dict[str, object]:
    """What the recording does not say is empty, or 0."""
    features, (offset, size) = recording.features, data_section(recording)
    cpus = features.get(Feature.NRCPUS) or {}
    return {
        "header-version": 1,
        "captured-on": time.strftime("%FT%TZ", time.gmtime(captured(recording))),
        "data-offset": offset,
        "data-size": size,
        "feat-offset": offset + size,
        **{key: _text(features.get(bit) or b"") for key, bit in _STRINGS.items()},
        "nrcpus-online": cpus.get("online", 0),
        "nrcpus-avail": cpus.get("available", 0),
        "perf-version": _text(features.get(Feature.VERSION) or b""),
        "cmdline": [_text(word) for word in features.get(Feature.CMDLINE) or ()],
    }


def _text(value: bytes) -> str:
    """JSON has no place for a byte that is not UTF-8, so that becomes `\\xNN`."""
    return value.decode(errors="backslashreplace")


def _member(key: str, value: object, depth: int) -> str:
    return "\t" * depth + f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}"


class _Samples:
    def __init__(
        self, recording: Recording, replay: Replay, readable: Callable[[bytes], bytes]
    ) -> None:
        self._recording, self._replay, self._readable = recording, replay, readable
        self._payload_keys = cache(self._keys_of)

    def of(self, run: SampleRun) -> Iterator[str]:
        for row, members in enumerate(self._replay.describe(run, self._members)):
            event = run.sites[run.site_numbers[row]][0]
            if keys := self._payload_keys(event):
                members += self._payload(keys, run.records[row], event)
            yield f'\t\t{{\n\t\t\t"timestamp": {run.times[row]},\n{members}\n\t\t}}'

    def _members(self, site: Site, task: Task) -> str:
        event, mode, pid, tid, cpu, ip, chain = site

        def entry(frame: Frame) -> str:
            dso, symbol, *_ = self._replay.locate(task, frame)
            members = {"ip": hex(frame.address)}
            if symbol:
                members |= {"symbol": _text(self._readable(symbol.name)), "dso": _text(dso)}
            inside = ",\n".join(_member(key, value, 5) for key, value in members.items())
            return f"\n\t\t\t\t{{\n{inside}\n\t\t\t\t}}"

        members: dict[str, object] = {"pid": signed(pid), "tid": signed(tid)}
        if event.attr["sample_type"] & SampleType.CPU:
            members["cpu"] = signed(cpu)
        members["comm"] = _text(task.comm)
        frames = [Frame(mode, ip)] if chain is None else self._replay.chain(site)
        entries = ",".join(self._replay.each_frame(task, frames, entry))
        known = "".join(f"{_member(key, value, 3)},\n" for key, value in members.items())
        return f'{known}\t\t\t"callchain": [{entries}\n\t\t\t]'

    def _keys_of(self, event: Event) -> dict[str, TraceField]:
        """A field whose name is taken, as `pid` is, gets an underscore in front."""
        keys: dict[str, TraceField] = {}
        point = self._recording.tracepoint(event)
        for own in (
            own_fields(point) if point and event.attr["sample_type"] & SampleType.RAW else ()
        ):
            key = own.name
            while key in keys or key in _OWN_KEYS:
                key = f"_{key}"
            keys[key] = own
        return keys

    def _payload(self, keys: dict[str, TraceField], data: bytes, event: Event) -> str:
        """Of a sample that reads counters, only the event that took it has one."""
        record, decoder, text = Record(RecordType.SAMPLE, 0, data), self._recording.decoder, ""
        if decoder.event_of(record) is not event:
            return ""
        raw = decoder.decode(record)["raw"]
        for key, own in keys.items():
            try:
                shown = as_text(own, value_of(own, raw, self._recording.order))
            except IndexError:
                raise RefperfError(
                    f"{self._recording.path}: a sample's raw data ends before the tracepoint "
                    f"field {own.name!r} does"
                ) from None
            text += f",\n{_member(key, _text(shown.encode(errors='surrogateescape')), 3)}"
        return text
