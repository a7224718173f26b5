"""The Containers and Symbols groups, tested by mutation against a real engine."""

import shutil
from contextlib import closing
from dataclasses import replace

import pytest
from container_mutants import FILTERS, REFPERF, SPOILERS, write_wrapper
from docker_engine import users_engine

from perfconform.evidence import bundle, overhead
from perfconform.recorders import rules as recording
from perfconform.recorders import scenario_file
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import DOCKER, Plan, PlannedCase
from perfconform.recorders.scenarios import confirm
from perfconform.results.result import Outcome

pytestmark = [pytest.mark.docker, pytest.mark.root]

SCENARIOS = {scenario.name: scenario for scenario in scenario_file.load_shipped()}

CAUGHT = [
    ("hosts-namespaces", "containers-default", "containers.namespaces", "(the host's); expected"),
    ("hosts-net-for-newcomer", "containers-started-late", "containers.namespaces", "net namespace"),
    ("thread-dropped", "containers-default", "containers.match-top", "(worker-2) in web, which"),
    ("thread-invented", "containers-default", "containers.match-top", "puts thread 4194305 in web"),
    ("arrival-missed", "containers-started-late", "containers.match-top", "has no FORK"),
    ("container-half-read", "containers-default", "namespaces.filled", "cgroup slot is empty"),
    ("outside-symbols", "symbols-decoy-outside", "symbols.report", "report names hot_outside"),
    ("outside-symbols-in-top", "symbols-decoy-outside", "symbols.top", "top names hot_outside"),
    ("bare-addresses", "symbols-jit-inner-pid", "symbols.report", "does not name hot_jitted"),
    ("shares-swapped", "symbols-inside-only", "symbols.share", "report gives hot_inside"),
    ("always-forced", "symbols-jit-foreign", "symbols.foreign-map", "top uses app's perf map"),
    ("silent", "symbols-jit-foreign", "symbols.foreign-map", "without a warning"),
    ("never-forced", "symbols-jit-forced", "symbols.top", "does not name hot_jitted"),
    ("crash", "symbols-jit-foreign", "symbols.report", "status 7 and showed no table"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("containers")


@pytest.fixture(scope="module")
def run(folder):
    for name in (*SPOILERS, *FILTERS, "harmless"):
        write_wrapper(folder / name)
    (folder / "both-reports").write_text(
        f'#!/bin/sh\n[ "$1" = report ] && perf "$@" >{folder}/perfs-report\nexec {REFPERF} "$@"\n'
    )
    (folder / "both-reports").chmod(0o755)
    # Harmless even without the guard: it writes back what is there.
    (folder / "sets-a-sysctl").write_text(
        "#!/bin/sh\nf=/proc/sys/kernel/perf_event_paranoid; v=$(cat $f); echo $v > $f\n"
    )
    (folder / "sets-a-sysctl").chmod(0o755)
    (folder / "no-top.yaml").write_text(
        "format: 1\ncommand: ./harmless record {options} -o {output} {workload}\n"
        "features: {pid: yes, event: yes, frequency: yes, namespaces: yes, workload: yes,\n"
        "  report: './harmless report -i {input}'}\n"
    )
    recorders = tuple(map(str, folder.iterdir()))
    plan = Plan(kernels=(DOCKER,), recorders=recorders, scenarios=(), out=folder)

    def run(name, scenario):
        results = bench.run(PlannedCase(DOCKER, str(folder / name), SCENARIOS[scenario]))
        return {result.rule: result for result in results}

    with users_engine(folder), closing(CaseRunner(plan)) as bench:
        yield run


def not_passed(results):
    return {r.rule: r.findings or r.reason for r in results.values() if r.outcome != Outcome.PASS}


def bundle_of(results, folder):
    return bundle.open_bundle(folder / results["recorder.finishes"].bundle)


@pytest.mark.parametrize(("name", "scenario", "rule", "words"), CAUGHT, ids=[c[0] for c in CAUGHT])
def test_mutant_is_caught(name, scenario, rule, words, run):
    results = run(name, scenario)
    assert results[rule].outcome is Outcome.FAIL, not_passed(results)
    assert words in "\n".join(finding.message for finding in results[rule].findings)


def test_every_rule_has_a_mutant():
    own = {rule.id for rule in recording.RULES if rule.id.startswith(("containers.", "symbols."))}
    elsewhere = {"symbols.owner", "symbols.children"}  # test_symbol_mutants.py
    elsewhere |= {"symbols.top-share", "symbols.order", "symbols.mode"}
    assert own - elsewhere <= {rule for _, _, rule, _ in CAUGHT}


@pytest.mark.parametrize(
    ("name", "scenario"),
    [
        ("harmless", "containers-default"),
        ("harmless", "containers-exec-joins"),
        ("harmless", "containers-recorder-within"),
        ("bystander-half-read", "containers-default"),
        ("bystanders-id-reused", "containers-started-late"),
        ("held-back", "symbols-jit-foreign"),
    ],
)
def test_wrapper_that_is_right_about_the_containers_passes(name, scenario, run):
    results = run(name, scenario)
    assert results.keys() >= set(SCENARIOS[scenario].rules)
    assert not_passed(results) == {}


def test_share_is_that_of_perf_on_the_same_file(run, folder):
    assert shutil.which("perf")
    results = run("both-reports", "symbols-decoy-outside")
    assert not_passed(results) == {}
    ours, perfs = (
        {row.symbol: row.percent for row in overhead.tables(path.read_text())[0]}
        for path in (bundle_of(results, folder).file("report.log"), folder / "perfs-report")
    )
    assert ours["hot_inside"] > ours["warm_inside"] > 0
    for name in ("hot_inside", "warm_inside"):
        assert ours[name] == pytest.approx(perfs[name], abs=1)


@pytest.mark.parametrize("scenario", ["containers-default", "containers-recorder-within"])
def test_a_recorder_cannot_change_a_sysctl(scenario, run):
    (reason,) = set(not_passed(run("sets-a-sysctl", scenario)).values())
    assert "Run it in a VM" in reason


def test_profile_is_asked_only_for_what_it_declares(run):
    assert not_passed(run("no-top.yaml", "symbols-inside-only")) == {
        "symbols.top": "no-top does not support: top"
    }
    forced = run("no-top.yaml", "symbols-jit-forced").values()
    assert {result.reason for result in forced} == {"no-top does not support: force"}


def test_evidence_holds_only_the_scenarios_tasks_and_is_marked(run, folder):
    collected = bundle_of(run("harmless", "containers-default"), folder)
    assert collected.manifest.host_data
    names = {task.name for task in collected.evidence.before.tasks}
    assert names == {"agent", "stage", "web", "worker-1", "worker-2", "helper"}


def test_engine_that_ignores_a_setting_is_not_believed(run, folder):
    collected = bundle_of(run("harmless", "containers-default"), folder)
    scenario, evidence = scenario_file.parse(collected.scenario, "", "x"), collected.evidence
    (web,) = evidence.containers

    def first_doubt(scenario=scenario, **changes):
        return next(confirm.contradictions(scenario, replace(evidence, **changes)), "")

    assert first_doubt() == ""
    sharing = scenario_file.parse(
        scenario.text.replace(": web\n", ": web\n    ipc: host\n", 1), "", "x"
    )
    assert "web outside the ipc namespace" in first_doubt(sharing)
    own = next(act.task.namespaces for act in evidence.acts if act.role == "web")
    assert "namespace that it has left" in first_doubt(containers=(replace(web, host=own),))
    assert "does not list" in first_doubt(containers=(replace(web, threads=web.threads[1:]),))
    assert "no step made" in first_doubt(containers=(replace(web, threads=(*web.threads, 1)),))
    assert "and ps does not" in first_doubt(ps="")
