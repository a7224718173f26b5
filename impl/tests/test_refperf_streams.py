"""Every command, when a standard stream is full, closed or empty, and what it says on stderr."""

import os
import resource
import subprocess
import sys

import pytest
from convert_tools import builder, read_trace

ODD_NAME = "a\x1b[2J\n\udcff"
SHOWN = r"a\x1b[2J\n\xff"

b = builder()
SAMPLES = [b.sample(1), b.sample(2)]


@pytest.fixture
def refperf(tmp_path):
    (tmp_path / "perf.data").write_bytes(b.file(SAMPLES))

    def run(*arguments, redirect="", stdin=b"", **keywords):
        command = ["sh", "-c", f'"$@" {redirect}', "sh", sys.executable, "-m", "refperf"]
        done = subprocess.run(
            [*command, *arguments], cwd=tmp_path, input=stdin, capture_output=True, **keywords
        )
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


@pytest.mark.parametrize("line", ["report", "report -D", "dump perf.data", "--version"])
def test_a_full_disk_under_the_output_is_one_line(refperf, line):
    status, _, stderr = refperf(*line.split(), redirect="> /dev/full")
    assert (status, stderr.count("\n")) == (1, 1)
    assert "No space left on device" in stderr


@pytest.mark.parametrize("line", ["report", "top", "record -o - true"])
def test_a_closed_output_is_refused(refperf, line):
    assert refperf(*line.split(), redirect=">&-") == (1, "", "refperf: standard output is closed\n")


def test_messages_with_nowhere_to_go_stop_nothing_and_stay_out_of_the_output(refperf, tmp_path):
    assert refperf("data", "convert", "--to-ctf", "trace", redirect="2>&-") == (0, "", "")
    assert len(read_trace(tmp_path / "trace")) == 2
    assert refperf("report", "-i", "missing", redirect="2>&-") == (1, "", "")


def test_an_empty_pipe_is_not_the_recording(refperf):
    status, stdout, _ = refperf("report", "--stats")
    assert status == 0
    assert "SAMPLE events:          2" in stdout


def test_no_room_for_a_pipes_copy_names_the_way_out(refperf):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    status, _, stderr = refperf("report", stdin=b.pipe(SAMPLES), preexec_fn=limit, env=environment)
    assert status == 1
    assert "File too large; TMPDIR" in stderr


@pytest.mark.parametrize(
    ("line", "count"), [("report -i", 1), ("data convert --to-ctf", 2), ("record --control", 1)]
)
def test_a_path_in_a_message_stays_text(refperf, line, count):
    stderr = refperf(*line.split(), f"fifo:{ODD_NAME}")[2]
    assert SHOWN in stderr
    assert stderr.count("\n") == count
