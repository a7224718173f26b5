"""Small perf.data files for the tests of both packages, from parts that a test can spoil.

The fixture builder writes every layout. Events, records and features are given in its language,
which suites/perfconform_suites/reading/descriptions/README.md describes.
"""

import io
import struct
from functools import cache

import zstandard

from perfconform.files.check import check_file
from perfconform.readers.builder.blob import Blob
from perfconform.readers.builder.container import MAIN_FILE, Recording
from perfconform.readers.builder.events import write_attr
from perfconform.readers.builder.features import FeatureWriter, bit_of
from perfconform.readers.builder.records import RecordWriter, framed

USUAL = "IDENTIFIER IP TID TIME CALLCHAIN CPU"
NO_PID = 2**32 - 1

NSFS = 4
INITIAL = [0xF0000098, 0xEFFFFFFE, 0xEFFFFFFF, 0xEFFFFFFC, 0xEFFFFFFD, 0xF0000001, 0xEFFFFFFB]
SLOTS = [(NSFS, inode) for inode in INITIAL]

SLEEP = {"misc": 2, "pid": NO_PID, "build_id": bytes(range(20)).hex(), "filename": "/bin/sleep"}
FEATURES = {
    "build_id": [SLEEP],
    "hostname": "host",
    "nrcpus": {"cpus_available": 2, "cpus_online": 2},
    "cmdline": ["perf", "record"],
}
ZSTD = {"version": 0, "type": 1, "level": 1, "ratio": 3, "mmap_len": 528384}
TICK = (
    "name: tick\nID: 300\nformat:\n"
    "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
    "\tfield:__data_loc char[] path;\toffset:24;\tsize:4;\tsigned:1;\n"
)
FORMATS = {"sched": [TICK]}


def event(sample_type=USUAL, **attr):
    usual = {"type": 1, "size": 128, "config": 0, "sample_period": 4000, "flags": ["sample_id_all"]}
    return usual | {"name": "cpu-clock", "ids": [11, 12], "sample_type": sample_type.split()} | attr


class Builder:
    """Bytes in the order `<` or `>`. `overwrite` holds wrong numbers, by their fields' labels."""

    def __init__(self, order="<", events=None, features=FEATURES):
        self.order = order
        self.byte_order = "little" if order == "<" else "big"
        self.events = [event()] if events is None else events
        self.features = features

    def with_events(self, *events):
        return Builder(self.order, list(events), self.features)

    def pack(self, code, *values):
        return struct.pack(self.order + code, *values)

    def attr(self, overwrite=None):
        blob = Blob(self.byte_order)
        write_attr(blob, self.events[0])
        return _overwritten(blob, overwrite)

    def feature(self, name, value=True):
        blob = Blob(self.byte_order)
        FeatureWriter({"events": self.events, "features": {name: value}}).write(blob, name)
        return bytes(blob.data)

    def record(self, name, /, overwrite=None, **fields):
        blob = Blob(self.byte_order)
        RecordWriter(self.events).write(blob, name, fields)
        return _overwritten(blob, overwrite, f"{name}.1.body.")

    def frame(self, type, body=b"", misc=0, size=None):
        """A record header before any bytes at all."""
        return _header(self.byte_order, type, misc, 8 + len(body) if size is None else size) + body

    def sample(self, time=100, *, pid=7, chain=(1, 2), nr=None, **fields):
        usual = {"ip": 0x401000, "pid": pid, "tid": pid, "time": time, "cpu": 0, "callchain": chain}
        return self.record("SAMPLE", {"callchain-count": nr}, **usual | fields)

    def of_task(self, name, /, *, pid=7, id=0, **fields):
        """With no time and no id, it is a synthesized record."""
        return self.record(name, **{"pid": pid, "tid": pid, "sample_id": {"id": id}} | fields)

    def comm(self, name="sleep", **fields):
        return self.of_task("COMM", comm=name, **fields)

    def fork(self, **fields):
        return self.of_task("FORK", **{"ppid": 1, "ptid": 1, "time": 0, "misc": 0x2000} | fields)

    def mmap2(self, path="/bin/sleep", *, addr=0x400000, **fields):
        place = {"addr": addr, "len": 0x1000, "pgoff": 0, "prot": 5, "flags": 2}
        file = {"maj": 8, "min": 1, "ino": 1234, "ino_generation": 0, "filename": path}
        return self.of_task("MMAP2", **place, **file, **fields)

    def namespaces(self, slots=SLOTS, *, nr=None, **fields):
        fields["namespaces"] = [{"dev": dev, "inode": inode} for dev, inode in slots]
        return self.of_task("NAMESPACES", overwrite={"namespaces-count": nr}, **fields)

    def round(self):
        return self.record("FINISHED_ROUND")

    def init(self):
        return self.record("FINISHED_INIT")

    def id_index(self, *ids, nr=None):
        entries = [{"id": id, "idx": 0, "cpu": 0, "tid": 2**64 - 1} for id in ids]
        return self.record("ID_INDEX", {"entries-count": nr}, entries=entries)

    def auxtrace(self, payload):
        fields = {"offset": 0, "reference": 0, "idx": 0, "tid": NO_PID, "cpu": 0}
        return self.record("AUXTRACE", {"payload-count": len(payload)}, **fields) + payload

    def compressed(self, data, *, name="COMPRESSED2", piece=1 << 15):
        """Containers for one zstd frame that never ends, as perf writes it."""
        stream = zstandard.ZstdCompressor().compressobj()
        packed = stream.compress(data) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        parts = [packed[at : at + piece] for at in range(0, len(packed), piece)]
        return b"".join(self.record(name, data=part.hex()) for part in parts)

    def usual_records(self):
        return [
            self.id_index(11, 12),
            self.fork(),
            self.namespaces(),
            self.comm(),
            self.mmap2(),
            self.init(),
            self.sample(100),
            self.sample(110, id=12, cpu=1, chain=()),
            self.round(),
        ]

    def file(self, records=None, *, features=None, overwrite=None, **description):
        """`features` change the builder's own. None removes one, and bytes go in as they are."""
        described = {}
        for name, value in (self.features | (features or {})).items():
            if isinstance(value, bytes):
                described[bit_of(name)] = value.hex()
            elif value is not None:
                described[name] = value
        data = b"".join(self.usual_records() if records is None else records)
        form = {"mode": "file", "byte_order": self.byte_order, "word_size": 64} | description
        recording = Recording(
            form | {"events": self.events, "features": described, "records": data}
        )
        return _overwritten(recording.files[MAIN_FILE], overwrite)

    def pipe(self, records=None, **options):
        return self.file(records, mode="pipe", **options)


@cache
def _header(byte_order, type, misc, size):
    blob = Blob(byte_order)
    with framed(blob, type, misc):
        pass
    return _overwritten(blob, {"size": size})


def _overwritten(blob, numbers, scope=""):
    for label, number in (numbers or {}).items():
        if number is not None:
            blob.set(scope + label, number)
    return bytes(blob.data)


def patched(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def check(data, **options):
    return check_file(io.BytesIO(data), **options)


def broken(report, level=None):
    """The ids of the rules with findings."""
    return {rule.id for rule, _ in report.findings if level in (None, rule.level)}


def findings(report, id):
    return [finding for rule, finding in report.findings if rule.id == id]
