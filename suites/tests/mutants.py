"""Ways to spoil one thing in an otherwise valid recording of refperf's.

`MUTANTS` says, for each, a scenario in which it shows and the rule that must catch it. Most only
rewrite a file. The others wrap refperf: `python mutants.py NAME record ... -o FILE ...`.
"""

import os
import signal
import struct
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from perfconform import perfdata
from perfconform.perfdata import RecordType as T

REFPERF = str(Path(sys.executable).with_name("refperf"))


class File:
    """A file-mode recording as a list of records, which can be written back."""

    def __init__(self, path):
        self.path = Path(path)
        self.raw = bytearray(self.path.read_bytes())
        with perfdata.open(path) as recording:
            self.header, self.features = recording.header, recording.features
            self.attributes = recording.attributes
            self.records = list(recording.records())
        self.bytes = {id(record): bytearray(record.raw) for record in self.records}

    def find(self, type, kernel=False, **wanted):
        """The first such record that is about an actor, or has the wanted fields."""
        found = [r for r in self.records if r.type == type and bool(r.time) == kernel]
        if wanted:
            return next(r for r in found if all(r.fields.get(k) == v for k, v in wanted.items()))
        if type == T.MMAP2:
            return next(r for r in found if b"/files/" in r["filename"])
        stage = self.find(T.COMM, comm=b"stage")["tid"]
        forks = (r for r in self.records if r.type == T.FORK)
        actors = {fork["tid"] for fork in forks if fork["ppid"] == stage}
        return next(r for r in found if r["tid"] in actors)

    def flip(self, record, field, mask=1):
        """Change one bit of a field. A time moves by a minute."""
        span, data = record.span(field), self.bytes[id(record)]
        mask = 1 << 36 if field.endswith("time") else mask
        value = int.from_bytes(data[span.start : span.stop], "little") ^ mask
        data[span.start : span.stop] = value.to_bytes(len(span), "little")

    def insert(self, index, raw):
        holder = object()
        self.records.insert(index, holder)
        self.bytes[id(holder)] = bytearray(raw)

    def move(self, record, index):
        self.records.remove(record)
        self.records.insert(index, record)

    def save(self):
        data, section = b"".join(self.bytes[id(r)] for r in self.records), self.header.data
        for entry in range(section.end, section.end + 16 * len(self.header.feature_bits), 16):
            (offset,) = struct.unpack_from("<Q", self.raw, entry)
            struct.pack_into("<Q", self.raw, entry, offset + len(data) - section.size)
        struct.pack_into("<Q", self.raw, 48, len(data))
        self.path.write_bytes(self.raw[: section.offset] + data + self.raw[section.end :])


@dataclass(frozen=True)
class Mutant:
    scenario: str
    rule: str
    spoil: Callable[[File], None] = lambda file: None
    arguments: Callable[[list[str]], list[str]] = lambda words: words
    status: Callable[[int], int] = lambda status: status
    silent: bool = False

    @property
    def only_rewrites(self):
        """Whether it can be made from a recording that exists, without running anything."""
        return self == Mutant(self.scenario, self.rule, self.spoil)


MUTANTS = {}


def mutant(scenario, rule):
    def register(spoil):
        MUTANTS[spoil.__name__.replace("_", "-")] = Mutant(scenario, rule, spoil)

    return register


_EXCEPTIONS = {
    "synthesized-fork-dropped": "synth.every-fork",
    "synthesized-fork-tid": "synth.only",
    "synthesized-fork-header.misc": "synth.spelling",
    "synthesized-fork-time": "synth.spelling",
    "kernel-text-tid": "kernel.spelling",
    "kernel-text-len": "kernel.spelling",
}
"""Those that another rule catches than the others of their kind."""


def _each_field_and_fate(type, kernel, scenario, field_rule, fields, dropped, doubled):
    name = f"{'kernel' if kernel else 'synthesized'}-{type.name.lower()}"

    def drop(file):
        file.records.remove(file.find(type, kernel))

    def double(file):
        record = file.find(type, kernel)
        file.insert(file.records.index(record), record.raw)

    def flipper(field):
        # An id moves far, since the one beside it may be a thread of the same family.
        mask = {"header.misc": 0x2000, "pid": 0x4000, "tid": 0x4000}.get(field, 1)
        mask = 0x4000 if field in ("ppid", "ptid") else 2 if field == "ino_generation" else mask
        return lambda file: file.flip(file.find(type, kernel), field, mask)

    MUTANTS[f"{name}-dropped"] = Mutant(scenario, _EXCEPTIONS.get(f"{name}-dropped", dropped), drop)
    MUTANTS[f"{name}-doubled"] = Mutant(scenario, doubled, double)
    for field in ("pid", "tid", "header.misc", *fields):
        # A record that is about another task, or another address, is missing where it belongs.
        lost = ("tid", "addr") if kernel else ("pid", "addr") if type == T.MMAP2 else ("tid",)
        rule = dropped if field in lost else field_rule
        if kernel and field.startswith("sample_id"):
            rule = "live.timing" if field.endswith("time") else "live.sample-id"
        rule = "live.consistent" if kernel and field == "time" else rule
        MUTANTS[f"{name}-{field}"] = Mutant(
            scenario, _EXCEPTIONS.get(f"{name}-{field}", rule), flipper(field)
        )


_PARENT = ("ppid", "ptid", "time")
_SLOTS = (*(f"link_info[{index}].ino" for index in range(7)), "link_info[3].dev")
_MAP = ("addr", "len", "pgoff", "maj", "min", "ino", "ino_generation", "prot", "flags", "filename")
_TRAILER = ("sample_id.pid", "sample_id.tid", "sample_id.time")

for _type, _scenario, _rule, _fields in (
    (T.FORK, "census-no-workload", "synth.fork", _PARENT),
    (T.COMM, "census-no-workload", "synth.comm", ("comm",)),
    (T.NAMESPACES, "census-no-workload", "namespaces.match-proc", _SLOTS),
    (T.MMAP2, "maps-backed", "maps.match-proc", _MAP),
):
    _dropped = "maps.complete" if _type == T.MMAP2 else "census.matches-ps"
    _each_field_and_fate(_type, False, _scenario, _rule, _fields, _dropped, "synth.once")

for _type, _scenario, _rule, _fields in (
    (T.FORK, "namespaces-two-events", "live.fork", _PARENT),
    (T.EXIT, "namespaces-two-events", "live.exit", _PARENT),
    (T.COMM, "namespaces-two-events", "live.comm", ("comm", *_TRAILER)),
    (T.NAMESPACES, "namespaces-two-events", "live.namespaces", _SLOTS),
    (T.MMAP2, "maps-backed", "live.maps", _MAP),
):
    _each_field_and_fate(_type, True, _scenario, _rule, _fields, "live.complete", "live.once")


def _kernel_map(file, pid=-1):
    maps = (r for r in file.records if r.type == T.MMAP and r["pid"] == pid)
    return next(r for r in maps if b"kernel.kallsyms" in r["filename"])


def _kernel_flipper(field, mask):
    return lambda file: file.flip(_kernel_map(file), field, mask)


for _field, _mask in {
    "pid": 1,
    "tid": 1,
    "addr": 0x1000,
    "len": 0x1000,
    "pgoff": 0x1000,
    "filename": 1,
    "header.misc": 3,
}.items():
    MUTANTS[f"kernel-text-{_field}"] = Mutant(
        "census-no-workload",
        _EXCEPTIONS.get(f"kernel-text-{_field}", "kernel.map"),
        _kernel_flipper(_field, _mask),
    )


@mutant("census-no-workload", "kernel.map")
def kernel_text_dropped(file):
    file.records.remove(_kernel_map(file))


@mutant("census-no-workload", "kernel.modules")
def module_invented(file):
    record = _kernel_map(file)
    ghost = record.raw.replace(record["filename"], b"[ghost]".ljust(len(record["filename"]), b"\0"))
    file.insert(file.records.index(record), ghost)


@mutant("kernel-guestmount", "kernel.guest")
def guest_as_host(file):
    guest = next(r for r in file.records if r.type == T.MMAP and b"guest." in r["filename"])
    file.flip(guest, "header.misc", 5)


@mutant("census-no-workload", "replay.names")
def fork_after_comm(file):
    fork = file.find(T.FORK)
    file.move(fork, file.records.index(file.find(T.COMM, tid=fork["tid"])))


@mutant("census-no-workload", "synth.task-first")
def comm_after_maps(file):
    comm = file.find(T.COMM)
    file.move(comm, file.records.index(file.find(T.MMAP2, pid=comm["pid"])))


@mutant("names-changing", "synth.order")
def comm_at_the_end(file):
    file.move(file.find(T.COMM), len(file.records))


@mutant("file-rounds", "order.rounds")
def kernel_record_rounds_late(file):
    file.move(file.find(T.COMM, kernel=True, comm=b"early"), len(file.records))


@mutant("census-no-workload", "namespaces.match-proc")
def slots_swapped(file):
    record = file.find(T.NAMESPACES)
    data, first, second = file.bytes[id(record)], record.span("link_info[0]"), 16
    net, uts = slice(first.start, first.stop), slice(first.stop, first.stop + second)
    data[net], data[uts] = data[uts], data[net]


@mutant("namespaces-per-thread", "namespaces.match-proc")
def thread_gets_its_leaders_slots(file):
    thread = file.find(T.NAMESPACES, tid=file.find(T.COMM, comm=b"networker")["tid"])
    leader, span = file.find(T.NAMESPACES, tid=thread["pid"]), thread.span("link_info")
    file.bytes[id(thread)][span.start : span.stop] = leader.raw[span.start : span.stop]


@mutant("namespaces-time", "namespaces.seven-slots")
def eighth_slot(file):
    record = file.find(T.NAMESPACES)
    data, end = file.bytes[id(record)], record.span("link_info").stop
    data[end:end] = data[end - 16 : end]
    struct.pack_into("<H", data, 6, len(data))
    file.flip(record, "nr_namespaces", 7 ^ 8)


@mutant("census-no-workload", "synth.only")
def thread_invented(file):
    record = file.find(T.COMM)
    ghost = record.raw[:8] + struct.pack("<II", 31337, 31337) + record.raw[16:]
    file.insert(file.records.index(record), ghost)


@mutant("census-no-workload", "synth.complete")
def recorder_leaves_itself_out(file):
    file.records.remove(file.find(T.COMM, comm=b"refperf"))


@mutant("census-no-workload", "synth.sample-id")
def trailer_of_another_task(file):
    file.flip(file.find(T.COMM), "sample_id.tid", 0x4000)


@mutant("maps-padding", "string.padding")
def dirty_padding(file):
    record = next(r for r in file.records if r.type == T.MMAP2 and len(r["filename"]) % 8 < 6)
    end = record.span("sample_id").start
    file.bytes[id(record)][end - 1] = 0x55


@mutant("threads-die-in-scan", "scan.siblings-survive")
def sibling_lost(file):
    file.records.remove(file.find(T.COMM, comm=b"last"))


@mutant("threads-born-in-scan", "scan.newborn-known")
def newborn_lost(file):
    tid = file.find(T.COMM, kernel=True, comm=b"newborn")["tid"]
    file.records = [r for r in file.records if r.fields.get("tid") != tid]


@mutant("threads-any-workers", "synth.any-workers")
def last_worker_lost(file):
    if file.path.name == "perf-3.data":
        file.records.remove(file.find(T.COMM))


@mutant("maps-timeout", "maps.timeout")
def timeout_unflagged(file):
    file.flip(next(r for r in file.records if r.type == T.MMAP2), "header.misc", 0x1000)


@mutant("maps-build-id", "maps.match-proc")
def build_id_wrong(file):
    file.flip(next(r for r in file.records if "build_id" in r.fields and r["pid"] > 0), "build_id")


@mutant("file-overflow", "lost.accounted")
def loss_miscounted(file):
    file.flip(next(r for r in file.records if r.type == T.LOST), "lost")


@mutant("file-plain", "samples.busy-thread")
def samples_dropped(file):
    file.records = [record for record in file.records if record.type != T.SAMPLE]


@mutant("file-plain", "header.machine")
def other_release(file):
    file.raw[file.features["osrelease"].offset + 4] ^= 1


@mutant("file-plain", "header.usual-features")
def architecture_left_out(file):
    table = file.header.data.end + 16 * list(file.header.feature_bits).index(6)
    end = file.header.data.end + 16 * len(file.header.feature_bits)
    file.raw[table:end] = file.raw[table + 16 : end] + bytes(16)
    file.raw[72] &= ~(1 << 6)


@mutant("namespaces-two-events", "live.spelling")
def mode_on_exit(file):
    file.flip(file.find(T.EXIT, kernel=True), "header.misc", 2)


@mutant("file-plain", "header.tracking")
def attribute_hides_namespaces(file):
    for attribute in file.attributes:
        file.raw[attribute.offset + 43] &= ~0x10


@mutant("census-no-workload", "perf.same-records")
def comm_before_namespaces(file):
    comm = file.find(T.COMM)
    file.move(comm, file.records.index(file.find(T.NAMESPACES, tid=comm["tid"])))


def _with(old, new):
    """Replace one argument by several."""
    return lambda words: [part for word in words for part in (new if word == old else [word])]


def _without_timeout(words):
    at = next((n for n, word in enumerate(words) if word.startswith("--proc-map-timeout")), None)
    return words if at is None else words[:at] + words[at + (1 if "=" in words[at] else 2) :]


MUTANTS |= {
    "namespaces-unasked": Mutant(
        "census-flag-absent", "namespaces.on-request", arguments=_with("-a", ["-a", "--namespaces"])
    ),
    "data-unasked": Mutant("maps-data-unasked", "records.as-asked", arguments=_with("-B", ["-d"])),
    "data-ignored": Mutant("maps-data-asked", "maps.complete", arguments=_with("-d", [])),
    "build-id-ignored": Mutant(
        "maps-build-id", "maps.build-id", arguments=_with("--buildid-mmap", [])
    ),
    "compression-ignored": Mutant("file-compressed", "header.storage", arguments=_with("-z", [])),
    "call-graph-ignored": Mutant("file-plain", "header.events", arguments=_with("-g", [])),
    "every-cpu": Mutant("census-one-cpu", "samples.chosen-only", arguments=_with("1", ["0,1"])),
    "status-swallowed": Mutant("file-workload-ends", "recorder.status", status=lambda _: 0),
    "failure-swallowed": Mutant("file-workload-missing", "recorder.refuses", status=lambda _: 0),
    "cause-swallowed": Mutant("file-workload-missing", "recorder.names-cause", silent=True),
    "timeout-ignored": Mutant("maps-timeout", "maps.timeout-obeyed", arguments=_without_timeout),
    "crash": Mutant("file-plain", "recorder.finishes", status=lambda _: -signal.SIGSEGV),
    "warning-swallowed": Mutant("config-foreign", "recorder.warns", silent=True),
}

HARMLESS = Mutant("", "")


def main(name, *words):
    chosen = MUTANTS.get(name, HARMLESS)
    stderr = subprocess.DEVNULL if chosen.silent else None
    status = subprocess.run([REFPERF, *chosen.arguments(list(words))], stderr=stderr).returncode
    output = words[words.index("-o") + 1] if "-o" in words else "-"
    if os.path.isfile(output) and "-z" not in words:
        file = File(output)
        chosen.spoil(file)
        file.save()
    status = chosen.status(status)
    if status == -signal.SIGSEGV:
        os.kill(os.getpid(), signal.SIGSEGV)
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
