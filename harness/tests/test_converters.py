"""`perfconform converters`: refperf conforms, perf fails as listed, and mutants are caught."""

import json
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest

from perfconform.cli import main
from perfconform.converters.expected import expected_trace
from perfconform.converters.rules import RULES
from perfconform.converters.scenarios import FOLDER, load_scenarios

REFPERF = f"{shlex.quote(sys.executable)} -m refperf"
MUTANT = shlex.join([sys.executable, str(Path(__file__).with_name("mutant_converter.py"))])

MUTANTS = [
    ("drops a sample", "group-read", "events"),
    ("drops an exit", "all", "events"),
    ("drops a namespaces event", "namespaces", "events"),
    ("alters an address", "all", "values"),
    ("alters a name", "names-not-ascii", "values"),
    ("alters a frame", "samples", "values"),
    ("alters raw data", "bpf-output", "values"),
    ("alters raw data", "tracepoints", "values"),
    ("alters a weight", "sample-fields", "values"),
    ("alters a time", "all", "values"),
    ("alters a cpu", "samples", "cpu"),
    ("takes a sample's pid for its tid", "threads", "values"),
    ("takes a fork's ppid for its ptid", "threads", "values"),
    ("takes a thread's namespaces for its leader's", "threads-namespaces", "values"),
    ("takes the id for the stream id", "threads", "values"),
    ("leaves the weight at 0", "every-field", "values"),
    ("swaps two samples", "samples", "values"),
    ("goes back in time", "samples", "time-order"),
    ("cuts a stream short", "samples", "readable"),
    ("repeats a stream", "samples", "events streams"),
    ("moves CPU 0", "all", "cpu non-sample-cpu"),
    ("renames an event", "all", "events"),
    ("renames a field", "samples", "values types"),
    ("shows addresses in decimal", "samples", "types"),
    ("shows addresses in octal", "samples", "types"),
    ("has no signed fields", "samples", "types"),
    ("counts microseconds", "samples", "clock"),
    ("loses the clock's offset", "time-of-day", "clock"),
    ("names another host", "samples", "environment"),
]
SCRIPTS = [
    ("exit 1", "converts"),
    ("kill -SEGV $$", "converts"),
    ("exit 0", "readable"),
]


def run(tmp_path, converter, *options):
    status = main(["converters", "--converter", converter, "--out", str(tmp_path), *options])
    return status, json.loads((tmp_path / "results.json").read_text())["results"]


def script(tmp_path, text):
    path = tmp_path / "my converter"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def failed(results):
    return {r["rule"].removeprefix("converter.") for r in results if r["outcome"] == "fail"}


def test_refperf_passes_every_rule_in_every_scenario(tmp_path):
    status, results = run(tmp_path, "refperf")
    assert (status, {result["outcome"] for result in results}) == (0, {"pass"})
    assert {result["rule"] for result in results} == {rule.id for rule in RULES}
    compared = {result["scenario"] for result in results if result["rule"] == "converter.values"}
    assert compared == {scenario.name for scenario in load_scenarios()}


def test_perf_fails_only_as_listed(tmp_path):
    status, results = run(tmp_path, "perf-6.1")
    outcomes = Counter(result["outcome"] for result in results)
    assert status == 0
    assert outcomes["pass"] > 100 and outcomes["known-failure"] and outcomes["skip"] == 2


@pytest.mark.parametrize(("fault", "scenario", "rules"), MUTANTS)
def test_a_mutant_breaks_the_rules_that_it_should(tmp_path, fault, scenario, rules):
    converter = script(tmp_path, f'[ "$1" = data ] && exec {MUTANT} {shlex.quote(fault)} "$@"')
    status, results = run(tmp_path, converter, "-k", scenario)
    assert (status, failed(results)) == (1, set(rules.split()))


@pytest.mark.parametrize(("text", "rule"), SCRIPTS)
def test_a_converter_that_writes_nothing_fails(tmp_path, text, rule):
    status, results = run(tmp_path, script(tmp_path, text), "-k", "samples")
    assert (status, failed(results)) == (1, {rule})


def test_every_rule_has_a_converter_that_breaks_it():
    caught = {name for *_, rules in MUTANTS + SCRIPTS for name in rules.split()}
    assert {f"converter.{name}" for name in caught} == {rule.id for rule in RULES}


def test_a_hang_is_a_failure(tmp_path):
    converter = script(tmp_path, "exec sleep 600")
    _, [result] = run(tmp_path, converter, "-k", "samples", "--timeout", "0.3")
    assert "still running" in result["findings"][0]["message"]


def test_a_converter_that_always_hangs_is_soon_given_up(tmp_path):
    status, results = run(tmp_path, script(tmp_path, "exec sleep 600"), "--timeout", "0.3")
    outcomes = Counter(result["outcome"] for result in results)
    assert (status, outcomes) == (1, {"fail": 4, "skip": len(load_scenarios()) - 4})


def test_an_earlier_runs_link_to_a_trace_does_not_count(tmp_path):
    links = f'{REFPERF} "$@" && mv "$4" "$4.real" && ln -s "$4.real" "$4"'
    assert run(tmp_path, script(tmp_path, f'[ "$1" = data ] && {links}'), "-k", "zstd")[0] == 0
    assert run(tmp_path, script(tmp_path, "exit 0"), "-k", "zstd")[0] == 1


def test_two_converters_of_one_name_are_told_apart(tmp_path):
    (tmp_path / "other").mkdir()
    first, second = script(tmp_path, "exit 1"), script(tmp_path / "other", "exit 1")
    _, results = run(tmp_path, first, "--converter", second, "-k", "zstd")
    assert [result["version"] for result in results] == ["", "#2"]


def test_an_earlier_runs_trace_does_not_count(tmp_path):
    assert run(tmp_path, script(tmp_path, f'exec {REFPERF} "$@"'), "-k", "zstd")[0] == 0
    assert run(tmp_path, script(tmp_path, "exit 0"), "-k", "zstd")[0] == 1


def test_a_perf_without_ctf_is_undecided(tmp_path):
    said = "echo perf version 7.3; echo The babeltrace2 ctf support is not compiled in. >&2; exit 1"
    status, results = run(tmp_path, script(tmp_path, said), "-k", "samples")
    assert (status, [result["outcome"] for result in results]) == (3, ["error"])


def test_without_babeltrace_it_cannot_find_out(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["converters", "--converter", "refperf", "--out", str(tmp_path)]) == 3
    assert "babeltrace2" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [["nothing"], ["perf-1.2"], ["refperf", "-k", "nothing"]])
def test_wrong_usage(tmp_path, arguments):
    assert main(["converters", "--out", str(tmp_path), "--converter", *arguments]) == 2


def test_the_recordings_hold_what_their_workload_did():
    def fields(recording):
        return [event.fields for event in expected_trace(FOLDER / recording, []).events]

    packets = fields("bpf-output.data")
    assert len(packets) == 51
    assert packets[0]["raw_data"][0] == 0xB0F0CAFE
    [probe] = fields("keywords.data")
    assert (probe["event"], probe["string"], probe["small"]) == (-100, "/no/such/file", -100)
    assert "perf_ip_dupl_1" in probe
    assert {"\\xff\\xfe bytes", "caf\\xc3\\xa9"} <= {f["newcomm"] for f in fields("not-ascii.data")}
    assert "\\x7fABC" in {event["saddr"] for event in fields("byte-arrays.data")}
