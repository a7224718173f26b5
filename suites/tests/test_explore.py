"""`perfconform explore`: its scenarios, how it shrinks them, and short searches on this kernel.

ci/explore_planted.sh searches for all the planted faults with real recordings. Here most are met
only as sequences of steps.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from itertools import islice, pairwise, repeat
from pathlib import Path

import planted
import pytest
import recorded_runs

from perfconform import cli
from perfconform.cli import explore as command
from perfconform.cli.shared import conclude
from perfconform.cli.shared.all_rules import RULES
from perfconform.evidence import bundle
from perfconform.recorders import scenario_file
from perfconform.recorders.explore import known, search
from perfconform.recorders.explore.draft import BEFORE, DURING, PAUSED, PHASES, Draft, Entry
from perfconform.recorders.explore.fitting import fitted
from perfconform.recorders.explore.found import Found
from perfconform.recorders.explore.generator import drafts
from perfconform.recorders.explore.shrinking import shrink
from perfconform.recorders.rules.maps import AddressSpaces
from perfconform.recorders.runner import cases
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan, PlannedCase
from perfconform.recorders.scenarios.steps.base import STEPS, Step
from perfconform.recorders.scenarios.steps.containers import ByEngine, Sandbox
from perfconform.recorders.scenarios.steps.tasks import Birth
from perfconform.results import known_failures
from perfconform.results.result import Outcome, Result
from perfconform.results.rule import Finding, Level

PERFCONFORM = Path(sys.executable).with_name("perfconform")
AS_PLANTED = {"unshare": "namespaces", "setns": "namespaces", "noise": "map"}


@pytest.fixture(scope="module")
def generated():
    return list(islice(drafts(1), 300))


def parse(text, name="own"):
    return scenario_file.parse(f"format: 1\n{text}", name, name)


def test_a_seed_gives_the_same_scenarios_in_every_process(generated):
    words = [PERFCONFORM, "explore", "--seed", "1", "--cases", "20", "--print"]
    printed = subprocess.check_output(words, env=os.environ | {"PYTHONHASHSEED": "7"}, text=True)
    own = (f"--- # seed-1-case-{n}\n{draft.text()}" for n, draft in enumerate(generated[:20], 1))
    assert printed == "".join(own)
    assert len({next(drafts(seed)) for seed in (-1, 1, 2)}) == 3


def test_the_scenarios_differ_and_have_every_step_and_phase(generated):
    entries = [entry for draft in generated for entry in draft.entries]
    assert len(set(generated)) == len(generated)
    assert {entry.phase for entry in entries} == set(PHASES)
    verbs = {kind.verb for kind in STEPS.values() if not issubclass(kind, ByEngine)}
    unseen = verbs - {entry.verb for entry in entries}
    assert unseen <= {"borrow", "page-in", "bpf-unload"}  # rare, and only after another rare one
    assert all(draft.scenario().needs_engine for draft in islice(drafts(1, with_engine=True), 3))


def test_a_new_step_is_explored_without_more_work():
    class Nice(Step, verb="nice", keys="by"):
        by: int

        @classmethod
        def read(cls, script, role, fields):
            yield cls(script.acting(role), fields["by"].integer(7, 9))

    try:
        steps = [step for draft in islice(drafts(1), 20) for step in draft.scenario().steps]
    finally:
        del STEPS["nice"]
    assert {step.by for step in steps if isinstance(step, Nice)} == {7, 8, 9}


@pytest.mark.parametrize(
    "steps",
    [
        [("unshare", "a", ("namespaces", ("pid",))), ("thread", "b", ("in", "a"))],
        [("unshare", "a", ("namespaces", ("user",))), ("unshare", "a", ("namespaces", ("net",)))],
        [("exec", "stage", ("name", "shell")), ("process", "b")],
        [("exec", "stage", ("name", "shell")), ("sandbox", "b")],
        [("sandbox", "b"), ("jit", "b", ("functions", ("f",))), ("exec", "b", ("name", "c"))],
    ],
)
def test_a_step_that_cannot_follow_another_is_refused(steps):
    entries = [Entry(BEFORE, v, role, tuple(keys)) for v, role, *keys in [("process", "a"), *steps]]
    assert Draft(tuple(entries[:-1]), ("-a",)).scenario()
    assert not Draft(tuple(entries), ("-a",)).scenario()


def test_a_scenario_is_fitted_to_what_a_recorder_has():
    entries = Entry(BEFORE, "process", "a"), Entry(PAUSED, "rename", "a", (("to", "b"),))
    draft = Draft(entries, ("-a", "-g", "--namespaces"))
    own = fitted(draft, lambda scenario: scenario.features - {"pid", "namespaces"})
    assert own.flags == ("-p a", "--namespaces")
    assert [(entry.phase, entry.verb) for entry in own.entries] == [
        (BEFORE, "process"),
        (DURING, "rename"),
    ]


def has_steps(fault, scenario):
    steps = scenario.held + scenario.paused + scenario.during if fault.spoil else scenario.before
    histories = defaultdict(list)
    for earlier, step in pairwise((None, *steps)):
        if not isinstance(earlier, Birth | ByEngine | Sandbox):  # which ends with a name
            histories[step.performer].append(AS_PLANTED.get(step.verb, step.verb))
    return any(map(fault.is_in, histories.values()))


def surely_shows(fault, draft):
    """Stricter than the recordings are: the flags leave no doubt about any record."""
    doubtful = ("--overwrite", "--tail-synthesize", "--synth", "--switch-output")
    return (
        "-a" in draft.flags
        and ("--namespaces" in draft.flags or "namespaces" not in fault.steps)
        and not any(flag.startswith(doubtful) for flag in draft.flags)
        and all(e.phase in (BEFORE, DURING) and e.verb != "control" for e in draft.entries)
        and has_steps(fault, draft.scenario())
    )


def test_no_shipped_scenario_has_the_steps_of_a_planted_fault():
    shipped, faults = scenario_file.load_shipped(), planted.FAULTS.items()
    assert len(faults) == 10
    assert [(name, s.name) for name, fault in faults for s in shipped if has_steps(fault, s)] == []


@pytest.mark.parametrize("name", planted.FAULTS)
def test_a_planted_fault_is_met_within_300_cases_and_shrunk_to_its_steps(name, generated):
    fault = planted.FAULTS[name]
    showing = [next(draft for draft in generated if surely_shows(fault, draft))]

    def still_shows(draft):
        showing.extend([draft] * surely_shows(fault, draft))
        return showing[-1] is draft

    shrink(showing[0], still_shows, None)
    assert len(showing[-1].entries) <= len(fault.steps.split()) + 1
    assert showing[-1].flags == ("-a", "--namespaces")[: 1 + ("namespaces" in fault.steps)]


def failure(rule, *messages, implementation="perf"):
    return Result(
        target="local",
        kernel="6.1.0",
        implementation=implementation,
        version="6.1.0",
        scenario="seed-1-case-1",
        rule=rule,
        level=Level.REQUIRED,
        outcome=Outcome.FAIL,
        examined=1,
        findings=tuple(map(Finding, messages)),
    )


def test_a_known_fault_is_told_by_its_cause_and_hides_no_other():
    entries = known_failures.load_shipped(RULES)
    no_maps = "thread 3 (a) has no record for any of its 28 maps"
    other = 'thread 4 (b) has no record of its map at 0x1000, "/plain.so"'
    steps = "record: -a\nbefore: [process: a, {thread: b, in: a}, exit: %s]"
    with_cause, without = parse(steps % "a"), parse(steps % "b")

    explained = known.by_message(entries, failure("maps.complete", no_maps), with_cause)
    assert (explained.outcome, "the leader has exited" in explained.reason) == ("known-failure", 1)
    assert known.by_message(entries, failure("maps.complete", no_maps), without).outcome == "fail"
    both = known.by_message(entries, failure("maps.complete", no_maps, other), with_cause)
    assert (both.outcome, [finding.message for finding in both.findings]) == ("fail", [other])


def test_an_entry_without_a_message_explains_only_what_its_scenarios_could_show(tmp_path):
    (tmp_path / "known.yaml").write_text(
        "format: 1\nknown_failures:\n  - {implementation: mine, rule: synth.comm, "
        "scenario: [names-newline, synth-comm-exec], reason: listed}"
    )
    args = cli._parser("explore").parse_args(["explore", f"--known-failures={tmp_path}/known.yaml"])
    entries = conclude.expected_failures(args)
    result = failure("synth.comm", "wrong", implementation="mine")
    steps = "record: -a\nbefore: [{%s}]"
    newline, execs = steps % 'rename: stage, to: "a\\nb"', steps % "exec: stage, name: one"
    assert known.by_message(entries, result, parse(newline)).outcome == "fail"  # until it is shrunk
    assert known.by_scenario(entries, result, parse(newline)) == "listed"
    assert known.by_scenario(entries, result, parse(execs)) == ""
    assert known.by_scenario(entries, result, parse(execs, "synth-comm-exec")) == "listed"


def test_a_name_like_status_explains_only_what_a_scan_can_have_read():
    result = failure("maps.complete", "has no record")
    steps = {
        'before: {rename: stage, to: "Tgid: 1"}': "known-failure",
        'during: {rename: stage, to: "Tgid: 1"}': "fail",
        'before: {map: stage, name: "Tgid: 1"}': "fail",
    }
    entries = known_failures.load_shipped(RULES)
    for text, outcome in steps.items():
        assert known.by_message(entries, result, parse(f"record: -a\n{text}")).outcome == outcome


def test_a_users_file_named_found_is_kept(tmp_path):
    (tmp_path / "found").write_text("mine")
    Found(tmp_path).set_aside()
    assert [path.read_text() for path in tmp_path.glob("found.kept*")] == ["mine"]


@pytest.mark.parametrize("flag", ["--cases=0", "--minutes=nan", "--minutes=-1", "--seed=x"])
def test_a_wrong_number_is_refused(flag, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["explore", flag])
    assert flag.partition("=")[0] in capsys.readouterr().err.splitlines()[-1]


def local_runner(recorder, out):
    plan = Plan(kernels=("local",), recorders=(recorder,), scenarios=(), out=out)
    return closing(CaseRunner(plan))


ONCE_MISJUDGED = {
    "mid-scan-name": "record: -a\nbefore: {process: a}\n"
    "mid-scan: {hold: a, steps: [{map: a}, {rename: a, to: b}]}",
    "program-closed-by-exec": "record: -p stage\nwithout: --no-bpf-event\n"
    "during: [{bpf: stage, name: one}, {exec: stage, name: two}]",
    "workload-ends-before-scan": "record: --namespaces --tail-synthesize",
    "workload-calls-exec": "record: -e mem:VARIABLE:w:u -c 1\n"
    "during: [{spin: workload, milliseconds: 1}, {exec: workload, name: a, takes-steps: true}, "
    "{write: workload}]",
    "code-after-spin": "record: -p stage -e mem:VARIABLE:w:u -c 1\n"
    "during: [{spin: stage, milliseconds: 1}, {write: stage}]",
    "faults-of-the-interpreter": "record: -e page-faults:u -c 1 -d -m 1024\n"
    "during: {touch: workload, pages: 3}",
    "name-before-the-events-opened": "record: -p stage\n"
    "mid-scan: {hold: stage, steps: {rename: stage, to: a}}\npaused: {exec: stage, name: b}",
    "arena-beside-an-older-one": "record: -a -e page-faults:u -c 1 -d -m 1024\n"
    "before: [{thread: a, in: stage}, {thread: b, in: stage}]\nduring: {thread: c, in: stage}",
    "arena-with-no-maps-described": "record: -a -e page-faults:u -c 1 -d -m 1024 --synth task\n"
    "before: [{thread: a, in: stage}, {thread: b, in: stage}]\nduring: {thread: c, in: stage}",
    "sandbox-with-the-stages-code": "record: -a -e mem:INSTRUCTION:x:u -c 1\n"
    "during: [{call: stage}, {sandbox: a}, {call: a}]",
    "tracepoint-of-one-mode": "record: -p stage -e syscalls:sys_enter_getpgid:k -c 1\n"
    "during: {syscall: stage, times: 3}",
    "program-found-at-the-end": "record: -a --tail-synthesize\nwithout: --no-bpf-event\n"
    "before: {bpf: stage, name: one}\n"
    "during: [{bpf-unload: stage, name: one}, {bpf: stage, name: two}]",
    "spin-after-losing-a-library": "record: -p stage\nbefore: [{library: stage, functions: a}, "
    "{exec: stage, name: one, takes-steps: true}, {spin: stage, milliseconds: 1}]",
    "child-with-huge-pages-at-the-end": "record: -a --tail-synthesize\n"
    "before: {map: stage, backing: hugetlbfs, name: one}\nduring: {process: a}",
    "jit-without-a-leader": "record: -a\nbefore: [{process: a, namespaces: mnt}, "
    "{thread: b, in: a}, {exit: a}, {jit: b, functions: one}]",
    "last-thread-ends-before-scan": "record: -a --tail-synthesize\n"
    "before: [{process: a}, {thread: b, in: a}, {exit: a}]\nduring: {exit: b}",
    "program-closed-by-last-thread": "record: -a\nwithout: --no-bpf-event\n"
    "before: [{process: a}, {thread: b, in: a}, {exit: a}, {bpf: b, name: one}, {exit: b}]",
    "path-in-a-lost-mount-namespace": "record: -a --tail-synthesize\n"
    "before: [{process: a, namespaces: mnt}, {map: a, name: one}]\n"
    "during: {unshare: a, namespaces: mnt}",
    "inherited-path-in-a-lost-mount-namespace": "record: -a --tail-synthesize\n"
    "before: [{process: a, namespaces: mnt}, {map: a, name: one},"
    " {process: b, parent: a, namespaces: mnt}]\nduring: {exit: a}",
    "number-of-a-lost-mount-namespace": "record: -a --tail-synthesize\n"
    "before: [{process: a, namespaces: mnt}, {write: a}]\n"
    "during: [{unshare: a, namespaces: mnt}, {process: b, namespaces: mnt}]",
    "child-met-before-a-late-scan": "record: -p a --overwrite\nbefore: {process: a}\n"
    "mid-scan: {hold: stage, steps: [{process: b, parent: a}]}",
    "huge-map-of-a-crowd": "record: -a\nbefore: [{map: stage, backing: hugetlbfs, name: one},"
    " {crowd: a, processes: 1, threads: 1}]",
    "orphan-of-a-last-thread": "record: -a --tail-synthesize\nduring: {exit: c}\n"
    "before: [{process: a}, {process: b, parent: a}, {thread: c, in: a}, {exit: a}]",
    "long-path-with-newline": "record: -p stage\n"
    'before: {map: stage, name: "a\\nb", path-length: 4096}',
}


@pytest.mark.root
def test_refperf_passes_what_earlier_searches_found(tmp_path):
    with local_runner("refperf", tmp_path) as runner:
        for name, text in ONCE_MISJUDGED.items():
            results = runner.run(PlannedCase("local", "refperf", parse(text, name)))
            assert [r for r in results if r.outcome not in (Outcome.PASS, Outcome.SKIP)] == []


@pytest.mark.root
@pytest.mark.parametrize(
    "steps",
    [
        "]\nduring: {unshare: a, namespaces: mnt}",
        ", {process: b, parent: a}, {unshare: a, namespaces: mnt}]\nduring: {exit: b}",
    ],
)
def test_a_lost_mount_namespace_shortens_no_path_of_a_process_that_never_moved(tmp_path, steps):
    text = (
        "record: -a --tail-synthesize\n"
        f"before: [{{map: stage, name: one}}, {{process: a, namespaces: mnt}}{steps}"
    )
    with local_runner("refperf", tmp_path) as runner:
        result, *_ = runner.run(PlannedCase("local", "refperf", parse(text)))
    run = recorded_runs.run_of(bundle.open_bundle(tmp_path / result.bundle))
    pids = {role: tid for tid, role in run.roles.items()}
    spaces = AddressSpaces(run)
    start = next(m.start for m in spaces.before[pids["a"]] if m.path.endswith("/one"))
    assert "/one" in {mapping.path for mapping in spaces.possible(pids["a"], start)}
    assert "/one" not in {mapping.path for mapping in spaces.possible(pids["stage"], start)}


@pytest.mark.root
def test_an_exec_to_the_same_addresses_is_not_taken_for_synthesis(tmp_path, monkeypatch):
    job_for = cases.job_for
    monkeypatch.setattr(cases, "job_for", lambda *given: replace(job_for(*given), emulated=True))
    execs = "{exec: stage, name: one, takes-steps: true}"
    text = f"record: -p stage -d --synth task\nbefore: {execs}\nduring: {execs}"
    with local_runner("refperf", tmp_path) as runner:
        results = runner.run(PlannedCase("local", "refperf", parse(text)))
    acts = bundle.open_bundle(tmp_path / results[0].bundle).evidence.acts
    assert acts[-1].maps == acts[-2].maps
    assert [r for r in results if r.outcome not in (Outcome.PASS, Outcome.SKIP)] == []


@pytest.mark.root
def test_all_that_a_case_lacks_is_known_at_once(tmp_path):
    scenario = parse("record: -a --synth task\nduring: {join: stage, cgroup: /one}")
    with local_runner("perf-5.10", tmp_path) as runner:
        assert runner.lacks(PlannedCase("local", "perf-5.10", scenario)) == ["a VM", "synth"]


@pytest.mark.root
def test_other_data_may_have_lain_where_a_step_maps_its_own(tmp_path):
    scenario = parse("record: -p stage -d\nduring: {map: stage, name: own, protection: r--}")
    with local_runner("refperf", tmp_path) as runner:
        path = tmp_path / runner.run(PlannedCase("local", "refperf", scenario))[0].bundle
    draft = recorded_runs.Draft(recorded_runs.run_of(bundle.open_bundle(path)))
    (own,) = (r for r in draft.original.live if r["filename"].endswith(b"/own"))
    draft.records.insert(draft.records.index(own), own.replace(filename=b"/etc/ld.so.cache"))
    assert not recorded_runs.findings("live.only", draft.run())
    draft.records.remove(own)
    assert recorded_runs.findings("live.maps", draft.run())


MISJUDGED_IN_PERF = {
    "exit-between-two-reads": "record: -a --namespaces\nbefore: {thread: a, in: stage}\n"
    "mid-scan: {hold: a, steps: {exit: a}}",
    "another-file-at-one-address": "record: -a\nbefore: {syscall: stage}\nmid-scan: "
    "{hold: stage, steps: [{exec: stage, name: one, takes-steps: true}, {write: stage}]}",
    "one-of-two-optional-execs": "record: -a\npaused: {exec: stage, name: one, takes-steps: true}\n"
    "during: [{control: disable}, {exec: stage, name: two}]",
    "child-that-need-not-be-followed": "record: -t stage -e page-faults:u -c 1 -m 64 --overwrite\n"
    "before: {pin: stage, cpu: 0}\nduring: [{process: a}, {touch: a, pages: 1}]",
    "birth-on-another-cpu": "record: -C 0\nbefore: {pin: stage, cpu: 1}\n"
    "mid-scan: {hold: stage, steps: {process: a}}",
    "program-found-at-the-end": "record: -a --overwrite\nduring: {bpf: stage, name: one}",
}


@pytest.mark.root
@pytest.mark.parametrize("name", MISJUDGED_IN_PERF)
def test_perf_passes_what_earlier_searches_found(name, tmp_path):
    with local_runner("perf", tmp_path) as runner:
        results = runner.run(PlannedCase("local", "perf", parse(MISJUDGED_IN_PERF[name], name)))
    assert [r for r in results if r.outcome not in (Outcome.PASS, Outcome.SKIP)] == []


@pytest.mark.root
def test_an_optional_record_does_not_stand_in_for_a_missing_one(tmp_path):
    text = (
        "record: -C 1\nbefore: {pin: stage, cpu: 1}\n"
        "mid-scan: {hold: stage, steps: [{write: stage},"
        " {exec: stage, name: one, takes-steps: true}, {pin: stage, cpu: 0}]}\n"
        "during: [{write: stage}, {pin: stage, cpu: 1}, {write: stage}]"
    )
    with local_runner("perf-6.1", tmp_path) as runner:
        results = runner.run(PlannedCase("local", "perf-6.1", parse(text)))
    assert [result.rule for result in results if result.outcome == "fail"] == ["live.complete"]


def explore(out, *words):
    status = cli.main(["explore", "--kernel=local", f"--out={out}", *words])
    return status, json.loads((out / "results.json").read_text())["results"]


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    """A recorder with a planted fault, and a short scenario that shows it, again and again."""
    entries = (
        Entry(DURING, "exec", "stage", (("name", "a b"), ("takes-steps", True))),
        Entry(DURING, "map", "stage"),
        Entry(DURING, "rename", "stage", (("to", "two"),)),
    )
    monkeypatch.setattr(command, "drafts", lambda *_: repeat(Draft(entries, ("-a", "-g"))))
    path = tmp_path / "faulty"
    path.write_text(f'#!/bin/sh\nexec {sys.executable} {planted.__file__} name-after-exec "$@"\n')
    path.chmod(0o755)
    return f"--recorder={path}"


@pytest.mark.root
def test_a_short_search_finds_nothing_new_and_keeps_no_bundle(tmp_path):
    status, results = explore(tmp_path, "--seed=1", "--cases=4")
    ran = [r["implementation"] for r in results if r["rule"] == "recorder.finishes"]
    assert (status, ran) == (0, ["refperf"] * 4 + ["perf"] * 4)
    assert [*tmp_path.glob("bundles/*"), *tmp_path.glob("found/*")] == []


@pytest.mark.root
@pytest.mark.slow
def test_a_fault_becomes_one_small_file_that_run_takes(tmp_path, faulty):
    status, results = explore(tmp_path / "out", faulty, "--cases=2")
    (path,) = tmp_path.glob("out/found/*")
    assert (status, path.name) == (1, "live-complete-exec-rename.yaml")
    assert [step.verb for step in scenario_file.load(path).steps] == ["exec", "rename"]
    assert [bundle.name for bundle in tmp_path.glob("out/bundles/*")] == [
        f"local--faulty--{path.stem}"
    ]
    (rerun,) = {result["rerun"] for result in results if result["outcome"] == "fail"}
    again = subprocess.run([PERFCONFORM, *rerun.split()[1:]], cwd=tmp_path, capture_output=True)
    assert (again.returncode, b"breaks: live.complete" in again.stdout) == (1, True)


@pytest.mark.root
def test_an_interrupt_keeps_what_was_being_shrunk(tmp_path, faulty, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(search, "shrink", interrupt)
    status, results = explore(tmp_path / "out", faulty)
    (path,) = tmp_path.glob("out/found/*")
    assert "cut short" in scenario_file.load(path).summary
    assert status == 130
    assert {(r["scenario"], r["unfinished_run"]) for r in results if r["outcome"] == "fail"} == {
        (path.stem, True)
    }
