"""The writer: copies, changes, both modes and compression."""

import io
from pathlib import Path

import pytest
from perfdata_builder import broken

import perfconform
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


def test_a_real_recording_is_copied_exactly_and_its_values_survive_encoding(corpus_file):
    assert_copy_is_exact(corpus_file)
    assert_values_survive_encoding(corpus_file)
