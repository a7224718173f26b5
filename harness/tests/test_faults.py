"""Failures are reported as faults: one for each cause, in every form of report."""

import json
import re
import shlex
import sys
from dataclasses import replace
from unittest.mock import ANY

import mutant_converter
import pytest
from sample_results import result, wrong

from perfconform.cli import main
from perfconform.cli.shared.all_rules import RULES
from perfconform.common.process import Ending
from perfconform.readers.adapters.base import Reading
from perfconform.readers.fixtures import FIXTURES, load_fixtures
from perfconform.readers.judge import judge_trial
from perfconform.readers.protocol import Declaration
from perfconform.readers.rules import Trial
from perfconform.results.faults import faults_of
from perfconform.results.reports import files, markdown, terminal
from perfconform.results.result import Case, read_results
from perfconform.results.rule import Finding, Level

MILD = {"level": Level.SAME_AS_PERF}


def failing(scenario, rule, *findings, **fields):
    return result("fail", scenario, rule, findings=findings, rerun=f"run -k {scenario}", **fields)


def two_faults():
    name, parent = wrong("COMM", "comm"), wrong("FORK", "ppid")
    return [
        failing("large", "perf.same-records", name, parent, **MILD),
        failing("large", "synth.comm", name, examined=500),
        failing("large", "synth.fork", parent),
        failing("small", "synth.comm", replace(name, excerpt=("> its bytes",))),
        failing("live", "live.comm", name),
        result("pass", "live", "synth.comm", examined=50),
        result("known-failure", "other", "synth.once", reason="It is known."),
    ]


def stored_faults(out):
    return json.loads((out / "results.json").read_text())["faults"]


def test_every_report_has_each_fault_with_its_example_scenarios_and_command(tmp_path, capsys):
    files.write(tmp_path, two_faults(), RULES)
    name, parent = stored_faults(tmp_path)
    example = name.pop("example")
    assert name == {
        "id": "fault--mine--comm--comm",
        "implementation": "mine",
        "summary": "COMM records have a wrong comm.",
        "rules": ["synth.comm", "live.comm", "perf.same-records"],
        "scenarios": ["large", "live", "small"],
        "level": "required",
        "advisory": False,
        "rerun": "run -k small",
    }
    assert (example["scenario"], example["finding"]["excerpt"]) == ("small", ["> its bytes"])
    assert parent["rules"] == ["synth.fork", "perf.same-records"]
    assert read_results(tmp_path / "results.json") == two_faults()

    terminal.show(two_faults(), tmp_path)
    printed, summary = capsys.readouterr().out, (tmp_path / "summary.md").read_text()
    for text in printed, summary, (tmp_path / "report.html").read_text():
        for part in "2 faults", name["summary"], parent["summary"], "its bytes", "run -k small":
            assert part in text
    for text in printed, summary:
        assert "in 3 scenarios: large, live, small" in text
        assert "breaks: synth.comm (in 2), live.comm (in 1), perf.same-records (in 1)" in text


def test_a_run_without_failures_has_no_faults(tmp_path):
    files.write(tmp_path, [result(), result("known-failure", reason="Known.")], RULES)
    assert stored_faults(tmp_path) == []


def test_faults_do_not_depend_on_the_order_of_results():
    ids = [[fault.id for fault in faults_of(two_faults()[::step])] for step in (1, -1)]
    assert ids == [["fault--mine--comm--comm", "fault--mine--fork--ppid"]] * 2


def test_a_fault_is_of_one_implementation_on_any_number_of_kernels():
    cases = [{"implementation": name, "kernel": k} for name in ("a/b", "a b") for k in ("6.1", "7")]
    faults = faults_of([result("fail", **case) for case in cases])
    assert [len(fault.results) for fault in faults] == [2, 2]
    assert len({fault.id for fault in faults}) == 2


def test_a_symptom_that_mostly_shows_alone_is_a_fault_of_its_own():
    missing = Finding("no COMM record", role="server", record="COMM")
    both = [
        failing("a", "synth.comm", wrong("COMM", "tid")),
        failing("a", "synth.complete", missing),
    ]
    alone = [failing(scenario, "synth.complete", missing) for scenario in "bcd"]
    assert (len(faults_of(both)), len(faults_of(both + alone))) == (1, 2)


def summaries(*results):
    return sorted(fault.summary for fault in faults_of(results))


def test_a_recorders_crash_hang_and_refusal_are_told_apart():
    endings = {
        "a": "crashed with SIGSEGV",
        "b": "crashed with SIGSEGV and did not start its workload",
        "c": "crashed with SIGABRT",
        "d": "hung: it did not end",
        "e": "exited with status 1 and did not start its workload",
    }
    results = [
        failing(scenario, "recorder.finishes", Finding(f"the recorder {ending}"))
        for scenario, ending in endings.items()
    ]
    groups = sorted(fault.scenarios for fault in faults_of(results))
    assert groups == [["a", "b"], ["c"], ["d"], ["e"]]


@pytest.mark.parametrize(
    ("rule", "ending"),
    [("recorder.finishes", "crashed with SIGSEGV"), ("recorder.status", "exited with status 101")],
)
def test_a_recorder_that_breaks_off_is_one_fault_with_what_it_left_unwritten(rule, ending):
    features = [Finding(f"the {name} feature is missing") for name in ("ARCH", "NRCPUS")]
    assert summaries(
        failing("a", rule, Finding(f"the recorder {ending}")),
        failing("a", "header.finished", Finding("the recording is unfinished", 48)),
        failing("a", "header.usual-features", *features, **MILD),
        failing("a", "live.complete", Finding("no COMM", role="server", record="COMM", missing=1)),
    ) == [f"The recorder {ending}."]


def test_damage_to_a_file_does_not_explain_an_exit_status():
    damage = failing("a", "record.size", Finding("COMM record at 0x40 has size 0", 0x40))
    status = failing("a", "recorder.status", Finding("the recorder exited with status 7"), **MILD)
    assert len(summaries(damage, status)) == 2


def test_the_usual_features_are_missing_as_one_fault():
    missing = [
        Finding(f"the {name} feature is missing") for name in ("ARCH", "NRCPUS", "OSRELEASE")
    ]
    assert summaries(failing("a", "header.usual-features", *missing)) == [
        "The ARCH feature is missing; likewise NRCPUS and OSRELEASE."
    ]


SENTENCES = {
    "function 1 of the BPF program one, on loading: the KSYMBOL record at 0x40 is one too many": (
        "A function of a BPF program has one KSYMBOL record too many, on loading."
    ),
    "the BPF program one, on loading has no BPF_EVENT record, synthesized": (
        "A BPF program has no synthesized BPF_EVENT record."
    ),
    "the BPF program one, on unloading has no BPF_EVENT record, the kernel's": (
        "A BPF program has no BPF_EVENT record of its unloading."
    ),
    "the BPF_PROG_INFO feature has no entry for one; expected one": (
        "The BPF_PROG_INFO feature has no entry for a program that was loaded at the start."
    ),
    'thread 4 (a), on write: read alone, perf.data.2026123103405216 lacks the name "a" at the '
    "SAMPLE record at 0x40": (
        "Read alone, a switched file lacks the name of a thread that it has samples of."
    ),
    "thread 4 (a), on write: the SAMPLE record at 0x40 is in perf.data.2026123103405216, not "
    "perf.data.2026123103405101": "A SAMPLE record is not in the switched file of its time.",
    "thread 4 (a): the SAMPLE record at 0x80 repeats the SAMPLE record at 0x40": (
        "A SAMPLE record repeats another."
    ),
    "EXIT record at 0x40 (0x2e0 once decompressed) of data.1 has size 4": (
        "An EXIT record has size 4."
    ),
    "the file ends at 0x400, before the end of the data section (0xf8 to 0x428)": (
        "The file ends before the end of the data section."
    ),
}


@pytest.mark.parametrize("message", SENTENCES, ids=SENTENCES.values())
def test_a_faults_sentence_and_link_hold_nothing_of_one_run(message):
    one, later = (
        faults_of([failing("a", "some.rule", Finding(text))])[0]
        for text in (message, message.replace("2026", "2027").replace("0x4", "0x9"))
    )
    assert (one.summary, one.id) == (SENTENCES[message], later.id)


def test_a_field_with_a_plural_name_is_called_a_field():
    results = failing("a", "live.mmap", wrong("MMAP2", "flags"))
    assert summaries(results) == ["MMAP2 records have a wrong flags field."]


@pytest.mark.parametrize("outcome", ["error", "known-failure"])
def test_no_group_is_named_for_a_rule_that_only_some_of_it_breaks(outcome, tmp_path, capsys):
    results = [result(outcome, rule, rule, reason="why") for rule in ("synth.comm", "live.comm")]
    terminal.show(results, tmp_path)
    assert re.findall(r"^[A-Z-]+ (.*?)  ", capsys.readouterr().out, re.MULTILINE) == ["2 rules"]
    assert not re.search(r"^#.*\.comm", markdown.render(results), re.MULTILINE)


def test_a_long_value_is_given_in_full(tmp_path, capsys):
    actual, expected = ("x" * 300 + end for end in "ab")
    terminal.show([failing("a", "b", Finding("has x...", 0, expected, actual))], tmp_path)
    assert f"found:    {actual}\n      expected: {expected}\n" in capsys.readouterr().out


def test_a_readers_crashes_hang_and_accepted_files_are_told_apart(tmp_path):
    adapter = tmp_path / "adapter"
    adapter.write_text(
        """
        [ "$1" = --describe ] && echo '{"format": 2, "name": "mine"}' && exit
        is() { cmp -s "$file" "$FIXTURES/damage-$1.data"; }
        file=$1
        is callchain-count || is cut-in-attr && kill -SEGV $$
        is record-size-0 && exec head -c 99M /dev/zero
        exit 0
    """.replace("$FIXTURES", str(FIXTURES))
    )
    names = "callchain-count", "cut-in-attr", "record-size-0", "magic", "header-size"
    chosen = [f"-kdamage-{name} and not wraps and not pipe" for name in names]
    assert main(["readers", f"--reader=sh {adapter}", f"--out={tmp_path}", *chosen]) == 1
    faults = {(*f["rules"], *f["scenarios"]): f["summary"] for f in stored_faults(tmp_path)}
    assert {key: summary.partition(":")[0] for key, summary in faults.items()} == {
        ("reader.no-crash", "damage-callchain-count"): "It crashes on damage inside SAMPLE records",
        ("reader.no-crash", "damage-cut-in-attr"): "It crashes on a file that ends too soon",
        ("reader.no-hang", "damage-record-size-0"): ANY,
        ("reader.rejects", "damage-header-size", "damage-magic"): ANY,
    }


def test_a_readers_wrong_totals_follow_from_the_samples_that_it_drops():
    fixture = next(each for each in load_fixtures() if each.name == "records-basic")
    lines = [line for line in fixture.lines if line["kind"] != "SAMPLE"]
    lines = [line | {"comm": "other"} if line["kind"] == "COMM" else line for line in lines]
    fields = {"SAMPLE": ("ip",), "COMM": ("comm",), "by_thread": ("tid", "samples")}
    trial = Trial(fixture, Declaration("mine", "1", fields), Reading(Ending.ACCEPTED, "", lines))
    results = list(judge_trial(Case(target="", kernel="", implementation="", scenario=""), trial))
    assert sorted(fault.summary for fault in faults_of(results)) == [
        "It gives no SAMPLE line at all.",
        "It misreads COMM.comm.",
    ]


def test_a_converters_fault_is_one_in_both_formats_and_a_second_is_another(tmp_path):
    mutant = shlex.join(
        [sys.executable, mutant_converter.__file__, "takes a sample's pid for its tid"]
    )
    converter = tmp_path / "converter"
    converter.write_text(
        f'#!/bin/sh\n[ "$1" = data ] && {mutant} "$@" || exit\n'
        '[ -f "$4" ] || sed -i s/hexadecimal/decimal/ "$4/metadata"\n'
    )
    converter.chmod(0o755)
    flags = ["--format=ctf", "--format=json", "-k", "threads and not namespaces"]
    assert main(["converters", f"--converter={converter}", f"--out={tmp_path}", *flags]) == 1
    assert {fault["summary"]: set(fault["rules"]) for fault in stored_faults(tmp_path)} == {
        "It writes a wrong tid for SAMPLE records.": {"converter.values", "converter.json-values"},
        "It gives fields other types than perf does.": {"converter.types"},
    }
