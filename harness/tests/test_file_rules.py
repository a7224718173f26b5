"""Every file rule catches a wrong input, says where, and leaves right inputs alone."""

import pytest
from perfdata_builder import (
    BRANCH_STACK,
    CALLCHAIN,
    CPU,
    ID,
    IDENTIFIER,
    IP,
    NSFS,
    READ,
    SAMPLE_ID_ALL_BIT,
    SLOTS,
    TID,
    TIME,
    USUAL,
    WRITE_BACKWARD_BIT,
    Builder,
    broken,
    check,
    findings,
    patched,
)

from perfconform.files.check import check_file
from perfconform.files.rules import RULES
from perfconform.results.verdict import MAX_FINDINGS

HIPERF = {194: b"time"}


def two_events(b, second=None):
    return [(b.attr(), [11]), (second or b.attr(config=1), [12])]


def with_slot(index, slot):
    return [*SLOTS[:index], slot, *SLOTS[index + 1 :]]


def group_read(b, *ids):
    body = b.pack("Q", len(ids)) + b"".join(b.pack("QQ", 5, id) for id in ids)
    return b.file([b.record(9, body)], attrs=[(b.attr(READ, read_format=12), [11, 12])])


def branch_counters_of_a_sibling(b):
    plain = b.attr(IDENTIFIER | BRANCH_STACK)
    attrs = [(plain, [11]), (patched(plain, 72, b.pack("Q", 1 << 19)), [12])]
    sample = b.record(9, b.pack("6Q", 11, 1, 0x10, 0x20, 0, 3))
    return b.pipe([sample], attrs=attrs, features={17: b.strings(b"{g}") + b.pack("II", 0, 2)})


def late_sample(b, **options):
    records = [b.sample(500), b.round(), b.sample(600), b.round(), b.sample(499)]
    return b.file(records, **options)


def data_offset(b):
    return 104 + 16 + 144


WRONG = [
    ("attr.fills-entry", lambda b: b.file(attrs=[(b.attr(size=120), [11, 12])], entry=128)),
    ("attr.id-position", lambda b: b.file([b.sample()], attrs=two_events(b, b.attr(IP | ID)))),
    ("attr.id-position", lambda b: b.file([b.sample()], attrs=two_events(b, b.attr(IP)))),
    ("attr.id-position", lambda b: b.file([b.sample()], attrs=two_events(b, b.attr(flags=[])))),
    ("attr.ids-unique", lambda b: b.file(attrs=[(b.attr(), [11, 12]), (b.attr(), [12])])),
    ("attr.present", lambda b: b.file([b.round()], attrs=[])),
    ("attr.present", lambda b: b.pipe([b.sample(), b.record(64, b.attr())], attrs=[])),
    ("attr.size", lambda b: b.file(attrs=[(b.attr(size=136), [11, 12])], entry=128)),
    ("attr.size", lambda b: b.file(attrs=[(b.attr(size=56), [11, 12])], entry=128)),
    ("compressed.declared", lambda b: b.file([b.compressed(b.sample())])),
    (
        "compressed.declared",
        lambda b: b.pipe([b.compressed(b.sample())], features={27: b.zstd_feature(type=2)}),
    ),
    (
        "compressed.stream",
        lambda b: b.file([b.record(81, b"not zstd")], features={27: b.zstd_feature()}),
    ),
    (
        "compressed.stream",
        lambda b: b.file([b.compressed(b.compressed(b.sample()))], features={27: b.zstd_feature()}),
    ),
    ("cpu.exists", lambda b: b.file([b.sample(cpu=2)])),
    ("cpu.exists", lambda b: b.file([b.comm(cpu=2)])),
    ("dialect.feature", lambda b: b.file(features={11: b.string(b"hiperf record"), **HIPERF})),
    ("dialect.sample", lambda b: b.file([b.sample(extra=bytes(8))], features={197: b"table"})),
    (
        "dialect.tracing-data",
        lambda b: b.file(
            [b.record(66, b.pack("I", len(b.tracing_data())) + b.tracing_data() + bytes(4))]
        ),
    ),
    ("feature.build-id", lambda b: b.file(features={2: b.build_id(size=0)})),
    ("feature.build-id", lambda b: b.file(features={2: b.build_id(size=400)})),
    ("feature.build-id", lambda b: b.file(features={2: b.build_id() + b"\1\2\3"})),
    ("feature.build-id", lambda b: b.file(features={2: patched(b.build_id(), 32, b"\x15")})),
    ("feature.build-id", lambda b: b.file(features={2: patched(b.build_id(), 36, b"x" * 20)})),
    ("feature.event-desc", lambda b: b.file(features={12: b.event_desc()})),
    ("feature.event-desc", lambda b: b.file(features={12: b.event_desc((b.attr(), [11], b"e"))})),
    (
        "feature.event-desc",
        lambda b: b.file(features={12: b.event_desc((b.attr(config=9), [11, 12], b"e"))}),
    ),
    ("feature.layout", lambda b: b.file(features={3: b.pack("I", 4) + b"host"})),
    ("feature.layout", lambda b: b.file(features={11: b.pack("I", 2**32 - 1) + b.string(b"x")})),
    ("feature.layout", lambda b: b.file(features={11: b.string(b"not hiperf")})),
    ("feature.layout", lambda b: b.pipe(features={3: b.pack("I", 64) + b"host"})),
    ("feature.layout", lambda b: b.file(features={1: b.tracing_data()[:90]})),
    ("feature.not-empty", lambda b: b.file(features={8: b""})),
    ("feature.plausible", lambda b: b.file(features={7: b.pack("II", 2, 4)})),
    ("feature.plausible", lambda b: b.file(features={21: b.pack("QQ", 9, 8)})),
    (
        "feature.references",
        lambda b: b.file(features={17: b.strings(b"{group}") + b.pack("II", 0, 2)}),
    ),
    ("feature.references", lambda b: b.file(features={18: b.pack("3Q", 1, data_offset(b), 48)})),
    ("feature.tracepoints", lambda b: b.file(attrs=[(b.attr(type=2, config=300), [11, 12])])),
    (
        "feature.tracepoints",
        lambda b: b.file(attrs=[(b.attr(type=2), [11, 12])], features={1: b.tracing_data()}),
    ),
    ("file.stray-text", lambda b: b.pipe() + b"[ perf record: Woken up 1 times ]\n"),
    ("file.stray-text", lambda b: b.pipe() + b"done\n"),
    ("file.stray-text", lambda b: b.pipe() + b"a workload's long output\n" * 4000),
    ("file.stray-text", lambda b: b.file() + b"[ perf record: Woken up 1 times ]\n"),
    ("header.finished", lambda b: patched(b.file()[: data_offset(b) + 80], 48, bytes(8))),
    ("header.magic", lambda b: b"PERFILE3" + b.file()[8:]),
    ("header.size", lambda b: patched(b.file(), 8, b.pack("Q", 96))),
    ("header.size", lambda b: b.file()[:50]),
    (
        "id.agrees",
        lambda b: b.file(
            [b.record(9, b.pack("QQ", 11, 12))], attrs=[(b.attr(IDENTIFIER | ID), [11, 12])]
        ),
    ),
    ("id.referenced", lambda b: b.file([b.id_index(11, 13)])),
    ("id.referenced", lambda b: b.file([b.record(78, b.pack("QQ", 2, 13) + b"name\0\0\0\0")])),
    ("id.referenced", lambda b: group_read(b, 11, 13)),
    ("id.resolves", lambda b: b.file([b.sample(id=13)])),
    ("id.resolves", lambda b: b.file([b.sample(id=0)], attrs=two_events(b))),
    ("id.resolves", lambda b: b.file([b.comm(id=13)], attrs=two_events(b))),
    ("mmap.build-id", lambda b: b.file([b.mmap2(build_id_size=21)])),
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
    ("record.aligned", lambda b: b.file([b.record(200, b"odd"), b.sample()])),
    ("record.cpumode", lambda b: b.file([b.sample(misc=7)])),
    ("record.layout", lambda b: b.file([b.id_index(11, nr=2)])),
    ("record.layout", lambda b: b.file([b.record(76, bytes(8))])),
    ("record.size", lambda b: b.file([b.sample(), b.record(9, size=0), b.sample()])),
    ("record.size", lambda b: b.file([b.sample(), b.record(9, size=4000)])),
    ("record.size", lambda b: b.pipe([b.auxtrace(bytes(64))[:-8]])),
    (
        "record.size",
        lambda b: b.file([b.compressed(b.sample()[:-8])], features={27: b.zstd_feature()}),
    ),
    ("record.trailer", lambda b: b.file([b.record(4, bytes(24))])),
    ("record.trailer", lambda b: b.file([b.record(4, bytes(32) + b.trailer())])),
    ("record.trailer", lambda b: b.file([b.record(10, bytes(40) + b.trailer())])),
    ("record.trailer", lambda b: b.file([b.record(8, bytes(8) + b.trailer())])),
    ("record.trailer", lambda b: b.file([b.record(22, b.pack("3Q", 1, 2, 3) + b.trailer())])),
    ("record.type", lambda b: b.file([b.record(0, bytes(8))])),
    ("sample.layout", lambda b: b.file([b.sample(nr=3)])),
    ("sample.layout", lambda b: b.file([b.sample(nr=2**61 + 2)])),
    ("sample.layout", lambda b: b.file([b.sample(extra=bytes(8))])),
    ("sample.layout", lambda b: b.file([b.record(9)])),
    ("section.bounds", lambda b: b.file()[:-1]),
    ("section.bounds", lambda b: patched(b.file(), 56, b.pack("QQ", 2**64 - 8, 16))),
    ("section.overlap", lambda b: patched(b.file(), 56, b.pack("QQ", data_offset(b), 16))),
    ("section.slack", lambda b: b.file() + bytes(4)),
    ("string.padding", lambda b: b.file([b.comm(text=b"ls\0stale")])),
    ("string.terminated", lambda b: b.file([b.comm(text=b"12345678")])),
    ("synth.once", lambda b: b.file([b.comm(), b.comm(b"other")])),
    ("synth.once", lambda b: b.file([b.mmap2(time=5), b.mmap2(time=6), b.init()])),
]

RIGHT = {
    "file mode": lambda b: b.file(),
    "pipe mode": lambda b: b.pipe(),
    "no samples": lambda b: b.file([b.comm()]),
    "no records": lambda b: b.file([]),
    "a lone attribute without ids": lambda b: b.pipe(attrs=[(b.attr(), [])]),
    "counting events without ids": lambda b: b.pipe(
        [b.record(3, bytes(16))], attrs=[(b.attr(0, flags=[]), [11]), (b.attr(0, flags=[]), [12])]
    ),
    "different layouts": lambda b: b.file(
        [b.sample(), b.record(9, b.pack("QQ", 12, 5)), b.record(14, b.pack("Q", 12)), b.comm()],
        attrs=two_events(b, b.attr(IDENTIFIER | IP)),
    ),
    "unknown types": lambda b: b.file([b.record(t, bytes(8)) for t in (40, 99, 2**31, 2**32 - 1)]),
    "an unknown feature": lambda b: b.file(features={77: b"\xff" * 9}),
    "a longer feature": lambda b: b.file(features={7: b.pack("III", 2, 2, 9)}),
    "a longer attribute": lambda b: b.file(attrs=[(b.attr(size=400), [11, 12])]),
    "an unknown sample field": lambda b: b.file(
        [b.sample(extra=bytes(16))], attrs=[(b.attr(USUAL | 1 << 30), [11])]
    ),
    "an eighth namespace": lambda b: b.file([b.namespaces([*SLOTS, (NSFS, 0xEFFFFFFA)])]),
    "a zombie": lambda b: b.file([b.namespaces([(0, 0)] * 3 + SLOTS[3:5] + [(0, 0)] * 2)]),
    "a sample one round late": lambda b: b.file([b.sample(500), b.round(), b.sample(400)]),
    "an equal time": lambda b: b.file([b.sample(5), b.round(), b.round(), b.sample(5)]),
    "no time": lambda b: b.file(
        [b.sample(2**64 - 1), b.sample(5), b.round(), b.round(), b.comm(), b.sample(6)]
    ),
    "snapshots": lambda b: late_sample(
        b, attrs=[(b.attr(flags=[SAMPLE_ID_ALL_BIT, WRITE_BACKWARD_BIT]), [11])]
    ),
    "the kernel repeats itself": lambda b: b.file([b.init(), b.comm(time=5), b.comm(time=6)]),
    "and with no FINISHED_INIT": lambda b: b.file([b.comm(), b.comm(time=5), b.comm(time=6)]),
    "tasks outside the namespace": lambda b: b.file([b.comm(pid=p) for p in (0, 0, -1, -1)]),
    "hidden modules": lambda b: b.file([b.mmap2(m, pid=-1, addr=0) for m in (b"[a]", b"[b]")]),
    "branch counters of a sibling": branch_counters_of_a_sibling,
    "longer CPU domains": lambda b: b.file(
        features={32: b.pack("6I", 17, 1, 0, 0, 1, 0) + b"more"}
    ),
    "simpleperf's compression": lambda b: b.file([b.compressed(b.sample())], features={129: b""}),
    "a group read": lambda b: group_read(b, 11, 12),
    "an AUXTRACE index": lambda b: b.file(
        [b.auxtrace(b"\xff" * 24)], features={18: b.pack("3Q", 1, data_offset(b), 48)}
    ),
    "ID without IDENTIFIER": lambda b: b.file(
        [b.record(9, b.pack("iiQQIIQ", 7, 7, 5, 12, 0, 0, 0))],
        attrs=[(b.attr(TID | TIME | ID | CPU | CALLCHAIN), [id]) for id in (11, 12)],
    ),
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
        assert 0 <= finding.offset <= len(data)
        assert None not in (finding.expected, finding.actual)
        assert finding.excerpt or id == "feature.not-empty"


@pytest.mark.parametrize("build", RIGHT.values(), ids=RIGHT)
def test_a_right_input_has_no_finding(build, b):
    assert list(check(build(b)).findings) == []


@pytest.mark.parametrize(
    ("version", "files", "conforms"),
    [(1, [0, 1], True), (0, [], True), (1, [0, 2], False), (1, [], False), (None, [0], False)],
)
def test_directory_files(version, files, conforms, b, tmp_path):
    features = {} if version is None else {24: b.pack("Q", version)}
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


def test_repeats_are_folded_and_reading_goes_on(b):
    report = check(b.file([b.sample(nr=9), b.sample()] * 50_000 + [b.comm(text=b"12345678")]))
    assert [f.repeats for f in findings(report, "sample.layout")] == [49_999]
    assert broken(report) == {"sample.layout", "string.terminated"}
    assert report.counts == {3: 1, 9: 100_000}


def test_order_is_followed_from_one_batch_to_the_next(b):
    filler = [b.sample(600)] * 80_000
    records = [b.sample(500), b.round(), *filler, b.round(), *filler, b.sample(499), b.sample(500)]
    (finding,) = findings(check(b.file(records)), "order.rounds")
    assert (finding.actual, finding.repeats) == ("499", 0)


def test_a_killed_recorders_records_are_counted(b):
    whole = b.file([b.sample()] * 5)
    report = check(patched(whole, 48, bytes(8))[: data_offset(b) + 5 * len(b.sample()) - 8])
    assert report.counts == {9: 4}
    assert broken(report) == {"header.finished", "record.size"}


def test_the_workload_written_twice_is_recognized(b):
    scan = [b.fork(), b.namespaces(), b.comm(b"perf-exec"), b.mmap2()]
    data = b.file([*scan, b.comm(b"perf-exec"), b.namespaces()])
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
