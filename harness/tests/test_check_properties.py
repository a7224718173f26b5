"""What must hold for any bytes at all."""

import io
import itertools
import tracemalloc
from functools import cache
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from perfdata_builder import FORMATS, ZSTD, Builder, broken, check, event, findings, patched

import perfconform
from perfconform.files.check import check_file
from perfconform.files.diff import differences, outline
from perfconform.perfdata.framing import Splitter
from perfconform.readers.builder import blob, tracing
from perfconform.results.rule import Level

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=250)
orders = st.sampled_from([Builder("<"), Builder(">")])
EXTREMES = [0, 1, 4, 7, 8, 9, 64, 81, 0xFFFF, 2**31, 2**32 - 1, 2**61, 2**63, 2**64 - 8, 2**64 - 1]


@cache
@patch.object(blob, "STRING_ALIGNMENT", 16)
@patch.object(tracing, "PAGE_HEADER", "page")
def rich(b, mode):
    """Any byte of it may be cut or changed, so it has little padding and little free text."""
    records = [
        *b.usual_records(),
        b.auxtrace(bytes(16)),
        b.compressed(b.sample(200) + b.comm(time=210), piece=40),
    ]
    features = {"tracing_data": FORMATS, "event_desc": True, "compressed": ZSTD}
    return getattr(b, mode)(records, features=features)


@st.composite
def mutants(draw):
    b = draw(orders)
    data = rich(b, draw(st.sampled_from(["file", "pipe"])))
    for _ in range(draw(st.integers(1, 4))):
        width = draw(st.sampled_from([1, 2, 4, 8]))
        at = draw(st.integers(0, len(data) // width - 1)) * width
        number = draw(st.sampled_from(EXTREMES) | st.integers(0, len(data)))
        word = b.pack({1: "B", 2: "H", 4: "I", 8: "Q"}[width], number % 256**width)
        data = patched(data, at, word)
    return data


@pytest.mark.parametrize("order", "<>")
@pytest.mark.slow
def test_a_file_cut_at_any_byte_breaks_a_required_rule(order):
    data = rich(Builder(order), "file")
    assert not broken(check(data))
    for size in range(len(data)):
        assert broken(check(data[:size]), Level.REQUIRED), size


@pytest.mark.slow
def test_a_stream_cut_at_any_byte_breaks_one_unless_it_ends_with_a_record():
    data = rich(Builder(), "pipe")
    with perfconform.open(io.BytesIO(data)) as recording:
        stored = [record for record in recording.records() if record.place.inner_offset is None]
    between = {record.offset for record in stored[1:]}
    for size in set(range(len(data))) - between:
        report = check(data[:size])
        assert broken(report, Level.REQUIRED), size
        assert sum(report.counts.values()) >= sum(r.offset + r.size <= size for r in stored)


def check_and_peak(stream):
    tracemalloc.start()
    try:
        return check_file(stream), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["samples", "payloads", "compressed"])
def test_a_long_stream_takes_little_memory(kind):
    b = Builder()
    samples = b.sample(chain=range(100)) * 1200
    megabyte = b.auxtrace(samples) if kind == "payloads" else samples
    body = b.compressed(megabyte * 60) if kind == "compressed" else megabyte * 120
    features = {"compressed": ZSTD | {"mmap_len": 64 << 20}}
    report, peak = check_and_peak(io.BytesIO(b.pipe([], features=features) + body))
    assert not broken(report) and not report.incomplete
    assert peak < 50 << 20


@seeded
@given(mutants())
def test_a_mutant_is_judged_in_printable_words_and_little_memory(data):
    report, peak = check_and_peak(io.BytesIO(data))
    assert peak < 8 << 20
    for _, finding in report.findings:
        assert isinstance(finding.offset, int)
        assert all(
            text.isprintable() for text in (finding.message, finding.actual, *finding.excerpt)
        )


@seeded
@given(mutants())
def test_check_finds_whatever_damage_the_reader_does(data):
    errors = []
    try:
        with perfconform.open(io.BytesIO(data), on_damage=errors.append) as recording:
            errors += filter(None, [record.damage for record in recording.records()])
            errors += filter(None, [feature.damage for feature in recording.features.values()])
    except perfconform.FormatError as error:
        errors.append(error)
    else:
        assert differences(outline(io.BytesIO(data)), outline(io.BytesIO(data))) == []
    assert not errors or broken(check(data), Level.REQUIRED)


@settings(seeded, max_examples=400)
@given(
    b=orders,
    bits=st.sets(st.integers(0, 24), max_size=4) | st.sets(st.sampled_from([4, 5, 10, 11, 12, 13])),
    read_format=st.integers(0, 31),
    branches=st.sampled_from([0, 1 << 17, 1 << 19, 5 << 17]),
    words=st.lists(st.sampled_from([0, 0, 0, 1, 2, 4, 6, 8, 4 << 32, 2**61]), max_size=24),
)
def test_columns_and_records_agree_on_which_samples_fit(b, bits, read_format, branches, words):
    attr = {
        "attrs.1.sample_type": sum(1 << bit for bit in bits),
        "attrs.1.read_format": read_format,
        "attrs.1.branch_sample_type": branches,
    }
    b = b.with_events(event(ids=[], sample_regs_user=3, sample_regs_intr=1))
    samples = [b.frame(9, b.pack(f"{n}Q", *words[:n])) for n in range(len(words) + 1)]
    data = b.file(samples, overwrite=attr)
    with perfconform.open(io.BytesIO(data)) as recording:
        misfits = sum(record.damaged or record.spare > 0 for record in recording.records())
    assert sum(1 + f.repeats for f in findings(check(data), "sample.layout")) == misfits


@seeded
@given(
    b=orders,
    kinds=st.lists(st.tuples(st.sampled_from([9, 9, 68, 80, 200]), st.integers(0, 5)), max_size=9),
    odd=st.integers(0, 7),
    chunk=st.integers(50, 5000),
)
def test_records_are_found_among_lookalikes_in_chunks_of_any_size(b, kinds, odd, chunk):
    lookalikes = b.frame(9, size=16) + b.frame(68)
    stretches = [[b.frame(type, lookalikes * size)] * 20 for type, size in kinds]
    records = [record for stretch in stretches for record in (*stretch, b.frame(99, bytes(odd)))]
    stream = b"".join(records)
    splitter = Splitter(b.byte_order, 0, perfconform.Place, print)
    starts = [
        run.position + start
        for at in range(0, len(stream), chunk)
        for run in splitter.feed(stream[at : at + chunk])
        for start in run.starts
    ]
    splitter.finish()
    assert starts == [0, *itertools.accumulate(map(len, records))][:-1]


@pytest.mark.parametrize("payload", [0, 12, 70_000, 9 << 20])
def test_counts_and_offsets_hold_across_windows(payload, tmp_path):
    b = Builder()
    samples = b.sample(chain=range(101)) * 4900
    whole = b"".join([b.pipe([]), samples, b.auxtrace(bytes(payload)), samples * 3])
    (tmp_path / "perf.data").write_bytes(whole + b.sample()[:-8])
    report = check_file(tmp_path / "perf.data")
    assert (report.counts[9], report.counts[71]) == (4 * 4900, 1)
    assert [f.offset for rule, f in report.findings if rule.id == "record.size"] == [len(whole)]
