"""What `refperf data convert` makes of records that no shipped recording holds."""

import random
import re

import pytest
from convert_tools import BASIC, DEFER_CALLCHAIN, INHERIT, Builder, converted

from refperf.abi import Feature, ReadFormat, RecordType, SampleType
from refperf.ctf import intake, sorter
from refperf.reader import framing


@pytest.fixture(params="<>", ids=["little", "big"])
def built(request):
    return Builder(request.param)


@pytest.fixture
def small_batches(monkeypatch):
    for module, name, size in (
        (framing, "BLOCK_BYTES", 500),
        (intake, "BATCH_BYTES", 500),
        (sorter, "BATCH_BYTES", 700),
        (sorter, "RUN_BYTES", 5000),
        (sorter, "PAGE_BYTES", 300),
    ):
        monkeypatch.setattr(module, name, size)


def after_pid(line):
    return line.partition("perf_pid = 7, ")[2].removesuffix(" }")


def numbers(name, lines):
    return [int(re.search(rf"\b{name} = (\w+)", line)[1], 0) for line in lines]


def test_every_field_that_perf_converts(tmp_path, built):
    names = "ADDR ID STREAM_ID PERIOD CALLCHAIN BRANCH_STACK REGS_USER STACK_USER WEIGHT DATA_SRC"
    built.event(BASIC | sum(SampleType[name] for name in names.split()) | SampleType.TRANSACTION)
    head = built.pack("QiiQQQQI4xQ", 0xABC, -1, 8, 50, 1, 2, 3, 4, 5) + built.chain(0xA, 0xB)
    skipped = built.pack("4Q Q 3Q", 1, 9, 9, 9, 0, 8, 9, 8)
    built.record(RecordType.SAMPLE, head + skipped + built.pack("3Q", 6, 7, 8))
    assert converted(tmp_path, built.file()) == [
        "[00000000000000000050] cpu-clock:HG: { cpu_id = 4 }, { perf_ip = 0xABC, perf_tid = 8, "
        "perf_pid = -1, perf_id = 2, perf_stream_id = 3, perf_period = 5, perf_weight = 6, "
        "perf_data_src = 7, perf_transaction = 8, perf_callchain_size = 2, "
        "perf_callchain = [ [0] = 0xA, [1] = 0xB ] }"
    ]


@pytest.mark.parametrize("spread", [1, 20, 10**9])
def test_any_order_is_sorted_and_equal_times_keep_theirs(tmp_path, small_batches, spread):
    chance = random.Random(spread)
    built = Builder().event(BASIC | SampleType.CALLCHAIN)
    samples = [(chance.randrange(3), chance.randrange(spread), ip) for ip in range(1500)]
    for cpu, time, ip in samples:
        built.sample(time, built.chain(*[ip] * (ip % 5)), cpu=cpu, ip=ip)
    lines = converted(tmp_path, built.file())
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
def test_tracepoint_field(tmp_path, built, field, codes, values, shown):
    built.tracepoint(field).sample(1, built.raw(built.pack(codes, *values)))
    [line] = converted(tmp_path, built.file())
    assert " test:point: " in line
    assert after_pid(line) == shown


def test_a_tracepoint_without_its_format_keeps_the_sample(tmp_path, built, capsys):
    built.event(BASIC | SampleType.RAW, type=2, config=5).sample(1, built.raw(b"data"))
    assert numbers("perf_tid", converted(tmp_path, built.file())) == [7]
    assert "no tracing data describes 1 of the tracepoints" in capsys.readouterr().err


def test_bpf_output_of_a_32_bit_producer_is_not_padded_to_8_bytes(tmp_path, built):
    built.event(BASIC | SampleType.RAW, config=10)
    for time in 1, 2:
        body = built.pack("QiiQI4x3I", 0, 7, 7, time, 0, 8, 0xA, time)
        built.data += built.pack("IHH", RecordType.SAMPLE, 0, 8 + len(body)) + body
    assert [after_pid(line) for line in converted(tmp_path, built.file())] == [
        f"raw_len = 2, raw_data = [ [0] = 0xA, [1] = 0x{time} ]" for time in (1, 2)
    ]


def group(built, flags=()):
    for id in 1, 2:
        read_format = ReadFormat.GROUP | ReadFormat.ID | ReadFormat.TOTAL_TIME_ENABLED
        sample_type = BASIC | SampleType.PERIOD | SampleType.READ
        built.event(sample_type, ids=[id], read_format=read_format, flags=flags)
    built.name_events(b"leader", b"member")
    return lambda time, first, second, tid=7: built.sample(
        time, built.pack("7Q", 1, 2, 99, first, 1, second, 2), tid=tid
    )


def test_counters_change_in_time_order_across_batches(tmp_path, built, small_batches):
    read = group(built)
    for time in range(200, 0, -1):
        read(time, 10 * time, time // 2 * 3)
    lines = converted(tmp_path, built.file())
    assert numbers("perf_period", [line for line in lines if "leader" in line]) == [10] * 200
    assert numbers("perf_period", [line for line in lines if "member" in line]) == [3] * 100


def test_an_inherited_counter_has_a_value_for_each_thread(tmp_path, built):
    read = group(built, [INHERIT])
    for time, (value, tid) in enumerate([(100, 7), (30, 8), (105, 7), (32, 8)]):
        read(time, value, 0, tid)
    assert numbers("perf_period", converted(tmp_path, built.file())) == [100, 30, 5, 2]


def test_a_deferred_call_chain_replaces_its_cookie(tmp_path, built):
    marker = 2**64 - 640
    built.event(BASIC | SampleType.CALLCHAIN, flags=[DEFER_CALLCHAIN])
    built.sample(1, built.chain(0xA, marker, 0x77)).sample(2, built.chain(marker, 0x78))
    built.other(RecordType.CALLCHAIN_DEFERRED, built.pack("Q", 0x77) + built.chain(0xB, 0xC), 3)
    chains = [re.findall(r"\] = (\w+)", line) for line in converted(tmp_path, built.file())]
    assert [[int(ip, 16) for ip in ips] for ips in chains] == [[10, marker, 11, 12], [marker, 0x78]]


def test_namespaces_need_their_flag_and_keep_slots_of_a_newer_kernel(tmp_path, built):
    built.event().other(RecordType.NAMESPACES, built.pack("II17Q", 7, 8, 8, *range(16)), 1)
    assert converted(tmp_path, built.file(), "--all") == []
    [line] = converted(tmp_path, built.file(), "--all", "--namespaces")
    assert "{ pid = 7, tid = 8, nr_namespaces = 8, net_dev = 0, net_ino = 1, uts_dev = 2," in line
    assert line.endswith("cgroup_ino = 13, slot7_dev = 14, slot7_ino = 15 }")


def test_names_stay_text(tmp_path, built):
    name = b'a"; }; \\ \xff\n caf\xc3\xa9'
    built.features[Feature.HOSTNAME] = built.string(name)
    built.event().name_events(name).sample(1)
    built.other(RecordType.COMM, built.pack("II", 7, 7) + name + b"\0", 2)
    sample, comm = converted(tmp_path, built.file(), "--all")
    assert r'] a"; }; \ \xff\x0a café: {' in sample
    assert comm.endswith(r'comm = "a\"; }; \\ \\xff\\x0a café" }')


def test_missing_and_unusable_times_and_cpus(tmp_path, built, capsys):
    built.event().sample(2**64 - 2**32, ip=3).sample(9, ip=2, cpu=2**32 - 1).sample(2**64 - 1, ip=1)
    lines = converted(tmp_path, built.file())
    assert [int(line[1:21]) for line in lines] == [0, 9, 9]
    assert (numbers("perf_ip", lines), numbers("cpu_id", lines)) == ([1, 2, 3], [0, 0, 0])
    assert "1 of the records have a time too large" in capsys.readouterr().err


def test_samples_without_any_field(tmp_path, built):
    built.event(0).record(RecordType.SAMPLE).record(RecordType.SAMPLE)
    assert len(converted(tmp_path, built.file())) == 2
