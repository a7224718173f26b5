"""The public reader."""

import gzip
import io
import subprocess
import sys

import pytest
from perfdata_builder import FORMATS, NO_PID, SLOTS, Builder

import perfconform
from perfconform import FormatError, RecordType, perfdata


@pytest.fixture(params="<>", scope="module", ids=["little", "big"])
def b(request):
    return Builder(request.param)


@pytest.fixture(params=["file", "pipe"])
def mode(request):
    return request.param


@pytest.fixture(scope="module")
def samples(b):
    return [b.sample(time, chain=range(time % 9)) for time in range(1, 3000)]


def opened(data, **options):
    return perfconform.open(io.BytesIO(data), **options)


def test_importing_the_package_does_not_load_the_reader():
    code = "import sys, perfconform; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_package_exports_the_readers_names():
    assert perfconform.__all__ == perfdata.__all__
    assert all(getattr(perfconform, name) is getattr(perfdata, name) for name in perfdata.__all__)


def test_attributes_and_features(b, mode):
    features = {"event_desc": True, 99: b"unknown!"}
    with opened(getattr(b, mode)(features=features)) as recording:
        (attribute,) = recording.attributes
        values = {name: feature.value for name, feature in recording.features.items()}
        assert recording.mode == mode
    assert (attribute.name, attribute.ids) == (b"cpu-clock", [11, 12])
    assert (attribute["sample_id_all"], attribute["disabled"], attribute["config4"]) == (1, 0, 0)
    assert values["hostname"] == b"host"
    assert values["cmdline"] == [b"perf", b"record"]
    assert values["nrcpus"] == {"nr_cpus_available": 2, "nr_cpus_online": 2}
    assert values["build_id"][0]["build_id"] == bytes(range(20))
    assert values["feature_99"] == b"unknown!"


def test_records(b, mode):
    with_id = {"build_id": bytes(range(20)).hex(), "overwrite": {"build_id-count": 16}}
    records = [b.namespaces(time=3), b.mmap2(**with_id), b.sample(9, pid=NO_PID), b.round()]
    data = getattr(b, mode)(records)
    with opened(data) as recording:
        namespaces, mapping, sample, _ = list(recording.records())[-4:]
        assert sample.attribute == recording.attributes[0]
    assert [(slot["dev"], slot["ino"]) for slot in namespaces["link_info"]] == SLOTS
    assert (namespaces.time, namespaces.sample_id["identifier"]) == (3, 0)
    assert (mapping["build_id"], mapping["filename"]) == (bytes(range(16)), b"/bin/sleep")
    assert (sample["pid"], sample["callchain"], sample.time, sample.misc) == (-1, [1, 2], 9, 2)
    assert data[sample.offset :][: sample.size] == sample.raw == records[2]
    assert namespaces.offset_of("link_info[3].ino") == namespaces.offset + 24 + 3 * 16 + 8
    assert namespaces.span("sample_id") == range(136, 168)


@pytest.mark.parametrize("type", [RecordType.COMPRESSED, RecordType.COMPRESSED2])
def test_records_span_compressed_chunks(b, mode, type, samples):
    data = getattr(b, mode)([b.compressed(b"".join(samples), name=type.name, piece=501)])
    with opened(data) as recording:
        found = list(recording.records(RecordType.SAMPLE))
        containers = {record.offset for record in recording.records(type)}
    assert [record.raw for record in found] == samples
    assert found[1].place.inner_offset == len(samples[0])
    assert len(containers) > 5 and {record.offset for record in found} <= containers


def test_payloads_outside_the_size(b):
    tracing, aux = b.feature("tracing_data", FORMATS), b.sample() * 100_000
    announced = b.record("HEADER_TRACING_DATA", formats=FORMATS)
    with opened(b.pipe([announced, b.auxtrace(aux), b.sample()])) as recording:
        first, second, _ = recording.records(66, 71, 9)
        assert (recording.payload(first), recording.payload(second)) == (tracing, aux)
        (event,) = recording.features["tracing_data"].value["formats"]
    assert (event.system, event.name, event.id) == (b"sched", b"tick", 300)
    assert [(f.name, f.offset, f.signed) for f in event.fields] == [
        (b"comm", 8, False),
        (b"path", 24, True),
    ]


def test_the_feature_bitmap_of_a_32_bit_big_endian_recorder():
    with opened(Builder(">").file(word_size=32)) as recording:
        assert list(recording.features) == ["build_id", "hostname", "nrcpus", "cmdline"]


def test_a_directory_is_read_in_numeric_order(b, tmp_path):
    (tmp_path / "data").write_bytes(b.file([b.comm()]))
    for number in range(11):
        (tmp_path / f"data.{number}").write_bytes(b.compressed(b.sample(number)) * (number != 4))
    with perfconform.open(tmp_path) as recording:
        found = [(record.place.file, record.time) for record in recording.records(9)]
        assert recording.mode == "directory"
    assert found == [(f"data.{number}", number) for number in range(11) if number != 4]


def test_a_gzip_stream_is_read_through_and_left_open(b, tmp_path):
    path = tmp_path / "perf.data.gz"
    path.write_bytes(gzip.compress(b.file()))
    with gzip.open(path) as stream:
        with perfconform.open(stream) as recording:
            assert len(list(recording.records())) == len(b.usual_records())
        assert not stream.closed


def test_damage_raises_after_the_records_before_it(b):
    with opened(b.pipe([b.sample(), b.frame(9, size=0)])) as recording:
        records = recording.records(9)
        assert next(records).time == 100
        with pytest.raises(FormatError, match="has size 0"):
            next(records)


def test_on_damage_lets_reading_go_on(b):
    data, errors = b.pipe()[:-4], []
    with opened(data, on_damage=errors.append) as recording:
        assert len(list(recording.records(9))) == 2
    assert [(error.rule, error.offset) for error in errors] == [("record.size", len(data) - 4)]


def test_the_fields_of_a_damaged_record_raise(b):
    with opened(b.file([b.sample(nr=2**64 - 1)])) as recording:
        (record,) = recording.records()
    assert record.damage.actual == str(2**64 - 1)
    with pytest.raises(FormatError, match="callchain has a count"):
        record["ip"]
