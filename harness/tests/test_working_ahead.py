"""A target records its next case while the last is judged."""

from contextlib import closing
from dataclasses import replace

import pytest

from perfconform.recorders import scenario_file
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan
from perfconform.results.result import Outcome
from perfconform.targets.base import Target

pytestmark = pytest.mark.root

TEXTS = {
    "first": "record: -p stage\nduring: {rename: stage, to: one}",
    "only-in-a-vm": "record: -p stage\nsysctl: {kernel.kptr_restrict: '1'}",
    "second": "record: -p stage\nduring: {rename: stage, to: two}",
    "third": "record: -p stage\nduring: {rename: stage, to: three}",
}


@pytest.fixture
def plan(tmp_path):
    scenarios = tuple(scenario_file.parse(f"format: 1\n{t}", n, n) for n, t in TEXTS.items())
    return Plan(("local",), ("refperf", "perf"), scenarios, tmp_path)


@pytest.fixture
def finished(monkeypatch):
    """The job of each case that the agent has carried out."""
    jobs, finish = [], Target._finish
    monkeypatch.setattr(Target, "_finish", lambda own: jobs.append(own._begun[0]) or finish(own))
    return jobs


def acts_of(plan, results):
    return (plan.out / results[0].bundle / "evidence.json").read_text().split('"acts"')[1]


@pytest.mark.parametrize("recorders", [("refperf", "perf"), ("perf", "refperf")])
def test_each_case_is_begun_early_and_recorded_once(plan, finished, monkeypatch, recorders):
    plan, was_ahead = replace(plan, recorders=recorders), []
    with closing(CaseRunner(plan, in_order=True)) as runner:
        for case in plan.cases():
            monkeypatch.setenv("PYTEST_CURRENT_TEST", plan.test_id(case))
            assert Outcome.ERROR not in {result.outcome for result in runner.run(case)}
            was_ahead.append(bool(runner._ready().target._begun))
    assert len(finished) == 6
    assert all(was_ahead[:6]) and not was_ahead[-1]


def test_a_case_that_was_not_foreseen_gets_its_own_evidence(plan, finished):
    plan = replace(plan, recorders=("refperf",))
    first, *_, third = plan.cases()
    with closing(CaseRunner(plan, in_order=True)) as runner:
        runner.run(first)
        acts = acts_of(plan, runner.run(third))
    assert '"three"' in acts and '"two"' not in acts
    assert len(finished) == 3
