"""A recorder that writes or prints too much."""

import json
from pathlib import Path

import pytest

from perfconform.agent.allowance import start_and_end
from perfconform.cli import main


@pytest.mark.parametrize("filler", [b"a line\n", b"no line ends "])
def test_a_long_log_keeps_its_start_and_its_end_and_counts_the_rest(tmp_path, filler):
    log, whole = tmp_path / "log", b"first " + filler * 300_000 + b"fatal\n"
    log.write_bytes(whole)
    start, _, rest = start_and_end(log).partition(b"\n[perfconform cut ")
    notice, _, end = rest.partition(b"\n")
    start += b"\n" * filler.endswith(b"\n")
    assert whole.startswith(start) and whole.endswith(end)
    assert min(len(start), len(end)) > 500_000
    cut = len(whole) - len(start) - len(end)
    assert notice.decode() == f"{cut} of this log's {len(whole)} bytes here]"


def run(tmp_path, body, *flags):
    recorder, out = tmp_path / "recorder", tmp_path / "out"
    recorder.write_text(f'#!/bin/sh\n[ "$1" = record ] || exit 2\n{body}\n')
    recorder.chmod(0o755)
    scenario = tmp_path / "plain.yaml"
    scenario.write_text("format: 1\nrecord: -a\n")
    arguments = [f"--recorder={recorder}", f"--scenario={scenario}", f"--out={out}", *flags]
    status = main(["run", "--kernel=local", *arguments])
    (result,) = json.loads((out / "results.json").read_text())["results"]
    return status, result, Path(out, result["bundle"])


@pytest.mark.root
def test_a_recorders_last_words_are_reported_after_any_amount_of_others(tmp_path):
    status, result, _ = run(tmp_path, "yes chatter | head -n 400000; echo fatal; kill -ABRT $$")
    assert status == 1
    assert "fatal" in result["findings"][0]["excerpt"][-1]


@pytest.mark.root
@pytest.mark.parametrize(
    "body",
    [
        "yes; sleep 600",
        "cat /dev/zero >out/perf.data",
        "cat /dev/zero >$TMPDIR/spill",
        "truncate -s 3M out/perf.data",
    ],
)
def test_passing_the_limit_is_an_error_that_names_the_flag(tmp_path, body):
    status, result, bundle = run(tmp_path, body, "--max-output=2M", "--timeout=500")
    assert (status, result["outcome"]) == (3, "error")
    assert result["reason"].endswith("passed the limit of 2 MiB; raise it with --max-output")
    assert (bundle / "recorder.log").exists() and not (bundle / "perf.data").exists()
