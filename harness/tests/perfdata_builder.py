"""Small perf.data files, written without the reader's tables."""

import io
import struct
from dataclasses import dataclass

import zstandard

from perfconform.files.check import check_file

IP, TID, TIME, READ, CALLCHAIN, ID, CPU, IDENTIFIER = 1, 2, 4, 16, 32, 64, 128, 1 << 16
BRANCH_STACK = 1 << 11
USUAL = IDENTIFIER | IP | TID | TIME | CALLCHAIN | CPU
SAMPLE_ID_ALL_BIT, WRITE_BACKWARD_BIT = 18, 27

NSFS = 4
INITIAL = [0xF0000098, 0xEFFFFFFE, 0xEFFFFFFF, 0xEFFFFFFC, 0xEFFFFFFD, 0xF0000001, 0xEFFFFFFB]
SLOTS = [(NSFS, inode) for inode in INITIAL]


def padded(text, size=8):
    return text + bytes(size - len(text) % size)


@dataclass
class Builder:
    """Records for events with the `USUAL` sample_type, in the byte order `<` or `>`."""

    order: str = "<"

    def pack(self, code, *values):
        return struct.pack(self.order + code, *values)

    def attr(self, sample_type=USUAL, *, type=1, config=0, size=128, read_format=0, flags=None):
        bits = [SAMPLE_ID_ALL_BIT] if flags is None else flags
        word = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in bits)
        fields = self.pack("IIQQQQQ", type, size, config, 4000, sample_type, read_format, word)
        return fields.ljust(size, b"\0")

    def record(self, type, body=b"", misc=0, size=None):
        return self.pack("IHH", type, misc, 8 + len(body) if size is None else size) + body

    def trailer(self, time=0, id=0, cpu=0):
        return self.pack("iiQIIQ", 0, 0, time, cpu, 0, id)

    def sample(self, time=100, *, id=11, pid=7, cpu=0, chain=(1, 2), nr=None, extra=b"", misc=2):
        body = self.pack("QQiiQII", id, 0x401000, pid, pid, time, cpu, 0)
        body += self.pack(f"Q{len(chain)}Q", len(chain) if nr is None else nr, *chain)
        return self.record(9, body + extra, misc)

    def comm(self, name=b"sleep", *, pid=7, tid=None, text=None, **trailer):
        body = self.pack("ii", pid, pid if tid is None else tid) + (text or padded(name))
        return self.record(3, body + self.trailer(**trailer))

    def fork(self, pid=7, tid=None, **trailer):
        body = self.pack("iiiiQ", pid, 1, tid or pid, 1, 0)
        return self.record(7, body + self.trailer(**trailer), 0x2000)

    def mmap2(self, path=b"/bin/sleep", *, pid=7, addr=0x400000, build_id_size=None, **trailer):
        identity = self.pack("IIQQ", 8, 1, 1234, 0)
        if build_id_size is not None:
            identity = bytes([build_id_size, 0, 0, 0]) + bytes(range(20))
        body = self.pack("iiQQQ", pid, pid, addr, 0x1000, 0) + identity + self.pack("II", 5, 2)
        misc = 2 if build_id_size is None else 0x4002
        return self.record(10, body + padded(path) + self.trailer(**trailer), misc)

    def namespaces(self, slots=SLOTS, *, pid=7, nr=None, **trailer):
        body = self.pack("iiQ", pid, pid, len(slots) if nr is None else nr)
        body += b"".join(self.pack("QQ", *slot) for slot in slots)
        return self.record(16, body + self.trailer(**trailer))

    def round(self):
        return self.record(68)

    def init(self):
        return self.record(82)

    def id_index(self, *ids, nr=None):
        entries = b"".join(self.pack("QQqq", id, 0, 0, -1) for id in ids)
        return self.record(69, self.pack("Q", len(ids) if nr is None else nr) + entries)

    def auxtrace(self, payload):
        return self.record(71, self.pack("QQQIiiI", len(payload), 0, 0, 0, -1, 0, 0)) + payload

    def compressed(self, data, *, type=83, piece=1 << 15):
        """Containers for one zstd frame that never ends, as perf writes it."""
        stream = zstandard.ZstdCompressor().compressobj()
        packed = stream.compress(data) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        parts = [packed[at : at + piece] for at in range(0, len(packed), piece)]
        if type == 83:
            parts = [self.pack("Q", len(p)) + p + bytes(-len(p) % 8) for p in parts]
        return b"".join(self.record(type, part) for part in parts)

    def string(self, text):
        return self.pack("I", len(padded(text, 16))) + padded(text, 16)

    def strings(self, *texts):
        return self.pack("I", len(texts)) + b"".join(map(self.string, texts))

    def build_id(self, path=b"/bin/sleep", *, id=bytes(range(20)), size=None):
        body = self.pack("i", -1) + id + bytes([20, 0, 0, 0]) + padded(path) + bytes(4)
        return self.record(0, body, 0x8002, size)

    def event_desc(self, *events):
        parts = [
            attr + self.pack("I", len(ids)) + self.string(name) + self.pack(f"{len(ids)}Q", *ids)
            for attr, ids, name in events
        ]
        return self.pack("II", len(events), 128) + b"".join(parts)

    def zstd_feature(self, type=1):
        return self.pack("5I", 0, type, 1, 3, 528384)

    def tracing_data(self, id=300):
        def sized(text):
            return self.pack("Q", len(text)) + text

        text = b"name: tick\nID: %d\nformat:\n" % id
        text += b"\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
        text += b"\tfield:__data_loc char[] path;\toffset:24;\tsize:4;\tsigned:1;\n"
        data = b"\x17\x08Dtracing0.6\0" + bytes([self.order == ">", 8]) + self.pack("I", 4096)
        data += b"header_page\0" + sized(b"page") + b"header_event\0" + sized(b"event")
        data += self.pack("II", 0, 1) + b"sched\0" + self.pack("I", 1) + sized(text)
        data += self.pack("II", 0, 0) + sized(b"")
        return data + bytes(-len(data) % 8)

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

    def usual_features(self):
        return {
            2: self.build_id(),
            3: self.string(b"host"),
            7: self.pack("II", 2, 2),
            11: self.strings(b"perf", b"record"),
        }

    def file(self, records=None, *, attrs=None, features=None, entry=None):
        """`attrs` is a list of (attribute, ids). `features` are added to the usual ones."""
        data, attrs, features = self._parts(records, attrs, features)
        entry = entry or len(attrs[0][0] if attrs else self.attr())
        ids, table = b"", b""
        for attr, own in attrs:
            table += attr.ljust(entry, b"\0")[:entry] + self.pack(
                "QQ", 104 + len(ids), 8 * len(own)
            )
            ids += self.pack(f"{len(own)}Q", *own)
        data_at = 104 + len(ids) + len(table)
        at, index = data_at + len(data) + 16 * len(features), b""
        for body in features.values():
            index += self.pack("QQ", at, len(body))
            at += len(body)
        bitmap = sum(1 << bit for bit in features)
        header = self._magic() + self.pack("QQQQ", 104, entry + 16, 104 + len(ids), len(table))
        header += self.pack("QQQQ", data_at, len(data), 0, 0)
        header += self.pack("4Q", *(bitmap >> 64 * word & 2**64 - 1 for word in range(4)))
        return header + ids + table + data + index + b"".join(features.values())

    def pipe(self, records=None, *, attrs=None, features=None):
        data, attrs, features = self._parts(records, attrs, features)
        head = [self.record(64, attr + self.pack(f"{len(ids)}Q", *ids)) for attr, ids in attrs]
        for bit, body in features.items():
            head.append(self.record(80, self.pack("Q", bit) + body + bytes(-len(body) % 8)))
        return self._magic() + self.pack("Q", 16) + b"".join(head) + data

    def _parts(self, records, attrs, features):
        data = b"".join(self.usual_records() if records is None else records)
        attrs = [(self.attr(), [11, 12])] if attrs is None else attrs
        features = self.usual_features() | (features or {})
        return data, attrs, {bit: b for bit, b in sorted(features.items()) if b is not None}

    def _magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"


def patched(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def check(data, **options):
    return check_file(io.BytesIO(data), **options)


def broken(report, level=None):
    """The ids of the rules with findings."""
    return {rule.id for rule, _ in report.findings if level in (None, rule.level)}


def findings(report, id):
    return [finding for rule, finding in report.findings if rule.id == id]
