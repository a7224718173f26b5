"""Events and sample fields, against a program whose every fault, write and call is known."""

import os
import random
import re
import time
from itertools import pairwise
from pathlib import Path

import pytest
import zstandard
from record_tools import (
    PAGES,
    address_of,
    counted_program,
    in_pages,
    perf,
    record,
    run,
)

import perfconform_images as images
from perfconform.perfdata import ReadFormat, SampleType
from refperf.record import cgroups, events, flags, records, registers
from refperf.record.compress import Compressor
from refperf.record.options import Options
from refperf.record.target import Target

pytestmark = pytest.mark.root

ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]  # Each CPU counts by itself.
FAULTS = ["-e", "page-faults:u", "-c1", "-d"]
FIRST_CONTEXT = 2**64 - 4095


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return counted_program(tmp_path_factory.mktemp("program") / "counted")


def planned(line):
    options = flags.parse(line.split(), Options())
    return events.plan(options, Target(options))[0]


@pytest.mark.parametrize(
    ("line", "size"),
    [
        ("-e {cs,faults}:S -g -d -W -R --all-cgroups", 64),
        ("-e cs,mem:0x1000", 72),
        ("-k realtime", 96),
        ("--call-graph dwarf", 96),
        ("-I", 104),
        ("-a --call-graph fp,4", 112),
    ],
)
def test_attributes_are_as_short_as_their_fields_allow(line, size):
    assert {len(event.attr) for event in planned(f"{line} true")} == {size}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-e cs,faults -G a", ["a", "a"]),
        ("-e cs,faults -G ,b", ["", "b"]),
        ("-e cs -G a -e faults", ["a", ""]),
        ("-e cs -G a -e faults -G b", ["a", "b"]),
    ],
)
def test_cgroups_go_with_events_as_in_perf(line, expected):
    assert [event.cgroup for event in planned(f"-a {line}")] == [*expected, ""]


def test_the_perf_event_hierarchy_is_found_in_either_version(tmp_path):
    for name in ("two", "o ne"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "cgroup.procs").touch()
    root = bytes(tmp_path)
    two = b"none %s/covered cgroup2 rw 0 0\nnone %s/two cgroup2 rw 0 0\n" % (root, root)
    one = b"none %s/o\\040ne cgroup rw,cpu,perf_event 0 0\n" % root
    other = one.replace(b",perf_event", b"")
    found = [cgroups.hierarchy(mounts) for mounts in (two + one, other + two, other)]
    assert found == [root + b"/o ne", root + b"/two", None]


@pytest.mark.parametrize(
    ("machine", "names", "some", "every"),
    [
        ("x86_64", "AX,ip,r8", 1 | 1 << 8 | 1 << 16, 0xFF0FFF),
        ("aarch64", "x29,sp,pc", 1 << 29 | 1 << 31 | 1 << 32, 2**33 - 1),
        ("s390x", "r15,fp0,pc", 1 << 15 | 1 << 16 | 1 << 33, 2**34 - 1),
    ],
)
def test_registers_have_the_numbers_of_the_abi(machine, names, some, every):
    assert (registers.mask(names, machine), registers.mask("", machine)) == (some, every)


def test_a_leader_reads_its_group(tmp_path, program):
    group = "both{page-faults,minor-faults}:Su"
    recording = record(tmp_path, "-e", group, "-c1", "-d", "--running-time", program)
    assert recording.features["group_desc"] == [{"name": b"both", "leader_idx": 0, "nr_members": 2}]
    assert ReadFormat.TOTAL_TIME_RUNNING & recording.events[0]["read_format"]
    assert [sample["addr"] for sample in in_pages(recording.samples_of(0))] == list(PAGES)
    assert recording.samples_of(1) == []
    names = perf("script", "-i", recording.path, "-F", "event").split()
    assert min(names.count("page-faults:"), names.count("minor-faults:")) > 100


def test_breakpoints_count_exactly(tmp_path, program):
    watched, inner = address_of("watched", program), address_of("inner", program)
    recording = record(tmp_path, "-de", f"mem:{watched:#x}/8:w:u,mem:{inner}:x", program)
    assert [sample["addr"] for sample in recording.samples_of(0)] == [watched] * 100
    assert [sample["ip"] for sample in recording.samples_of(1)] == [inner] * 100


def test_a_filter_is_for_the_events_before_it(tmp_path, program):
    calls = ["-e", "syscalls:sys_enter_getpgid"]
    filters = ["--filter", "pid > 0", "--filter", "pid != 77"]
    recording = record(tmp_path, *calls, *filters, *calls, program)
    assert [len(recording.samples_of(event)) for event in (0, 1)] == [50, 100]


def test_a_period_gives_one_sample_for_so_many_events(tmp_path, program):
    each = "faults/period=1,name=every/u,faults:u,faults/period=25/u,faults/freq=9/uP"
    recording = record(tmp_path, "-e", each, "-c10", "-d", program, prefix=ONE_CPU)
    assert [len(in_pages(recording.samples_of(event))) for event in range(3)] == [100, 10, 4]
    assert [event.name.decode() for event in recording.events] == ["every", *each.split(",")[2:]]
    by_frequency = recording.events[3]
    assert [by_frequency[field] for field in ("freq", "sample_period", "precise_ip")] == [1, 9, 3]


def test_each_switch_adds_its_field(tmp_path, program):
    switches = "--data-page-size --code-page-size --phys-data -W --transaction -R -P"
    more = ["--sample-identifier", "--user-regs=sp", "-Isp"]
    recording = record(tmp_path, *FAULTS, *switches.split(), *more, program)
    assert {bit.name for bit in SampleType(recording.events[0]["sample_type"])} == {
        *("IP", "TID", "TIME", "ADDR", "DATA_SRC", "DATA_PAGE_SIZE", "CODE_PAGE_SIZE", "PHYS_ADDR"),
        *("WEIGHT", "TRANSACTION", "RAW", "CPU", "PERIOD", "IDENTIFIER", "REGS_USER", "REGS_INTR"),
    }
    samples = in_pages(recording.of("SAMPLE"))
    assert [sample["period"] for sample in samples] == [1] * 100
    assert all(sample["code_page_size"] >= PAGES.step for sample in samples)


@pytest.mark.parametrize(
    ("switches", "modes", "depths"),
    [
        ("-g", {"kernel", "user"}, range(3, 128)),
        ("-g --user-callchains", {"user"}, range(2, 128)),
        ("-g --kernel-callchains", {"kernel"}, range(1, 128)),
        ("-g --user-callchains --call-graph fp,2", {"user"}, [2]),
    ],
)
def test_call_chains_hold_the_chosen_frames(tmp_path, program, switches, modes, depths):
    recording = record(tmp_path, "-e", "raw_syscalls:sys_enter", *switches.split(), program)
    chain = recording.of("SAMPLE")[-50]["callchain"]  # one of the 100 calls
    frames = [address for address in chain if address < FIRST_CONTEXT]
    assert {"kernel" if address >> 63 else "user" for address in frames} == modes
    assert len(frames) in depths


@pytest.mark.slow
@pytest.mark.parametrize("series", images.SERIES)
def test_each_perf_unwinds_a_dwarf_stack(tmp_path, series):
    program = counted_program(tmp_path / "frameless", "-fomit-frame-pointer")
    entered = f"mem:{address_of('inner', program)}:x"
    path = record(tmp_path, "-e", entered, "--call-graph", "dwarf,1024", program).path
    frames = perf("script", "-i", path, "-F", "ip,sym", executable=images.perf(series).executable)
    assert len(re.findall(r" inner\s+\w+ outer\s+\w+ main\n", frames)) == 100


def test_the_largest_samples_survive_compression(tmp_path, program):
    recording = record(tmp_path, *FAULTS, "--call-graph=dwarf,65528", "-z", "-m32M", program)
    assert [sample["addr"] for sample in in_pages(recording.of("SAMPLE"))] == list(PAGES)
    lines = perf("script", "-i", recording.path, "-G", "-F", "event").splitlines()
    assert len(lines) == len(recording.of("SAMPLE"))


def test_records_that_do_not_shrink_still_fit():
    noise = random.Random(1)
    sizes = [65520, 8, 65520, 65520, 32000, 40000, 65392, 0, *[4000] * 100]
    data = b"".join(records.record(9, noise.randbytes(size)) for size in sizes)
    packed = Compressor(1).compress(data)
    stream, start, pieces = zstandard.ZstdDecompressor().decompressobj(), 0, []
    for end in records.boundaries(packed):
        pieces.append(stream.decompress(packed[start + 8 : end]))
        start = end
    assert all(pieces)  # perf takes a record that gives nothing for an error.
    assert b"".join(pieces) == data


def test_times_are_by_the_chosen_clock(tmp_path):
    before = time.time_ns()
    recording = record(tmp_path, *FAULTS, "-k", "realtime", "-D1", "sleep", "0.05")
    during = range(before, time.time_ns())
    assert recording.of("EXIT")[0].time in during
    reference = recording.features["clock_data"]
    assert reference["clockid"] == time.CLOCK_REALTIME
    assert reference["wall_clock_ns"] in during and reference["clockid_time_ns"] in during


def test_clock_data_is_not_shifted_by_a_time_namespace(tmp_path):
    before = time.monotonic_ns()
    shifted = ["unshare", "--time", "--monotonic=100000", "--fork"]
    recording = record(tmp_path, "-k", "mono", "true", prefix=shifted)
    assert (
        before < recording.features["clock_data"]["clockid_time_ns"] < recording.of("EXIT")[0].time
    )


def test_a_delay_passes_over_the_start_but_not_its_maps(tmp_path, program):
    recording = record(tmp_path, *FAULTS, "-D", "3600000", program)
    assert recording.of("SAMPLE") == []
    assert recording.of("MMAP2", filename=bytes(program))


@pytest.mark.parametrize(("switches", "count"), [([], 100), (["-i"], 0)])
def test_children_are_followed_unless_declined(tmp_path, program, switches, count):
    recording = record(tmp_path, *FAULTS, *switches, "sh", "-c", f"{program}; :")
    assert len(in_pages(recording.of("SAMPLE"))) == count


def test_a_sleep_is_a_switch_out_and_in(tmp_path):
    recording = record(tmp_path, "--switch-events", "sleep", "0.05")
    switches = sorted((r.time, bool(r.misc & 1 << 13)) for r in recording.of("SWITCH"))
    pairs = pairwise(switches)
    assert (True, False) in [(a[1], b[1]) for a, b in pairs if b[0] - a[0] > 10**7]


def test_the_maps_of_threads_and_cpus_agree_with_the_index(tmp_path):
    recording = record(tmp_path, "true")
    index = recording.of("ID_INDEX")[0]["entries"]
    [threads], [cpus] = recording.of("THREAD_MAP"), recording.of("CPU_MAP")
    assert [entry["pid"] for entry in threads["entries"]] == [recording.of("EXIT")[0]["tid"]]
    assert list(cpus["data"]["cpu"]) == [entry["cpu"] for entry in index]
    assert records.thread_map(list(range(3000))) == b""
    nodes = Path("/sys/devices/system/node").glob("node*/cpulist")
    described = recording.features.get("numa_topology", [])
    assert {n["cpus"] for n in described} == {path.read_bytes().strip() for path in nodes}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-e mem:0x1001/8:w", "must be a multiple of the length"),
        ("-e " + ",".join(f"mem:{8 * n}:w:u" for n in range(1, 40)), "no breakpoint register left"),
        ("-e sched:sched_switch --filter nonsense==1", "refused the filter 'nonsense==1'"),
        ("-e cs -k 2", "cannot take times from clock 2"),
        ("--call-graph fp,65535", "above kernel.perf_event_max_stack"),
        ("-a -e cs -G no/such/group", "cgroup"),
    ],
    ids=lambda text: text[:24],
)
def test_what_the_kernel_refuses_is_explained(tmp_path, line, message):
    result = run(tmp_path, *line.split(), "true")
    assert (result.returncode, result.stderr.count("\n"), os.listdir(tmp_path)) == (1, 1, [])
    assert message in result.stderr
