"""refperf's reader. `perfconform readers` judges the fields that it decodes."""

import random
from collections import Counter
from contextlib import nullcontext

import pytest
import zstandard
from convert_tools import basic, builder

from refperf.abi import Feature, RecordType
from refperf.reader import (
    Damage,
    Decoder,
    Event,
    Incomplete,
    Recording,
    event_name,
    framing,
    parse_attr,
    split_records,
)


def opened(tmp_path, data):
    (tmp_path / "perf.data").write_bytes(data)
    return Recording(tmp_path / "perf.data")


def test_every_record_of_a_real_file_is_counted_and_decoded(corpus_entry, corpus_file):
    recording = Recording(corpus_file)
    counts = Counter()
    has_text = "stderr text" in (corpus_entry["oddity"] or "")
    with pytest.raises(Incomplete) if has_text else nullcontext():
        for record in recording.records():
            recording.decoder.decode(record)
            counts[str(record.type)] += 1
    assert counts == corpus_entry["counts"]


def test_live_records_need_only_the_attribute():
    b = builder()
    data = b.sample(5, ip=0x1000, cpu=3) + b.comm(
        "name", tid=8, time=6, cpu=1, sample_id={"tid": 7}
    )
    decoder = Decoder([Event(parse_attr(b.attr(), "little"))], "little")
    trailer = {"pid": 7, "tid": 7, "time": 6, "cpu": 1}
    assert [decoder.decode(record) for record in split_records(data, "little")] == [
        {"ip": 0x1000, "pid": 7, "tid": 7, "time": 5, "cpu": 3},
        {"pid": 7, "tid": 8, "comm": b"name", "sample_id": trailer},
    ]


@pytest.mark.parametrize("order", "<>")
def test_bulk_framing_is_not_misled_by_data_that_looks_like_headers(tmp_path, order):
    chance = random.Random(1)
    b = builder(order=order)
    data, offsets = bytearray(), []
    for _ in range(30_000):
        offsets.append(len(data))
        decoys = (b.frame(9, size=8 * chance.randrange(6)) for _ in range(4))
        body = b"".join(decoys)[: 8 * chance.randrange(5)]
        if chance.random() < 0.0002:
            data += b.frame(9, bytes(4))
        else:
            data += b.frame(chance.choices([9, 3, 68, 99], [9000, 500, 500, 1])[0], body)
    assert len(data) > framing._BULK_BYTES
    recording = opened(tmp_path, b.file([data]))
    start = recording.header.data.offset
    assert [record.offset - start for record in recording.records()] == offsets


def test_a_pipe_takes_in_its_header_records_once(tmp_path):
    b = builder(basic(ids=[4], name="mine"), event_desc=True)
    recording = opened(tmp_path, b.pipe([b.sample(1)]))
    assert [event.name for event in recording.events] == [b"mine"]
    assert list(recording.records()) == list(recording.records())
    assert len(recording.events) == 1


def test_highly_compressed_data_comes_in_bounded_blocks(tmp_path):
    b = builder()
    packed = zstandard.compress(b.frame(RecordType.THROTTLE, bytes(0x8000 - 8)) * 4000)
    recording = opened(tmp_path, b.file([b.record("COMPRESSED2", data=packed.hex())]))
    blocks = [(len(block.starts), len(block.data)) for block in recording.blocks()]
    assert sum(count for count, _ in blocks) == 4001
    assert max(size for _, size in blocks) < 24 << 20


def test_an_empty_data_section_is_not_an_unfinished_recording(tmp_path):
    recording = opened(tmp_path, builder(hostname="box").file([]))
    assert (list(recording.records()), recording.features) == ([], {Feature.HOSTNAME: b"box"})


@pytest.mark.parametrize(
    ("type", "config", "flags", "name"),
    [
        (0, 0, [20], b"cycles"),
        (0, 1, [], b"instructions:HG"),
        (1, 0, [5, 6, 20], b"cpu-clock:uH"),
        (0, 0, [16, 20], b"cycles:ppH"),
        (3, 0x10002, [20], b"LLC-load-misses"),
        (4, 0xC0, [20], b"raw 0xc0"),
        (9, 0, [], b"unknown attr type: 9"),
    ],
)
def test_an_event_without_a_name_gets_perfs(type, config, flags, name):
    b = builder(basic(type=type, config=config))
    attr = b.attr({"flags": sum(1 << bit for bit in flags)})
    assert event_name(Event(parse_attr(attr, "little"))) == name


def test_a_file_cut_at_any_byte_is_damaged(tmp_path):
    b = builder(basic(ids=[1], name="event"), event_desc=True)
    whole = b.file([b.sample(1), b.sample(2)])
    for size in range(len(whole)):
        with pytest.raises(Damage):
            list(opened(tmp_path, whole[:size]).records())
