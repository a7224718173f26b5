"""refperf with one fault: `python mutant_converter.py FAULT data convert ...`.

A fault changes a copy of the recording before refperf reads it, or what refperf has written.
"""

import json
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from perfconform import perfdata
from perfconform.perfdata import RecordType

PACKET_START = 68
DISCARDED_AT, CPU_ID_AT = 56, 64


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


def drop_if(type, is_dropped):
    """`is_dropped` gets a record's number among those of its type, and the record."""

    def edit(data, records):
        for number, record in enumerate(records):
            if is_dropped(number, record):
                struct.pack_into("<I", data, record.offset, 63)

    return edit_records(type, edit)


def drop_samples(is_dropped):
    return drop_if(RecordType.SAMPLE, lambda _, sample: is_dropped(sample))


def shorten(type, field, length):
    def edit(data, records):
        for record in records:
            if (kept := length(record[field])) < len(record[field]):
                data[record.offset_of(field) + kept] = 0

    return edit_records(type, edit)


def forget_deep_frames(data, records):
    for record in records:
        if lost := len(record["callchain"][1024:]):
            end = record.offset + record.span("callchain").stop
            data[end - 8 * lost : end] = bytes(8 * lost)


def round_times(data, records):
    for record in records:
        struct.pack_into("<Q", data, record.offset_of("time"), int(float(record["time"])))


def drop_equal_times(path):
    seen = set()
    drop_samples(lambda sample: sample["time"] in seen or seen.add(sample["time"]))(path)


def refuse_large_flushes(path):
    with perfdata.open(path) as recording:
        if sum(record.size for record in recording.records(RecordType.SAMPLE)) > 1 << 16:
            sys.exit("the buffer for unpacking is full")


def edit_bytes(edit):
    return lambda path: path.write_bytes(edit(path.read_bytes()))


def edit_json(edit):
    def fault(path):
        document = json.loads(path.read_bytes())
        edit(document)
        path.write_text(json.dumps(document))

    return fault


def in_each_sample(edit):
    return edit_json(lambda document: [edit(sample) for sample in document["samples"]])


def count_discarded(data):
    return data[:DISCARDED_AT] + struct.pack("<Q", 3) + data[DISCARDED_AT + 8 :]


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
    "holds 1,024 frames": edit_records(RecordType.SAMPLE, forget_deep_frames),
    "holds 32 branches": drop_samples(lambda sample: sample.size > 32 * 24 + 64),
    "holds 255 bytes of a path": shorten(RecordType.MMAP2, "filename", lambda _: 255),
    "holds 256 events": drop_samples(lambda sample: sample["id"] >= 1000 + 2 * 256),
    "holds 4,096 ids": drop_samples(lambda s: s["id"] not in s.attribute.ids[:4096]),
    "holds 64 counters": drop_samples(lambda sample: len(sample["values"]["cntr"]) > 64),
    "counts in 16 bits": drop_if(RecordType.SAMPLE, lambda number, _: number >> 16),
    "holds 1,024 names": drop_if(RecordType.COMM, lambda number, _: number >= 1024),
    "unpacks 64 KiB": refuse_large_flushes,
    "takes a size for signed": drop_samples(lambda sample: sample.size >= 1 << 15),
    "keeps times in doubles": edit_records(RecordType.SAMPLE, round_times),
    "drops idle samples": drop_samples(lambda sample: not sample["pid"]),
    "drops a guest's samples": drop_samples(lambda sample: sample.misc & 7 > 2),
    "drops address 0": drop_samples(lambda sample: not sample["ip"]),
    "keeps one sample of a time": drop_equal_times,
    "strips spaces": shorten(RecordType.COMM, "comm", lambda name: len(name.rstrip())),
    "strips (deleted)": shorten(
        RecordType.MMAP2, "filename", lambda path: len(path.removesuffix(b" (deleted)"))
    ),
    "ignores deferred chains": drop_if(RecordType.CALLCHAIN_DEFERRED, lambda *_: True),
    "takes __rel_loc for __data_loc": edit_bytes(
        lambda data: data.replace(b"__rel_loc char[] ", b"__data_loc char[]")
    ),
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
    "holds 255 bytes of an event's name": edit_file(
        "metadata", lambda text: re.sub(rb'(name = "[^"]{255})[^"]*', rb"\1", text)
    ),
    "invents discarded events": edit_file("perf_stream_1", count_discarded),
    "forgets a comma": edit_bytes(lambda text: text.replace(b'",', b'"', 1)),
    "writes Latin-1": edit_bytes(lambda text: text.replace(b"workload", b"w\xf6rkload")),
    "repeats a key": edit_bytes(lambda text: text.replace(b'"_pid"', b'"pid"')),
    "has no version": edit_json(lambda document: document.pop("linux-perf-json-version")),
    "sorts backwards": edit_json(lambda document: document["samples"].reverse()),
    "repeats a sample": edit_json(lambda d: d["samples"].append(d["samples"][-1])),
    "holds 1,024 words": edit_json(
        lambda d: d["headers"].update(cmdline=d["headers"]["cmdline"][:1024])
    ),
    "leaves out the CPU": in_each_sample(lambda sample: sample.pop("cpu")),
    "quotes its numbers": in_each_sample(lambda sample: sample.update(tid=str(sample["tid"]))),
    "shows the sampled frame alone": in_each_sample(
        lambda s: s.update(callchain=s["callchain"][:1])
    ),
    "knows one function": in_each_sample(lambda s: s["callchain"][0].update(symbol="encode")),
    "knows one file": in_each_sample(lambda s: s["callchain"][0].update(dso="server")),
    "names nothing in a child": in_each_sample(
        lambda s: s["pid"] == 4100 or s["callchain"][0].pop("symbol")
    ),
    "names nothing in a shifted segment": in_each_sample(
        lambda s: s["callchain"][0]["dso"] != "libshifted.so" or s["callchain"][0].pop("symbol")
    ),
    "knows one name": in_each_sample(lambda sample: sample.update(comm="workload")),
}

if __name__ == "__main__":
    _, fault, *arguments = sys.argv
    with tempfile.TemporaryDirectory() as folder:
        if fault in BEFORE:
            at = arguments.index("-i") + 1
            arguments[at] = shutil.copy(arguments[at], folder)
            BEFORE[fault](Path(arguments[at]))
        subprocess.run([sys.executable, "-m", "refperf", *arguments], check=True)
    if fault in AFTER:
        AFTER[fault](Path(arguments[3]))
