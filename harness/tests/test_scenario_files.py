"""Scenario files: what people write is read, and every mistake gets its line and cause."""

import textwrap

import pytest

from perfconform.cli import main
from perfconform.common.errors import UsageError
from perfconform.recorders import scenario_file
from perfconform.recorders.scenarios.steps.tasks import Process, Rename

BUG = """\
format: 1
before:
  - process: server
    name: no
    namespaces: net
record: -a --namespaces
"""
DOUBLING = ", ".join(f"&m{n + 1} {{<<: [*m{n}, *m{n}]}}" for n in range(60))
CROWD = "  - {crowd: %s, processes: 60, threads: 1000}\n"


def parse(text):
    return scenario_file.parse(textwrap.dedent(text), "bug.yaml", "bug")


def test_values_mean_what_they_look_like():
    scenario = parse(BUG)
    assert scenario.before == (
        Process("server", "stage", ("net",)),
        Rename("server", "no"),
    )
    assert scenario.features == {"system-wide", "namespaces"}


@pytest.mark.parametrize(
    "saved",
    [
        BUG.replace("\n", "\r\n").encode(),
        BUG.encode("utf-8-sig"),
        BUG.encode("utf-16"),
        f"# a comment\n---\n{BUG}...\n".encode(),
        f"{BUG}---\n".encode(),
        BUG.rstrip().encode(),
        BUG.replace("format: 1", 'format: "1"').encode(),
        BUG.replace("  - process", "- process").replace("    name", "  name").encode(),
        b'{"format": 1, "record": "-a --namespaces",'
        b' "before": [{"process": "server", "name": "no", "namespaces": ["net"]}]}',
    ],
)
def test_yaml_as_people_save_it(saved, tmp_path):
    path = tmp_path / "my bug (2).yaml"
    path.write_bytes(saved)
    scenario = scenario_file.load(path)
    assert (scenario.name, scenario.before) == ("my-bug-2", parse(BUG).before)


def test_anchors_and_merges():
    scenario = parse("""
        format: 1
        before:
          - &base {process: one, namespaces: [uts]}
          - {<<: *base, process: two}
        record: -a
    """)
    assert Process("two", "stage", ("uts",)) in scenario.before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1\n", "", "1: `format: 1` is missing"),
        ("format: 1", "format: 2\nnew-key: 1", "1: this is format 2, .* upgrade"),
        ("before", "befor", '2: unknown key "befor"; did you mean "before"'),
        ("process", "proces", '3: unknown step "proces"; did you mean "process"'),
        ("name: no", "name: sixteen-bytes-xx", "4: .* has 16 bytes"),
        ("name: no", "name: Tgid: 1", "4: mapping values are not allowed"),
        ("name: no", "name: {hex: xyz}", "4: write bytes as pairs"),
        ("name: no", 'name: "a\\0b"', "4: a name cannot hold a NUL"),
        ("name: no", "name: \u201cno\u201d", "4: name is in typographic quotes"),
        ("name: no", "name:", "4: name has no value"),
        ("name: no", "name: a\n    name: b", '5: "name" is given twice'),
        ("name: no", "parent: nobody", '4: there is no role "nobody" yet'),
        ("name: no", "exit: server", "4: process and exit are two steps"),
        ("    name", "\tname", "4: a tab"),
        ("namespaces: net", "namespaces: [nett]", '5: unknown namespace "nett"'),
        ("record:", "  - process: server\nrecord:", "6: the role server is taken"),
        ("record:", "  - exit: server\n  - map: server\nrecord:", "7: server has exited"),
        ("record:", "  - thread: t\nrecord:", '6: "in" is missing'),
        ("-a ", "-a --wrong ", '6: "--wrong" is not a flag that the rules know'),
        ("-a ", "-p client ", '6: there is no role "client"'),
        ("-a ", "-F fast ", "6: -F takes a whole number"),
        ("-a ", "-o x ", "6: the harness names the output file"),
        ("-a --namespaces", "--namespaces\nworkload: no", "6: with no workload, give -a"),
        ("record: -a --namespaces", "", '1: "record" is missing'),
        ("record:", "rules: synth.onc\nrecord:", '6: unknown rule .* did you mean "synth.once"'),
        ("record:", "sysctl: {../x: 1}\nrecord:", "6: .* is not the name of a sysctl"),
        ("record:", "---\nrecord:", "7: a second document"),
        ("name: no", r'name: "\U00110000"', "4: an escape or a number that is out of range"),
        ("name: no", r'name: "\UFFFFFFFF"', "4: an escape or a number that is out of range"),
        ("record:", "warns: x{9876543210987}\nrecord:", "6: warns is not a regular expression"),
        ("record:", "warns: (?a)(?u)\nrecord:", "6: warns is not a regular expression"),
        ("record:", f"warns: {'(' * 999}\nrecord:", "6: warns is not a regular expression"),
        ("record:", "stop: &me {<<: *me}\nrecord:", "6: an alias here holds itself"),
        ("record:", f"stop: [&m0 {{a: b}}, {DOUBLING}]\nrecord:", "6: .* aliases stand for over"),
        ("record:", f"{CROWD % 'a'}{CROWD % 'b'}record:", "7: the crowds have 120000 threads"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(old, new, message):
    with pytest.raises(UsageError, match=f"^bug.yaml:{message}"):
        parse(BUG.replace(old, new))


def test_unreadable_files_exit_2(tmp_path, capsys):
    (tmp_path / "latin.yaml").write_bytes(b"format: 1\nsummary: caf\xe9\n")
    (tmp_path / "empty.yaml").touch()
    for name, cause in (("latin", ":2: this is not UTF-8"), ("empty", "empty"), ("x", "No such")):
        assert main(["run", f"--scenario={tmp_path}/{name}.yaml", f"--out={tmp_path}"]) == 2
        assert cause in capsys.readouterr().err
    assert main(["scenarios", "/dev/zero"]) == 2
    assert "more than 16 MiB" in capsys.readouterr().err


def test_each_shipped_name_selects_one_scenario_and_starts_with_its_group():
    scenarios = scenario_file.load_shipped()
    groups = ["census", "namespaces", "names", "threads", "maps", "kernel", "file", "config"]
    groups += ["containers", "symbols", "samples", "events", "features", "modes"]
    assert {scenario.name.split("-")[0] for scenario in scenarios} == set(groups)
    for scenario in scenarios:
        assert scenario.summary
        assert [other.name for other in scenarios if scenario.name in other.name] == [scenario.name]
