"""What `perfconform explore` concludes, where a function stands for the recorder and the rules."""

import subprocess
import sys
from itertools import chain, repeat
from pathlib import Path

import pytest

from perfconform import cli
from perfconform.agent.events import UNSUPPORTED
from perfconform.cli.shared.all_rules import RULES
from perfconform.recorders import scenario_file
from perfconform.recorders.explore import known
from perfconform.recorders.explore.draft import DURING, Draft, Entry
from perfconform.recorders.explore.found import Found
from perfconform.recorders.explore.search import Search
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan
from perfconform.results import known_failures
from perfconform.results.known_failures import KnownFailure
from perfconform.results.result import Case, Outcome, at_level, status_of
from perfconform.results.rule import Finding, Level
from perfconform.results.selection import Selection
from perfconform.results.verdict import Verdict

PERFCONFORM = Path(sys.executable).with_name("perfconform")
STEPS = {
    "exec": (("name", "one"), ("takes-steps", True)),
    "rename": (("to", "two"),),
    "map": (),
    "unshare": (("namespaces", ("net",)),),
}
NO_NAME = "live.complete", Finding("no name", role="stage", record="COMM", missing=1)
OLD_NAME = "replay.names", Finding("an old name", role="stage", record="COMM")
SAID_TWICE = "synth.once", Finding("twice", offset=8, role="stage", record="FORK")
WRONG_MAP = "maps.match-proc", Finding("wrong", offset=8, role="stage", record="MMAP2", field="len")


class Runner(CaseRunner):
    def __init__(self, plan, faults):
        super().__init__(plan)
        self.faults = faults

    def lacks(self, planned):
        return []

    def run(self, planned):
        case = Case(
            target="local",
            kernel="6.1.0",
            implementation=planned.recorder,
            scenario=planned.scenario.name,
            bundle="bundle",
        )
        shown = dict(self.faults([step.verb for step in planned.scenario.steps]))
        return [
            case.unjudged(RULES.by_name[rule], Outcome.INCONCLUSIVE, wrong)
            if isinstance(wrong, str)
            else case.judged(Verdict(RULES.by_name[rule], 9, (wrong,) if wrong else ()))
            for rule, wrong in ({"recorder.finishes": None, "live.complete": None} | shown).items()
        ]


def after(*verbs):
    """Whether some steps have these, in this order."""

    def holds(steps):
        rest = iter(steps)
        return all(verb in rest for verb in verbs)

    return holds


def showing(*faults):
    return lambda steps: [wrong for holds, wrong in faults if holds(steps)]


def explore(out, faults, *cases, level=Level.SAME_AS_PERF, listed=(), recorders=("mine",)):
    """The exit status and the files found. `listed` has the rules and files of known failures."""
    entries = ", ".join(
        f"{{implementation: mine, rule: {rule}, scenario: {name}, reason: listed}}"
        for rule, name in listed
    )
    (out / "known.yaml").write_text(f"format: 1\nknown_failures: [{entries}]")
    own = tuple(known_failures.load(out / "known.yaml", RULES))
    plan = Plan(("local",), recorders, (), out, known_failures=own, level=level)
    found, runner = Found(out), Runner(plan, faults)
    found.set_aside()
    for recorder in recorders:
        search = Search(runner, "local", recorder, found, print, ends_at_first=False)
        for number, verbs in enumerate(cases):
            steps = tuple(Entry(DURING, verb, "stage", STEPS[verb]) for verb in verbs.split())
            search.explore(Draft(steps, ("-a",)), f"case-{number}")
    return status_of(at_level(level, result) for result in search.results), sorted(found.drafts)


def test_a_mild_fault_in_every_case_hides_no_grave_one(tmp_path):
    faults = showing((after(), SAID_TWICE), (after("exec", "rename"), NO_NAME))
    assert explore(tmp_path, faults, "map", "exec map rename", level=Level.REQUIRED) == (
        1,
        ["live-complete-exec-rename", "synth-once"],
    )


@pytest.mark.parametrize("cases", [("map", "exec map rename"), ("exec map rename",)])
def test_two_faults_get_two_files_though_one_shows_in_both(tmp_path, cases):
    faults = showing((after(), WRONG_MAP), (after("exec", "rename"), NO_NAME))
    assert explore(tmp_path, faults, *cases)[1] == ["live-complete-exec-rename", "maps-match-proc"]


@pytest.mark.parametrize("verb", ["exec", "unshare"])
def test_a_fault_that_breaks_one_more_rule_in_a_longer_case_gets_one_file(tmp_path, verb):
    lost = ((after(each, "rename"), NO_NAME) for each in ("exec", verb))
    faults = showing(*lost, (after(verb, "rename", "map"), OLD_NAME))
    cases = "exec rename", f"{verb} rename map"
    assert explore(tmp_path, faults, *cases) == (1, ["live-complete-exec-rename"])


def test_a_file_that_breaks_two_rules_can_be_listed_as_known(tmp_path):
    faults = showing((after("exec", "rename"), NO_NAME), (after("exec", "rename"), WRONG_MAP))
    _, (name,) = explore(tmp_path, faults, "exec map rename")
    listed = [(rule, name) for rule, _ in (NO_NAME, WRONG_MAP)]
    assert explore(tmp_path, faults, "exec map rename", listed=listed) == (0, [])


@pytest.mark.parametrize("recorders", [("mine",), ("other", "mine")])
def test_a_known_failure_hides_no_other_cause_of_its_symptom(tmp_path, recorders):
    listed = [("live.complete", "live-complete-exec-rename")]
    old, new = (after("exec", "rename"), NO_NAME), (after("unshare", "rename"), NO_NAME)
    cases = "exec rename", "exec unshare map rename"
    assert explore(tmp_path, showing(old), *cases, listed=listed) == (0, [])
    status, files = explore(tmp_path, showing(old, new), *cases, listed=listed, recorders=recorders)
    assert (status, files[-1]) == (1, "live-complete-unshare-rename")


@pytest.mark.parametrize(("times", "verdict"), [(1, (3, [])), (2, (1, ["live-complete-map"]))])
def test_a_failure_that_came_again_is_a_fault_though_it_comes_no_more(tmp_path, times, verdict):
    runs = chain(repeat([NO_NAME], times), repeat([]))
    assert explore(tmp_path, lambda _: next(runs), "map") == verdict


def test_a_rule_that_losses_leave_undecided_in_most_cases_is_inconclusive(tmp_path):
    faults = showing((after("rename"), ("live.complete", "the kernel lost 1 records")))
    assert explore(tmp_path, faults, "rename", "map", "rename") == (3, [])
    assert explore(tmp_path, faults, "rename", "map", "map") == (0, [])


def test_a_crash_of_a_rule_keeps_its_scenario_and_what_was_found(tmp_path):
    faults = showing((after("rename"), NO_NAME), (lambda steps: "map" in steps and 1 / 0, None))
    files = ["broke-down-map", "live-complete-rename"]
    assert explore(tmp_path, faults, "rename", "map") == (1, files)


def test_an_error_is_no_known_failure():
    case = Case(target="local", kernel="6.1.0", implementation="mine", scenario="own")
    error = case.unjudged(RULES.by_name["recorder.finishes"], Outcome.ERROR, "a step was refused")
    entry = KnownFailure("mine", Selection(scenarios=("*",)), (error.rule,), None, "listed")
    assert known.by_scenario([entry], error, Draft(flags=("-a",)).scenario()) == ""


def test_a_case_is_recorded_anew_without_a_flag_that_the_kernel_lacks(tmp_path):
    bundles = {}

    class OldKernel(Runner):
        def discard(self, planned):
            bundles.pop(planned.scenario.name, None)

        def run(self, planned):
            lacking = self.not_run(planned, Outcome.SKIP, f"{UNSUPPORTED}namespaces")
            results = lacking if "namespaces" in planned.scenario.features else super().run(planned)
            return bundles.setdefault(planned.scenario.name, results)

    runner = OldKernel(Plan(("local",), ("mine",), (), tmp_path), showing())
    search = Search(runner, "local", "mine", Found(tmp_path), print, ends_at_first=False)
    search.explore(Draft(flags=("-a", "--namespaces")), "case")
    assert str(search) == "1 case: 1 passed"


@pytest.mark.root
def test_a_scenario_that_was_not_run_after_hangs_gets_no_file(tmp_path, monkeypatch):
    recorder = tmp_path / "hangs"
    recorder.write_text('#!/bin/sh\n[ "$1" != record ] || exec sleep 60\n')
    recorder.chmod(0o755)
    draft = Draft((Entry(DURING, "map", "stage"),), ("-a",))
    monkeypatch.setattr("perfconform.cli.explore.drafts", lambda *_: repeat(draft))
    words = ["--kernel=local", "--timeout=0.2", f"--recorder={recorder}", f"--out={tmp_path}/out"]
    assert cli.main(["explore", *words]) == 1
    assert [path.stem for path in tmp_path.glob("out/found/*")] == ["recorder-finishes"]


@pytest.mark.parametrize(("exits", "outlived"), [("a", True), ("b", False), ("b a", False)])
def test_an_exited_leader_leaves_a_thread_behind(exits, outlived):
    steps = ", ".join(f"exit: {role}" for role in exits.split())
    text = f"format: 1\nrecord: -a\nbefore: [process: a, {{thread: b, in: a}}, {steps}]"
    assert ("an exited leader" in known.traits(scenario_file.parse(text, "own", "own"))) == outlived


def test_any_number_of_cases_is_taken():
    command = f"{PERFCONFORM} explore --seed 1 --cases {10**20} --print | head -n 1"
    assert subprocess.check_output(command, shell=True, text=True) == "--- # seed-1-case-1\n"
