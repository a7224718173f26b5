"""`perfconform diff --exact`."""

import gzip
import json

import pytest
from perfdata_builder import ZSTD, Builder, event, patched

from perfconform.cli import main

b = Builder()
SAMPLES = [b.sample(time) for time in range(100, 140)]


@pytest.fixture
def diff(tmp_path, capsys):
    def diff(first, second, text=False):
        paths = tmp_path / "a", tmp_path / "b"
        for path, data in zip(paths, (first, second), strict=True):
            path.write_bytes(data)
        status = main(["diff", "--exact", *["--json"] * (not text), *map(str, paths)])
        out = capsys.readouterr().out
        if text:
            return out
        found = json.loads(out)["differences"]
        assert status == bool(found)
        return found

    return diff


def brief(found):
    return [(each["subject"], each["detail"], each["a"], each["b"]) for each in found]


def test_a_changed_field_has_its_offset_on_both_sides(diff):
    first, second = b.file(SAMPLES), b.file([b.round(), *SAMPLES[:9], b.sample(7), *SAMPLES[10:]])
    added, changed = diff(first, second)
    assert brief([added, changed]) == [
        ("record 0, FINISHED_ROUND", "", None, "present"),
        ("record 9, SAMPLE", "time", "109", "7"),
    ]
    at = first.index(SAMPLES[9]) + 32
    assert (changed["a_at"]["offset"], changed["b_at"]["offset"]) == (at, at + 8)
    assert f"A at {at:#x}: 109\n    B at {at + 8:#x}: 7\n" in diff(first, second, text=True)


def test_a_wrong_count_and_a_longer_list_are_said_briefly(diff):
    plain = b.file([b.sample()])
    assert brief(diff(plain, b.file([b.sample(nr=900)]))) == [
        ("record 0, SAMPLE", "callchain.nr", "2", "900")
    ]
    longer = diff(plain, b.file([b.sample(chain=range(1, 50))]))
    assert [each["detail"] for each in longer] == ["header.size", "callchain[2]"]


def test_dropped_and_exchanged_records(diff):
    assert brief(diff(b.file(SAMPLES), b.file(SAMPLES[:5] + SAMPLES[7:]))) == [
        (f"record {number}, SAMPLE", "", "present", None) for number in (5, 6)
    ]
    assert len(diff(b.file(SAMPLES), b.file(SAMPLES[:-1]))) == 1
    assert diff(b.file(SAMPLES), b.file([SAMPLES[1], SAMPLES[0], *SAMPLES[2:]]))


@pytest.mark.parametrize("mode", ["file", "pipe"])
@pytest.mark.parametrize("step", [43, pytest.param(7, marks=pytest.mark.slow)])
def test_no_changed_byte_of_content_goes_unseen(diff, mode, step):
    records = [b.comm(), b.sample(), b.frame(99, b"unknown."), b.auxtrace(b"payload.")]
    data = b.file(records, mode=mode, features={"cmdline": None})
    for at in range(data.index(b.attr()), len(data), step):
        assert diff(data, patched(data, at, bytes([data[at] ^ 0x10]))), at


def test_attributes_and_features(diff):
    other = b.with_events(event(flags=["sample_id_all", "inherit"], ids=[11, 13]))
    assert brief(
        diff(b.file([b.round()]), other.file([b.round()], features={"hostname": "x"}))
    ) == [
        ("attribute 0", "inherit", "0", "1"),
        ("attribute 0", "ids[1]", "12", "13"),
        ("HOSTNAME", "", '"host"', '"x"'),
    ]


def test_blocks_and_places_are_no_content(diff):
    def compressed(piece, ratio):
        records = [b.compressed(b"".join(SAMPLES), piece=piece)]
        return b.file(records, features={"compressed": ZSTD | {"ratio": ratio}})

    assert diff(compressed(40, 3), gzip.compress(compressed(1000, 4))) == []
    assert brief(diff(compressed(40, 3), b.file(SAMPLES))) == [("COMPRESSED", "", "present", None)]


def test_another_mode_or_byte_order_is_one_difference(diff):
    without = {"features": {"build_id": None}}
    assert brief(diff(b.file(**without), b.pipe(**without))) == [("mode", "", "file", "pipe")]
    for mode in "file", "pipe":
        found = diff(b.file(mode=mode), Builder(">").file(mode=mode))
        assert brief(found) == [("byte order", "", "little", "big")]


def test_a_payload_inside_compressed_records(diff):
    first, second = (b.file([b.compressed(b.auxtrace(b"1234567" + end))]) for end in (b"8", b"9"))
    assert brief(diff(first, second)) == [
        ("record 0, AUXTRACE", "byte 7 of the payload", "38", "39")
    ]


def test_the_list_ends(diff):
    later = [b.sample(time) for time in range(200, 240)]
    assert len(diff(b.file(SAMPLES), b.file(later))) == 20
    assert "there are more" in diff(b.file(SAMPLES), b.file(later), text=True)
