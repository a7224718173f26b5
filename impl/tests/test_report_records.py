"""report on recordings that are written here, record by record."""

import pytest
from perfdata_builder import Builder, event
from report_tools import REFPERF, rows, run

from refperf.cli import main

EXEC, SYNTHESIZED = 0x2000, 0x2000
CONTEXT_USER = 2**64 - 512

b = Builder(events=[event("IP TID TIME CALLCHAIN", size=64, sample_period=1, ids=[])], features={})
ROUND = b.round()


def comm(time, pid, name, misc=0):
    return b.comm(name.decode(errors="surrogateescape"), time=time, pid=pid, misc=misc)


def fork(time, pid, parent, misc=0, tid=None):
    return b.fork(time=time, pid=pid, tid=tid or pid, ppid=parent, ptid=parent, misc=misc)


def mmap(time, pid, path, start=0x1000):
    place = {"addr": start, "len": 0x1000, "pgoff": 0}
    return b.of_task("MMAP", time=time, pid=pid, filename=path.decode(), **place)


def sample(time, pid, ip=0x1010, tid=None, chain=()):
    return b.sample(time, pid=pid, tid=tid or pid, ip=ip, chain=chain)


@pytest.fixture
def report(tmp_path, capsys):
    def report(records, *flags, status=0):
        (tmp_path / "perf.data").write_bytes(b.pipe(records))
        assert main(["report", "-i", str(tmp_path / "perf.data"), *flags]) == status
        return capsys.readouterr()

    return report


@pytest.fixture
def places(report):
    return lambda *records: rows(report(records, "--no-children", "--sort", "comm,dso").out)


def test_a_record_from_the_next_round_can_come_first(places):
    assert places(
        comm(0, 1, b"before"),
        sample(10, 1),
        sample(30, 1),
        ROUND,
        comm(20, 1, b"after"),
        mmap(21, 1, b"/lib"),
        ROUND,
    ) == {("before", "[unknown]"): 50, ("after", "lib"): 50}


def test_a_child_gets_a_copy_of_the_maps_and_a_thread_shares_them(places):
    assert places(
        comm(0, 1, b"parent"),
        mmap(0, 1, b"/old"),
        fork(1, 2, 1),
        fork(2, 1, 1, tid=3),
        mmap(3, 1, b"/new"),
        sample(4, 2),
        sample(5, 1, tid=3),
    ) == {("parent", "old"): 50, ("parent", "new"): 50}


@pytest.mark.parametrize(
    ("change", "name"),
    [([comm(2, 1, b"next", EXEC)], "next"), ([comm(0, 9, b"other"), fork(2, 1, 9)], "other")],
    ids=["exec", "pid reused"],
)
def test_old_maps_do_not_outlive_their_program(places, change, name):
    start = comm(0, 1, b"first"), mmap(0, 1, b"/first")
    assert places(*start, *change, sample(3, 1)) == {(name, "[unknown]"): 100}


def test_a_synthesized_fork_passes_on_no_maps(places):
    found = places(mmap(0, 1, b"/init"), fork(0, 2, 1, SYNTHESIZED), sample(1, 2))
    assert found == {(":2", "[unknown]"): 100}


def test_a_recursive_caller_counts_once(report):
    chain = CONTEXT_USER, 0x1010, 0x2010, 0x2020
    records = mmap(0, 1, b"/leaf"), mmap(0, 1, b"/caller", 0x2000), sample(1, 1, chain=chain)
    printed = report([*records, sample(2, 1)], "-q", "--sort", "dso").out
    assert printed.split() == ["100.00%", "100.00%", "leaf", "50.00%", "0.00%", "caller"]


@pytest.mark.parametrize("flags", [["-D"], []])
def test_names_stay_text(report, flags):
    records = comm(0, 1, b"a\x1b[2J\n\xff\xc2\x9b"), mmap(0, 1, b"/x\ry\x07"), sample(1, 1)
    printed = report(records, *flags).out
    assert printed.replace("\n", "").isprintable()
    assert r"a\x1b[2J\n\xff\x9b" in printed
    assert r"x\ry\x07" in printed


def test_the_separator_never_occurs_in_a_cell(report):
    printed = report([comm(0, 1, b"a,b"), sample(1, 1)], "-qt,", "--no-children", "-s", "comm").out
    assert printed.split() == ["100.00%,a.b"]


@pytest.mark.parametrize(
    ("flag", "shown"), [("--stdio", "100.00%"), ("-D", "RECORD_SAMPLE"), ("--stats", "SAMPLE")]
)
def test_what_comes_before_damage_is_still_shown(report, flag, shown):
    broken = report([sample(1, 1), b.frame(9, size=0)], flag, status=1)
    unfinished = report([sample(1, 1), sample(2, 1)[:-4]], flag)
    for printed in (broken, unfinished):
        assert shown in printed.out
        assert "perf.data: offset 0x80" in printed.err


def test_lost_records_and_no_samples_are_mentioned(report):
    printed = report([b.record("LOST", time=1, pid=1, tid=1, id=0, lost=7)])
    assert "7 records were lost" in printed.err
    assert "no samples" in printed.err


def test_a_pipe_is_read_from_standard_input():
    stream = b.pipe([comm(0, 1, b"piped"), sample(1, 1)]).decode("latin-1")
    assert "piped" in run(REFPERF, "report", stdin=None, input=stream, encoding="latin-1").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["report", "-i", "missing"], 1, "missing"),
        (["report", "-i", __file__], 1, "perf.data"),
        (["report", "--sort", "srcline"], 2, "choose from comm"),
        (["report", "--kallsyms", "missing"], 2, "cannot read"),
        (["top", "-d", "0"], 2, "positive number"),
        (["top", "-F", "9", "-c", "9"], 2, "not allowed with"),
        (["top", "-p", "99999999"], 1, "no process 99999999"),
    ],
)
def test_a_mistake_gets_a_clear_error(arguments, status, message):
    done = run(REFPERF, *arguments, check=False)
    assert done.returncode == status
    assert message in done.stderr
