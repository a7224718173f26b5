"""The shipped reader fixtures: that they are current, cover the format, and are what they claim."""

import json
import re
from itertools import product

import pytest

import perfconform_images as images
from perfconform.cli import main
from perfconform.readers.builder.descriptions import build_all
from perfconform.readers.builder.store import expected_text
from perfconform.readers.builder.transcribe import transcribe
from perfconform.readers.fixtures import FIXTURES, load_fixtures
from perfconform.readers.generated import generate
from perfconform.readers.protocol import FIELDS

ALL = load_fixtures()
VALID = [fixture for fixture in ALL if fixture.valid]
REAL = [fixture for fixture in ALL if fixture.group == "real"]
LINES = [line for fixture in VALID for line in fixture.lines]


def each(fixtures):
    return pytest.mark.parametrize("fixture", fixtures, ids=lambda fixture: fixture.name)


def canonical(lines):
    return sorted(json.dumps(line, sort_keys=True) for line in lines)


def stored_files(path):
    parts = {part.name: part for part in path.iterdir()} if path.is_dir() else {"data": path}
    return {name: part.read_bytes() for name, part in parts.items()}


def test_the_stored_fixtures_are_what_the_descriptions_build():
    built = list(build_all())
    assert {b.name for b in built} == {f.name for f in ALL if f not in REAL}
    for fixture in built:
        path = FIXTURES / f"{fixture.name}.data"
        assert path.with_suffix(".json").read_text("utf-8") == expected_text(fixture.expected)
        if not re.search("compressed|zstd", fixture.name):  # Those bytes are zstd's to choose.
            assert stored_files(path) == fixture.files, fixture.name


def test_there_are_many_small_fixtures_and_no_two_are_the_same():
    contents = {b"".join(stored_files(fixture.path).values()) for fixture in ALL}
    assert len(contents) == len(ALL) >= 80
    assert sum(path.stat().st_size for path in FIXTURES.rglob("*")) < 5_000_000


def test_the_invalid_fixtures_are_the_damage_group():
    assert {fixture.name for fixture in ALL if not fixture.valid} == {
        fixture.name for fixture in ALL if fixture.group == "damage"
    }


def test_built_fixtures_have_the_features_that_perf_always_writes_but_for_one():
    features = [(f.name, line) for f in VALID for line in f.lines if line["kind"] == "features"]
    bare = [name for name, line in features if line.keys() < {"kind", *FIELDS["features"]}]
    assert [name for name in bare if not name.startswith("real-")] == ["order-no-features"]


@pytest.mark.slow
def test_the_generated_fixtures_conform_and_hold_what_they_say(tmp_path, capsys):
    for fixture in generate(tmp_path):
        assert main(["check", "--strict", str(fixture.path)]) == 0, capsys.readouterr().out
        if fixture.name != "size-samples":  # refperf and every perf confirm that one.
            stated = [line for line in fixture.lines if line["kind"] != "by_place"]
            assert canonical(transcribe(fixture.path)) == canonical(stated), fixture.name


def test_the_fixtures_hold_every_field_of_the_protocol_and_no_other():
    held = {(line["kind"], name) for line in LINES for name in line if name != "kind"}
    assert held == {(kind, name) for kind, names in FIELDS.items() for name in names}


def test_every_sample_bit_and_attribute_size_has_a_fixture():
    events = [line for line in LINES if line["kind"] == "event"]
    assert {event["sample_type"] for event in events} >= {1 << bit for bit in range(25)}
    sizes = {64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 176}
    assert {event["size"] for event in events} > sizes


def test_each_catalog_perf_recorded_on_each_catalog_kernel():
    for perf, kernel in product([s.replace("x", "*") for s in images.SERIES], repeat=2):
        assert list(FIXTURES.glob(f"real-perf-{perf}-linux-{kernel}-*.data")), (perf, kernel)


@each(REAL)
def test_a_real_recording_has_samples_and_names_nothing_outside_its_guest(fixture):
    (features,) = (line for line in fixture.lines if line["kind"] == "features")
    assert features["hostname"] == "guest"
    assert fixture.lines[-1]["SAMPLE"] >= 5
    paths = re.findall(r'"(/[^"]+)"', json.dumps(fixture.lines))
    assert paths
    own = "/run/|//anon|/bin/busybox"
    if "_" in fixture.name:  # a guest of another architecture, with a /usr of its own
        own += r"|/usr/bin/perf$|/usr/lib/(aarch64|s390x)-linux-gnu/"
    assert [p for p in paths if not re.match(own, p)] == []


@each(VALID)
def test_the_harness_reads_what_the_fixture_holds(fixture):
    stored = [{name: line[name] for name in line if name != "trace"} for line in fixture.lines]
    assert canonical(transcribe(fixture.path)) == canonical(stored)


@each(ALL)
def test_check_tells_valid_from_invalid(fixture, capsys):
    assert main(["check", str(fixture.path)]) == (0 if fixture.valid else 1), capsys.readouterr()
