"""The recorder suite, tested by mutation: it catches every wrapper that spoils something."""

import re
import sys
from contextlib import closing

import feature_mutants
import mutants
import pytest
import sample_mutants
from mutants import MUTANTS
from rejudging import Recorded, failed
from variations import WRONG

from perfconform.recorders import rules as recording
from perfconform.results.faults import faults_of
from perfconform.results.result import Outcome

pytestmark = pytest.mark.root

WRAPPED = [name for name, mutant in MUTANTS.items() if not mutant.only_rewrites]
OF_ONE_RECORD = {
    name for name in MUTANTS if re.match("(kernel|synthesized)-(fork|exit|comm|names|mmap2)", name)
} - {"synthesized-mmap2-addr"}
"""Each is reported as one fault. A map that starts one byte late also ends too late, so is two."""


@pytest.fixture(scope="module")
def wrappers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrappers")
    for name in (*WRAPPED, "harmless"):
        (folder / name).write_text(
            '#!/bin/sh\n[ "$1" = record ] || exit 2\n'
            f"exec '{sys.executable}' '{mutants.__file__}' '{name}' \"$@\"\n"
        )
        (folder / name).chmod(0o755)
    return {path.name: str(path) for path in folder.iterdir()}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, wrappers):
    recorders = ("refperf", *wrappers.values())
    with closing(Recorded(tmp_path_factory.mktemp("mutants"), recorders)) as recorded:
        yield recorded


def spoiling(mutant):
    def change(folder, _evidence):
        for path in folder.glob("perf*.data"):
            file = mutants.File(path)
            mutant.spoil(file)
            file.save()

    return change


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n in WRAPPED)) for n in MUTANTS]
)
def test_mutant_is_caught_by_its_rule(name, recorded, wrappers):
    mutant = MUTANTS[name]
    if mutant.only_rewrites:
        peer = recorded.bundle(mutant.scenario) if mutant.rule == "perf.same-records" else None
        results = recorded.judge(mutant.scenario, spoiling(mutant), peer)
    else:
        results = recorded.run(wrappers[name], mutant.scenario)
    assert mutant.rule in failed(results), failed(results)
    for result in results:
        for finding in result.findings:
            assert_data_agrees_with_message(result.rule, finding)
    if name in OF_ONE_RECORD:
        assert len(faults_of(results)) == 1


def assert_data_agrees_with_message(rule, finding):
    if wrong := re.search(r"the (\w+) record at \S+ has ([\w.]+) \S+; expected", finding.message):
        assert (finding.record, finding.field) == wrong.groups()
    if finding.field:  # a row inside a long field has no label
        labels = re.findall(r"^> .{36}  (\S+)", "\n".join(finding.excerpt), re.MULTILINE)
        assert [label for label in labels if not label.startswith(finding.field)] == []
    about = re.match(r"thread \d+ \(([\w-]+)\)", finding.message)
    if about and rule in recording.RULES.by_name:
        assert finding.record
        assert finding.role == about[1] or about[1] in ("agent", "refperf", "python")


def scenarios_of(wrapped):
    return sorted({m.scenario for name, m in MUTANTS.items() if (name in WRAPPED) == wrapped})


@pytest.mark.parametrize("scenario", scenarios_of(wrapped=False))
def test_rewriting_that_changes_nothing_passes(scenario, recorded):
    results = recorded.judge(scenario, spoiling(mutants.HARMLESS))
    assert {result.outcome for result in results} == {Outcome.PASS}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", scenarios_of(wrapped=True))
def test_wrapper_that_changes_nothing_passes(scenario, recorded, wrappers):
    results = recorded.run(wrappers["harmless"], scenario)
    assert {result.outcome for result in results} == {Outcome.PASS}


def test_addresses_that_the_kernel_hides_are_caught(recorded):
    """Only a VM may set kptr_restrict, so here the evidence says that it was set."""
    results = recorded.judge("config-absent", lambda _, e: e.update(kernel_hidden=True))
    assert failed(results) == {"kernel.hidden"}


def test_every_rule_has_a_wrong_recording():
    elsewhere = ("kernel.hidden", "containers.", "symbols.")  # above, and beside their scenarios
    rules = {rule.id for rule in recording.RULES if not rule.id.startswith(elsewhere)}
    wrong = (*MUTANTS.values(), *feature_mutants.MUTANTS.values(), *sample_mutants.MUTANTS.values())
    caught = {mutant.rule for mutant in wrong} | {rule for _, rule in WRONG.values()}
    assert rules - caught == set()
