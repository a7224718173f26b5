"""The writer: copies, changes, both modes and compression."""

import gzip
import io
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from perfdata_builder import ZSTD, Builder, broken, check, event

import perfconform
import perfconform_images
import perfconform_suites.reading
from perfconform import RecordType, Writer
from perfconform.files.check import check_file
from perfconform.perfdata.constants import CONTAINERS

FIXTURES = Path(perfconform_suites.reading.__file__).parent / "fixtures"
VALID = sorted(path for path in FIXTURES.glob("*.data") if not path.name.startswith("damage-"))
STORAGE = {"compressed", "dir_format", "auxtrace"}


def contents(recording, without=()):
    without = {*CONTAINERS, *without}
    return [(r.raw, recording.payload(r)) for r in recording.records() if r.type not in without]


def copied(recording, **options):
    out = io.BytesIO()
    with Writer.like(recording, out, **options) as writer:
        for batch in recording.batches():
            writer.write_batch(batch)
    return io.BytesIO(out.getvalue())


def assert_copy_is_exact(path):
    with (
        perfconform.open(path, on_damage=[].append) as original,
        perfconform.open(copied(original)) as copy,
    ):
        rounds = [RecordType.FINISHED_ROUND] * (original.mode == "directory")
        assert contents(copy) == contents(original, rounds)
        assert [(a.raw, a.ids) for a in copy.attributes] == [
            (a.raw, a.ids) for a in original.attributes
        ]
        assert {n: f.raw for n, f in copy.features.items() if n not in STORAGE} == {
            n: f.raw for n, f in original.features.items() if n not in STORAGE
        }
        assert broken(check_file(copied(original))) <= broken(check_file(path))


def plain(feature):
    """The value, without the offsets that tell attributes apart."""
    if feature.name == "event_desc" and feature.value:
        return [(event.raw, event.ids, event.name) for event in feature.value]
    return feature.value


def assert_values_survive_encoding(path, most=300):
    with perfconform.open(path, on_damage=[].append) as recording:
        seen = dict.fromkeys(RecordType, 0)
        for record in recording.records():
            seen[record.type] = seen.get(record.type, 0) + 1
            if seen[record.type] <= most and not record.damaged:
                again = record.replace()
                assert (again.fields, again.sample_id) == (record.fields, record.sample_id)
                assert again.raw == record.raw or record.type != RecordType.SAMPLE
        for feature in recording.features.values():
            if not feature.damage:
                assert plain(feature.replace(feature.value)) == plain(feature)
        for attribute in recording.attributes:
            assert attribute.replace().raw == attribute.raw


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_a_fixture_is_copied_exactly_and_its_values_survive_encoding(path):
    assert_copy_is_exact(path)
    assert_values_survive_encoding(path, most=20)


@pytest.mark.slow
def test_a_real_recording_is_copied_exactly_and_its_values_survive_encoding(corpus_file):
    assert_copy_is_exact(corpus_file)
    assert_values_survive_encoding(corpus_file)


def opened(data):
    return perfconform.open(io.BytesIO(data))


def perf_samples(path):
    command = [perfconform_images.perf("7.x").executable, "script", "-fi", path]
    command += ["-F", "comm,tid,time,event"]
    text = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout
    return sorted(re.findall(rb"\S.*\d+\.\d{6}: +\S+", text))


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("mode", ["file", "pipe"])
@pytest.mark.parametrize(
    "path",
    [
        FIXTURES / "real-perf-6.1-linux-6.1-pipe.data",
        FIXTURES / "real-perf-6.12-linux-6.12-directory.data",
        FIXTURES.parent.parent / "conversion" / "tracepoints.data",
    ],
    ids=lambda path: path.stem,
)
@pytest.mark.slow
def test_perf_reads_the_same_samples_in_any_mode(path, mode, compressed, tmp_path):
    copy = tmp_path / "copy"
    with perfconform.open(path) as recording:
        copy.write_bytes(copied(recording, mode=mode, compressed=compressed).read())
    report = check_file(copy)
    assert (report.summary.mode, RecordType.COMPRESSED in report.counts) == (mode, compressed)
    assert broken(report) <= broken(check_file(path))
    assert perf_samples(copy) == perf_samples(path) != []


@pytest.mark.parametrize("order", "<>")
def test_a_file_survives_being_a_pipe(order):
    with opened(Builder(order).file()) as original:
        with perfconform.open(copied(original, mode="pipe")) as pipe:
            again = perfconform.open(copied(pipe, mode="file"))
        assert contents(again) == contents(original)
        assert {n: plain(f) for n, f in again.features.items()} == {
            n: plain(f) for n, f in original.features.items()
        }
        again.close()


@pytest.mark.parametrize("order", "<>")
def test_records_attributes_and_features_can_be_changed_or_dropped(order, tmp_path):
    b = Builder(order)
    with opened(b.file()) as recording:
        attributes = [recording.attributes[0].replace(size=96, exclude_hv=1, ids=[11, 12, 13])]
        features = [recording.features["hostname"].replace(b"x" * 100)]
        with Writer.like(
            recording, tmp_path / "out", attributes=attributes, features=features
        ) as w:
            for record in recording.records(RecordType.COMM):
                w.write(record.replace(comm=b"a-longer-name", sample_id={"cpu": 1}))
            for record in recording.records(RecordType.SAMPLE):
                w.write(record.replace(callchain=[5, 6, 7], misc=1))
    expected = [
        b.record("COMM", pid=7, tid=7, comm="a-longer-name", sample_id={"id": 0, "cpu": 1}),
        b.sample(100, chain=(5, 6, 7), misc=1),
        b.sample(110, id=12, cpu=1, chain=(5, 6, 7), misc=1),
    ]
    assert not broken(check_file(tmp_path / "out"))
    with perfconform.open(tmp_path / "out") as copy:
        assert [record.raw for record in copy.records()] == expected
        (attribute,) = copy.attributes
        assert (len(attribute.raw), attribute["exclude_hv"], attribute.ids[2]) == (96, 1, 13)
        assert {n: f.value for n, f in copy.features.items()} == {"hostname": b"x" * 100}


@pytest.mark.parametrize("compressed", [False, True])
def test_a_mask_selects_records_with_their_payloads_and_the_index_follows(compressed):
    b, out = Builder(), io.BytesIO()
    records = [b.sample(1), b.auxtrace(b"a" * 8), b.sample(2), b.auxtrace(b"b" * 16), b.sample(3)]
    stored = b.file([b.compressed(b"".join(records))], features={"compressed": ZSTD})
    with opened(stored) as recording, Writer.like(recording, out, compressed=compressed) as writer:
        (batch,) = recording.batches()
        writer.write_batch(batch, np.array([1, 0, 0, 1, 1, 1], bool))
    with opened(out.getvalue()) as copy:
        assert [raw + payload for raw, payload in contents(copy)] == records[2:]
        (trace,) = copy.records(RecordType.AUXTRACE)
        assert copy.features["auxtrace"].value == [{"file_offset": trace.offset, "sz": trace.size}]


def test_file_mode_goes_to_a_stream_that_cannot_go_back():
    packed = io.BytesIO()
    with (
        opened(Builder().file()) as recording,
        gzip.open(packed, "wb") as stream,
        Writer.like(recording, stream) as writer,
    ):
        for record in recording.records():
            writer.write(record)
    assert check(gzip.decompress(packed.getvalue())).counts == check(Builder().file()).counts


def test_a_path_is_never_overwritten_and_not_left_half_written(tmp_path):
    (tmp_path / "old").write_text("old")
    with pytest.raises(FileExistsError):
        Writer(tmp_path / "old")
    with pytest.raises(ValueError, match="not one record"), Writer(tmp_path / "new") as writer:
        writer.write(b"\1" * 8)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old", "old")]


@pytest.mark.parametrize(
    ("type", "changes", "message"),
    [
        (RecordType.COMM, {"pid": 2**40}, "pid cannot hold"),
        (RecordType.COMM, {"comm": "text"}, "comm cannot hold 'text': it takes bytes"),
        (RecordType.COMM, {"comm": b"a\0b"}, "cannot hold a NUL"),
        (RecordType.COMM, {"name": b"x"}, "has no field name"),
        (RecordType.COMM, {"sample_id": {"stream_id": 1}}, "has no field stream_id"),
        (RecordType.NAMESPACES, {"link_info": []}, "0 entries, and its count says 7"),
        (RecordType.SAMPLE, {"callchain": [0] * 9000}, "at most 65535 bytes"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(type, changes, message):
    with opened(Builder().file()) as recording, pytest.raises(ValueError, match=message):
        next(recording.records(type)).replace(**changes)


def test_what_a_file_cannot_hold_is_refused():
    with opened(Builder(">", [event(size=64)]).file()) as big:
        with pytest.raises(ValueError, match="other byte order"):
            Writer(io.BytesIO(), big.attributes)
        with pytest.raises(ValueError, match="config3 lies past the end"):
            big.attributes[0].replace(config3=1)
        with pytest.raises(ValueError, match="no room for the HOSTNAME feature"):
            long = big.features["hostname"].replace(b"x" * 70000)
            Writer.like(big, io.BytesIO(), features=[long], mode="pipe")
    with pytest.raises(ValueError, match="announces 8 bytes of payload, and has 3"):
        Writer(io.BytesIO()).write(Builder().auxtrace(bytes(8))[:-8], b"abc")


def test_a_refused_payload_leaves_no_trace():
    b, out = Builder(), io.BytesIO()
    with opened(b.file()) as recording, Writer.like(recording, out) as writer:
        for record, payload in (b.comm(), b"abc"), (b.auxtrace(bytes(8))[:-8], None):
            with pytest.raises(ValueError, match="bytes of payload"):
                writer.write(record, payload)
        writer.write(b.sample())
    with opened(out.getvalue()) as copy:
        assert [record.raw for record in copy.records()] == [b.sample()]
    with pytest.raises(ValueError, match="closed"):
        writer.write(b.sample())


def test_a_payload_that_is_cut_short_ends_the_writer(tmp_path):
    b = Builder()
    with perfconform.open(io.BytesIO(b.pipe([b.auxtrace(bytes(16))[:-8]])), on_damage=id) as cut:
        writer = Writer.like(cut, tmp_path / "out")
        with pytest.raises(ValueError, match="announces 16 bytes of payload, and has 8"):
            writer.write(next(cut.records(RecordType.AUXTRACE)))
        writer.close()
    assert not list(tmp_path.iterdir())


def test_a_late_change_to_the_features_of_a_pipe_is_not_passed_over(tmp_path):
    with opened(Builder().file()) as recording:
        writer = Writer.like(recording, tmp_path / "out", mode="pipe")
        writer.features["hostname"] = recording.features["hostname"].replace(b"public")
        with pytest.raises(ValueError, match="written first"):
            writer.close()
    assert not list(tmp_path.iterdir())


def test_a_wrong_byte_order_or_entry_is_a_value_error():
    with pytest.raises(ValueError, match="little or big"):
        Writer(io.BytesIO(), byte_order="<")
    with opened(Builder().file()) as recording, pytest.raises(ValueError, match="lacks 'misc'"):
        recording.features["build_id"].replace([{}])


def test_a_weight_that_lacks_a_part_does_not_become_zero():
    b = Builder(events=[event("IP WEIGHT_STRUCT")])
    with opened(b.file([b.frame(RecordType.SAMPLE, b.pack("QQ", 1, 2**40))])) as recording:
        (sample,) = recording.records()
    with pytest.raises(ValueError, match="weight lacks 'var2_w'"):
        sample.replace(weight={"var1_dw": 1, "var2": 5})
