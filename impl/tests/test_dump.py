"""`refperf dump` as a command. `perfconform readers` judges what it prints."""

import json
import subprocess
import sys
from pathlib import Path

FIXTURES = Path(__file__).parents[2] / "suites/perfconform_suites/reading/fixtures"


def dump(*arguments, stdin=b""):
    command = [sys.executable, "-m", "refperf", "dump", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True)


def test_a_pipe_is_read_from_standard_input():
    done = dump("-", stdin=(FIXTURES / "framing-pipe.data").read_bytes())
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["tid"] for line in lines if line["kind"] == "SAMPLE"] == [4100, 4101, 4101]


def test_a_damaged_or_missing_file_gets_one_line_and_no_output():
    for path in FIXTURES / "damage-cut-pipe-in-record.data", FIXTURES / "missing.data":
        done = dump(path)
        assert (done.returncode != 0, done.stdout, done.stderr.count(b"\n")) == (True, b"", 1)


def test_it_needs_a_file_or_describe():
    assert dump().returncode == 2
