"""`perfconform converters`: refperf conforms, perf fails as listed, and mutants are caught."""

import json
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest
from perfdata_builder import Builder, event

from perfconform.cli import main
from perfconform.converters.expected import expected_trace
from perfconform.converters.rules import RULES
from perfconform.converters.scenarios import FOLDER, load_scenarios

REFPERF = f"{shlex.quote(sys.executable)} -m refperf"
QUIET = f'{REFPERF} "$@" 2>/dev/null'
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
    ("invents discarded events", "samples", "no-invented-loss"),
    ("forgets a comma", "json-zstd", "json-valid"),
    ("writes Latin-1", "json-zstd", "json-valid"),
    ("has no version", "json-zstd", "json-valid"),
    ("repeats a key", "json-tracepoints", "json-valid"),
    ("sorts backwards", "json-samples", "json-order"),
    ("repeats a sample", "json-samples", "json-samples"),
    ("leaves out the CPU", "json-samples", "json-values"),
    ("quotes its numbers", "json-samples", "json-values"),
    ("shows the sampled frame alone", "json-samples", "json-values"),
    ("knows one function", "json-profile-replaced-library", "json-symbols"),
    ("knows one file", "json-profile-processes", "json-symbols"),
    ("names nothing in a child", "json-profile-forked-child", "json-symbols"),
    ("names nothing in a shifted segment", "json-profile-shifted-segment", "json-symbols"),
    ("knows one name", "json-values-spaces", "json-values"),
]
LIMITED = [
    ("holds 1,024 frames", "size-call-chains", "values"),
    ("holds 1,024 frames", "json-size-call-chains", "json-values"),
    ("holds 32 branches", "size-branch-stacks", "events"),
    ("holds 255 bytes of a path", "size-paths", "values"),
    ("holds 255 bytes of an event's name", "size-event-names", "events"),
    ("holds 256 events", "size-events", "events"),
    ("holds 4,096 ids", "size-ids", "events"),
    ("holds 64 counters", "size-group", "events"),
    ("holds 1,024 words", "json-size-command-line", "json-headers"),
    ("counts in 16 bits", "json-size-samples", "json-samples"),
    ("holds 1,024 names", "size-tasks", "events"),
    ("unpacks 64 KiB", "size-compressed", "converts"),
    ("takes a size for signed", "size-largest-stack", "events"),
    ("takes a size for signed", "size-largest-raw", "events"),
    ("keeps times in doubles", "size-late-times", "events"),
    ("keeps times in doubles", "json-size-late-times", "json-samples"),
    ("drops idle samples", "values-idle", "events"),
    ("drops a guest's samples", "values-guest", "events"),
    ("drops address 0", "values-zero", "events"),
    ("keeps one sample of a time", "values-equal-times", "events"),
    ("keeps one sample of a time", "json-values-equal-times", "json-samples"),
    ("strips spaces", "values-spaces", "values"),
    ("strips (deleted)", "values-deleted", "values"),
    ("ignores deferred chains", "values-deferred", "values"),
    ("ignores deferred chains", "json-values-deferred", "json-values"),
    ("takes __rel_loc for __data_loc", "values-rel-loc", "values"),
    ("takes __rel_loc for __data_loc", "json-values-rel-loc", "json-values"),
]
SCRIPTS = [
    ("exit 1", "zstd", "converts"),
    ("kill -SEGV $$", "zstd", "converts"),
    ("exit 0", "zstd", "readable"),
    ("exit 1", "json-zstd", "converts"),
    ("exit 0", "json-zstd", "json-valid"),
    ("kill -SEGV $$", "damage-magic", "rejects"),
    (f'{REFPERF} "$@"; exit 0', "damage-callchain-count", "rejects"),
    (f'exec {REFPERF} "$@" 2>/dev/null', "damage-cut-in-record", "rejects"),
    (f'{QUIET}; echo wrote "$(basename "$4")"', "damage-cut-in-record", "rejects"),
    (f'{QUIET}; echo working in "$(mktemp -u)"', "json-damage-cut-in-record", "rejects"),
    (f'{QUIET}; echo checksum "$(md5sum <"$6")"', "json-damage-cut-in-record", "rejects"),
    (f'{REFPERF} "$@"; rm -r "$4"', "damage-cut-in-record", "rejects"),
    (f'{REFPERF} "$@"; truncate -s 99 "$4"', "json-damage-cut-in-record", "rejects"),
    (f'{REFPERF} "$@"; sed -i \'1s/{{/{{"mean": NaN,/\' "$4"', "json-zstd", "json-valid"),
    (f'{REFPERF} "$@" && echo >>"$6"', "zstd", "input-unchanged"),
    (f'{REFPERF} "$@" && rm "$6"/data.1', "directory", "input-unchanged"),
    (f'{REFPERF} "$@" && echo Lost 2 chunks >&2', "json-zstd", "no-invented-loss"),
]


def run(tmp_path, converter, *options):
    status = main(["converters", "--converter", converter, "--out", str(tmp_path), *options])
    return status, json.loads((tmp_path / "results.json").read_text())["results"]


def only(scenario):
    """The flags that choose it, and none of the scenarios whose names contain its name."""
    others = (s.name for s in load_scenarios() if scenario in s.name and s.name != scenario)
    format = "json" if scenario.startswith("json-") else "ctf"
    return "--format", format, "-k", " and not ".join([scenario, *others])


def script(tmp_path, text):
    path = tmp_path / "my converter"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def failed(results):
    return {r["rule"].removeprefix("converter.") for r in results if r["outcome"] == "fail"}


@pytest.mark.slow
def test_refperf_passes_every_rule_in_every_scenario(tmp_path):
    status, results = run(tmp_path, "refperf")
    assert (status, {result["outcome"] for result in results}) == (0, {"pass"})
    assert {result["rule"] for result in results} == {rule.id for rule in RULES}
    deciding = "converter.values", "converter.json-values", "converter.rejects"
    compared = {result["scenario"] for result in results if result["rule"] in deciding}
    assert compared == {scenario.name for scenario in load_scenarios()}


@pytest.mark.slow
def test_perf_fails_only_as_listed(tmp_path):
    status, results = run(tmp_path, "perf-6.1")
    outcomes = Counter(result["outcome"] for result in results)
    assert status == 0
    assert outcomes["pass"] > 100 and outcomes["known-failure"] and outcomes["skip"] == 2


@pytest.mark.parametrize(
    ("fault", "scenario", "rules"),
    [*MUTANTS, *(pytest.param(*each, marks=pytest.mark.slow) for each in LIMITED)],
)
@pytest.mark.slow
def test_a_mutant_breaks_the_rules_that_it_should(tmp_path, fault, scenario, rules):
    converter = script(tmp_path, f'[ "$1" = data ] && exec {MUTANT} {shlex.quote(fault)} "$@"')
    status, results = run(tmp_path, converter, *only(scenario))
    assert (status, failed(results)) == (1, set(rules.split()))


@pytest.mark.parametrize(("text", "scenario", "rule"), SCRIPTS)
def test_a_converter_that_misbehaves_fails(tmp_path, text, scenario, rule):
    converter = script(tmp_path, f'[ "$1" = data ] || exit 2\n{text}')
    status, results = run(tmp_path, converter, *only(scenario))
    assert (status, failed(results)) == (1, {rule})


def test_one_word_is_warning_enough(tmp_path):
    text = (
        f'{QUIET}; [ $(wc -c <"$6") -lt $(wc -c <{FOLDER}/../reading/fixtures/records-basic.data) ]'
    )
    converter = script(tmp_path, f'{text} && echo "$6: truncated"; exit 0')
    assert run(tmp_path, converter, *only("json-damage-cut-in-record"))[0] == 0


def test_refusing_everything_is_no_pass_on_damage(tmp_path):
    _, results = run(tmp_path, script(tmp_path, "exit 1"), "--format", "ctf", "-k", "damage")
    assert {result["outcome"] for result in results} == {"skip"}


@pytest.mark.parametrize(
    "text",
    [
        f'exec {REFPERF} data convert --to-ctf "$4" -i "$6"',
        f'[ "$3" = --to-ctf ] && exec {REFPERF} "$@"; echo no such format >&2; exit 2',
    ],
)
def test_a_converter_for_ctf_alone_is_not_failed_for_json(tmp_path, text):
    status, results = run(tmp_path, script(tmp_path, text), "-k", "group-read")
    skipped = [result["scenario"] for result in results if result["outcome"] != "pass"]
    assert (status, skipped) == (0, ["json-group-read"])


def test_a_crash_on_json_fails_though_no_format_was_declared(tmp_path):
    status, results = run(tmp_path, script(tmp_path, "kill -ABRT $$"), "-k", "json-group-read")
    assert (status, failed(results)) == (1, {"converts"})


@pytest.mark.parametrize(
    ("refuses", "outcome"), [("true", "skip"), (f'cmp -s "$6" {FOLDER}/callchains.data', "fail")]
)
def test_an_error_is_a_skip_only_if_it_is_about_the_option(tmp_path, refuses, outcome):
    converter = script(tmp_path, f"{refuses} && exit 1; exit 0")
    _, results = run(tmp_path, converter, *only("namespaces"))
    assert [result["outcome"] for result in results] == [outcome]


def test_a_failure_keeps_its_input_and_all_that_was_printed(tmp_path):
    converter = script(tmp_path, "seq 1000; seq 5 >&2; exit 1")
    _, [result] = run(tmp_path, converter, *only("size-late-times"))
    kept = tmp_path / result["bundle"]
    assert len(expected_trace(kept / "perf.data", []).events) == 3
    assert [len((kept / f"std{n}.txt").read_text().split()) for n in ("out", "err")] == [1000, 5]
    assert (kept / "ending.txt").read_text().endswith("exit status 1: 5\n")


def test_a_counter_starts_again_when_it_falls_and_in_each_thread(tmp_path):
    counted = event(
        "IP TID TIME PERIOD READ", read_format=["ID", "GROUP"], flags=["inherit"], ids=[5]
    )
    b = Builder(events=[counted])
    readings = (7, 100), (8, 130), (7, 110), (7, 4)
    samples = [
        b.sample(time, tid=tid, period=1, read={"values": [{"id": 5, "value": value}]})
        for time, (tid, value) in enumerate(readings, 1)
    ]
    (tmp_path / "perf.data").write_bytes(b.file(samples))
    events = expected_trace(tmp_path / "perf.data", []).events
    assert [each.fields["perf_period"] for each in events] == [100, 130, 10, 4]


def test_every_rule_has_a_converter_that_breaks_it():
    caught = {name for *_, rules in MUTANTS + LIMITED + SCRIPTS for name in rules.split()}
    assert {f"converter.{name}" for name in caught} == {rule.id for rule in RULES}


def test_a_hang_is_a_failure(tmp_path):
    converter = script(tmp_path, "exec sleep 600")
    _, [result] = run(tmp_path, converter, *only("samples"), "--timeout", "0.3")
    assert "still running" in result["findings"][0]["message"]


def test_a_converter_that_always_hangs_is_soon_given_up(tmp_path):
    status, results = run(
        tmp_path, script(tmp_path, "exec sleep 600"), "--timeout", "0.3", "-k", "not size"
    )
    chosen = [scenario for scenario in load_scenarios() if "size" not in scenario.name]
    outcomes = Counter(result["outcome"] for result in results)
    assert (status, outcomes) == (1, {"fail": 8, "skip": len(chosen) - 8})  # 4 for each format


def test_an_earlier_runs_link_to_a_trace_does_not_count(tmp_path):
    links = f'{REFPERF} "$@" && mv "$4" "$4.real" && ln -s "$4.real" "$4"'
    assert run(tmp_path, script(tmp_path, f'[ "$1" = data ] && {links}'), *only("zstd"))[0] == 0
    assert run(tmp_path, script(tmp_path, "exit 0"), *only("zstd"))[0] == 1


def test_two_converters_of_one_name_are_told_apart(tmp_path):
    (tmp_path / "other").mkdir()
    first, second = script(tmp_path, "exit 1"), script(tmp_path / "other", "exit 1")
    _, results = run(tmp_path, first, "--converter", second, *only("zstd"))
    assert [result["version"] for result in results] == ["", "#2"]


def test_an_earlier_runs_trace_does_not_count(tmp_path):
    assert run(tmp_path, script(tmp_path, f'exec {REFPERF} "$@"'), *only("zstd"))[0] == 0
    assert run(tmp_path, script(tmp_path, "exit 0"), *only("zstd"))[0] == 1


def test_a_perf_without_ctf_is_undecided(tmp_path):
    said = "echo perf version 7.3; echo The babeltrace2 ctf support is not compiled in. >&2; exit 1"
    status, results = run(tmp_path, script(tmp_path, said), *only("samples"))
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
