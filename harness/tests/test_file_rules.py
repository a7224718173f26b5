"""Every file rule catches a wrong input, says where, and leaves right inputs alone."""

import gzip

import pytest
import zstandard
from perfdata_builder import (
    FORMATS,
    NO_PID,
    NSFS,
    SLEEP,
    SLOTS,
    TICK,
    USUAL,
    ZSTD,
    Builder,
    broken,
    check,
    event,
    findings,
    patched,
)

from perfconform.files.check import check_file
from perfconform.files.rules import RULES
from perfconform.files.scan import MAX_VARIANTS
from perfconform.readers.builder.events import event_line
from perfconform.results.verdict import MAX_FINDINGS, NOT_KEPT

HIPERF = {194: b"time"}
GROUP = {"group_desc": [{"name": "{group}", "leader": 0, "members": 2}]}


def two_events(b, sample_type=USUAL, **second):
    return b.with_events(event(ids=[11]), event(sample_type, ids=[12], config=1, **second))


def longer_sample(b, extra):
    return b.frame(9, b.sample()[8:] + bytes(extra), misc=2)


def comm_of_bytes(b, text):
    return b.comm("1234567").replace(b"1234567\0", text)


def trailer(b):
    return b.of_task("SWITCH")[8:]


def string(b, text):
    return b.feature("hostname", text)


def build_id(b, at, new):
    return b.file(features={"build_id": patched(b.feature("build_id", [SLEEP]), at, new)})


def event_desc(b, described):
    return b.file(features={"event_desc": b.with_events(described).feature("event_desc")})


def with_slot(index, slot):
    return [*SLOTS[:index], slot, *SLOTS[index + 1 :]]


def group_read(b, *ids):
    b = b.with_events(event("READ", read_format=["ID", "GROUP"]))
    return b.file([b.sample(read={"values": [{"value": 5, "id": id} for id in ids]})])


def branch_counters_of_a_sibling(b):
    plain = event("IDENTIFIER BRANCH_STACK", ids=[11])
    b = b.with_events(plain, plain | {"ids": [12], "branch_sample_type": ["COUNTERS"]})
    sample = b.sample(event=1, id=11, branches=[{"from": 0x10, "to": 0x20}], branch_counters=[3])
    return b.pipe([sample], features=GROUP)


def different_layouts(b):
    b = two_events(b, "IDENTIFIER IP")
    return b.file([b.sample(), b.sample(event=1), b.record("SWITCH", event=1), b.comm()])


def id_without_identifier(b):
    b = b.with_events(*(event("TID TIME ID CPU CALLCHAIN", ids=[id]) for id in (11, 12)))
    return b.file([b.sample(5, id=12, chain=())])


def unknown_sample_field(b):
    usual = event_line(0, event(), named=False)["sample_type"]
    return b.file([longer_sample(b, 16)], overwrite={"attrs.1.sample_type": usual | 1 << 30})


def two_ids_in_a_sample(b):
    b = b.with_events(event("IDENTIFIER ID"))
    return b.file([b.record("SAMPLE", {"id": 12}, id=11)])


def short_tracing_data_record(b):
    data = b.feature("tracing_data", FORMATS)
    return b.file([b.frame(66, b.pack("I", len(data)) + data + bytes(4))])


def late_sample(b):
    return b.file([b.sample(500), b.round(), b.sample(600), b.round(), b.sample(499)])


def formats(text):
    return {"tracing_data": {"sched": [text]}}


def tick(b, raw):
    b = b.with_events(event(f"{USUAL} RAW", type=2, config=300))
    return b.file([b.sample(raw=raw.hex())], features=formats(TICK))


def with_buffer(b, over):
    feature = ZSTD | {"mmap_len": 4096}
    return b.file([b.compressed(b.frame(99, bytes(4088 + over)))], features={"compressed": feature})


def without_prot(b, path):
    record = b.mmap2(path)
    return b.frame(10, record[8:64] + record[72:], misc=2)


def data_offset(b):
    return 104 + 16 + 144


WRONG = [
    ("attr.fills-entry", lambda b: b.file(overwrite={"attrs.1.size": 120})),
    ("attr.id-position", lambda b: two_events(b, "IP ID").file([b.sample()])),
    ("attr.id-position", lambda b: two_events(b, "IP").file([b.sample()])),
    ("attr.id-position", lambda b: two_events(b, flags=[]).file([b.sample()])),
    ("attr.ids-located", lambda b: two_events(b).file(overwrite={"attrs.2.size": 120})),
    ("attr.ids-located", lambda b: b.file(overwrite={"attrs.1.size": 124})),
    ("attr.ids-unique", lambda b: b.with_events(event(), event(ids=[12])).file()),
    ("attr.present", lambda b: b.with_events().file([b.round()])),
    ("attr.present", lambda b: b.with_events().pipe([b.sample(), b.frame(64, b.attr())])),
    ("attr.size", lambda b: b.file(overwrite={"attrs.1.size": 136})),
    ("attr.size", lambda b: b.file(overwrite={"attrs.1.size": 56})),
    ("compressed.buffer", lambda b: with_buffer(b, over=8)),
    ("compressed.declared", lambda b: b.file([b.compressed(b.sample())])),
    (
        "compressed.declared",
        lambda b: b.pipe([b.compressed(b.sample())], features={"compressed": ZSTD | {"type": 2}}),
    ),
    ("compressed.file", lambda b: gzip.compress(b.file())[:-4]),
    (
        "compressed.stream",
        lambda b: b.file([b.frame(81, b"not zstd")], features={"compressed": ZSTD}),
    ),
    (
        "compressed.stream",
        lambda b: b.file([b.compressed(b.compressed(b.sample()))], features={"compressed": ZSTD}),
    ),
    (
        "compressed.stream",
        lambda b: b.file(
            [b.frame(81, b.compressed(b.sample() * 9, name="COMPRESSED")[8:-3])],
            features={"compressed": ZSTD},
        ),
    ),
    ("cpu.exists", lambda b: b.file([b.sample(cpu=2)])),
    ("cpu.exists", lambda b: b.file([b.comm(cpu=2)])),
    (
        "dialect.feature",
        lambda b: b.file(features={"cmdline": string(b, "hiperf record"), **HIPERF}),
    ),
    ("dialect.sample", lambda b: b.file([longer_sample(b, 8)], features={197: b"table"})),
    ("dialect.tracing-data", short_tracing_data_record),
    ("feature.build-id", lambda b: build_id(b, 6, b.pack("H", 0))),
    ("feature.build-id", lambda b: build_id(b, 6, b.pack("H", 400))),
    ("feature.build-id", lambda b: build_id(b, 48, b"\1\2\3")),
    ("feature.build-id", lambda b: build_id(b, 32, b"\x15")),
    ("feature.build-id", lambda b: build_id(b, 36, b"x" * 12)),
    ("feature.cpu-domains", lambda b: b.file(features={32: b.pack("6I", 17, 1, 0, 0, 2, 0)})),
    ("feature.cpu-domains", lambda b: b.file(features={32: b.pack("6I", 17, 1, 1, 0, 1, 0)})),
    ("feature.event-desc", lambda b: b.file(features={"event_desc": b.pack("II", 0, 128)})),
    ("feature.event-desc", lambda b: event_desc(b, event(ids=[11]))),
    ("feature.event-desc", lambda b: event_desc(b, event(config=9))),
    ("feature.layout", lambda b: b.file(features={"hostname": b.pack("I", 4) + b"host"})),
    ("feature.layout", lambda b: b.file(overwrite={"feature.cmdline.cmdline-count": 2**32 - 1})),
    ("feature.layout", lambda b: b.file(features={"cmdline": string(b, "not hiperf")})),
    ("feature.layout", lambda b: b.pipe(features={"hostname": b.pack("I", 64) + b"host"})),
    ("feature.layout", lambda b: b.file(features={1: b.feature("tracing_data", FORMATS)[:-100]})),
    ("feature.not-empty", lambda b: b.file(features={"cpudesc": b""})),
    ("feature.plausible", lambda b: b.file(overwrite={"feature.nrcpus.cpus_online": 0})),
    ("feature.plausible", lambda b: b.file(features={21: b.pack("QQ", 9, 8)})),
    ("feature.possible", lambda b: b.file(features={"osrelease": b""})),
    ("feature.possible", lambda b: b.file(features={27: bytes(20), 33: b.pack("II", 62, 0)})),
    ("feature.possible", lambda b: b.file(overwrite={"feature.nrcpus.cpus_online": 4})),
    ("feature.possible", lambda b: b.file(features={"nrcpus": b.pack("II", 2**20 + 1, 1)})),
    ("feature.possible", lambda b: b.file(features={"compressed": ZSTD | {"mmap_len": 9999}})),
    ("feature.possible", lambda b: b.file(features={13: b.pack("II", 0, 3) + 3 * string(b, "0")})),
    ("feature.possible", lambda b: Builder(b.order, features={}).file(features={13: bytes(8)})),
    ("feature.references", lambda b: b.file(features=GROUP)),
    ("feature.references", lambda b: b.file(features={18: b.pack("3Q", 1, data_offset(b), 48)})),
    ("feature.tracepoint-format", lambda b: b.file(features=formats(TICK.replace("name", "x")))),
    ("feature.tracepoint-format", lambda b: b.pipe(features=formats(TICK.replace("ID", "x")))),
    ("feature.tracepoints", lambda b: b.with_events(event(type=2, config=300)).file()),
    (
        "feature.tracepoints",
        lambda b: b.with_events(event(type=2)).file(features={"tracing_data": FORMATS}),
    ),
    ("feature.version", lambda b: b.file(features={20: b.pack("II", 2, 0)})),
    ("file.stray-text", lambda b: b.pipe() + b"[ perf record: Woken up 1 times ]\n"),
    ("file.stray-text", lambda b: b.pipe() + b"done\n"),
    ("file.stray-text", lambda b: b.pipe() + b"a workload's long output\n" * 4000),
    ("file.stray-text", lambda b: b.file() + b"[ perf record: Woken up 1 times ]\n"),
    ("file.joined", lambda b: b.pipe() * 2),
    ("file.joined", lambda b: b.file() * 2),
    ("file.zeroed", lambda b: b.pipe() + bytes(100)),
    ("file.zeroed", lambda b: b.file()[:-400] + bytes(400)),
    ("header.finished", lambda b: patched(b.file()[: data_offset(b) + 80], 48, bytes(8))),
    ("header.magic", lambda b: b"PERFILE3" + b.file()[8:]),
    ("header.size", lambda b: patched(b.file(), 8, b.pack("Q", 96))),
    ("header.size", lambda b: b.file()[:50]),
    ("id.agrees", two_ids_in_a_sample),
    ("id.referenced", lambda b: b.file([b.id_index(11, 13)])),
    ("id.referenced", lambda b: b.file([b.record("EVENT_UPDATE", type=2, id=13, text="name")])),
    ("id.referenced", lambda b: group_read(b, 11, 13)),
    ("id.resolves", lambda b: b.file([b.sample(id=13)])),
    ("id.resolves", lambda b: two_events(b).file([b.sample(id=0)])),
    ("id.resolves", lambda b: two_events(b).file([b.comm(id=13)])),
    (
        "mmap.build-id",
        lambda b: b.file([b.mmap2(build_id="ab" * 20, overwrite={"build_id-count": 21})]),
    ),
    ("mmap.prot", lambda b: b.file([without_prot(b, "/bin/ab")])),
    ("mmap.prot", lambda b: b.file([without_prot(b, "/usr/lib/libc.so.6")])),
    (
        "namespaces.filled",
        lambda b: b.file([b.namespaces(with_slot(4, (0, 0))), b.namespaces(pid=8)]),
    ),
    ("namespaces.filled", lambda b: b.file([b.namespaces(with_slot(5, (0, 0)))])),
    ("namespaces.shape", lambda b: b.file([b.namespaces(SLOTS[:6])])),
    ("namespaces.shape", lambda b: b.file([b.namespaces(nr=8)])),
    ("namespaces.shape", lambda b: b.file([b.namespaces(nr=2**60 + 7)])),
    ("namespaces.shape", lambda b: b.file([b.namespaces([*SLOTS, (NSFS, 9)], nr=7)])),
    ("namespaces.slots", lambda b: b.file([b.namespaces([SLOTS[1], SLOTS[0], *SLOTS[2:]])])),
    ("namespaces.slots", lambda b: b.file([b.namespaces(with_slot(5, SLOTS[0]))])),
    ("namespaces.slots", lambda b: b.file([b.namespaces(with_slot(0, (0, 77)))])),
    ("namespaces.slots", lambda b: b.file([b.namespaces(with_slot(0, (5, 77)))])),
    ("order.rounds", late_sample),
    ("order.rounds", lambda b: b.file([b.sample(500), b.round(), b.round(), b.comm(time=9)])),
    ("record.aligned", lambda b: b.file([b.frame(200, b"odd"), b.sample()])),
    (
        "record.aligned",
        lambda b: b.with_events(event("TID ID CPU")).file([b.frame(200, b"1")]),
    ),
    ("record.cpumode", lambda b: b.file([b.sample(misc=7)])),
    ("record.layout", lambda b: b.file([b.id_index(11, nr=2)])),
    ("record.layout", lambda b: b.file([b.frame(76, bytes(8))])),
    ("record.size", lambda b: b.file([b.sample(), b.frame(9, size=0), b.sample()])),
    ("record.size", lambda b: b.file([b.sample(), b.frame(9, size=4000)])),
    ("record.size", lambda b: b.pipe([b.auxtrace(bytes(64))[:-8]])),
    (
        "record.size",
        lambda b: b.file([b.compressed(b.sample()[:-8])], features={"compressed": ZSTD}),
    ),
    ("record.trailer", lambda b: b.file([b.frame(4, bytes(24))])),
    ("record.trailer", lambda b: b.file([b.frame(4, bytes(32) + trailer(b))])),
    ("record.trailer", lambda b: b.file([b.frame(10, bytes(40) + trailer(b))])),
    ("record.trailer", lambda b: b.file([b.frame(8, bytes(8) + trailer(b))])),
    ("record.trailer", lambda b: b.file([b.frame(22, b.pack("3Q", 1, 2, 3) + trailer(b))])),
    ("record.type", lambda b: b.file([b.frame(0, bytes(8))])),
    ("sample.layout", lambda b: b.file([b.sample(nr=3)])),
    ("sample.layout", lambda b: b.file([b.sample(nr=2**61 + 2)])),
    ("sample.layout", lambda b: b.file([longer_sample(b, 8)])),
    ("sample.layout", lambda b: b.file([b.frame(9)])),
    ("sample.raw", lambda b: tick(b, bytes(20))),
    ("sample.raw", lambda b: tick(b, bytes(24) + b.pack("I", 9 << 16 | 28) + bytes(8))),
    ("section.bounds", lambda b: b.file()[:-1]),
    ("section.bounds", lambda b: patched(b.file(), 56, b.pack("QQ", 2**64 - 8, 16))),
    (
        "section.bounds",
        lambda b: b.file(features={15: b""}, overwrite={"table.15.offset": 1 << 20}),
    ),
    ("section.overlap", lambda b: patched(b.file(), 56, b.pack("QQ", data_offset(b), 16))),
    ("section.slack", lambda b: b.file() + bytes(4)),
    ("string.padding", lambda b: b.file([comm_of_bytes(b, b"ls\0stale")])),
    ("string.terminated", lambda b: b.file([comm_of_bytes(b, b"12345678")])),
    ("synth.once", lambda b: b.file([b.comm(), b.comm("other")])),
    ("synth.once", lambda b: b.file([b.mmap2(time=5), b.mmap2(time=6), b.init()])),
]

RIGHT = {
    "file mode": lambda b: b.file(),
    "pipe mode": lambda b: b.pipe(),
    "no samples": lambda b: b.file([b.comm()]),
    "no records": lambda b: b.file([]),
    "a lone attribute without ids": lambda b: b.with_events(event(ids=[])).pipe(b.usual_records()),
    "counting events without ids": lambda b: b.with_events(
        event("", flags=[], ids=[11]), event("", flags=[], ids=[12])
    ).pipe([b.frame(3, bytes(16))]),
    "different layouts": different_layouts,
    "unknown types": lambda b: b.file([b.frame(t, bytes(8)) for t in (40, 99, 2**31, 2**32 - 1)]),
    "an unknown feature": lambda b: b.file(features={77: b"\xff" * 9}),
    "a longer feature": lambda b: b.file(features={"nrcpus": b.pack("III", 2, 2, 9)}),
    "a longer attribute": lambda b: b.with_events(event(size=400)).file(),
    "an unknown sample field": unknown_sample_field,
    "an eighth namespace": lambda b: b.file([b.namespaces([*SLOTS, (NSFS, 0xEFFFFFFA)])]),
    "a kernel without user namespaces": lambda b: b.file([b.namespaces(with_slot(4, (0, 0)))]),
    "version 1": lambda b: b"PERFFILE" + b.file()[8:],
    "a zstd frame that ends": lambda b: b.file(
        [b.frame(81, zstandard.compress(b.sample()))], features={"compressed": ZSTD}
    ),
    "a buffer that is just full": lambda b: with_buffer(b, over=0),
    "raw data that is just enough": lambda b: tick(
        b, bytes(24) + b.pack("I", 8 << 16 | 28) + bytes(8)
    ),
    "a zombie": lambda b: b.file([b.namespaces([(0, 0)] * 3 + SLOTS[3:5] + [(0, 0)] * 2)]),
    "a sample one round late": lambda b: b.file([b.sample(500), b.round(), b.sample(400)]),
    "an equal time": lambda b: b.file([b.sample(5), b.round(), b.round(), b.sample(5)]),
    "no time": lambda b: b.file(
        [b.sample(2**64 - 1), b.sample(5), b.round(), b.round(), b.comm(), b.sample(6)]
    ),
    "snapshots": lambda b: late_sample(
        b.with_events(event(flags=["sample_id_all", "write_backward"], ids=[11]))
    ),
    "the kernel repeats itself": lambda b: b.file([b.init(), b.comm(time=5), b.comm(time=6)]),
    "and with no FINISHED_INIT": lambda b: b.file([b.comm(), b.comm(time=5), b.comm(time=6)]),
    "tasks outside the namespace": lambda b: b.file(
        [b.comm(pid=p) for p in (0, 0, NO_PID, NO_PID)]
    ),
    "hidden modules": lambda b: b.file([b.mmap2(m, pid=NO_PID, addr=0) for m in ("[a]", "[b]")]),
    "branch counters of a sibling": branch_counters_of_a_sibling,
    "longer CPU domains": lambda b: b.file(
        features={32: b.pack("6I", 17, 1, 0, 0, 1, 0) + b"more"}
    ),
    "simpleperf's compression": lambda b: b.file([b.compressed(b.sample())], features={129: b""}),
    "perf stat record's COMPRESSED": lambda b: b.file(features={19: b"", 27: bytes(20)}),
    "a group read": lambda b: group_read(b, 11, 12),
    "an AUXTRACE index": lambda b: b.file(
        [b.auxtrace(b"\xff" * 24)], features={18: b.pack("3Q", 1, data_offset(b), 48)}
    ),
    "ID without IDENTIFIER": id_without_identifier,
}


@pytest.fixture(params="<>", ids=["little", "big"])
def b(request):
    return Builder(request.param)


def test_every_rule_has_a_wrong_input():
    assert {id for id, _ in WRONG} | {"directory.files"} == {rule.id for rule in RULES}


@pytest.mark.parametrize(("id", "build"), WRONG, ids=[id for id, _ in WRONG])
def test_a_wrong_input_breaks_its_rule_and_no_other(id, build, b):
    data = build(b)
    report = check(data)
    assert broken(report) == {id}
    for finding in findings(report, id):
        assert 0 <= finding.offset <= len(data) or id == "compressed.file"
        assert None not in (finding.expected, finding.actual)
        assert finding.excerpt or id in ("feature.not-empty", "feature.possible")


@pytest.mark.parametrize(
    ("build", "field"),
    [
        (lambda b: patched(b.file(), 48, b.pack("Q", 1 << 20)), "data.size"),
        (lambda b: patched(b.file(), 56, b.pack("QQ", 1 << 20, 16)), "event_types.offset"),
        (lambda b: b.file()[:-1], "section.size"),
        (lambda b: b.file(features={15: b""}, overwrite={"table.15.offset": 1 << 20}), ".offset"),
    ],
)
def test_a_section_out_of_bounds_has_its_size_marked_if_it_starts_in_the_file(build, field, b):
    (finding,) = findings(check(build(b)), "section.bounds")
    assert [f"{field} = " in line for line in finding.excerpt if line.startswith(">")] == [True]


@pytest.mark.parametrize("build", RIGHT.values(), ids=RIGHT)
def test_a_right_input_has_no_finding(build, b):
    assert list(check(build(b)).findings) == []


@pytest.mark.parametrize(
    ("version", "files", "conforms"),
    [(1, [0, 1], True), (0, [], True), (1, [0, 2], False), (1, [], False), (None, [0], False)],
)
def test_directory_files(version, files, conforms, b, tmp_path):
    features = {} if version is None else {"dir_format": version}
    (tmp_path / "data").write_bytes(b.file(features=features))
    for number in files:
        (tmp_path / f"data.{number}").write_bytes(b.sample(1))
    report = check_file(tmp_path)
    assert broken(report) == (set() if conforms else {"directory.files"})
    assert report.counts[9] == 2 + len(files)


def test_a_finding_points_at_the_record_and_marks_the_field(b):
    data = b.file([b.comm(), b.sample(id=13)])
    (finding,) = findings(check(data), "id.resolves")
    assert finding.offset == data.index(b.sample(id=13))
    assert (finding.expected, finding.actual) == ("one of [11, 12]", "13")
    (marked,) = (line for line in finding.excerpt if line.startswith(">"))
    assert marked.endswith("identifier = 13")


@pytest.mark.parametrize(
    ("rule", "build"),
    [
        ("sample.layout", lambda b: b.file([b.sample(nr=99)])),
        ("namespaces.shape", lambda b: b.file([b.namespaces(nr=99)])),
        ("feature.layout", lambda b: b.file(features={"cmdline": b.pack("II", 99, 99)})),
        ("feature.layout", lambda b: b.file(features={22: b.pack("6Q", 1, 4096, 1, 2, 128, 99)})),
    ],
)
def test_a_count_that_overruns_is_marked(rule, build, b):
    (finding,) = findings(check(build(b)), rule)
    (marked,) = (line for line in finding.excerpt if line.startswith(">"))
    assert marked.endswith(" = 99")


def test_repeats_are_folded_and_reading_goes_on(b):
    report = check(b.file([b.sample(nr=9), b.sample()] * 50_000 + [comm_of_bytes(b, b"12345678")]))
    assert [f.repeats for f in findings(report, "sample.layout")] == [49_999]
    assert broken(report) == {"sample.layout", "string.terminated"}
    assert report.counts == {3: 1, 9: 100_000}


def test_order_is_followed_from_one_batch_to_the_next(b):
    filler = [b.sample(600)] * 80_000
    records = [b.sample(500), b.round(), *filler, b.round(), *filler, b.sample(499), b.sample(500)]
    (finding,) = findings(check(b.file(records)), "order.rounds")
    assert (finding.actual, finding.repeats) == ("499", 0)


def test_a_record_that_the_limit_stops_is_not_held_against_the_buffer(b):
    data = b.file([b.compressed(b.frame(99, bytes(4088)) * 20_000)], features={"compressed": ZSTD})
    report = check(data, max_decompressed=20 << 20)
    assert report.incomplete and not broken(report)


def test_a_killed_recorders_records_are_counted(b):
    whole = b.file([b.sample()] * 5)
    report = check(patched(whole, 48, bytes(8))[: data_offset(b) + 5 * len(b.sample()) - 8])
    assert report.counts == {9: 4}
    assert broken(report) == {"header.finished"}


def test_the_workload_written_twice_is_recognized(b):
    scan = [b.fork(), b.namespaces(), b.comm("perf-exec"), b.mmap2()]
    data = b.file([*scan, b.comm("perf-exec"), b.namespaces()])
    comm, namespaces = findings(check(data), "synth.once")
    offsets = data.index(b.namespaces()), data.rindex(b.namespaces())
    assert namespaces.message == (
        'thread 7 ("perf-exec") has 2 synthesized NAMESPACES records, at '
        f"{offsets[0]:#x} and {offsets[1]:#x}; expected 1"
    )
    assert (
        comm.cause == namespaces.cause == "written by the /proc scan, then again for the workload"
    )


def test_other_duplicates_are_not_blamed_on_the_workload(b):
    (finding,) = findings(check(b.file([b.fork(), b.namespaces(), b.namespaces()])), "synth.once")
    assert finding.cause is None


def test_a_process_written_twice_gives_one_finding_for_its_mappings(b):
    process = [b.comm(), b.mmap2(), b.mmap2(addr=0x800000)]
    _, mappings = findings(check(b.file(process * 2)), "synth.once")
    assert mappings.repeats == 1
    assert "-t" in mappings.cause


def test_findings_beyond_the_limit_are_counted(b):
    found = findings(check(b.file([b.comm(pid=pid) for pid in range(1, 51)] * 2)), "synth.once")
    assert len(found) == MAX_FINDINGS
    assert sum(1 + finding.repeats for finding in found) == 50


@pytest.mark.parametrize(
    ("rule", "records", "second"),
    [
        ("record.cpumode", lambda b: [b.sample(misc=7), b.sample(misc=6)], "has CPU mode 6"),
        ("id.resolves", lambda b: [b.sample(id=14), b.sample(id=13)], "has id 13"),
        ("cpu.exists", lambda b: [b.sample(cpu=2), b.sample(cpu=3)], "is from CPU 3"),
        (
            "string.padding",
            lambda b: [comm_of_bytes(b, text) for text in (b"ls\0stale", b"cp\0stale")],
            'after "cp"',
        ),
    ],
)
def test_a_folded_finding_hides_no_other_fault_from_known_failures(rule, records, second):
    b = Builder()
    (verdict,) = (v for v in check(b.file(records(b) * 2)).verdicts if v.rule.id == rule)
    ((finding,), (unlisted,)) = verdict.findings, verdict.unlisted
    assert finding.repeats == 3
    assert second in unlisted and second not in finding.message


def test_more_kinds_of_fault_than_are_told_apart_fit_no_known_message():
    b = Builder()
    report = check(b.file([b.sample(id=100 + n) for n in range(MAX_VARIANTS + 1)]))
    (verdict,) = (v for v in report.verdicts if v.rule.id == "id.resolves")
    assert [finding.repeats for finding in verdict.findings] == [MAX_VARIANTS]
    assert verdict.unlisted == (NOT_KEPT,)
