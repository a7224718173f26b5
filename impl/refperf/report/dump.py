"""`report -D`: every record in time order, in hex and in words."""

from collections.abc import Iterator

from refperf.abi import Misc, RecordType, SampleType, cpu_mode
from refperf.errors import warn
from refperf.reader import Fields, Record, Recording, event_name
from refperf.reader.header import PIPE_HEADER_SIZE
from refperf.reader.ordered import Decoded
from refperf.report.integers import c_hex, signed
from refperf.report.lines import RECORD_NAMES, describe
from refperf.report.machine import NO_PID, Machine
from refperf.symbols.kernel import Kernel
from refperf.symbols.model import Origin, Task
from refperf.text import AS_ASCII, printable

# (the bit of sample_type, the field, what is shown for a record that lacks it)
_STAMP = (int(SampleType.CPU), "cpu", 2**32 - 1), (int(SampleType.TIME), "time", 2**64 - 1)
_SCALARS = {
    "weight": "... weight: {}",
    "data_src": " . data_src: {:#x}",
    "phys_addr": " .. phys_addr: {:#x}",
    "transaction": "... transaction: {:x}",
}


class Dump:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._source = "pipe" if recording.is_pipe else printable(recording.path)
        self._kernel = Kernel(Origin(), None, warn)
        self._machine = Machine(self._kernel)

    def lines(self, decoded: Decoded) -> Iterator[str]:
        record, fields, _ = decoded
        size = len(record.data)
        # As in perf, offsets in a pipe start after its header.
        offset = c_hex(record.offset - PIPE_HEADER_SIZE * self._recording.is_pipe)
        source = f"{self._source}/{record.file}" if record.file else self._source
        yield f"\n{offset}@{source} [{size:#x}]: event: {record.type}"
        yield f".\n. ... raw event: size {size} bytes"
        yield from _hex_lines(record.data)
        name = RECORD_NAMES.get(record.type, "UNKNOWN")
        title = f"\n{self._stamp(record, fields)}{offset} [{size:#x}]: PERF_RECORD_{name}"
        if record.type == RecordType.SAMPLE:
            yield from self._sample(title, record, fields)
            return
        if record.type == RecordType.READ:
            fields["event"] = event_name(self._recording.decoder.event_of(record))
        yield title + describe(record.type, record.misc, fields)
        self._machine.apply(record, fields)

    def _stamp(self, record: Record, fields: Fields) -> str:
        """The CPU and the time, if any event records them."""
        events = self._recording.events
        if record.type == RecordType.SAMPLE:
            stamp = fields
        elif events and events[0].attr["sample_id_all"]:
            stamp = fields.get("sample_id", {"cpu": 0, "time": 0})
        else:
            return "-1 -1 "
        return "".join(
            f"{stamp.get(name, absent)} "
            for bit, name, absent in _STAMP
            if any(event.attr["sample_type"] & bit for event in events)
        )

    def _sample(self, title: str, record: Record, fields: Fields) -> Iterator[str]:
        attr = self._recording.decoder.event_of(record).attr
        pid, tid, ip = fields.get("pid", NO_PID), fields.get("tid", NO_PID), fields.get("ip", 0)
        yield (
            f"{title}(IP, {record.misc:#x}): {signed(pid)}/{signed(tid)}: {c_hex(ip)}"
            f" period: {fields.get('period', attr['sample_period'])}"
            f" addr: {c_hex(fields.get('addr', 0))}"
        )
        yield from _sample_details(fields)
        task = self._machine.task(pid, tid)
        yield f" ... thread: {printable(task.comm)}:{signed(tid)}"
        yield f" ...... dso: {printable(self._path_at(task, cpu_mode(record.misc), ip))}"

    def _path_at(self, task: Task, mode: int, address: int) -> bytes:
        if mode == Misc.KERNEL:
            return self._kernel.path_at(address) or b"<not found>"
        if mode == Misc.USER and (mapping := task.process.mappings.find(address)):
            return b"/tmp/perf-%d.map" % task.process.pid if mapping.is_jit else mapping.path
        return b"[hypervisor]" if mode == Misc.HYPERVISOR else b"<not found>"


def _hex_lines(data: bytes) -> Iterator[str]:
    for at in range(0, len(data), 16):
        row = data[at : at + 16]
        yield f".  {at:04x}:  {row.hex(' '):47}  {row.translate(AS_ASCII).decode():16}"


def _sample_details(fields: Fields) -> Iterator[str]:
    if "callchain" in fields:
        yield f"... FP chain: nr:{len(fields['callchain'])}"
        yield from (f"..... {i:2}: {ip:016x}" for i, ip in enumerate(fields["callchain"]))
    if "branch_stack" in fields:
        yield f"... branch stack: nr:{fields['branch_stack']['nr']}"
        for index, branch in enumerate(fields["branch_stack"]["entries"]):
            outcome = "M" if branch["mispred"] else "P" if branch["predicted"] else ""
            jump = f"{branch['from']:016x} -> {branch['to']:016x}"
            yield f"..... {index:2}: {jump} {branch['cycles']} cycles {outcome}"
    for name, template in _SCALARS.items():
        if name in fields:
            yield template.format(fields[name])
    if "read" in fields:
        yield "... sample_read:"
        for reading in fields["read"].get("values", [fields["read"]]):
            yield f"..... id {reading.get('id', 0):016x}, value {reading['value']:016x}"
