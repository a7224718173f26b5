"""A recorder may refuse a flag that the first release did not use, if it does so cleanly."""

import sys
from contextlib import closing
from pathlib import Path

import pytest

from perfconform.recorders import scenario_file
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan, PlannedCase

pytestmark = pytest.mark.root

REFPERF = Path(sys.executable).with_name("refperf")
USAGE = "echo 'unknown option: -W' >&2; exit 129"


@pytest.fixture
def run(tmp_path):
    def run(pattern, reaction, *lines, profile=""):
        """The results of each line, from a refperf that reacts to a shell pattern in its flags."""
        recorder = tmp_path / "recorder"
        recorder.write_text(
            f'#!/bin/sh\necho "$*" >> {tmp_path}/calls\n'
            f'case " $* " in {pattern}) {reaction};; esac\nexec {REFPERF} "$@"\n'
        )
        recorder.chmod(0o755)
        if profile:
            recorder = tmp_path / "recorder.yaml"
            command = "./recorder record {options} -o {output} {workload}"
            recorder.write_text(f"format: 1\ncommand: {command}\nfeatures: {{{profile}}}")
        plan = Plan(kernels=("local",), recorders=(str(recorder),), scenarios=(), out=tmp_path)
        texts = (f"format: 1\nrecord: {line}" for line in lines)
        scenarios = [scenario_file.parse(text, "", f"s{n}") for n, text in enumerate(texts)]
        with closing(CaseRunner(plan)) as runner:
            return [runner.run(PlannedCase("local", str(recorder), s)) for s in scenarios]

    return run


def outcomes(results):
    return {result.outcome for result in results}


def test_a_clean_refusal_is_a_skip_that_names_the_flag_and_is_tried_once(run, tmp_path):
    first, second, other = run("*' -W '*", USAGE, "-p stage -P -W", "-a -W", "-p stage -P")
    assert (outcomes(first), outcomes(second), outcomes(other)) == ({"skip"}, {"skip"}, {"pass"})
    assert "does not support weight: `-W` gave exit status 129: unknown option" in first[0].reason
    assert (tmp_path / "calls").read_text().count(" -W ") == 2  # the scenario, and the trial
    assert [path.name for path in tmp_path.glob("bundles/*")] == ["local--recorder--s2"]


def test_a_recorder_may_refuse_a_pipe_as_perf_does_under_threads(run):
    (results,) = run("*' -o - '*", "echo 'not in pipe mode' >&2; exit 255", "-p stage -o -")
    assert outcomes(results) == {"skip"}
    assert "does not support pipe: `-o -` gave exit status 255: not in pipe" in results[0].reason


@pytest.mark.parametrize(
    "crash", ["kill -SEGV $$", "exit 139", "echo 'Traceback (most recent call last):' >&2; exit 1"]
)
def test_a_crash_is_a_failure(crash, run):
    (results,) = run("*' -W '*", crash, "-p stage -W")
    assert "fail" in outcomes(results)


@pytest.mark.parametrize(
    "pattern", ["*", "*' -g '*", "*' -P -W '*"], ids=["anything", "an old flag", "two that it has"]
)
def test_refusing_something_else_is_a_failure(pattern, run):
    (results,) = run(pattern, USAGE, "-p stage -g -P -W")
    assert "fail" in outcomes(results)


@pytest.mark.parametrize(
    ("declared", "outcome"),
    [("", "skip"), (", breakpoints: false", "skip"), (", breakpoints: true", "fail")],
)
def test_a_profile_is_held_to_the_kinds_of_event_that_it_declares(declared, outcome, run):
    profile = f"event: true, workload: true{declared}"
    (results,) = run("*mem:*", USAGE, "-e mem:VARIABLE:w:u", profile=profile)
    assert outcomes(results) == {outcome}


def test_the_status_that_perf_gives_for_a_wrong_flag_is_no_signal(run):
    (results,) = run("*' -o - '*", "echo 'usage: record' >&2; exit 129", "-p stage -o -")
    assert outcomes(results) == {"skip"} and "gave exit status 129: usage" in results[0].reason
