"""Real recordings: the count that their index gives, and the lines that perf's conversion gives."""

import re
import subprocess

import pytest
from convert_tools import convert, read_trace

import perfconform_images as images

pytestmark = pytest.mark.slow

NON_SAMPLE = re.compile(r"\S+ perf_(comm|fork|exit|mmap2?): ")
GROUP_READS = {"simpleperf/perf_with_add_counter.data.gz": 2}
"""How many counters each sample reads. All of them change every time."""


def environment(trace):
    return re.search(r"\nenv \{.*?\};", (trace / "metadata").read_text(), re.DOTALL)[0]


def test_a_real_file_converts_whole_and_as_perf_does(corpus_entry, corpus_file, tmp_path, capsys):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    assert convert(corpus_file, ours, "--all") == 0
    lines = read_trace(ours)
    samples = corpus_entry["counts"].get("9", 0) * GROUP_READS.get(corpus_entry["path"], 1)
    others = sum(corpus_entry["counts"].get(type, 0) for type in ("1", "3", "4", "7", "10"))
    assert sum(not NON_SAMPLE.match(line) for line in lines) == samples
    assert len(lines) == samples + others

    peer = images.perf("6.1").executable  # The perf on PATH may be built without the conversion.
    command = [peer, "data", "convert", "--all", "--to-ctf", theirs, "-i", corpus_file]
    perf = subprocess.run(command, capture_output=True, text=True)
    if perf.returncode == 0:
        assert sorted(read_trace(theirs)) == sorted(lines)
        assert environment(theirs) == environment(ours)
        assert perf.stderr.splitlines()[-1] == capsys.readouterr().err.splitlines()[-1]
