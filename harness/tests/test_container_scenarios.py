"""The steps and keys for containers and symbols, and the parts that need no engine."""

import io
import os

import pytest
from elftools.elf.elffile import ELFFile

from perfconform.agent import LackingError, elf
from perfconform.common.errors import UsageError
from perfconform.evidence import overhead
from perfconform.recorders import profiles, scenario_file
from perfconform.recorders.runner.plan import DOCKER, LOCAL, runs_on


def parse(steps, keys=""):
    return scenario_file.parse(
        f"format: 1\nrecord: -a\nbefore: [{steps}]\n{keys}", "bug.yaml", "bug"
    )


JIT = "{sandbox: a}, {jit: a, functions: f}"
LIBRARY = "{process: a}, {library: a, functions: f}"


@pytest.mark.parametrize(
    ("steps", "keys", "cause"),
    [
        ("{container: a, pid: b}", "", 'no role "b"'),
        ("{container: a, pid: a}", "", 'no role "a"'),
        ("{process: a}, {container: b, net: a}", "", "a is not a container"),
        ("{container: a}, {container: b, uts: a}", "", "only with the host"),
        ("{container: host}", "", "cannot be called host"),
        ("{sandbox: a}, {enter: b, in: a}", "", "a is not a container"),
        ("{sandbox: a}, {container: b, pid: a}", "", "a is not a container"),
        ("{container: a}, {thread: t, in: a}, {exit: a}", "", "t would end with the container a"),
        ("{container: a}, {container: b, pid: a}, {exit: a}", "", "b would end with"),
        ("{container: a}, {map: a, name: x}", "", "needs `pid: host` and `admin: true`"),
        ("{container: a}, {setns: a, namespace: net, of: stage}", "", "to join a namespace"),
        ("{container: a}, {unshare: a, namespaces: net}", "", "needs `admin: true`"),
        ("{container: a}, {process: b, parent: a, namespaces: net}", "", "needs `admin: true`"),
        ("{container: a}", "in-container: true", "cannot start others"),
        ("{container: a}", "pid-namespace: true", "do not go with pid-namespace"),
        ("{container: a}", "modules: dummy", "do not go with modules"),
        ("{process: a}, {jit: a, functions: f}", "", "needs a mount namespace of its own"),
        ("{sandbox: a}, {library: a, functions: []}", "", "takes 1 to 4 names"),
        ("{sandbox: a}, {library: a, functions: 'a b'}", "", "a function's name is"),
        ("{sandbox: a}, {library: a, functions: f, outside: f}", "", "already a function f"),
        ("{sandbox: a}", "show: report", "nothing to show"),
        (JIT, "show: tpo", 'did you mean "top"'),
        (JIT, "force: true", "force is a flag of report and top"),
        (JIT + ", {exit: a}", "show: top", "a no longer runs its code"),
        (LIBRARY + ", {exit: a}", "show: top", "a no longer runs its code"),
        ("{process: a}, {library: a, functions: f, outside: g}", "", "needs a mount namespace"),
        ("{process: a}, {library: a, functions: f, file: ../x}", "", "a library's file is"),
        ("{process: a}, {library: a, functions: f, caller: f}", "", "already a function f"),
        ("{process: a}, {library: a, functions: f, replaces: true}", "", "a has no library yet"),
        ("{process: a}, {page-in: a, milliseconds: 1}", "", "a has no library yet"),
        ("{process: a}, {borrow: a, from: stage}", "", "stage has no library yet"),
        (LIBRARY + ", {borrow: a, from: a}", "", "cannot borrow from itself"),
        (LIBRARY + ", {sandbox: b}, {borrow: b, from: a}", "", "the stage's mount namespace"),
        (LIBRARY, "watched: [{process: b}]", "add `show: [top]`"),
        (LIBRARY, "watched: [{pin: a, cpu: 0}]", "top watches only"),
        (JIT, "watched: [{rename: a, to: b}]", "only outside containers"),
    ],
)
def test_mistake_gets_its_line_and_cause(steps, keys, cause):
    with pytest.raises(UsageError, match=r"^bug\.yaml:[34]: ") as error:
        parse(steps, keys)
    assert cause in str(error.value)


def test_each_group_runs_where_it_belongs():
    places = {"containers": [DOCKER], "symbols": [LOCAL, DOCKER]}
    for scenario in scenario_file.load_shipped():
        found = [target for target in (LOCAL, DOCKER) if runs_on(scenario, target)]
        group = scenario.name.partition("-")[0]
        if group == "symbols" and not any(code.hidden for code in scenario.code):
            group = ""
        assert found == places.get(group, [LOCAL]), scenario.name


def test_shared_object_is_one_that_others_can_read(monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("", "", "", "", "x86_64")))
    inside, outside = (ELFFile(io.BytesIO(elf.shared_object(n))) for n in (["hot", "ot"], ["cold"]))
    symbols = list(inside.get_section_by_name(".symtab").iter_symbols())[1:]
    assert [(s.name, s["st_value"], s["st_size"]) for s in symbols] == [
        ("hot", 0x1000, 64),
        ("ot", 0x1040, 64),
    ]
    ids = [next(next(f.iter_segments("PT_NOTE")).iter_notes())["n_desc"] for f in (inside, outside)]
    assert [len(id) for id in set(ids)] == [40, 40]


def test_shifted_code_has_an_address_that_is_not_its_offset(monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("", "", "", "", "x86_64")))
    image = elf.shared_object(["hot"], caller="outer", shifted=True)
    file = ELFFile(io.BytesIO(image))
    outer, hot = list(file.get_section_by_name(".symtab").iter_symbols())[1:]
    (offset,) = file.address_offsets(hot["st_value"])
    assert (outer.name, hot["st_value"] - outer["st_value"]) == ("outer", elf.FUNCTION_SIZE)
    assert offset != hot["st_value"]
    assert image[offset:].startswith(elf.text(1))


def test_other_architectures_are_a_skip(monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("", "", "", "", "riscv64")))
    with pytest.raises(LackingError, match="for x86_64, aarch64, s390x, not for riscv64"):
        elf.text(1)


def test_tables_of_a_terminal():
    frame = "\x1b[H\x1b[2J\r\n   PerfTop: 5 irqs/sec  kernel: 0.0%\r\n----\r\n\r\n"
    text = f"{frame}{frame}  \x1b[31m 66.10%\x1b[m  a b  [JIT] tid 3  [.] hot\r\n"
    text += f"{frame}  90.00%  33.00%  app  lib.so  [k] warm\r\n  1.00%  app  lib.so  [.] cut_of"
    rows = [[(row.percent, row.symbol) for row in table] for table in overhead.tables(text)]
    assert rows == [[(66.1, "hot")], [(33.0, "warm")]]


def test_profile_spells_report_and_top(tmp_path):
    path = tmp_path / "tool.yaml"
    head = "format: 1\ncommand: /bin/sh tool record {options} -o {output}\nfeatures:\n"
    path.write_text(head + "  report: true\n  top: /bin/echo --watch={pid}\n  force: -f\n")
    recorder = profiles.profile(path)
    report = recorder.tool_argv("report", "x", [1], force=False)
    assert report[:6] == ["/bin/sh", "tool", "report", "--stdio", "-i", "x"]
    assert recorder.tool_argv("top", "x", [1, 2], force=True) == ["/bin/echo", "--watch=1,2", "-f"]
    path.write_text(head + "  top: /bin/echo\n")
    with pytest.raises(UsageError, match=r"tool.yaml:4: top takes true, or a whole command"):
        profiles.profile(path)
