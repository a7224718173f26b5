"""`repair` on each kind of damage."""

import gzip
import io
import json
import random
from contextlib import suppress
from pathlib import Path

import pytest
from perfdata_builder import ZSTD, Builder, broken, check, event, patched

import perfconform
import perfconform_suites.reading
from perfconform import RecordType
from perfconform.cli import main
from perfconform.files.perf_versions.catalog import PERFS, Target
from perfconform.files.repair.repair import CannotRepair, repair_file
from perfconform.results.rule import Level

FIXTURES = Path(perfconform_suites.reading.__file__).with_name("fixtures")
B = Builder()
SAMPLES = [B.sample(100 + n, cpu=1) for n in range(12)]

HOPELESS = """
    attr-past-record cut-in-attr cut-in-header cut-in-ids cut-in-magic cut-pipe-in-attr
    empty header-size magic no-attr text
"""
SAVED = {
    0: "compressed2-size cut-in-payload not-zstd raw-size short-sample",
    1: """branch-count cut-in-record cut-in-record-header cut-pipe-in-record
        cut-pipe-in-record-header group-count stack-size""",
    2: """callchain-count callchain-count-wraps cut-between-records record-past-file record-size-0
        record-size-0-pipe record-size-4 unknown-id""",
}
"""How many samples are whole. In every other damaged fixture, three are."""


def repaired(data, target=None):
    """The result, which must conform, and what was said of it."""
    out = io.BytesIO()
    changes = repair_file(io.BytesIO(data), out, target).changes
    assert not broken(check(out.getvalue()), Level.REQUIRED)
    return out.getvalue(), [f"{c.action} {c.what}: {c.reason}" for c in changes]


def raw(data, *types):
    with perfconform.open(io.BytesIO(data)) as recording:
        return [record.raw for record in recording.records(*types or [RecordType.SAMPLE])]


def features(data):
    with perfconform.open(io.BytesIO(data)) as recording:
        return {name: feature.value for name, feature in recording.features.items()}


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("damage-*.data")), ids=lambda p: p.stem)
def test_each_damaged_fixture_gives_its_whole_samples_or_nothing(path, tmp_path, capsys):
    name, out = path.stem.removeprefix("damage-"), tmp_path / "out.data"
    status = main(["repair", str(path), "-o", str(out), "--json"])
    report = json.loads(capsys.readouterr().out)
    if name in HOPELESS.split():
        assert status == 1 and report["error"].startswith("nothing can be saved: ")
        assert not any(tmp_path.iterdir())
    else:
        whole = next((number for number, names in SAVED.items() if name in names.split()), 3)
        assert status == 0 and report["changes"] and len(raw(out.read_bytes())) == whole
        assert not broken(check(out.read_bytes()), Level.REQUIRED)


def small_file(kind):
    """A file, and where each of its samples is whole."""
    builder = Builder(events=[event(size=64)], features={"compressed": ZSTD})
    stored = SAMPLES[:2]
    if kind == "compressed":
        stored = [B.compressed(b"".join(stored))]
    data = builder.file(stored, mode="pipe" if kind == "pipe" else "file")
    ends = [data.index(part) + len(part) for part in stored]
    return data, ends * (2 // len(ends))


@pytest.mark.parametrize("kind", ["file", "pipe", "compressed"])
@pytest.mark.parametrize("step", [37, pytest.param(1, marks=pytest.mark.slow)])
def test_a_cut_anywhere_keeps_exactly_the_whole_samples(kind, step):
    data, ends = small_file(kind)
    for size in range(0, len(data), step):
        whole = [sample for sample, end in zip(SAMPLES, ends, strict=False) if end <= size]
        try:
            assert raw(repaired(data[:size])[0]) == whole
        except CannotRepair:
            assert not whole


def test_a_file_that_conforms_is_copied_as_it_is():
    assert repaired(B.file()) == (B.file(), [])
    assert repaired(gzip.compress(B.pipe()))[0] == B.pipe()


def test_a_zeroed_tail_takes_the_record_that_it_starts_in():
    data = B.file(SAMPLES)
    at = data.index(SAMPLES[9]) + 30
    result, changes = repaired(data[:at].ljust(len(data), b"\0"))
    assert raw(result) == SAMPLES[:9]
    assert any("zeros have taken the place of records" in change for change in changes)


def test_the_records_after_a_hole_are_found():
    data = B.file(SAMPLES)
    result, _ = repaired(patched(data, data.index(SAMPLES[1]), bytes(2 * len(SAMPLES[1]))))
    assert raw(result) == SAMPLES[:1] + SAMPLES[3:] and features(result) == features(data)


def test_what_looks_like_a_sample_inside_a_cut_record_is_not_saved():
    data = B.pipe([SAMPLES[0], B.frame(120, b"".join(SAMPLES[1:]) + bytes(8))])
    assert raw(repaired(data[:-8])[0]) == SAMPLES[:1]


def test_text_is_taken_out_of_a_stream():
    text = b"[ perf record: Woken up 1 times to write data ]\n"
    result, changes = repaired(text + B.pipe([*SAMPLES[:5], text, *SAMPLES[5:], text]))
    assert raw(result) == SAMPLES
    assert [change.split(" bytes")[0] for change in changes] == ["dropped 48"] * 3


@pytest.mark.parametrize("text", [b"done\n", b"[ perf record: Woken up 1 times to write data ]\n"])
@pytest.mark.parametrize("step", [7, pytest.param(1, marks=pytest.mark.slow)])
def test_text_inside_a_record_costs_that_record_alone(text, step):
    before, torn, after = SAMPLES[:2], SAMPLES[2], SAMPLES[3:] * 60
    for at in range(3, len(torn), step):
        result, _ = repaired(B.pipe([*before, torn[:at] + text + torn[at:], *after]))
        assert raw(result) == before + after, at


@pytest.mark.parametrize("feature", [{"osrelease": b""}, {"nrcpus": B.pack("II", 2**30, 1)}])
def test_an_impossible_feature_is_dropped_alone(feature):
    result, changes = repaired(B.file(features=feature))
    assert features(result).keys() == features(B.file()).keys() - feature.keys()
    assert len(changes) == 1


def test_damaged_samples_among_sound_ones_are_dropped_alone():
    bad = B.sample(nr=9)
    result, changes = repaired(B.file([part for s in SAMPLES for part in (s, bad)]))
    assert raw(result) == SAMPLES
    assert changes == ["dropped 12 SAMPLE records: damaged (sample.layout)"]


def test_a_feature_that_contradicts_the_attributes_is_dropped_alone():
    other = B.with_events(event(config=5)).feature("event_desc")
    result, changes = repaired(B.file(features={"event_desc": other}))
    assert features(result) == features(B.file())
    assert [change.partition(":")[0] for change in changes] == ["dropped the EVENT_DESC feature"]


def test_late_records_are_kept_and_the_rounds_dropped():
    samples = [B.sample(500), B.sample(600), B.sample(100)]
    result, _ = repaired(B.file([samples[0], B.round(), samples[1], *[B.round()] * 2, samples[2]]))
    assert raw(result, RecordType.SAMPLE, RecordType.FINISHED_ROUND) == samples


def test_an_id_of_two_attributes_is_given_to_neither():
    two = B.with_events(event(ids=[11, 12]), event(ids=[12, 13]))
    samples = [two.sample(id=id) for id in (11, 12, 13)]
    assert raw(repaired(two.file(samples))[0]) == samples[::2]


def test_attributes_that_perf_inject_wrote_over_the_first_records_are_taken_apart():
    data = B.file(SAMPLES)
    with perfconform.open(io.BytesIO(data)) as recording:
        end = recording.header.data.end
    data = patched(data, 40, B.pack("QQ", 104, end - 104))
    assert broken(check(data)) == {"section.overlap"}
    assert repaired(data)[0] == repaired(B.file(SAMPLES))[0]


def test_records_are_not_taken_for_attributes():
    at = B.file(SAMPLES).index(SAMPLES[1])
    with pytest.raises(CannotRepair):
        repaired(B.file(SAMPLES, overwrite={"header.attrs.offset": at}))


def test_a_killed_recording_of_a_tracepoint_gets_a_format_without_fields_of_its_own():
    builder = B.with_events(event(type=2, config=300))
    data = builder.file(SAMPLES, overwrite={"header.data.size": 0})
    result, changes = repaired(data[: data.index(SAMPLES[-1]) + len(SAMPLES[-1])])
    (format,) = features(result)["tracing_data"]["formats"]
    assert (format.id, [field.name for field in format.fields]) == (300, [b"common_type"])
    assert raw(result) == SAMPLES and any("an empty format" in change for change in changes)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_a_mutated_file_is_repaired_or_refused(seed):
    chance = random.Random(seed)
    outcomes = 0
    for _ in range(20):
        data = bytearray(chance.choice([B.file(), B.pipe(), small_file("compressed")[0]]))
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        with suppress(CannotRepair):
            repaired(bytes(data), chance.choice([None, *(Target(p.release) for p in PERFS)]))
            outcomes += 1
    assert outcomes >= 10


def test_the_command_lists_its_changes_and_spares_other_files(tmp_path, capsys):
    source, out = str(FIXTURES / "damage-unfinished.data"), tmp_path / "out.data"
    assert main(["check", source]) == 1 and "`perfconform repair" in capsys.readouterr().out
    assert main(["repair", source, "-o", str(out)]) == 0
    text, written = capsys.readouterr().out, out.read_bytes()
    assert "rebuilt the size of the data section" in text and "with 3 samples" in text
    assert main(["repair", source, "-o", str(out)]) == 2
    assert main(["repair", str(tmp_path / "absent"), "-o", str(out), "--force"]) == 2
    assert main(["repair", str(FIXTURES / "damage-text.data"), "-o", str(out), "--force"]) == 1
    assert out.read_bytes() == written and [*tmp_path.iterdir()] == [out]


def test_the_decompression_limit_leaves_no_file(tmp_path):
    source, out = str(FIXTURES / "framing-compressed.data"), tmp_path / "out.data"
    assert main(["repair", source, "-o", str(out), "--max-decompressed", "8"]) == 3
    assert not out.exists()
