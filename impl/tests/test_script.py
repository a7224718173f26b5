"""script, folded stacks, the header and JSON, on recordings that are written here."""

import json
import os
import random
import sys
import tracemalloc
import weakref

import pytest
from convert_tools import basic, builder, raw
from perfdata_builder import Builder, event

from refperf.bulk import run
from refperf.cli import main
from refperf.report import machine, replay
from refperf.symbols.binaries import Binaries
from refperf.symbols.model import Mapping, Origin, Process, Task
from refperf.symbols.ranges import SharedRanges

USER, KERNEL, DEFERRED = 2**64 - 512, 2**64 - 128, 2**64 - 640
FLAGS = ["sample_id_all", "defer_callchain"]

b = Builder(
    events=[event("IP TID TIME CALLCHAIN", size=64, sample_period=3, ids=[], flags=FLAGS)],
    features={},
)
LIBRARY = b.of_task("MMAP", time=1, filename="/no/lib.so", addr=0x1000, len=0x1000, pgoff=0x4000)
APP = [b.comm("app", time=1), LIBRARY]


@pytest.fixture(params=["in memory", "in bulk"])
def refperf(request, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(replay, "_BULK_BYTES", 0 if request.param == "in bulk" else 2**40)
    monkeypatch.chdir(tmp_path)

    def refperf(data, *words, status=0):
        (tmp_path / "perf.data").write_bytes(b.file(data) if isinstance(data, list) else data)
        assert main([*words, "-i", "perf.data"]) == status
        return capsys.readouterr()

    return refperf


def sample(time, *chain, **fields):
    return b.sample(time, ip=chain[0], chain=(USER, *chain), **fields)


def test_a_sample_has_a_line_and_its_frames(refperf):
    assert refperf([*APP, sample(12_345_678_901, 0x1010, 0x9000)], "script").out == (
        "app     7    12.345678:          3 cpu-clock:HG: \n"
        "\t            4010 [unknown] (/no/lib.so)\n"
        "\t            9000 [unknown] ([unknown])\n\n"
    )


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        ("-F pid,tid,time --ns", "    7/7         0.000000009: \n"),
        ("-F comm,ip -G", "             app              1010\n"),
        ("-F ip --max-stack 1", "\n\t            4010\n\n"),
        ("-F -ip,-comm,-time,-event -F +misc", "    7 U              3 \n"),
        ("-F sw:period -F hw:comm", "         3 \n"),
        ("-F sw:", ""),
    ],
)
def test_fields_are_chosen_as_in_perf(refperf, flags, line):
    assert refperf([*APP, sample(9, 0x1010, 0x9000)], "script", *flags.split()).out == line


def test_a_field_that_was_not_recorded_is_an_error(refperf):
    assert "have no cpu" in refperf(APP, "script", "-F", "cpu", status=2).err


@pytest.mark.parametrize(
    "words", ["script -F srcline", "script -F x:ip", "script -F ip,+sym", "report -g graph"]
)
def test_what_only_perf_does_is_refused(words, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    assert "error: argument" in capsys.readouterr().err


def test_samples_come_in_time_order_under_the_name_of_that_time(refperf):
    records = [sample(5000, 1), b.comm("100%d\n", time=4000), b.comm("old"), sample(3000, 1)]
    lines = refperf(records, "script", "-F", "comm,time").out.splitlines()
    assert [line.split() for line in lines] == [["old", "0.000003:"], ["100%d\\n", "0.000005:"]]


def test_a_deferred_chain_is_joined_and_a_cookie_is_no_frame(refperf):
    waiting = [b.sample(n, chain=(KERNEL, 0xA, DEFERRED, n)) for n in (2, 3)]
    late = b.of_task("CALLCHAIN_DEFERRED", cookie=2, ips=(0x1010,), time=4)
    frames = refperf([*APP, *waiting, late], "script", "-F", "ip").out.split()
    assert frames == ["a", "4010", "a"]


def test_what_comes_before_damage_is_printed(refperf):
    good, bad = sample(2000, 1), sample(1000, 1)
    data = bytearray(b.pipe([good, bad, sample(3000, 1)]))
    data[-2 * 56 + 32] = 200  # the length of the second call chain
    printed = refperf(bytes(data), "script", "-F", "time", status=1)
    assert (printed.out.split(), "SAMPLE record" in printed.err) == (["0.000002:"], True)


@pytest.mark.parametrize(
    ("how", "stacks"),
    [
        ("folded", ["66.67% 0x1;0x2;0x2", "33.33% 0x1;0x3"]),
        ("folded,caller,count", ["2 0x2;0x2;0x1", "1 0x3;0x1"]),
        ("folded,50,period", ["6 0x1;0x2;0x2"]),
        ("folded,0,1,period", ["6 0x1;0x2;0x2"]),
    ],
)
def test_folded_stacks(refperf, how, stacks):
    records = [sample(2, 1, 3), sample(3, 1, 2, 2), sample(4, 1, 2, 2)]
    lines = refperf(records, "report", "-q", "--no-children", "-g", how).out.split("\n")
    assert lines[1:-3] == stacks


FIELDS = ("int pid", 0, 4, 1), ("unsigned long mask", 8, 8, 0), ("char name[4]", 16, 4, 1)
PAYLOAD = (-2).to_bytes(8, "little", signed=True) + (0x15).to_bytes(8, "little") + b"a\xff\0z"


def traced(print_format):
    lines = (f"\tfield:{d};\toffset:{o};\tsize:{s};\tsigned:{g};\n" for d, o, s, g in FIELDS)
    text = f"name: point\nID: 5\nformat:\n{''.join(lines)}\nprint fmt: {print_format}\n"
    own = builder(basic("RAW", type=2, config=5), tracing_data={"test": [text]})
    return own.file([own.sample(1, raw=raw(PAYLOAD))])


@pytest.mark.parametrize(
    ("print_format", "shown"),
    [
        ('"%u %#06lx %s%%", REC->pid, REC->mask, REC->name', "4294967294 0x0015 a\\xff%"),
        (
            '"%s", __print_flags(REC->mask, "|", { 1, "A" }, { (1 << 2), "B" }, { 8, "C" })',
            "A|B|0x10",
        ),
        ('"%s", __print_symbolic(REC->pid, { -2, "ENOENT" }, { -1, ((void *)0) })', "ENOENT"),
        ('"%s" "%c", REC->mask & 2 ? "y" : "n", REC->name[0]', "na"),
        ('"%d", (u8)REC->pid - 2 * (3 + 4)', "240"),
        ('"%d", unknown(REC->pid)', "pid=-2 mask=0x15 name=a\\xff"),
        ('"%d", 1 / (REC->mask & 0)', "pid=-2 mask=0x15 name=a\\xff"),
        ('"%d", ' + "(" * 2000, "pid=-2 mask=0x15 name=a\\xff"),
    ],
    ids=range(8),
)
def test_a_tracepoint_is_printed_by_its_format(refperf, print_format, shown):
    line = refperf(traced(print_format), "script", "-F", "trace").out
    assert line == f"{shown}\n"


def test_json_keeps_a_tracepoints_pid_apart_from_the_samples(refperf, tmp_path):
    refperf(traced('""'), "data", "convert", "--to-json", "out.json")
    [only] = json.loads((tmp_path / "out.json").read_bytes())["samples"]
    assert (only["pid"], only["_pid"], only["mask"], only["name"]) == (7, "-2", "0x15", "a\\xff")


def test_json_replaces_nothing_unasked_and_leaves_nothing_after_damage(refperf, tmp_path):
    convert, out = ("data", "convert", "--to-json"), tmp_path / "out.json"
    out.write_text("mine")
    assert "--force" in refperf(APP, *convert, "out.json", status=1).err
    assert "recording itself" in refperf(APP, *convert, "perf.data", "-f", status=1).err
    refperf(b.pipe([sample(1, 1), bytes(8), sample(2, 1)]), *convert, "out.json", "-f", status=1)
    assert (out.read_text(), len(list(tmp_path.iterdir()))) == ("mine", 2)
    refperf(APP, *convert, "out.json", "-f")
    assert json.loads(out.read_bytes())["samples"] == []


def random_records(own_builder, chance):
    """Few tasks and addresses, so that sites come again across forks, execs, maps and exits."""
    for time in range(1, 400):
        own = {"pid": chance.randint(7, 9), "time": time // 2 * 7_654_321}
        address = chance.choice([0x1010, 0x2010])
        place = {"filename": f"/no/{time}.so", "addr": address & ~0xFFF, "len": 0x1000, "pgoff": 0}
        module = {**own, **place, "filename": f"/no/m{time}.ko", "pid": 2**32 - 1}
        period = 2**63 if chance.random() < 0.03 else chance.randrange(1000)
        sampled = {**own, "ip": address, "period": period}
        kinds = {
            own_builder.sample(chain=(USER, address), misc=2, **sampled): 3,
            own_builder.sample(chain=(KERNEL, address, USER, address), misc=1, **sampled): 12,
            own_builder.comm(f"at-{time}", misc=chance.choice([0, 0x2000]), **own): 1,
            own_builder.fork(ppid=7, ptid=7, misc=0, **own): 0.3,
            own_builder.of_task("EXIT", ppid=7, ptid=7, **own): 0.3,
            own_builder.of_task("MMAP", misc=2, **place, **own): 1,
            own_builder.of_task("MMAP", misc=1, **module): 0.3,
        }
        yield from chance.choices(list(kinds), list(kinds.values()))


@pytest.mark.parametrize("chains", ["", " CALLCHAIN"])
@pytest.mark.parametrize("seed", range(4))
def test_samples_are_placed_in_bulk_as_one_by_one(seed, chains, tmp_path, capsys, monkeypatch):
    """One by one, nothing is remembered from one site to the next."""
    own = Builder(events=[event(f"IP TID TIME PERIOD{chains}", flags=FLAGS[:1])], features={})
    records = list(random_records(own, random.Random(seed)))
    (path := tmp_path / "perf.data").write_bytes(own.file(records))
    commands = ["script", "script --ns", "report -n", "report -s pid,dso"]
    monkeypatch.setattr(run, "FEWEST", 3)
    outputs = []
    for size, remembered in (0, 2**40), (2**40, -1):
        monkeypatch.setattr(replay, "_BULK_BYTES", size)
        monkeypatch.setattr(replay, "_MOST_REMEMBERED", remembered)
        for words in commands + ["report -g folded"] * bool(chains):
            assert main([*words.split(), "-i", str(path)]) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1] and ".so" in outputs[0] and "[m" in outputs[0]


def test_a_fault_during_an_exec_is_in_the_old_program(refperf):
    faults = Builder(events=[event("IDENTIFIER IP TID TIME CPU ADDR", config=2)], features={})
    records = [faults.mmap2("/no/old", time=1, misc=2), faults.comm("new", time=2, misc=0x2000)]
    records += [faults.sample(time, addr=0x400010, misc=mode) for time, mode in ((3, 1), (4, 2))]
    lines = refperf(faults.file(records), "script", "-F", "addr,ip,sym,dso").out.splitlines()
    assert [line.split()[2] for line in lines] == ["(/no/old)", "([unknown])"]


def test_processes_share_a_file_that_no_record_identifies_and_are_not_kept_for_it():
    binaries = Binaries(Origin(), None, print)
    mapping = Mapping(0x1000, 0x2000, 0, os.fsencode(os.path.realpath(sys.executable)))
    one, other = (Task(pid, Process(pid), b"gone") for pid in (1 << 30, 1 << 29))
    assert binaries.image(one, mapping) is binaries.image(other, mapping) is not None
    process = weakref.ref(one.process)
    del one
    assert process() is None


def test_a_task_is_forgotten_long_after_its_exit_unless_an_exec_took_its_id(refperf, monkeypatch):
    monkeypatch.setattr(machine, "_EXITED_KEPT", 1)

    def life(pid):
        return b.comm("gone", pid=pid, time=pid), b.of_task(
            "EXIT", pid=pid, ppid=1, ptid=1, time=pid
        )

    records = [*life(5), b.comm("new", pid=5, time=5, misc=0x2000), *life(6), *life(7)]
    records += [sample(9, 1, pid=pid) for pid in (5, 6, 7)]
    assert refperf(records, "script", "-F", "comm").out.split() == ["new", ":6", "gone"]


def test_children_do_not_copy_their_parents_maps():
    parent, children, chance = SharedRanges(), [], random.Random(1)
    for page in range(2000):
        parent.add(page, page + 1, "library")
    tracemalloc.start()
    for number in range(1000):
        children.append(parent.copy())
        children[-1].add(7, 8, number)
        parent.add(page := chance.randrange(8, 4000), page + 1, "later")
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert [child.find(7) for child in children] == list(range(1000))
    assert parent.find(7) == children[0].find(1999) == "library"
    assert size < 2_000_000  # copies would take 48 MB
