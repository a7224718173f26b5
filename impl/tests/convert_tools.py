"""Hand-built recordings for the tests of the reader and the converter, and babeltrace2."""

import struct
import subprocess
from dataclasses import dataclass, field

from refperf.abi import Feature, RecordType, SampleType
from refperf.cli import main

BASIC = SampleType.IP | SampleType.TID | SampleType.TIME | SampleType.CPU
INHERIT, SAMPLE_ID_ALL, DEFER_CALLCHAIN = 1, 18, 38


@dataclass
class Builder:
    order: str = "<"
    attrs: list = field(default_factory=list)
    features: dict = field(default_factory=dict)
    data: bytearray = field(default_factory=bytearray)

    def pack(self, codes, *values):
        return struct.pack(self.order + codes, *values)

    def event(self, sample_type=BASIC, *, type=1, config=0, ids=(), read_format=0, flags=()):
        bits = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in (SAMPLE_ID_ALL, *flags))
        attr = self.pack("IIQQQQQ16x", type, 64, config, 1, sample_type, read_format, bits)
        self.attrs.append((attr, self.pack(f"{len(ids)}Q", *ids)))
        return self

    def record(self, type, body=b"", misc=0):
        body += bytes(-len(body) % 8)
        self.data += self.pack("IHH", type, misc, 8 + len(body)) + body
        return self

    def sample(self, time, rest=b"", *, cpu=0, tid=7, ip=0x1000):
        """For `BASIC` and any fields that come after its own."""
        return self.record(RecordType.SAMPLE, self.pack("QiiQI4x", ip, 7, tid, time, cpu) + rest)

    def other(self, type, body, time, tid=7):
        trailer = self.pack("iiQI4x", 7, tid, time, 1)
        return self.record(type, body + bytes(-len(body) % 8) + trailer)

    def raw(self, data):
        data += bytes(-(len(data) + 4) % 8)
        return self.pack("I", len(data)) + data

    def chain(self, *ips):
        return self.pack(f"{len(ips) + 1}Q", len(ips), *ips)

    def string(self, text):
        return self.pack("I64s", 64, text)

    def name_events(self, *names):
        self.features[Feature.EVENT_DESC] = self.pack("II", len(names), 64) + b"".join(
            attr + self.pack("I", len(ids) // 8) + self.string(name) + ids
            for (attr, ids), name in zip(self.attrs, names, strict=True)
        )
        return self

    def tracepoint(self, *fields, long_size=8):
        """One event `test:point`, with fields given as (declaration, offset, size, signed)."""
        lines = (f"\tfield:{d};\toffset:{o};\tsize:{s};\tsigned:{g};\n" for d, o, s, g in fields)
        text = f'name: point\nID: 5\nformat:\n{"".join(lines)}\nprint fmt: ""\n'.encode()
        self.features[Feature.TRACING_DATA] = (
            b"\x17\x08Dtracing0.6\0"
            + self.pack("BBI", self.order == ">", long_size, 4096)
            + self.pack("12sQ13sQ", b"header_page", 0, b"header_event", 0)
            + self.pack("II5sIQ", 0, 1, b"test", 1, len(text))
            + text
            + bytes(16)
        )
        return self.event(BASIC | SampleType.RAW, type=2, config=5)

    def file(self, *, finished=True):
        ids, attrs = b"", b""
        for attr, own in self.attrs:
            attrs += attr + self.pack("QQ", 104 + len(ids), len(own))
            ids += own
        start = 104 + len(ids) + len(attrs)
        table, sections = b"", b""
        for _, section in sorted(self.features.items()):
            at = start + len(self.data) + 16 * len(self.features) + len(sections)
            table += self.pack("QQ", at, len(section))
            sections += section
        layout = 104, 80, 104 + len(ids), len(attrs), start, len(self.data) * finished, 0, 0
        header = self._magic() + self.pack("9Q24x", *layout, sum(1 << b for b in self.features))
        return header + ids + attrs + self.data + (table + sections) * finished

    def pipe(self):
        head = Builder(self.order)
        for attr, ids in self.attrs:
            head.record(RecordType.HEADER_ATTR, attr + ids)
        for bit, section in self.features.items():
            head.record(RecordType.HEADER_FEATURE, self.pack("Q", bit) + section)
        return self._magic() + self.pack("Q", 16) + head.data + self.data

    def _magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))


def convert(recording, trace, *options):
    return main(["data", "convert", "--to-ctf", str(trace), "-i", str(recording), *options])


def read_trace(trace):
    command = ["babeltrace2", "--clock-cycles", "--no-delta", str(trace)]
    return subprocess.run(command, check=True, capture_output=True).stdout.decode().splitlines()


def converted(folder, data, *options):
    """The lines that babeltrace2 prints for a recording's bytes."""
    (folder / "perf.data").write_bytes(data)
    assert convert(folder / "perf.data", folder / "trace", "--force", *options) == 0
    return read_trace(folder / "trace")
