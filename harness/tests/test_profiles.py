"""Profiles describe a design, and scenarios adapt to it."""

import os
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

from perfconform.common.errors import UsageError
from perfconform.evidence.bundle import open_bundle
from perfconform.recorders import profiles, scenario_file
from perfconform.recorders.judge import judge
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.fitting import fit
from perfconform.recorders.runner.plan import Plan, PlannedCase
from perfconform.recorders.scenarios.flags import ABILITIES, FLAGS
from perfconform.results.reports import digest

REFPERF = Path(sys.executable).with_name("refperf")
TARGETS = "system-wide: true, pid: true, tid: true, cpu: true"
SMALL = f"{TARGETS}, event: true, frequency: true, period: true, call-graph: true, workload: true"
NO_WORKLOAD = f"{TARGETS}, event: true, frequency: true"


@cache
def shipped():
    return {scenario.name: scenario for scenario in scenario_file.load_shipped()}


def scenario(name_or_text):
    if ":" not in name_or_text:
        return shipped()[name_or_text]
    return scenario_file.parse(f"format: 1\n{name_or_text}", "", "own")


@pytest.fixture
def write(tmp_path):
    def write(features, more="", script=""):
        """A profile of refperf, behind some lines of shell."""
        (tmp_path / "rec").write_text(f'#!/bin/sh\n{script}\nexec {REFPERF} "$@"\n')
        (tmp_path / "rec").chmod(0o755)
        path = tmp_path / "mine.yaml"
        command = "./rec record {options} -o {output} {workload}"
        path.write_text(f"format: 1\ncommand: {command}\nfeatures: {{{features}}}\n{more}")
        return path

    return write


@pytest.fixture
def run(tmp_path):
    def run(profile, name, *others, timeout=None):
        """The results of one case, by rule."""
        recorders = str(profile), *others
        plan = Plan(("local",), recorders, (), tmp_path, timeout=timeout)
        with closing(CaseRunner(plan)) as runner:
            results = runner.run(PlannedCase("local", str(profile), scenario(name)))
        return {result.rule: result for result in results}

    return run


def besides_passes(results):
    return {rule: result.outcome for rule, result in results.items() if result.outcome != "pass"}


def evidence_of(results, folder):
    return open_bundle(folder / results["recorder.finishes"].bundle).evidence


def test_a_small_profile_runs_three_quarters_of_the_basic_scenarios(write):
    recorder = profiles.profile(write(SMALL))
    for group in ("census", "names", "threads", "maps"):
        own = [s for name, s in shipped().items() if name.startswith(f"{group}-")]
        assert sum(not fit(s, recorder, {}).missing for s in own) >= 0.75 * len(own) > 0


def test_refperf_is_spared_nothing():
    fits = {name: fit(s, profiles.refperf(), {}) for name, s in shipped().items()}
    assert {name: each for name, each in fits.items() if each.missing or each.dropped} == {}


def test_a_rule_needs_only_features_that_exist():
    assert {name for rule in scenario_file.RULES for name in rule.needs} <= {*FLAGS, *ABILITIES}


TRACEPOINTS = 'events: "*:*"\ndefault-event: sched:sched_switch'


@pytest.mark.parametrize(
    ("features", "more", "name", "missing", "dropped"),
    [
        (SMALL, "", "names-spaces", "", "namespaces"),
        (SMALL, "", "namespaces-each-alone", "namespaces", ""),
        (SMALL, "", "namespaces-on-setns", "namespaces", ""),
        (SMALL, "", "maps-data-asked", "data", ""),
        (SMALL, "", "samples-page-faults", "", "data sample-cpu"),
        (SMALL, "", "file-compressed", "compression", "namespaces"),
        (SMALL, "", "features-pipe", "pipe", "sample-cpu"),
        (SMALL, "", "events-no-inherit", "no-inherit", "data"),
        (SMALL, "", "census-no-workload", "control", "namespaces"),
        (SMALL, "", "record: -a --namespaces", "namespaces", ""),
        (SMALL, "ready: opens-events", "census-no-workload", "", "namespaces"),
        (SMALL, "ready: opens-events", "file-overflow", "control mmap-pages", ""),
        (SMALL, "stop: SIGINT", "file-sigterm", "SIGTERM", ""),
        (SMALL, "events: [cpu-clock, faults]", "file-ids", "task-clock", ""),
        (SMALL, TRACEPOINTS, "file-workload-ends", "", "event"),
        (SMALL, TRACEPOINTS, "file-plain", "", "event frequency namespaces sample-cpu timestamp"),
        (SMALL, TRACEPOINTS, "samples-clock-frequency", "cpu-clock event frequency", ""),
        (SMALL, TRACEPOINTS, "events-tracepoints", "", "mmap-pages"),
        (NO_WORKLOAD, "", "maps-backed", "workload", ""),
        (NO_WORKLOAD, "ready: {prints: go}", "maps-backed", "", ""),
        (NO_WORKLOAD, "ready: {prints: go}", "file-workload-ends", "workload", ""),
    ],
)
def test_what_is_dropped_and_what_is_missed(features, more, name, missing, dropped, write):
    fitted = fit(scenario(name), profiles.profile(write(features, more)), {})
    assert (sorted(fitted.missing), sorted(fitted.dropped)) == (missing.split(), dropped.split())


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("design: lazy", 'unknown design "lazy"'),
        ("events: cpu-clok", '"cpu-clok" is not the name of an event'),
        ("events: page-faults", "without cpu-clock, say which to use instead"),
        ("default-event: cycles\nevents: cpu-clock", '"cycles" is not among'),
        ("ready: soon", "ready takes opens-events, or a line"),
        ("ready: {prints: '('}", "prints is not a regular expression"),
        ("ready: {prints: 'x*'}", "prints matches even when nothing"),
        ("stop: SIGKILL", 'unknown signal "SIGKILL"'),
        ("waive: [synth.once]", "waive must be lines of `key: value`"),
        ("waive: {recorder.finishes: slow}", "recorder.finishes cannot be waived"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(more, message, write):
    with pytest.raises(UsageError, match=f"mine.yaml:4: {message}"):
        profiles.profile(write(SMALL, more))


def test_a_profile_may_give_compression_a_level_or_none(write):
    options = scenario("record: -a -z3").record[0]
    for spelled, words in (("--zstd", ["--zstd"]), ('"--zstd={value}"', ["--zstd=3"])):
        recorder = profiles.profile(write(f"system-wide: [], compression: {spelled}"))
        assert recorder.argv(options, "", ())[2:-2] == words


def really(test):
    return pytest.mark.root(pytest.mark.slow(test))


@really
def test_only_the_rules_that_need_a_dropped_flag_are_skipped(write, run, tmp_path):
    results = run(write(SMALL), "census-process", "perf")
    assert besides_passes(results) == {"namespaces.match-proc": "skip", "perf.same-records": "skip"}
    assert results["namespaces.match-proc"].reason == "mine does not support: namespaces"
    assert digest.coverage([*results.values()]) == "1 of 1 scenario ran (1 without --namespaces)"
    del results["perf.same-records"]
    alone = judge(open_bundle(tmp_path / results["census.matches-ps"].bundle), tmp_path)
    assert alone == [*results.values()]


@really
@pytest.mark.parametrize("name", ["maps-deleted", "threads-born-in-scan"])
def test_a_workload_stands_in_for_the_control_pipe(name, write, run):
    assert set(besides_passes(run(write(SMALL), name, "perf")).values()) <= {"skip"}


@really
def test_a_refused_flag_is_dropped_like_one_that_is_not_declared(write, run, tmp_path):
    write("", script='case " $* " in *" -W "*) echo no such flag >&2; exit 129;; esac')
    text = "rules: [synth.comm, samples.nothing-invented]\nrecord: -p stage -W"
    results = run(tmp_path / "rec", text)
    assert besides_passes(results) == {"samples.nothing-invented": "skip"}
    assert "`-W` gave exit status 129" in results["samples.nothing-invented"].reason


@really
def test_a_waived_rule_is_a_skip_even_where_it_holds(write, run):
    profile = write(SMALL, "waive: {synth.comm: Names come from elsewhere.}")
    results = run(profile, "record: -p stage\nwaive: {maps.complete: Not today.}")
    assert {rule: results[rule].reason for rule in besides_passes(results)} == {
        "synth.comm": "mine waives this rule: Names come from elsewhere.",
        "maps.complete": "the scenario waives this rule: Not today.",
    }


@really
def test_values_that_depend_on_the_machine_and_flags_passed_through(run, tmp_path):
    results = run("refperf", "record: -qp stage -F max -m 512K")
    assert besides_passes(results) == {}
    argv = " ".join(evidence_of(results, tmp_path).sessions[0].argv)
    assert f" -m {512 * 1024 // os.sysconf('SC_PAGESIZE')} " in argv
    assert " -q " in argv
    (refused,) = run("refperf", "record: -p stage\npass-through: --odd").values()
    assert (refused.outcome, "`--odd` gave exit status" in refused.reason) == ("skip", True)


# It prints its line only once refperf has answered on a control pipe of the script's own.
ANNOUNCES = f"""mkfifo c a; exec 8<>c 9<>a; echo ping >&8
(read -r _ <&9; echo now recording) &
exec {REFPERF} "$@" --control fd:8,9"""


@really
@pytest.mark.parametrize(
    ("ready", "script"), [("opens-events", ""), ("{prints: ^now rec}", ANNOUNCES)], ids=["a", "b"]
)
def test_a_recorder_with_no_workload_and_no_control_pipe(ready, script, write, run, tmp_path):
    results = run(write(NO_WORKLOAD, f"ready: {ready}\nstop: SIGTERM", script), "maps-backed")
    assert besides_passes(results) == {}
    assert results["live.maps"].examined
    assert evidence_of(results, tmp_path).sessions[0].stopped_by == 15


@really
def test_a_line_that_never_comes_is_a_hang(write, run):
    results = run(write(NO_WORKLOAD, "ready: {prints: never}"), "record: -p stage", timeout=2)
    assert "it did not print /never/" in results["recorder.finishes"].findings[0].message


# Harmless even without the guard: it writes back what is there.
WRITES_A_SYSCTL = "f=/proc/sys/kernel/perf_event_paranoid; v=$(cat $f); echo $v > $f"


@pytest.mark.root
def test_a_recorder_cannot_change_a_sysctl_and_is_sent_to_a_vm(write, run):
    before = os.statvfs("/proc/sys").f_flag
    (result,) = run(write(SMALL, script=f"{WRITES_A_SYSCTL} || exit 1"), "record: -a").values()
    assert (result.outcome, "Run it in a VM" in result.reason) == ("error", True)
    assert os.statvfs("/proc/sys").f_flag == before


@really
def test_one_that_carries_on_is_judged_and_its_mounts_stay_private(write, run, tmp_path):
    script = f"{WRITES_A_SYSCTL}; cat /proc/self/mountinfo > {tmp_path}/mounts"
    assert besides_passes(run(write(SMALL, script=script), "record: -p stage")) == {}
    mounts = (tmp_path / "mounts").read_text()
    assert " /proc/sys ro," in mounts
    assert " shared:" not in mounts
