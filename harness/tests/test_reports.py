import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from sample_results import HOSTILE_SHOWN, every_outcome, hostile, result

from perfconform.cli.shared.all_rules import RULES
from perfconform.results.reports import files, junit, markdown, terminal
from perfconform.results.rule import Finding


def parsed(results):
    return ElementTree.fromstring(junit.render(results).encode())


def test_junit_has_a_test_for_each_result():
    root = parsed(every_outcome())
    counts = [root.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert counts == ["9", "2", "2", "2"]
    assert [suite.get("tests") for suite in root] == ["8", "1"]
    assert [(e.tag, e.get("type")) for e in root.iter() if e.get("type")] == [
        ("failure", "fail"),
        ("skipped", "known-failure"),
        ("failure", "unexpected-pass"),
        ("skipped", "skip"),
        ("error", "inconclusive"),
        ("error", "error"),
    ]
    failed = root.find(".//testcase[failure]")
    assert failed.attrib == {"classname": "6.12.mine.census-b", "name": "synth.comm"}
    assert failed[0].get("message") == "thread 4 has the wrong name"
    for part in ("> 0x000040  61 62", "cause: an escape", "rerun: perfconform run -k census-b"):
        assert part in failed[0].text


def test_junit_tells_two_builds_of_one_implementation_apart():
    tests = parsed([result(version="1"), result(version="2")]).iter("testcase")
    assert len({test.get("classname") for test in tests}) == 2


def test_junit_keeps_names_as_text():
    root = parsed(hostile())
    assert root.find(".//testcase").get("name") == f"pass{HOSTILE_SHOWN}"
    assert root.find(".//img") is None


def test_the_summary_has_the_totals_and_every_cause():
    summary = markdown.render(every_outcome())
    assert summary.startswith("# perfconform: does not conform\n")
    assert "| `mine 1.0 on 6.12.57+deb13-amd64` | 7 | 2 | 1 | 1 | 1 | 1 | 1 | 1 |" in summary
    for part in ("wrong name", "It trims", "It drops", "does not support", "lost 3", "see its log"):
        assert part in summary


def test_every_report_counts_scenarios_first(capsys, tmp_path):
    cases = [("pass", ()), ("pass", ("-g",)), ("error", ()), ("skip", ("a VM",))]
    cases += [("skip", ("--namespaces",))] * 2
    results = [replace(result(o, f"s{n}"), lacks=lacks) for n, (o, lacks) in enumerate(cases)]
    terminal.show(results, tmp_path)
    line = "2 of 6 scenarios ran (1 without -g); 2 need --namespaces, 1 needs a VM"
    assert line in capsys.readouterr().out
    assert line in markdown.render(results)


def test_the_summary_keeps_names_as_text():
    blocks = MarkdownIt("commonmark").enable("table").parse(markdown.render(hostile()))
    tokens = [token for block in blocks for token in block.children or [block]]
    assert {token.type for token in tokens if "img" in token.content} == {"code_inline", "fence"}
    codes = [token.content for token in tokens if token.type == "code_inline"]
    assert codes.count(HOSTILE_SHOWN) == 3 + 2 * 3  # three headings, and two rows of a table


def test_the_terminal_keeps_names_as_text(capsys, tmp_path):
    terminal.show(hostile(), tmp_path)
    output = capsys.readouterr().out
    assert HOSTILE_SHOWN in output
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize(("kernels", "shown"), [(2, 4), (3, 2)])
def test_the_terminal_does_not_repeat_notes_for_a_whole_matrix(capsys, tmp_path, kernels, shown):
    cases = [{"kernel": f"6.{n}", "implementation": i} for n in range(kernels) for i in "ab"]
    terminal.show([result(notes=("8 lines",), **case) for case in cases], tmp_path)
    assert capsys.readouterr().out.count("8 lines") == shown


def test_an_ascii_terminal_gets_escapes(tmp_path):
    files.write(tmp_path, [result(implementation="caf\xe9")], RULES)
    command = [Path(sys.executable).with_name("perfconform"), "compare", tmp_path, tmp_path]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert output.startswith(rb"caf\xe9 1.0")


def test_the_summary_of_a_disaster_fits_on_a_page_of_github():
    finding = Finding("\u20ac" * 5000, excerpt=("\u20ac" * 5000,) * 50)
    results = [result("fail", rule=f"rule.{n}", findings=(finding,)) for n in range(300)]
    results += [replace(result("skip"), reason=f"{n} " * 900) for n in range(300)]
    summary = markdown.render(results)
    assert len(summary.encode()) < 1 << 20
    assert summary.count("And 275 more.") == 2


@pytest.mark.parametrize("results", [[], [result("skip", reason="no VM")]])
def test_a_run_of_nothing_says_so(tmp_path, results):
    files.write(tmp_path, results, RULES)
    for name in ("summary.md", "report.html"):
        assert "could not find out: nothing ran" in (tmp_path / name).read_text()
