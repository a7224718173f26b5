"""The recorder suite, tested by mutation: it catches every wrapper that spoils something."""

import json
import re
import sys
from contextlib import closing

import feature_mutants
import mutants
import pytest
from mutants import MUTANTS

from perfconform.evidence import bundle
from perfconform.recorders import rules as recording
from perfconform.recorders import scenario_file
from perfconform.recorders.judge import judge
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan, PlannedCase
from perfconform.results.result import Outcome

pytestmark = pytest.mark.root

SCENARIOS = {scenario.name: scenario for scenario in scenario_file.load_shipped()}


@pytest.fixture(scope="module")
def run_mutant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutants")
    wrappers = {name: folder / name for name in (*MUTANTS, "harmless")}
    for name, path in wrappers.items():
        path.write_text(
            '#!/bin/sh\n[ "$1" = record ] || exit 2\n'
            f"exec '{sys.executable}' '{mutants.__file__}' '{name}' \"$@\"\n"
        )
        path.chmod(0o755)
    recorders = (*map(str, wrappers.values()), "perf")
    plan = Plan(kernels=("local",), recorders=recorders, scenarios=(), out=folder)

    def run(name, scenario):
        return bench.run(PlannedCase("local", str(wrappers[name]), SCENARIOS[scenario]))

    run.out = folder
    with closing(CaseRunner(plan)) as bench:
        yield run


def failed(results):
    return {result.rule for result in results if result.outcome is Outcome.FAIL}


@pytest.mark.parametrize("name", MUTANTS)
def test_mutant_is_caught_by_its_rule(name, run_mutant):
    mutant = MUTANTS[name]
    results = run_mutant(name, mutant.scenario)
    assert mutant.rule in failed(results), [(r.rule, r.reason) for r in results if r.reason]
    for result in results:
        for finding in result.findings:
            assert_data_agrees_with_message(result.rule, finding)


def assert_data_agrees_with_message(rule, finding):
    if wrong := re.search(r"the (\w+) record at \S+ has ([\w.]+) \S+; expected", finding.message):
        assert (finding.record, finding.field) == wrong.groups()
    about = re.match(r"thread \d+ \(([\w-]+)\)", finding.message)
    if about and rule in recording.RULES.by_name:
        assert finding.record
        assert finding.role == about[1] or about[1] in ("agent", "refperf", "python")


@pytest.mark.parametrize("scenario", sorted({mutant.scenario for mutant in MUTANTS.values()}))
def test_wrapper_that_changes_nothing_passes(scenario, run_mutant):
    results = run_mutant("harmless", scenario)
    assert results
    assert [result for result in results if result.outcome is not Outcome.PASS] == []


def test_addresses_that_the_kernel_hides_are_caught(run_mutant):
    """Only a VM may set kptr_restrict, so here the evidence says that it was set."""
    path = run_mutant.out / run_mutant("harmless", "config-absent")[0].bundle
    original = bundle.open_bundle(path)
    evidence = json.loads((path / "evidence.json").read_text())
    (path / "evidence.json").write_text(json.dumps(evidence | {"kernel_hidden": True}))
    (path / bundle.CHECKSUMS).unlink()
    bundle.seal(path, original.manifest, original.scenario)
    assert failed(judge(bundle.open_bundle(path), run_mutant.out)) == {"kernel.hidden"}


def test_every_rule_has_a_wrong_recording():
    elsewhere = ("kernel.hidden", "containers.", "symbols.")  # above, and beside their scenarios
    rules = {rule.id for rule in recording.RULES if not rule.id.startswith(elsewhere)}
    wrong = (*MUTANTS.values(), *feature_mutants.MUTANTS.values())
    assert rules <= {mutant.rule for mutant in wrong}
