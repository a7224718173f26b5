"""The one kind of rule: its registry, its aliases, and what applying it gives."""

import json

import pytest
from sample_results import result

from perfconform.cli import main
from perfconform.cli.shared.all_rules import GROUPS, RULES
from perfconform.recorders import scenario_file
from perfconform.results import known_failures
from perfconform.results.registry import Registry
from perfconform.results.result import Case, write_results
from perfconform.results.rule import Bulk, Excused, Finding, Flaw, Level, Note, Skipped, rule
from perfconform.results.verdict import MAX_FINDINGS, verdict_of


def named(id, *aliases):
    return rule(id, Level.REQUIRED, source="a test", aliases=aliases)(lambda checks: checks)


def judged(*checks):
    case = Case(target="local", kernel="", implementation="mine", scenario="any")
    return case.judged(verdict_of(named("any"), checks))


@pytest.mark.parametrize("second", [named("a"), named("b", "a"), named("old"), named("b", "old")])
def test_a_repeated_id_is_an_error(second):
    with pytest.raises(ValueError, match=r"two rules are called (a|old)$"):
        Registry([named("a", "old"), second])


def test_rules_are_in_the_order_of_their_ids():
    assert [each.id for each in Registry(map(named, "bca"))] == ["a", "b", "c"]


def test_a_rule_is_in_one_group():
    assert sum(len(list(group)) for group in GROUPS.values()) == len(list(RULES))


@pytest.mark.parametrize(
    ("checks", "outcome", "examined", "reason"),
    [
        ((None, Bulk(4)), "pass", 5, ""),
        ((None, Excused("Why."), Excused("Why.")), "pass", 3, "Why."),
        ((Excused("Why."), Finding("wrong")), "fail", 2, ""),
        ((Bulk(9, [Flaw(1, lambda: Finding("wrong"), 3)]),), "fail", 9, ""),
        ((Skipped("no top"),), "skip", 0, "no top"),
        ((Note("a line"), Bulk(0)), "inconclusive", 0, "the rule found nothing to examine"),
    ],
)
def test_what_each_check_comes_to(checks, outcome, examined, reason):
    given = judged(*checks)
    assert (given.outcome, given.examined, given.reason) == (outcome, examined, reason)


def test_findings_are_folded_and_all_counted():
    findings = judged(*(Finding(str(number // 2)) for number in range(100))).findings
    assert [finding.repeats for finding in findings] == [1] * (MAX_FINDINGS - 1) + [61]


def test_stored_files_may_hold_an_earlier_id(tmp_path, monkeypatch, capsys):
    for registry in (RULES, scenario_file.RULES):
        monkeypatch.setitem(registry.by_name, "synth.name", registry.by_name["synth.comm"])
    scenario = scenario_file.parse("format: 1\nrecord: -a\nrules: synth.name", "", "old")
    assert scenario.rules == ("synth.comm",)

    (tmp_path / "known.yaml").write_text(
        "format: 1\nknown_failures: {implementation: mine, rule: synth.name, reason: Trims.}"
    )
    known = known_failures.load(tmp_path / "known.yaml", RULES)
    assert known_failures.apply(known, result("fail")).outcome == "known-failure"

    write_results(tmp_path / "old.json", [result("fail", rule="synth.name")])
    write_results(tmp_path / "new.json", [result("pass")])
    assert main(["compare", "--json", str(tmp_path / "old.json"), str(tmp_path / "new.json")]) == 0
    assert [each["rule"] for each in json.loads(capsys.readouterr().out)["fixed"]] == ["synth.comm"]
