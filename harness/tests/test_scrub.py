"""`perfconform scrub`: nothing private gets through, and counts and findings stay."""

import io
import random
import re
import struct
import subprocess
from pathlib import Path

import pytest
from marked_recording import (
    HEX,
    IN_KERNEL,
    IN_USER,
    KERNEL,
    MARK,
    MODULE,
    TEXT,
    assert_private,
    marked,
    opened,
    with_expanded,
)
from perfdata_builder import NO_PID, ZSTD, Builder, broken, check, event, patched

import perfconform
import perfconform_images
import perfconform_suites
from perfconform import RecordType
from perfconform.cli import main
from perfconform.files.check import check_file
from perfconform.files.scrub import allowed, names, scrub
from perfconform.files.scrub.survey import IN_THE_KERNEL, KERNEL_BASE
from perfconform.perfdata import features, fields, layouts
from perfconform.perfdata.constants import CONTAINERS
from perfconform.perfdata.record import build_record

SUITES = Path(perfconform_suites.__file__).parent
SHIPPED = sorted([*SUITES.glob("reading/fixtures/*.data"), *SUITES.glob("conversion/*.data")])


def scrubbed(data):
    out = io.BytesIO()
    scrub(io.BytesIO(data) if isinstance(data, bytes) else data, out)
    return out.getvalue()


def assert_same_verdict(original, copy):
    before, after = check_file(original), check(copy)
    assert after.counts == before.counts
    assert broken(after) == broken(before)


def perf_counts(path):
    command = [perfconform_images.perf("6.12").executable, "report", "--stats", "-fi", path]
    output = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout
    return re.findall(rb"SAMPLE events: +(\d+)", output)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("mode", ["file", "pipe"])
@pytest.mark.parametrize("order", "<>")
def test_a_marker_in_every_place_is_nowhere_in_the_copy(order, mode, compressed):
    original = marked(order, mode, compressed, private=True)
    assert with_expanded(original).count(MARK) > 90
    assert not broken(check(original), "required")
    copy = scrubbed(original)
    assert_private(copy)
    assert_same_verdict(io.BytesIO(original), copy)


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_perf_counts_the_sample_among_the_markers(mode, tmp_path):
    (tmp_path / "copy").write_bytes(scrubbed(marked(mode=mode)))
    command = [perfconform_images.perf("7.x").executable, "report", "-Dfi", tmp_path / "copy"]
    dump = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout
    assert dump.count(b"PERF_RECORD_SAMPLE(") == 1


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_no_cut_or_changed_byte_lets_the_marker_through(mode):
    chance = random.Random(1)
    original = marked(mode=mode, private=True)
    for _ in range(100):
        at = chance.randrange(104, len(original))
        assert_private(scrubbed(original[:at]))
        assert_private(scrubbed(patched(original, at, bytes([chance.randrange(256)]))))


B = Builder()
LINE = MARK * 3 + b"\n"


def with_slack():
    data = B.file(gap=64)
    return patched(data, struct.unpack_from("<Q", data, 40)[0] - 16, MARK * 2) + b"\0" + MARK


DAMAGED = {
    "text between records": B.pipe([B.sample(), LINE, B.sample()]),
    "text before a stream": LINE + B.pipe(),
    "text after a file": B.file() + LINE,
    "text inside a record": B.pipe([B.sample()[:16], MARK * 9, B.sample()[16:], B.sample()]),
    "slack": with_slack(),
    "a second recording": B.pipe() + B.pipe([B.comm(TEXT)]),
    "a cut record": B.pipe([B.sample(), B.mmap2("/" + TEXT * 9)[:-30]]),
    "a cut payload": B.pipe([B.sample(), B.auxtrace(MARK * 9)[:-8]]),
    "a zeroed tail": B.pipe([B.sample(), B.mmap2("/" + TEXT * 9)[:-60], bytes(500)]),
    "a record of size 0": B.file([B.sample(), B.frame(3, MARK * 4, size=0)]),
    "no trailer": B.file([B.frame(3, bytes(8) + MARK * 6 + b"\0" * 8)[:-8] + MARK[:7] + b"\0"]),
    "a sample of another layout": B.file([B.frame(9, B.pack("Q", 11) + MARK * 8, misc=2)]),
    "a sample of no event": B.file([B.frame(9, MARK * 8, misc=2)]),
    "a feature that is text": B.file(features={"cmdline": MARK * 9, "build_id": MARK * 9}),
    "a cut inside compressed data": B.file(
        [B.compressed(B.sample() + B.mmap2("/" + TEXT * 9)[:-30])], features={"compressed": ZSTD}
    ),
    "no zstd": B.file([B.record("COMPRESSED", data=HEX * 4)] * 2, features={"compressed": ZSTD}),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_damage_stays_and_what_it_hides_does_not(damage):
    original = DAMAGED[damage]
    assert MARK in with_expanded(original)
    assert broken(check(original))
    copy = scrubbed(original)
    assert_private(copy)
    # A record that is misread has text for its CPU number, and that cannot stay.
    assert broken(check(copy)) == broken(check(original)) - {"cpu.exists"}
    assert check(copy).counts.get(9) == check(original).counts.get(9)


@pytest.mark.parametrize("shift", range(8))
def test_other_data_that_is_taken_for_attributes_is_not_kept(shift):
    data = B.file(features={"hostname": TEXT * 40})
    copy = scrubbed(patched(data, 24, B.pack("QQ", data.index(MARK) + shift, 2 * 144)))
    assert not any(MARK[at : at + 3] in copy for at in range(6))
    assert "attr.size" in broken(check(copy))


def test_text_that_has_overwritten_numbers_is_not_kept():
    records = [patched(B.namespaces(), 27, MARK * 3), B.sample()]
    assert_private(scrubbed(Builder(">").pipe([patched(Builder(">").comm(), 34, MARK)])))
    assert_private(scrubbed(B.file(records, features={"nrcpus": MARK})))


@pytest.mark.slow
def test_every_shipped_recording_keeps_its_counts_and_findings():
    compared = 0
    for path in SHIPPED:
        if not path.is_dir() and check_file(path).summary:
            assert_same_verdict(path, scrubbed(path))
            compared += 1
    assert compared > 190


@pytest.mark.slow
def test_a_real_recording_keeps_its_counts_and_findings(corpus_file, tmp_path):
    copy = tmp_path / "copy"
    copy.write_bytes(scrubbed(corpus_file))
    assert_same_verdict(corpus_file, copy.read_bytes())
    assert perf_counts(copy) == perf_counts(corpus_file)


@pytest.mark.parametrize(
    "name", ["framing-directory-compressed", "real-perf-6.12-linux-6.12-directory"]
)
def test_a_directory_becomes_one_file_with_the_same_records(name):
    path = SUITES / "reading" / "fixtures" / f"{name}.data"
    before, after = check_file(path), check(scrubbed(path))
    for type in before.counts.keys() - {*CONTAINERS, RecordType.FINISHED_ROUND}:
        assert after.counts[type] == before.counts[type]
    assert broken(after) == broken(before)


def test_kernel_addresses_move_with_their_mappings():
    with opened(scrubbed(marked())) as copy:
        image, module = copy.records(RecordType.MMAP)
        (symbol,), (sample,) = copy.records(RecordType.KSYMBOL), copy.records(RecordType.SAMPLE)
    assert image["addr"] == image["pgoff"] == KERNEL_BASE
    assert (image["filename"], image["len"]) == (b"[kernel.kallsyms]_text", 0x1000000)
    assert sample["ip"] == KERNEL_BASE + 0x123
    moved = [KERNEL_BASE + 5, module["addr"] + 6, symbol["addr"] + 7]
    assert sample["callchain"] == [IN_KERNEL, *moved, IN_USER, 0x400010, 0]
    assert sample["raw"] == bytes(28)


def old_kernel_map(text):
    place = {"addr": 0, "len": 2**64 - 1 - text % 4096, "pgoff": text}
    return [B.of_task("MMAP", misc=1, pid=NO_PID, filename="[kernel.kallsyms]_stext", **place)]


def stretched_kernel_map(text):
    place = {"addr": text, "len": 2**64 - 1 - text, "pgoff": text}
    return [B.of_task("MMAP", misc=1, pid=NO_PID, filename="[kernel.kallsyms]_text", **place)]


@pytest.mark.parametrize("maps", [old_kernel_map, stretched_kernel_map, lambda _: []])
@pytest.mark.parametrize("base", [KERNEL, 0xC1000000])
def test_the_copy_is_the_same_wherever_the_kernel_was_loaded(maps, base):
    def copy(text):
        samples = [B.sample(ip=text + 99, misc=mode, chain=[text + 7]) for mode in (1, 2)]
        return scrubbed(B.file(maps(text) + samples))

    assert copy(base) == copy(base + 0x1A00000)


@pytest.mark.parametrize("end", [MODULE, MODULE - 1, 0xFFFFFFFFBFFFFFFF, 2**64 - 1])
@pytest.mark.parametrize("with_pgoff", [True, False])
def test_a_kernel_close_to_its_modules_does_not_tell_how_close(end, with_pgoff):
    def copy(text):
        image = {"addr": text, "len": end - text, "pgoff": text * with_pgoff}
        module = {"addr": MODULE, "len": 4096, "pgoff": 0}
        maps = [B.of_task("MMAP", misc=1, pid=NO_PID, filename="k", **m) for m in (image, module)]
        chain = [text + 7, MODULE + 7, MODULE - 4096]
        return scrubbed(B.file([*maps, B.sample(ip=text + 99, misc=1, chain=chain)]))

    assert copy(KERNEL) == copy(0xFFFFFFFFBD000000) == copy(0xFFFFFFFFBE200000)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("address", [KERNEL, 0xFFFFFFE43F680800, 0xFFFFB849D9760000])
def test_a_kernel_address_that_is_taken_for_a_number_is_not_kept(order, address):
    b = Builder(order)
    word = b.pack("Q", address)
    as_id = Builder(order, [event(ids=[11, address])]).file()
    unaligned = {features.BITS["compressed"]: bytes(3) + word * 3}
    cut = [b.sample(), b.record("LOST", id=11, lost=address), b.sample()[:-8]]
    for original in as_id, b.file([b.sample(address)]), b.file(cut, features=unaligned):
        assert word in original
        assert (address >> 16).to_bytes(6, b.byte_order)[1:5] not in scrubbed(original)


def test_a_damaged_file_keeps_numbers_that_have_ones_in_them():
    numbers = [0xFFFF80, 0x12_FFFF_8000, 2**64 - 1, 2**64 - 2**32 + 7]
    records = [B.record("LOST", id=11, lost=number) for number in numbers]
    with opened(scrubbed(B.pipe([*records, B.sample()[:-8]]))) as copy:
        assert [record["lost"] for record in copy.records(RecordType.LOST)] == numbers


def test_an_unmapped_address_is_kept_only_as_a_user_samples_own():
    samples = [B.sample(ip=0x7F00_0000_1234, chain=[0x7F00_0000_1234, KERNEL])]
    with opened(scrubbed(B.file(samples))) as copy:
        (sample,) = copy.records()
    assert (sample["ip"], sample["callchain"]) == (0x7F00_0000_1234, [0, IN_THE_KERNEL])


def test_times_of_day_keep_their_distances_and_lose_their_date():
    today = 1_790_000_000 * 10**9
    with opened(scrubbed(B.file([B.comm(), B.sample(today), B.sample(today + 25)]))) as copy:
        assert [record.time for record in copy.records()] == [0, 10**9, 10**9 + 25]


def test_equal_names_and_build_ids_stay_equal_and_different_ones_different():
    comms = ["a", "b", "a", "ab", "a-long-name", "b-long-name", "a-long-name", ""]
    records = [B.comm(name, pid=10 + pid) for pid, name in enumerate(comms)]
    mapped = {"addr": 4096, "len": 4096, "pgoff": 0, "prot": 5, "flags": 2}
    records += [
        B.of_task("MMAP2", build_id=bytes(range(20)).hex(), filename="/bin/sleep", **mapped)
    ]
    with opened(scrubbed(B.file(records))) as copy:
        *threads, mapping = copy.records()
        (entry,) = copy.features["build_id"].value
    new = [thread["comm"] for thread in threads]
    assert [new.index(name) for name in new] == [comms.index(name) for name in comms]
    assert entry["filename"] == mapping["filename"] != b"/bin/sleep"
    assert entry["build_id"] == mapping["build_id"] != bytes(range(20))


def test_stand_ins_fit_and_differ_when_short_or_too_many_to_remember(monkeypatch):
    monkeypatch.setattr(names, "_MOST_REMEMBERED", 300)
    given = [bytes([byte]) for byte in range(1, 256)] + [b"/%020d" % n for n in range(200)]
    stand_in = names.Names().stand_in
    new = [stand_in(name) for name in given]
    assert new == [stand_in(name) for name in given]
    assert len(set(new)) == len(given)
    assert all(len(b) // 8 * 8 <= len(a) <= len(b) for a, b in zip(new, given, strict=True))


def test_a_tracepoint_keeps_its_id_and_the_layout_of_its_fields():
    path = SUITES / "conversion" / "tracepoints.data"

    def described(recording):
        formats = recording.features["tracing_data"].value["formats"]
        layout = [(f.id, [(x.offset, x.size, x.signed) for x in f.fields]) for f in formats]
        return layout, [sample["raw"][:2] for sample in recording.records(RecordType.SAMPLE)]

    with perfconform.open(path) as original, opened(scrubbed(path)) as copy:
        assert described(copy) == described(original)
    assert b"sched" not in scrubbed(path)


def test_a_field_or_feature_that_the_reader_learns_later_is_not_kept(monkeypatch):
    record = {"id": fields.U64, "secret": fields.sized(fields.U64), "lost": fields.U64}
    feature = fields.group(nr_cpus_available=fields.U32, nr_cpus_online=fields.U32, new=fields.U64)
    monkeypatch.setitem(layouts.LAYOUTS, RecordType.LOST, record | {"more": fields.REST})
    monkeypatch.setitem(features.FEATURES, 7, ("nrcpus", feature))
    monkeypatch.setitem(features.FEATURES, 50, ("new", fields.U64))
    b = Builder(events=[event(flags=[])])
    # The two are of one size, and have `lost` in different places.
    values = [{"secret": MARK, "more": MARK * 2}, {"secret": MARK * 3, "more": b""}]
    records = [build_record(2, {"id": 11, "lost": 5} | each, "little") for each in values]
    copy = scrubbed(b.file(records, features={"nrcpus": b.pack("II", 2, 2) + MARK, 50: MARK}))
    assert_private(copy)
    assert copy.count(b.pack("Q", 5)) == 2


def test_every_listed_feature_exists():
    assert allowed.FEATURES.keys() <= features.BITS.keys()


def test_the_command_says_what_it_kept(tmp_path, capsys):
    source, out = tmp_path / "perf.data", tmp_path / "out.data"
    source.write_bytes(marked())
    assert main(["scrub", str(source), "-o", str(out)]) == 0
    said = capsys.readouterr().out
    assert "SAMPLE: identifier, ip, pid, tid, time, addr, cpu, period, callchain" in said
    assert '"6.1.0" "[kernel.kallsyms]_text"' in said
    assert_private(out.read_bytes() + said.encode())
    assert source.read_bytes() == marked()


@pytest.mark.parametrize(
    ("content", "flags", "status", "message"),
    [
        (None, [], 2, "cannot open"),
        (LINE, [], 1, "not a perf.data file"),
        (marked(compressed=True), ["--max-decompressed", "10"], 3, "--max-decompressed"),
    ],
    ids=["absent", "text", "limit"],
)
def test_a_file_that_cannot_be_scrubbed_leaves_nothing(
    content, flags, status, message, tmp_path, capsys
):
    source = tmp_path / "perf.data"
    if content:
        source.write_bytes(content)
    assert main(["scrub", str(source), "-o", str(tmp_path / "out"), *flags]) == status
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [source] * bool(content)
