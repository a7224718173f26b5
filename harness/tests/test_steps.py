"""A step's two halves fit, and a step that goes wrong says so at once."""

import inspect
import subprocess
from contextlib import closing
from dataclasses import fields, replace

import pytest

from perfconform.agent import python_command
from perfconform.agent.steps.base import HANDLERS
from perfconform.evidence import bundle
from perfconform.recorders import scenario_file
from perfconform.recorders.judge import judge
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan, PlannedCase
from perfconform.recorders.scenarios.steps import base
from perfconform.recorders.scenarios.steps.base import STEPS, Step
from perfconform.recorders.scenarios.steps.tasks import Rename, Spin

RESOLVED_ON_THE_HOST = {"sandbox"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("steps")

    def run(steps, **changes):
        name = f"case-{len(list(out.glob('bundles/*')))}"
        scenario = scenario_file.parse(f"format: 1\nrecord: -p stage\n{steps}", "", name)
        results = runner.run(PlannedCase("local", "refperf", replace(scenario, **changes)))
        return out / results[0].bundle, results

    plan = Plan(kernels=("local",), recorders=("refperf",), scenarios=(), out=out)
    with closing(CaseRunner(plan)) as runner:
        yield run


def error_of(outcome):
    (result,) = outcome[1]
    assert result.outcome == "error"
    return result.reason.removeprefix("could not carry out the scenario: ")


def test_each_step_has_a_function_that_takes_its_fields():
    kinds = {kind.verb: kind for kind in STEPS.values() if kind.verb not in RESOLVED_ON_THE_HOST}
    assert kinds.keys() == HANDLERS.keys()
    for verb, kind in kinds.items():
        inspect.signature(HANDLERS[verb]).bind("actors", **{f.name: 0 for f in fields(kind)})


def test_a_new_actor_imports_nothing_slow():
    python, *arguments = python_command("in_actor", function="import_all")
    command = [python, "-Ximporttime", *arguments, "perfconform.agent.in_actor"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "perfconform.agent.linux" in imported.split()
    assert not {"perfconform.evidence", "typing", "enum", "re", "collections"} & {*imported.split()}


@pytest.mark.parametrize("names", [{"verb": "spin"}, {"verb": "turn", "aliases": "spin"}])
def test_a_repeated_verb_is_an_error(names, monkeypatch):
    monkeypatch.setattr(base, "STEPS", dict(STEPS))
    with pytest.raises(ValueError, match="two steps are called spin"):
        type("Again", (Step,), {}, **names)


@pytest.mark.root
def test_a_step_without_a_function_is_an_error(run, monkeypatch):
    monkeypatch.setattr(base, "STEPS", {})
    forgotten = type("Forgotten", (Step,), {}, verb="forgotten")
    outcome = run("", during=(forgotten("stage"),))
    assert error_of(outcome) == "the agent has no function for the step `forgotten`"


@pytest.mark.root
def test_any_exception_in_an_actor_is_reported(run):
    assert error_of(run("", during=(Spin("stage", "long"),))).startswith("spin stage: TypeError(")


@pytest.mark.root
@pytest.mark.parametrize(
    "step", ["{unshare: a, namespaces: pid}", "{setns: a, namespace: pid, of: b}"]
)
def test_a_thread_that_the_kernel_refuses_gets_its_cause(step, run):
    steps = (
        f"before: [{{process: a}}, {{process: b, namespaces: pid}}, {step}, {{thread: t, in: a}}]"
    )
    assert error_of(run(steps)) == (
        "thread t: a task cannot start threads once it has unshared or joined a pid namespace"
    )


@pytest.mark.root
def test_a_bundle_may_hold_an_earlier_verb(run, monkeypatch):
    path, results = run("during: {rename: stage, to: other}")
    original = bundle.open_bundle(path)
    evidence = (path / "evidence.json").read_text().replace('"rename"', '"christen"')
    (path / "evidence.json").write_text(evidence)
    (path / bundle.CHECKSUMS).unlink()
    bundle.seal(path, original.manifest, original.scenario.replace("rename", "christen"))
    monkeypatch.setitem(STEPS, "christen", Rename)
    assert judge(bundle.open_bundle(path), path.parent.parent) == results
    assert {result.outcome for result in results} == {"pass"}
