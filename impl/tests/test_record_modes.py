"""`refperf record` into a directory, into one file after another, and as a flight recorder."""

import os
import signal

import pytest
from record_tools import (
    PAGES,
    Recording,
    advance,
    controlled,
    counted_program,
    in_pages,
    parked,
    perf,
    record,
    run,
)

import perfconform_images as images

FAULTS = ("-e", "page-faults:u", "-c", "1", "-d")
FORKS_A_BUSY_CHILD = """
step()
if os.fork() == 0:
    step()
    while True:
        sum(range(10**6))
        step()
os.wait()
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return counted_program(tmp_path_factory.mktemp("modes") / "counted")


@pytest.mark.parametrize(("series", "flags"), [("6.1", []), ("7.x", ["-z"])])
def test_perf_reads_each_sample_of_a_directory(series, flags, program, tmp_path):
    recording = record(tmp_path, "--threads", *flags, *FAULTS, program)
    assert (recording.mode, len(in_pages(recording.of("SAMPLE")))) == ("directory", len(PAGES))
    executable = images.perf(series).executable
    lines = perf("script", "-F", "ip,sym", "-i", recording.path, executable=executable)
    assert lines.split().count("inner") >= len(PAGES)


def test_an_earlier_directory_is_kept_and_a_users_is_left_alone(tmp_path):
    for flags in ["--threads"], ["--threads"], ["--threads"], []:
        record(tmp_path, *flags, "true")
    assert Recording(tmp_path / "perf.data.old").mode == "directory"
    (tmp_path / "perf.data.old/notes").write_text("mine")
    for output in "perf.data", "perf.data.old":
        assert run(tmp_path, "--threads", "-o", output, "true").returncode == 1
    assert (tmp_path / "perf.data.old/notes").read_text() == "mine"
    assert Recording(tmp_path / "perf.data").mode == "file"


def test_overwrite_keeps_the_newest_records_in_order(program, tmp_path):
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    recording = record(tmp_path, "--overwrite", "-m", "1", *FAULTS, program, prefix=pinned)
    addresses = [sample["addr"] for sample in in_pages(recording.of("SAMPLE"))]
    assert 10 < len(addresses) < len(PAGES)
    assert addresses == list(PAGES[-len(addresses) :])


@pytest.mark.parametrize("mode", ["--tail-synthesize", "--overwrite"])
def test_a_late_scan_lets_perf_name_early_samples(mode, tmp_path):
    with parked(FORKS_A_BUSY_CHILD) as parent:
        flags = (mode, "-m", "8", "-e", "cpu-clock:u", "-p", parent.pid)
        with controlled(tmp_path, *flags) as (recorder, send):
            for _ in range(20):
                advance(parent)
            send("stop")
            recorder.wait()
    recording = Recording(tmp_path / "perf.data")
    assert recording.records.index(recording.synthesized("MMAP2")[0]) > len(recording.of("SAMPLE"))
    files = perf("script", "-F", "ip,dso", "-i", recording.path)
    assert ("python" in files, "[unknown]" in files) == (True, False)


def test_each_file_describes_a_child_that_was_born_in_an_earlier_one(tmp_path):
    with parked(FORKS_A_BUSY_CHILD) as parent:
        flags = ("--switch-output", "-e", "cpu-clock:u", "-p", parent.pid)
        with controlled(tmp_path, *flags) as (recorder, send):
            advance(parent)
            recorder.send_signal(signal.SIGUSR2)
            send("ping")
            send("ping")
            advance(parent)
            send("stop")
            recorder.wait()
    first, second = map(Recording, sorted(tmp_path.iterdir()))
    (fork,) = first.of("FORK")
    assert second.of("SAMPLE", pid=fork["pid"])
    assert second.synthesized("MMAP2", pid=fork["pid"])


def test_a_size_starts_new_files_and_loses_no_sample(program, tmp_path):
    twice = f"{program}; sleep 0.3; {program}"
    assert run(tmp_path, "--switch-output=1K", *FAULTS, "sh", "-c", twice).returncode == 0
    parts = [Recording(path) for path in sorted(tmp_path.iterdir())]
    assert len(parts) > 1
    assert sum(len(in_pages(part.of("SAMPLE"))) for part in parts) == 2 * len(PAGES)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--threads -o -", "cannot write to a pipe"),
        ("--switch-output -o -", "cannot write to a pipe"),
        ("--threads --switch-output", "cannot be used together"),
        ("--threads=numa", "one file for each CPU"),
        ("--switch-output=soon", "a size such as 100M"),
        ("--overwrite --switch-output=1M", "no file grows"),
    ],
)
def test_modes_that_do_not_go_together_are_refused(flags, cause, tmp_path):
    refused = run(tmp_path, *flags.split(), "true")
    assert (refused.returncode, cause in refused.stderr) == (2, True)
    assert not list(tmp_path.iterdir())
