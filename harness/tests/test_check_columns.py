"""The rules that judge whole batches find what a reader of one record at a time does."""

import io
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from perfdata_builder import SLOTS, ZSTD, Builder, check, findings, patched

import perfconform
from perfconform import RecordType
from perfconform.files.rules import namespaces, synthesis
from perfconform.perfdata import walk

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
orders = st.sampled_from([Builder("<"), Builder(">")])


def count(report, rule):
    return sum(1 + finding.repeats for finding in findings(report, rule))


def records_of(data):
    with perfconform.open(io.BytesIO(data)) as recording:
        return list(recording.records())


@seeded
@given(orders, st.lists(st.lists(st.sampled_from(b"\0\0ab"), max_size=24).map(bytes), max_size=12))
def test_strings(b, texts):
    texts = [text.ljust(len(text) // 8 * 8 + 8, text[-1:] or b"\0") for text in texts]
    report = check(b.file([patched(b.comm("x" * (len(t) - 1), time=9), 16, t) for t in texts]))
    assert count(report, "string.terminated") == sum(0 not in text for text in texts)
    assert count(report, "string.padding") == sum(0 in text.rstrip(b"\0") for text in texts)


changes = st.tuples(
    st.integers(0, 6), st.sampled_from([0, 4, 5]), st.sampled_from([0, 9, *(i for _, i in SLOTS)])
)


@seeded
@given(orders, st.lists(st.lists(changes, max_size=3), max_size=12))
def test_namespace_slots(b, records):
    slots = [[*SLOTS] for _ in records]
    for own, changed in zip(slots, records, strict=True):
        for index, *slot in changed:
            own[index] = tuple(slot)
    report = check(b.file([b.namespaces(own, time=9) for own in slots]))
    wrong = [namespaces._contradiction(sum(own, ())) for own in slots]
    assert count(report, "namespaces.slots") == len([*filter(None, wrong)])


described = st.tuples(
    st.sampled_from(["comm", "fork", "namespaces"]),
    st.fixed_dictionaries({"pid": st.integers(0, 2), "time": st.sampled_from([0, 0, 5])}),
) | st.tuples(
    st.just("mmap2"),
    st.fixed_dictionaries(
        {
            "path": st.sampled_from(["/a", "/aaaaaaabbbbbbbb", "bbbbbbbb/aaaaaaa"]),
            "addr": st.sampled_from([0, 4096]),
            "time": st.sampled_from([0, 0, 5]),
        }
    ),
)
markers = st.sampled_from([("init", {}), ("round", {})])


def duplicates_one_by_one(records):
    """The places of the first two records, for the first thing that each subject has twice."""
    ends = [r for r in records if r.type in (RecordType.FINISHED_INIT, RecordType.FINISHED_ROUND)]
    init = records.index(ends[0]) if ends and ends[0].type == RecordType.FINISHED_INIT else 0
    seen, found = {}, {}
    for index, record in enumerate(records):
        if record.sample_id and (index < init or not record.sample_id["time"]) and record["tid"]:
            subject = record.type, record["pid"]
            is_map = record.type == RecordType.MMAP2
            key = subject, is_map and (record["addr"], record["filename"])
            if seen.setdefault(key, record) is not record:
                found.setdefault(subject, f"{seen[key].place} and {record.place};")
    return list(found.values())


@seeded
@given(orders, st.lists(described | described | markers, min_size=8, max_size=30), st.booleans())
def test_records_that_are_synthesized_twice_across_batches(b, kinds, compressed):
    # A batch may end at any AUXTRACE record.
    records = [getattr(b, kind)(**fields) + b.auxtrace(b"") for kind, fields in kinds]
    if compressed:
        records = [b.compressed(b"".join(records))]
    data = b.file(records, features={"compressed": ZSTD})
    with patch.object(walk, "WINDOW", 800):
        found = [finding.message for finding in findings(check(data), "synth.once")]
    expected = duplicates_one_by_one(records_of(data))
    assert len(found) == len(expected)
    assert all(places in message for places, message in zip(expected, found, strict=True))


@seeded
@given(orders, st.lists(st.integers(1, 12), min_size=1, max_size=30), st.integers(0, 8))
def test_a_full_ledger_still_knows_the_first_records(b, pids, room):
    data = b.file([b.comm(pid=pid, tid=pid, time=0) for pid in pids])
    with patch.object(synthesis, "MOST_REMEMBERED", room):
        found = [finding.message.split()[1] for finding in findings(check(data), "synth.once")]
    remembered = list(dict.fromkeys(pids))[:room]
    assert sorted(map(int, found)) == sorted(pid for pid in remembered if pids.count(pid) > 1)
