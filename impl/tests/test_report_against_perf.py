"""On recordings made here, by either recorder, refperf report says what perf report says."""

import re

import pytest
from report_tools import PERF, RECORDERS, REFPERF, record, record_lines, run, shares
from symbol_programs import build, spinner

pytestmark = [pytest.mark.root, pytest.mark.slow]

# Each stage spins under its own name. The child inherits the maps, then replaces them.
FAMILY = r"""
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#define SPIN(name) \
    __attribute__((noinline)) void *name(void *_) { \
        for (volatile int i = 0; i < 30000000; i++); \
        return 0; \
    }
SPIN(at_first) SPIN(when_renamed) SPIN(in_child) SPIN(in_thread)
int main(int argc, char **argv) {
    pthread_t thread;
    at_first(0);
    prctl(PR_SET_NAME, "renamed");
    pthread_create(&thread, 0, in_thread, 0);
    if (!fork()) { in_child(0); execl(argv[1], argv[1], "8", (char *)0); }
    when_renamed(0);
    for (int i = 0; i < 200000; i++) getppid();
    pthread_join(thread, 0);
    return wait(0) < 0;
}
"""
FLAGS = {"plain": ["--namespaces"], "chains": ["-g", "-d", "--sample-cpu", "-e", "page-faults"]}


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    return build(folder / "family", FAMILY, "-pthread"), spinner(folder / "next", "next", "-no-pie")


@pytest.fixture(scope="module", params=[f"{r}-{f}" for r in RECORDERS for f in FLAGS])
def recording(request, family):
    recorder, flags = request.param.split("-")
    path = family[0].with_name(f"{request.param}.data")
    return record(RECORDERS[recorder], path, *FLAGS[flags], "--", *family)


def both(*arguments):
    return (run(tool, "report", *arguments).stdout for tool in (REFPERF, PERF))


def test_the_dump_has_perfs_lines_in_perfs_order(recording):
    ours, theirs = map(record_lines, both("-D", "-i", recording))
    assert ours == theirs
    assert any("5/mnt" in line for line in ours) == ("plain" in recording.name)


def test_the_stats_are_perfs(recording):
    ours, theirs = both("--stats", "-i", recording)
    assert ours.split() == theirs.split()


@pytest.mark.parametrize("flags", [["--no-children"], ["--sort", "pid,dso", "--children"]])
def test_each_share_is_within_a_point_of_perfs(recording, flags):
    ours, theirs = (shares(tool, recording, *flags) for tool in (REFPERF, PERF))
    assert len(ours) > 3
    for names in ours.keys() | theirs.keys():
        # perf 6.1 takes the PLT for a part of _init.
        if not names[-1].endswith(("@plt", " _init")):
            assert ours.get(names, 0) == pytest.approx(theirs.get(names, 0), abs=1), names


def test_names_and_maps_follow_fork_exec_and_rename(recording):
    found = shares(REFPERF, recording, "--no-children")
    assert found.keys() >= {
        ("family", "family", "[.] at_first"),
        ("renamed", "family", "[.] when_renamed"),
        ("renamed", "family", "[.] in_thread"),
        ("renamed", "family", "[.] in_child"),
        ("next", "next", "[.] next_hot"),
    }
    assert any(re.match(r"\[k\] .*(getppid|syscall|svc)", symbol) for *_, symbol in found)


@pytest.mark.parametrize("flags", [[], ["-n"], ["-n", "-t", ","], ["-q"]])
def test_the_table_is_laid_out_as_perfs(family, flags):
    path = record(PERF, family[0].with_name("layout.data"), "--sample-cpu", family[1], "5")

    def table(text):
        lines = [line.rstrip() for line in text.splitlines() if "--header" not in line]
        return [line for line in lines if line.strip("#") and "Tip:" not in line]

    ours, theirs = map(table, both("--stdio", "-i", path, "--sort", "cpu,comm", *flags))
    assert ours == theirs
