"""refperf with one fault: `python mutant_converter.py FAULT data convert ...`.

A fault changes the recording before refperf reads it, or the trace after refperf has written it.
"""

import struct
import subprocess
import sys
from pathlib import Path

from perfconform import perfdata
from perfconform.perfdata import RecordType

PACKET_START = 68
CPU_ID_AT = 64


def edit_records(type, edit):
    def fault(path):
        data = bytearray(path.read_bytes())
        with perfdata.open(path) as recording:
            edit(data, list(recording.records(type)))
        path.write_bytes(data)

    return fault


def drop(type):
    def edit(data, records):
        struct.pack_into("<I", data, records[-1].offset, 63)

    return edit_records(type, edit)


def alter(type, field, back=None):
    """Flips a bit of the field's first byte, or of the byte `back` from its end."""

    def edit(data, records):
        record = next(r for r in reversed(records) if field in r.fields)
        span = record.span(field)
        data[record.offset + (span.stop - back if back else span.start)] ^= 1

    return edit_records(type, edit)


def swap_times(data, records):
    first = records[0]
    other = next(r for r in records if r["cpu"] == first["cpu"] and r["ip"] != first["ip"])
    struct.pack_into("<Q", data, first.offset_of("time"), other["time"])
    struct.pack_into("<Q", data, other.offset_of("time"), first["time"])


def overwrite(type, field, source=None):
    """In every record, gives the field the value of `source`, or 0."""

    def edit(data, records):
        for record in records:
            start, size = record.offset_of(field), len(record.span(field))
            value = record[source] if source else 0
            data[start : start + size] = value.to_bytes(size, "little")

    return edit_records(type, edit)


def edit_file(name, edit):
    return lambda trace: (trace / name).write_bytes(edit((trace / name).read_bytes()))


def replace_in_metadata(old, new):
    return edit_file("metadata", lambda text: text.replace(old, new))


def set_cpu(cpu):
    return lambda data: data[:CPU_ID_AT] + struct.pack("<I", cpu) + data[PACKET_START:]


def delay_first_event(data):
    """It gets the time at which its packet ends."""
    return data[: PACKET_START + 4] + data[32:40] + data[PACKET_START + 12 :]


BEFORE = {
    "drops a sample": drop(RecordType.SAMPLE),
    "drops an exit": drop(RecordType.EXIT),
    "drops a namespaces event": drop(RecordType.NAMESPACES),
    "alters an address": alter(RecordType.MMAP2, "addr"),
    "alters a name": alter(RecordType.COMM, "comm"),
    "alters a frame": alter(RecordType.SAMPLE, "callchain", back=8),
    "alters raw data": alter(RecordType.SAMPLE, "raw", back=8),
    "alters a weight": alter(RecordType.SAMPLE, "weight"),
    "alters a time": alter(RecordType.FORK, "time"),
    "alters a cpu": alter(RecordType.SAMPLE, "cpu"),
    "takes a sample's pid for its tid": overwrite(RecordType.SAMPLE, "tid", "pid"),
    "takes a fork's ppid for its ptid": overwrite(RecordType.FORK, "ptid", "ppid"),
    "takes a thread's namespaces for its leader's": overwrite(RecordType.NAMESPACES, "tid", "pid"),
    "takes the id for the stream id": overwrite(RecordType.SAMPLE, "stream_id", "id"),
    "leaves the weight at 0": overwrite(RecordType.SAMPLE, "weight"),
    "swaps two samples": edit_records(RecordType.SAMPLE, swap_times),
}
AFTER = {
    "goes back in time": edit_file("perf_stream_1", delay_first_event),
    "cuts a stream short": edit_file("perf_stream_1", lambda data: data[:-3]),
    "repeats a stream": lambda trace: (trace / "copy").hardlink_to(trace / "perf_stream_1"),
    "moves CPU 0": edit_file("perf_stream_0", set_cpu(5)),
    "renames an event": replace_in_metadata(b'"perf_fork"', b'"fork"'),
    "renames a field": replace_in_metadata(b" perf_tid;", b" tid;"),
    "shows addresses in decimal": replace_in_metadata(b"hexadecimal", b"decimal"),
    "shows addresses in octal": replace_in_metadata(b"hexadecimal", b"octal"),
    "has no signed fields": replace_in_metadata(b"signed = true", b"signed = false"),
    "counts microseconds": replace_in_metadata(b"freq = 1000000000", b"freq = 1000000"),
    "loses the clock's offset": replace_in_metadata(b"offset_s = 1", b"offset_s = "),
    "names another host": replace_in_metadata(b'"guest"', b'"other"'),
}

if __name__ == "__main__":
    _, fault, *arguments = sys.argv
    if fault in BEFORE and "-i" in arguments:
        BEFORE[fault](Path(arguments[arguments.index("-i") + 1]))
    subprocess.run([sys.executable, "-m", "refperf", *arguments], check=True)
    if fault in AFTER and "-i" in arguments:
        AFTER[fault](Path(arguments[arguments.index("--to-ctf") + 1]))
