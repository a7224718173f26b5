"""What `refperf data convert` makes of records that no shipped recording holds."""

import random
import re
from functools import partial

import pytest
from convert_tools import basic, builder, converted, raw, tracepoint
from perfdata_builder import NO_PID, event

from refperf.abi import RecordType
from refperf.bulk import intake, sorter
from refperf.bulk.arrays import Pieces
from refperf.bulk.ordered import in_bulk
from refperf.cli import main
from refperf.ctf.strings import encode_strings
from refperf.ctf.text import encode_string
from refperf.reader import Damage, Recording, framing
from refperf.reader.ordered import in_memory


@pytest.fixture(params="<>", ids=["little", "big"])
def order(request):
    return request.param


@pytest.fixture
def small_batches(monkeypatch):
    for module, name, size in (
        (framing, "BLOCK_BYTES", 500),
        (intake, "BATCH_BYTES", 500),
        (sorter, "BATCH_BYTES", 700),
        (sorter, "RUN_ENTRIES", 50),
        (sorter, "PAGE_ENTRIES", 4),
        (sorter, "MERGED_ENTRIES", 20),
    ):
        monkeypatch.setattr(module, name, size)


def after_pid(line):
    return line.partition("perf_pid = 7, ")[2].removesuffix(" }")


def numbers(name, lines):
    return [int(re.search(rf"\b{name} = (\w+)", line)[1], 0) for line in lines]


def test_every_field_that_perf_converts(tmp_path, order):
    names = "ADDR ID STREAM_ID PERIOD CALLCHAIN BRANCH_STACK REGS_USER STACK_USER WEIGHT DATA_SRC"
    b = builder(
        basic(f"{names} TRANSACTION", branch_sample_type=[], sample_stack_user=8), order=order
    )
    head = {"ip": 0xABC, "pid": NO_PID, "tid": 8, "addr": 1, "id": 2, "stream_id": 3, "cpu": 4}
    skipped = {"branches": [{"from": 9, "to": 9, "cycles": 9}], "abi_user": 0, "stack": "09" * 8}
    tail = {"weight": 6, "data_src": 7, "transaction": 8}
    sample = b.sample(50, **head, period=5, chain=(0xA, 0xB), **skipped, **tail)
    assert converted(tmp_path, b.file([sample])) == [
        "[00000000000000000050] cpu-clock:HG: { cpu_id = 4 }, { perf_ip = 0xABC, perf_tid = 8, "
        "perf_pid = -1, perf_id = 2, perf_stream_id = 3, perf_period = 5, perf_weight = 6, "
        "perf_data_src = 7, perf_transaction = 8, perf_callchain_size = 2, "
        "perf_callchain = [ [0] = 0xA, [1] = 0xB ] }"
    ]


@pytest.mark.parametrize("spread", [1, 20, 10**9])
def test_any_order_is_sorted_and_equal_times_keep_theirs(tmp_path, small_batches, spread):
    chance = random.Random(spread)
    b = builder(basic("CALLCHAIN"))
    samples = [(chance.randrange(3), chance.randrange(spread), ip) for ip in range(1500)]
    records = [b.sample(time, chain=[ip] * (ip % 5), cpu=cpu, ip=ip) for cpu, time, ip in samples]
    lines = converted(tmp_path, b.file(records))
    times = [int(line[1:21]) for line in lines]
    found = zip(numbers("cpu_id", lines), times, numbers("perf_ip", lines), strict=True)
    assert sorted(found, key=lambda sample: sample[0]) == sorted(samples)
    for line, ip in zip(lines, numbers("perf_ip", lines), strict=True):
        assert line.count(f"] = 0x{ip:X}") == ip % 5
    assert len(list((tmp_path / "trace").glob("perf_stream_*"))) == 3


@pytest.mark.parametrize(
    ("field", "codes", "values", "shown"),
    [
        (("short x", 0, 2, 1), "h", [-2], "x = -2"),
        (("unsigned long x", 0, 4, 0), "I", [2**32 - 1], "x = 0xFFFFFFFF"),
        (("const void * x", 0, 8, 0), "Q", [16], "x = 0x10"),
        (("u16 x[2]", 0, 4, 0), "2H", [1, 2], "x = [ [0] = 1, [1] = 2 ]"),
        (("int x[SOME + 1]", 0, 8, 1), "2i", [-1, 2], "x = [ [0] = -1, [1] = 2 ]"),
        (("char x[4]", 0, 4, 1), "8s", [b"fullmore"], 'x = "full"'),
        (("char x[]", 0, 0, 1), "5s", [b"rest"], 'x = "rest"'),
        (("__data_loc char[] x", 0, 4, 1), "I4x3s", [3 << 16 | 8, b"hi"], 'x = "hi"'),
        (("__rel_loc char[] x", 0, 4, 1), "I4x3s", [3 << 16 | 4, b"hi"], 'x = "hi"'),
        (
            ("__data_loc u32[] x", 0, 4, 0),
            "3I",
            [8 << 16 | 4, 5, 6],
            "x_len = 2, x = [ [0] = 5, [1] = 6 ]",
        ),
        (
            ("__data_loc cpumask_t x", 0, 4, 0),
            "IQ",
            [8 << 16 | 4, 3],
            "x_len = 1, x = [ [0] = 0x3 ]",
        ),
        (("struct odd x", 0, 3, 0), "3B", [1, 2, 3], "x = [ [0] = 1, [1] = 2, [2] = 3 ]"),
        (("int struct", 0, 4, 1), "i", [1], "struct = 1"),
        (("int perf_tid", 0, 4, 1), "i", [1], "perf_tid_dupl_1 = 1"),
        (("int _perf_tid", 0, 4, 1), "i", [1], "perf_tid_dupl_1 = 1"),
        (('int 9a"}b', 0, 4, 1), "i", [1], "9a__b = 1"),
    ],
)
def test_tracepoint_field(tmp_path, order, field, codes, values, shown):
    b = tracepoint(field, order=order)
    [line] = converted(tmp_path, b.file([b.sample(1, raw=raw(b.pack(codes, *values)))]))
    assert " test:point: " in line
    assert after_pid(line) == shown


def test_a_tracepoint_without_its_format_keeps_the_sample(tmp_path, order, capsys):
    b = builder(basic("RAW", type=2, config=5), order=order)
    assert numbers("perf_tid", converted(tmp_path, b.file([b.sample(1, raw=raw(b"data"))]))) == [7]
    assert "no tracing data describes 1 of the tracepoints" in capsys.readouterr().err


def test_bpf_output_of_a_32_bit_producer_is_not_padded_to_8_bytes(tmp_path, order):
    b = builder(basic("RAW", config=10), order=order)
    padded = [b.sample(time, raw=b.pack("II", 0xA, time).hex()) for time in (1, 2)]
    records = [b.frame(RecordType.SAMPLE, sample[8:-4]) for sample in padded]
    assert [after_pid(line) for line in converted(tmp_path, b.file(records))] == [
        f"raw_len = 2, raw_data = [ [0] = 0xA, [1] = 0x{time} ]" for time in (1, 2)
    ]


def group(order, readings, flags=()):
    """A file with a sample for each (time, tid, the leader's value, the member's value)."""
    attr = {
        "read_format": ["GROUP", "ID", "TOTAL_TIME_ENABLED"],
        "flags": ["sample_id_all", *flags],
    }
    leader = basic("PERIOD READ", name="leader", ids=[1], **attr)
    b = builder(leader, leader | {"name": "member", "ids": [2]}, order=order, event_desc=True)
    records = []
    for time, tid, first, second in readings:
        values = [{"value": first, "id": 1}, {"value": second, "id": 2}]
        records.append(
            b.sample(time, tid=tid, period=1, read={"time_enabled": 99, "values": values})
        )
    return b.file(records)


def test_counters_change_in_time_order_across_batches(tmp_path, order, small_batches):
    readings = [(time, 7, 10 * time, time // 2 * 3) for time in range(200, 0, -1)]
    lines = converted(tmp_path, group(order, readings))
    assert numbers("perf_period", [line for line in lines if "leader" in line]) == [10] * 200
    assert numbers("perf_period", [line for line in lines if "member" in line]) == [3] * 100


def test_an_inherited_counter_has_a_value_for_each_thread(tmp_path, order):
    readings = [(0, 7, 100, 0), (1, 8, 30, 0), (2, 7, 105, 0), (3, 8, 32, 0)]
    lines = converted(tmp_path, group(order, readings, ["inherit"]))
    assert numbers("perf_period", lines) == [100, 30, 5, 2]


@pytest.mark.parametrize("flags", [[], ["inherit"]], ids=["reset", "tid reused"])
def test_a_counter_that_falls_has_started_again_from_0(tmp_path, order, flags, capsys):
    readings = [(time, 7, value, 0) for time, value in enumerate([100, 30, 35, 0, 4], 1)]
    lines = converted(tmp_path, group(order, readings, flags))
    assert numbers("perf_period", lines) == [100, 30, 5, 4]
    assert main(["report", "-i", str(tmp_path / "perf.data")]) == 0
    assert re.search(
        r"Samples: 4 +of .*\n# Event count \(approx.\): 139\n", capsys.readouterr().out
    )


def test_a_deferred_call_chain_replaces_its_cookie(tmp_path, order):
    marker = 2**64 - 640
    b = builder(basic("CALLCHAIN", flags=["sample_id_all", "defer_callchain"]), order=order)
    samples = b.sample(1, chain=(0xA, marker, 0x77)), b.sample(2, chain=(marker, 0x78))
    deferred = b.of_task("CALLCHAIN_DEFERRED", cookie=0x77, ips=(0xB, 0xC), time=3, cpu=1)
    lines = converted(tmp_path, b.file([*samples, deferred]))
    chains = [re.findall(r"\] = (\w+)", line) for line in lines]
    assert [[int(ip, 16) for ip in ips] for ips in chains] == [[10, marker, 11, 12], [marker, 0x78]]


def test_namespaces_need_their_flag_and_keep_slots_of_a_newer_kernel(tmp_path, order):
    b = builder(order=order)
    slots = [(number, number + 1) for number in range(0, 16, 2)]
    data = b.file([b.namespaces(slots, tid=8, time=1, cpu=1, sample_id={"tid": 7})])
    assert converted(tmp_path, data, "--all") == []
    [line] = converted(tmp_path, data, "--all", "--namespaces")
    assert "{ pid = 7, tid = 8, nr_namespaces = 8, net_dev = 0, net_ino = 1, uts_dev = 2," in line
    assert line.endswith("cgroup_ino = 13, slot7_dev = 14, slot7_ino = 15 }")


def test_names_stay_text(tmp_path, order):
    name = b'a"; }; \\ \xff\n caf\xc3\xa9'.decode(errors="surrogateescape")
    b = builder(basic(name=name), order=order, hostname=name, event_desc=True)
    sample, comm = converted(tmp_path, b.file([b.sample(1), b.comm(name, time=2, cpu=1)]), "--all")
    assert r'] a"; }; \ \xff\x0a café: {' in sample
    assert comm.endswith(r'comm = "a\"; }; \\ \\xff\\x0a café" }')


def test_missing_and_unusable_times_and_cpus(tmp_path, order, capsys):
    b = builder(order=order)
    late, no_cpu = b.sample(2**64 - 2**32, ip=3), b.sample(9, ip=2, cpu=2**32 - 1)
    lines = converted(tmp_path, b.file([late, no_cpu, b.sample(2**64 - 1, ip=1)]))
    assert [int(line[1:21]) for line in lines] == [0, 9, 9]
    assert (numbers("perf_ip", lines), numbers("cpu_id", lines)) == ([1, 2, 3], [0, 0, 0])
    assert "1 of the records have a time too large" in capsys.readouterr().err


def test_samples_without_any_field(tmp_path, order):
    b = builder(event("", size=64, ids=[]), order=order)
    assert len(converted(tmp_path, b.file([b.sample()] * 2))) == 2


@pytest.mark.parametrize("seed", range(2))
def test_records_about_tasks_are_taken_in_bulk_as_they_are_one_by_one(seed, tmp_path, order):
    """Each has one byte changed, and some lack their first words."""
    chance = random.Random(seed)
    events = event(ids=[1]), event("IDENTIFIER IP TID TIME", ids=[2])
    b = builder(*events, order=order)
    kinds = b.comm, b.fork, b.mmap2, b.namespaces, partial(b.mmap2, build_id="ab" * 20)
    for number in range(60):
        which = chance.randrange(2)
        record = bytearray(chance.choice(kinds)(time=5 + number, event=which, id=1 + which))
        record[chance.randrange(8, len(record))] = chance.choice(b"\0\x07/A\xff")
        cut = chance.choice([0, 0, chance.randrange(len(record) // 8)]) * 8
        type, misc, _ = framing.HEADERS[b.byte_order].unpack_from(record)
        (path := tmp_path / "perf.data").write_bytes(
            b.file([b.frame(type, record[8 + cut :], misc)])
        )
        assert outcome(in_bulk(Recording(path), False)) == outcome(in_memory(Recording(path)))


def outcome(records):
    try:
        return [(each.record.data, each.time) for each in records]
    except Damage as damage:
        return str(damage)


def test_strings_are_encoded_in_bulk_as_they_are_one_by_one():
    chance = random.Random(1)
    fields = [bytes(chance.choices(b"aaaa ~\0\0\n\x7f\xc3\xa9", k=n % 9)) for n in range(500)]
    data, starts, sizes = encode_strings(Pieces.of(fields))
    found = [
        data[start : start + size].tobytes() for start, size in zip(starts, sizes, strict=True)
    ]
    assert found == [*map(encode_string, fields)]
