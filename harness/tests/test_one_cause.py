"""One accident gives one finding that names it, and the reader says what it passed over."""

import bz2
import gzip
import io
import lzma
import tarfile

import pytest
import zstandard
from perfdata_builder import Builder, broken, check, event, patched

import perfconform
from perfconform.files.check import check_file
from perfconform.perfdata.framing import Run, Splitter

TEXTS = [b"\n", b".", b"ok\n", b"done\n", b"1234567", b"\x1b[1mgr\xc3\xbc\xc3\x9fe\r\n" * 9]
PACKERS = {
    "gzip": gzip.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "bzip2": bz2.compress,
    "zstd": zstandard.ZstdCompressor(write_checksum=True).compress,
}


@pytest.fixture(params="<>", ids=["little", "big"])
def b(request):
    return Builder(request.param)


@pytest.fixture(params=PACKERS)
def method(request):
    return request.param


def only_finding(report):
    ((rule, finding),) = report.findings
    return rule.id, finding


def read(data):
    """The bytes of each record, and (kind, offset, size) of each gap."""
    errors = []
    with perfconform.open(io.BytesIO(data), on_damage=errors.append) as recording:
        records = [record.raw for record in recording.records()]
    gaps = [error.skipped for error in errors if error.skipped]
    return records, [(gap.kind, gap.place.offset, gap.size) for gap in gaps]


@pytest.mark.parametrize("text", TEXTS)
def test_text_between_any_two_records_is_stepped_over(b, text):
    data = b.pipe()
    records, _ = read(data)
    starts = [len(data) - sum(map(len, records[index:])) for index in range(len(records))]
    for at in 0, *starts:
        assert read(data[:at] + text + data[at:]) == (records, [("text", at, len(text))])


def test_checking_goes_on_after_text(b):
    parts = [b.sample(), b"one\n", b.sample(), b"and another line\n", b.sample(id=13), b"bye\n"]
    report = check(b.pipe(parts))
    assert report.counts[9] == 3
    found = [(rule.id, finding.repeats) for rule, finding in report.findings]
    assert sorted(found) == [("file.stray-text", 2), ("id.resolves", 0)]


@pytest.mark.parametrize("chunk", [1, 5, 8, 13, 64])
def test_text_is_found_in_chunks_of_any_size(b, chunk):
    parts = [b.sample(), b"a line of text\n" * 7, b.mmap2(), b"ok\n", b.comm(), b"x" * 9, b.round()]
    stream, splitter = b"".join(parts), Splitter(b.byte_order, 0, perfconform.Place, print)
    chunks = [stream[at : at + chunk] for at in range(0, len(stream), chunk)]
    items = [item for piece in chunks for item in splitter.feed(piece)]
    splitter.finish()
    sizes = [len(item.data) if isinstance(item, Run) else item.skipped.size for item in items]
    assert sizes == list(map(len, parts))


def test_nothing_is_guessed_after_text_that_no_record_follows(b):
    before = b.pipe([b.sample()])
    rest = b"a line of text\n" + bytes(3) + b.sample()[9:] + b.sample()
    assert read(before + rest) == (read(before)[0], [("unreadable", len(before), len(rest))])
    assert "no record starts where it ends" in only_finding(check(before + rest))[1].message


@pytest.mark.parametrize("mode", ["file", "pipe"])
@pytest.mark.parametrize("step", [11, pytest.param(1, marks=pytest.mark.slow)])
def test_a_zeroed_tail_is_one_finding_and_costs_no_whole_sample(b, mode, step):
    b = b.with_events(event("IP TID TIME PERIOD", ids=[]))
    samples = [b.record("SAMPLE", ip=5, pid=7, tid=7, time=n, period=0x30201) for n in range(1, 6)]
    data = getattr(b, mode)(samples) + bytes(80) * (mode == "pipe")
    first = data.index(samples[0])
    for at in range(first + 40, first + 200, step):
        zeroed = data[:at].ljust(len(data), b"\0")
        assert only_finding(check(zeroed))[0] == "file.zeroed", at
        records, gaps = read(zeroed)
        whole = [sample for sample in samples if sample in zeroed]
        assert [raw for raw in records if raw[:4] == samples[0][:4]] == whole, at
        assert [(kind, offset + size) for kind, offset, size in gaps] == [("zeros", len(data))]


def test_zeros_in_the_features_name_those_that_are_lost(b):
    data = b.file()
    at = data.index(b"host") + 2
    id, finding = only_finding(check(data[:at].ljust(len(data), b"\0")))
    assert (id, finding.offset) == ("file.zeroed", at)
    assert finding.message.endswith("these features are lost: HOSTNAME, NRCPUS, CMDLINE")


@pytest.mark.parametrize("between", [b"", b"[ perf record: Woken up ]\n"])
def test_a_second_stream_is_named_and_not_read(b, between):
    data = b.pipe()
    records, gaps = read(data + between + data)
    assert records == read(data)[0]
    assert gaps[-1] == ("recording", len(data + between), len(data))
    assert broken(check(data + between + data)) - {"file.stray-text"} == {"file.joined"}
    assert len(gaps) == 1 + bool(between)


@pytest.mark.parametrize("step", [37, pytest.param(3, marks=pytest.mark.slow)])
def test_a_cut_at_any_byte_is_one_finding(b, step):
    data = b.file()
    for size in range(1, len(data), step):
        assert "cut short" in only_finding(check(data[:size]))[1].cause, size


@pytest.mark.parametrize("end", ["header", "record", "zeros", "compressed"])
def test_whatever_ends_a_killed_recorders_records_is_part_of_one_finding(b, end):
    whole = b.file([b.sample()], overwrite={"header.data.size": 0})
    whole = whole[: whole.index(b.sample()) + len(b.sample())]
    rest = {
        "header": b.sample()[:3],
        "record": b.sample()[:20],
        "zeros": bytes(96) + b"features, whose table is written last",
        "compressed": b.compressed(b.sample()[:20]),
    }
    report = check(whole + rest[end])
    findings = [
        (rule.id, f.cause) for rule, f in report.findings if rule.id != "compressed.declared"
    ]
    ((id, cause),) = findings
    assert id == "header.finished" and f"Whole records end at {len(whole):#x}" in cause
    assert report.counts[9] == 1


def test_a_few_bytes_of_text_after_a_stream_are_no_cut_record(b):
    assert only_finding(check(b.pipe() + b"ok\n"))[0] == "file.stray-text"


def test_a_cut_record_is_a_gap(b):
    data = b.pipe([b.sample()])
    assert read(data + b.sample()[:20])[1] == [("cut", len(data), 20)]


def test_the_output_of_perf_archive_is_named():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:bz2") as tar:
        tar.addfile(tarfile.TarInfo(".build-id/ab/cdef"))
    _, finding = only_finding(check(archive.getvalue()))
    assert "the output of perf archive" in finding.message and "no samples" in finding.cause


def test_a_directory_that_perf_inject_rewrote_has_lost_nothing(b, tmp_path):
    (tmp_path / "data").write_bytes(b.file(features={"dir_format": 1}))
    for path in tmp_path, tmp_path / "data":
        id, finding = only_finding(check_file(path))
        assert id == "directory.files" and "No record is lost" in finding.cause


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_a_compressed_file_is_read_from_a_path_or_a_stream(method, mode, tmp_path):
    data, pack = getattr(Builder(), mode)(), PACKERS[method]
    packed = pack(data[:100]) + pack(data[100:])
    (tmp_path / "packed").write_bytes(packed)
    for report in check(packed), check_file(tmp_path / "packed"):
        assert not broken(report) and report.counts == check(data).counts
    assert read(packed) == read(data)


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_a_cut_or_corrupt_compressed_file_is_one_finding(method, mode):
    packed = PACKERS[method](getattr(Builder(), mode)())
    for size in 8, len(packed) // 2, len(packed) - 1:
        assert f"the {method} file is cut short" in only_finding(check(packed[:size]))[1].message
    corrupt = patched(packed, len(packed) - 3, bytes([packed[-3] ^ 0xFF]))
    assert f"the {method} file is corrupt" in only_finding(check(corrupt))[1].message


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_a_compressed_file_stops_at_the_limit(method, mode):
    b = Builder()
    report = check(PACKERS[method](getattr(b, mode)([b.sample()] * 3000)), max_decompressed=9999)
    assert "decompression limit" in report.incomplete and not broken(report)
