"""`check --for` and `repair --for`, against the real perfs."""

import io
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from perfdata_builder import FORMATS, USUAL, ZSTD, Builder, event, patched

import perfconform
import perfconform_images as images
import perfconform_suites.reading
from perfconform import RecordType
from perfconform.cli import main
from perfconform.common.versions import series
from perfconform.files.perf_versions.answer import Examination
from perfconform.files.perf_versions.catalog import PERFS, Target
from perfconform.files.repair.repair import repair_file

FIXTURES = Path(perfconform_suites.reading.__file__).with_name("fixtures")
EVERY = "5.10 6.1 6.12 7.3"

OLD = Builder(events=[event(size=112)])
BIG = Builder(">", [event(size=112)], {})
RECORDS = [OLD.comm(), OLD.sample(100), OLD.sample(110), OLD.round()]
COMPRESSED = [OLD.compressed(b"".join(RECORDS), name="COMPRESSED")]
TWO_BIG = BIG.with_events(event(size=112), event(size=112, ids=[13]))
TRACEPOINT = OLD.with_events(event(USUAL + " RAW", size=112, type=2, config=300, name="sched:tick"))


def kernel_map(name, addr, len):
    return OLD.of_task("MMAP", misc=1, addr=addr, len=len, pgoff=0, filename=name)


# Each file, the trait that stops a perf, and the perfs that read it all the same.
BUILT = {
    "plain": (OLD.file(RECORDS), None, EVERY),
    "empty feature": (OLD.file(RECORDS, features={"cpudesc": b""}), "feature", "5.10 6.1 6.12"),
    "more online than available": (
        OLD.file(RECORDS, features={"nrcpus": {"cpus_available": 1, "cpus_online": 2}}),
        "feature",
        "5.10 6.1 6.12",
    ),
    "too many CPUs": (
        OLD.file(RECORDS, features={"nrcpus": {"cpus_available": 2**20 + 1, "cpus_online": 2}}),
        "feature",
        "5.10 6.1 6.12",
    ),
    "node without CPUs": (
        OLD.file(RECORDS, features={14: OLD.pack("IIQQI", 1, 0, 9, 9, 4) + b"G\0\0\0"}),
        "feature",
        "5.10 6.1 6.12",
    ),
    "odd buffer": (
        OLD.file(COMPRESSED, features={"compressed": ZSTD | {"mmap_len": 5000}}),
        "compression feature",
        "6.1 6.12",
    ),
    "unaligned": (OLD.file([OLD.frame(68, bytes(4)), *RECORDS]), "alignment", "5.10 6.1 6.12"),
    "no records": (OLD.file([]), "no-records", ""),
    "no format": (TRACEPOINT.file([TRACEPOINT.sample(raw="2c010000")]), "tracepoint", ""),
    "trace without info": (OLD.file([OLD.auxtrace(bytes(16)), *RECORDS]), "aux-trace", ""),
    "big-endian without host": (BIG.file([BIG.sample()]), "feature", "5.10 6.1 6.12"),
    "big-endian ids in a pipe": (TWO_BIG.pipe([TWO_BIG.sample(id=13)]), "pipe", "6.12 7.3"),
    "text after a pipe": (OLD.pipe(RECORDS) + b"[ perf record: Woken up ]\n", None, EVERY),
}
PIPE = OLD.pipe(RECORDS)
WITH_FORMAT = TRACEPOINT.file(
    [TRACEPOINT.sample(raw="2c010000")], features={"tracing_data": FORMATS}
)
PACKED = OLD.file(COMPRESSED, features={"compressed": ZSTD})
BUILT |= {
    "short text after a pipe": (PIPE + b"ok\n", None, EVERY),
    "text that fills a record": (PIPE + b"some long text\n" * 3000, "damage", ""),
    "text after the last sample": (PIPE + b"a line of text\n" + OLD.round(), None, EVERY),
    "text before the last sample": (PIPE + b"a line of text\n" + OLD.sample(120), "damage", ""),
    "pipe cut in a record": (PIPE + OLD.sample(120)[:20], None, EVERY),
    "pipe cut in a header": (PIPE + OLD.sample(120)[:3], None, EVERY),
    "last feature cut": (OLD.file(RECORDS)[:-9], "damage", "5.10 6.1 6.12"),
    "COMPRESSED cut": (PACKED[:-9], "damage compression", ""),
    "feature outside before COMPRESSED": (
        OLD.file(
            COMPRESSED, features={"compressed": ZSTD}, overwrite={"table.nrcpus.offset": 2**30}
        ),
        "damage compression",
        "",
    ),
    "formats cut": (WITH_FORMAT[: WITH_FORMAT.index(b"ID: ")], "damage tracepoint", ""),
    "stat record": (
        OLD.file(RECORDS, features={19: b"", 27: bytes(20)}),
        "feature",
        "5.10 6.1 6.12",
    ),
}
SHIPPED = {
    "growth-attr-136": ("attribute-size", "6.12 7.3"),
    "growth-attr-176-pipe": (None, EVERY),
    "growth-unknown-user-record": ("record-type", "7.3"),
    "growth-unknown-kernel-record": ("record-type", ""),
    "framing-directory": ("directory", "6.1 6.12 7.3"),
    "framing-compressed2": ("record-type compression", "7.3"),
    "framing-compressed-split-block": ("compression", ""),
    "framing-auxtrace-payload-pipe": ("pipe", "6.12 7.3"),
    "framing-big-endian-pipe": ("pipe", "7.3"),
    "real-perf-5.10-linux-6.12-pipe": ("pipe", "5.10 7.3"),
    "real-perf-7.3-linux-7.3-pipe": ("pipe record-type", "7.3"),
    "samples-every-field-weight-struct": ("sample-fields", "6.1 6.12 7.3"),
    "samples-read-group-lost": ("sample-fields", "6.1 6.12 7.3"),
    "samples-read-value": ("read-format", ""),
    "samples-simd-registers": ("attribute-size", ""),
}
CASES = {name: rest for name, (_, *rest) in BUILT.items()} | SHIPPED


@pytest.fixture(params=CASES)
def case(request, tmp_path):
    path = FIXTURES / f"{request.param}.data"
    if request.param in BUILT:
        path = tmp_path / "built.data"
        path.write_bytes(BUILT[request.param][0])
    return path, *CASES[request.param]


def samples_of(file):
    with perfconform.open(file, on_damage=lambda _: None) as recording:
        return [
            [sample.fields.get(name) for name in ("ip", "pid", "tid", "time", "callchain")]
            for sample in recording.records(RecordType.SAMPLE)
        ]


def really_reads(perf, path, home):
    builds = (images.perf(name) for name in images.SERIES)
    build = next(build for build in builds if series(build.version) == perf.release)
    env = os.environ | {"HOME": str(home), "PERF_CONFIG": os.devnull, "DEBUGINFOD_URLS": ""}
    dump, script = (
        subprocess.run([build.executable, *words, "-f", "-i", path], capture_output=True, env=env)
        for words in (["report", "-D", "--stdio"], ["script", "-F", "event"])
    )
    failed = re.search(rb"failed to process", dump.stderr + script.stderr)
    whole = dump.stdout.count(b"PERF_RECORD_SAMPLE(") == len(samples_of(path))
    return whole and not (failed or dump.returncode or script.returncode)


def assert_agrees_and_carries_over(path, folder):
    examination = Examination(path)
    for perf in PERFS:
        readable = really_reads(perf, path, folder)
        assert (perf in examination.readers) == readable, (str(perf), examination.obstacles[perf])
        if not readable:
            with open(folder / "out.data", "w+b") as out:
                assert repair_file(path, out, Target(perf.release)).changes
            assert samples_of(out.name) == samples_of(path)
            assert really_reads(perf, out.name, folder), str(perf)


def test_each_trait_stops_the_perfs_that_it_should(case):
    path, traits, readers = case
    examination = Examination(path)
    assert " ".join(str(perf).split()[1] for perf in examination.readers) == readers
    found = {obstacle.trait for each in examination.obstacles.values() for obstacle in each}
    assert found == set((traits or "").split())


@pytest.mark.slow
def test_the_real_perfs_agree_and_read_the_repair(case, tmp_path):
    assert_agrees_and_carries_over(case[0], tmp_path)


@pytest.mark.slow
@pytest.mark.corpus
def test_the_corpus_can_be_carried_over_to_the_oldest_and_newest_perf(corpus_file):
    before = Examination(corpus_file).report.counts.get(RecordType.SAMPLE)
    for perf in PERFS[0], PERFS[-1]:
        result = repair_file(corpus_file, io.BytesIO(), Target(perf.release)).result
        assert perf in result.readers and result.report.counts.get(RecordType.SAMPLE) == before


def test_the_table_has_every_perf_of_the_catalog():
    releases = [series(images.perf(name).version) for name in images.SERIES]
    assert [perf.release for perf in PERFS[:-1]] == releases[:-1]
    assert PERFS[-1].release[0] == releases[-1][0]


def test_modules_beside_an_unplaced_kernel_are_dropped_for_the_perf_that_they_crash():
    kernel = kernel_map("[kernel.kallsyms]", 0, 2**64 - 1)
    data = OLD.file([kernel, kernel_map("/m.ko", 2**63, 4096), OLD.sample(misc=1)])
    assert [
        perf.release for perf in PERFS if perf not in Examination(io.BytesIO(data)).readers
    ] == [(6, 12)]
    (change,) = repair_file(io.BytesIO(data), io.BytesIO(), Target((6, 12))).changes
    assert change[:2] == ("dropped", "1 MMAP record")


def test_an_unknown_bit_of_read_format_is_not_taken_for_the_lost_count():
    builder = Builder(events=[event("READ", size=112, read_format=["ID", "GROUP"])])
    data = builder.file([builder.sample(read={"values": [{"value": 5, "id": 11}]})])
    with perfconform.open(io.BytesIO(data)) as recording:
        last_byte = recording.attributes[0].offset + 39
    assert Examination(io.BytesIO(patched(data, last_byte, b"\1"))).readers == [*PERFS]


def test_what_an_older_perf_has_no_room_for_is_named():
    builder = Builder(events=[event(USUAL + " DATA_PAGE_SIZE", size=128, sig_data=9)])
    out = io.BytesIO()
    data = builder.file([builder.sample(data_page_size=4096)])
    changes = repair_file(io.BytesIO(data), out, Target((5, 10))).changes
    assert [change.what for change in changes if change.action == "dropped"] == [
        "DATA_PAGE_SIZE in the samples of attribute 0",
        "sig_data = 0x9 of attribute 0",
    ]


@pytest.mark.parametrize(
    ("fixture", "perf", "status", "words"),
    [
        ("growth-attr-136", "perf-6.1", 1, "136 bytes long, and it takes 128"),
        ("growth-attr-136", "6.12.57", 0, "perf 6.12 can read it"),
        ("growth-attr-136", "perf-7.x", 0, "perf 7.3 can read it"),
        ("growth-attr-136", "perf-6.8", 3, "goes by perf 6.1 and perf 6.12"),
        ("growth-attr-128", "perf-6.8", 0, "perf 6.8 can read it"),
        ("growth-attr-144", "perf-6.8", 1, "perf 6.8 cannot read it"),
        ("growth-attr-128", "perf-4.19", 1, "perf 4.19 cannot read it"),
        ("growth-attr-64", "perf-4.19", 3, "not known whether"),
        ("growth-attr-176", "perf-8.0", 3, "not known whether"),
        ("samples-only-data-page-size", "perf-5.10", 0, "does not know DATA_PAGE_SIZE"),
        ("damage-unfinished", "perf-7.3", 1, "breaks header.finished"),
        ("damage-text", "perf-8.0", 1, "breaks header.magic"),
        ("damage-string-length", "perf-6.1", 0, "does not conform"),
        ("damage-string-length", "perf-7.3", 1, "refuses the HOSTNAME feature"),
        ("growth-attr-64", "perf", 2, "perf --version"),
        ("growth-attr-64", "perf-6", 2, "the catalog has perf-5.10"),
    ],
)
def test_the_status_says_whether_that_perf_reads_it(fixture, perf, status, words, capsys):
    assert main(["check", "--for", perf, str(FIXTURES / f"{fixture}.data")]) == status
    assert words in "".join(capsys.readouterr())


def test_plain_check_names_the_oldest_perf(capsys):
    path = str(FIXTURES / "real-perf-5.10-linux-6.12-pipe.data")
    assert main(["check", path]) == 0
    assert "can read it is 5.10 (perf 6.1 and perf 6.12 cannot)" in capsys.readouterr().out
    assert main(["check", "--json", "--for", "6.1", path]) == 1
    line = json.loads(capsys.readouterr().out)
    assert (line["oldest_perf"], line["readable_by"]) == ("5.10", ["5.10", "7.3"])
    assert line["for"]["readable"] is False and line["for"]["obstacles"][0]["trait"] == "pipe"
