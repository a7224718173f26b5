import os
import re
import subprocess
import sys

import pytest
from record_tools import run

from refperf import cli
from refperf.errors import UsageError
from refperf.event_names import look_up
from refperf.record import config, flags
from refperf.record.options import Options


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-agF99", {"all_cpus": True, "call_graph": True, "frequency": 99}),
        ("-e a,b:u -ec --event=d --event e", {"events": ("a", "b:u", "c", "d", "e")}),
        ("-C 3,0-1", {"cpus": (0, 1, 3)}),
        ("-p1,2 -t 3", {"pids": (1, 2), "tids": (3,)}),
        ("-D -1 -o -", {"delay_ms": -1, "output": "-"}),
        ("-z ls -l", {"compression_level": 1, "workload": ("ls", "-l")}),
        ("-z9 -- -odd", {"compression_level": 9, "workload": ("-odd",)}),
        ("--compression-level=3", {"compression_level": 3}),
        ("-m 1", {"ring_pages": 1}),
        ("-m 5", {"ring_pages": 8}),
        ("-m 1M", {"ring_pages": (1 << 20) // os.sysconf("SC_PAGE_SIZE")}),
        ("--buildid-mmap --no-buildid-mmap", {"build_id_mmap": False}),
        ("--no-buildid -N -T --no-bpf-event", {"skip_build_ids": True}),
        ("--synth=no", {"synthesize": set()}),
        ("--synth task,cgroup", {"synthesize": {"task", "cgroup"}}),
        ("--synth mmap", {"synthesize": {"task", "mmap"}}),
        ("--call-graph fp", {"call_graph": True}),
        ("--call-graph fp,9", {"call_graph_mode": "fp", "max_stack": 9}),
        ("--call-graph=dwarf,1001", {"call_graph_mode": "dwarf", "stack_size": 1008}),
        ("-e {a,b}:S,c/x=1,y='/,'/u", {"events": ("{a,b}:S", "c/x=1,y='/,'/u")}),
        ("-e mem:1/8:w,mem:2/4/x=1/", {"events": ("mem:1/8:w", "mem:2/4/x=1/")}),
        ("-e a -e b,c --filter x", {"filters": ((range(1, 3), "x"),)}),
        ("-k CLOCK_MONOTONIC_RAW", {"clock": 4}),
        ("-k real", {"clock": 0}),
        ("-k7", {"clock": 7}),
        ("-P --no-period", {"sample_period": False}),
    ],
)
def test_flags_are_spelled_as_perf_spells_them(line, expected):
    options = flags.parse(line.split(), Options())
    assert {name: getattr(options, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-ab", "does not support the option '-b'"),
        ("--branch-any", "does not support the option '--branch-any'"),
        ("--no-timestamp", "does not support"),
        ("--namespace", "did you mean --namespaces?"),
        ("--namespaces=1", "takes no value"),
        ("-o", "-o needs a value"),
        ("-F 0", "-F takes a whole number from 1"),
        ("-F 9 -c 9", "cannot be used together"),
        ("-C 2-1", "a list of CPUs"),
        ("-p 1,", "ids separated by commas"),
        ("-m big", "a number of pages"),
        ("-z99", "from 0 to 22"),
        ("--synth some", "no, all, task"),
        ("--call-graph lbr", "takes fp[,DEPTH] or dwarf[,SIZE]"),
        ("--call-graph dwarf,65529", "1 to 65528 bytes"),
        ("-e {cycles,faults", "come in pairs"),
        ("-e cycles}", "come in pairs"),
        ("-e cycles/period=1", "come in pairs"),
        ("--filter x -e a", "--filter must come after the -e"),
        ("-G x -e a", "-G must come after the -e"),
        ("-k sundial", "-k takes monotonic"),
        ("--user-regs=sp,zz", "--user-regs takes registers of"),
    ],
)
def test_a_wrong_flag_is_refused_with_its_cause(line, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        flags.parse(line.split(), Options())


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("-e nonsense", 2, "unknown event 'nonsense'"),
        ("-e cpu-clock:x", 2, "modifier"),
        ("-e cs:pppp", 2, "the highest precision is ppp"),
        ("-e cs/period=0/", 2, "period must be a number from 1"),
        ("-e cs/config=1/", 2, "the term 'config=1' is not supported"),
        ("-e {cs,{faults}}", 2, "a group is written"),
        pytest.param(f"-o- -e cs/name={'x' * 70000}/", 2, "more than 4096", id="long name"),
        ("-e {}", 2, "unknown event ''"),
        ("-e mem:here", 2, "the address must be a number"),
        ("-e mem:0x1000:wx", 2, "either execution (x) or data"),
        ("-e cs --filter x", 2, "--filter must follow an -e of tracepoints"),
        ("-e cs -G x", 2, "-G counts on whole CPUs"),
        ("-a -e cs -G x,y", 2, "more cgroups than there are events"),
        ("-C 60000", 2, "CPU 60000 is not online"),
        ("--control fd:99", 2, "not an open file descriptor"),
        ("--control fifo:perf.data", 2, "not a FIFO"),
        ("--control 3", 2, "fd:CTL[,ACK]"),
        ("-p 2000000000", 1, "no process 2000000000"),
    ],
)
def test_a_refusal_leaves_the_last_recording_alone(tmp_path, line, status, message):
    (tmp_path / "perf.data").write_text("earlier")
    result = run(tmp_path, *line.split(), "true")
    assert (result.returncode, result.stderr.count("\n")) == (status, 1)
    assert message in result.stderr
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"perf.data": "earlier"}


def test_event_names_have_the_numbers_of_the_abi():
    names = ["ref-cycles", "cs", "dummy", "dTLB-store-misses", "r1a8", "rx"]
    assert list(map(look_up, names)) == [(0, 9), (1, 3), (1, 9), (3, 0x10103), (4, 0x1A8), None]


def test_the_command_dispatches(capsys):
    assert [cli.main(argv) for argv in (["--version"], ["record", "-h"], ["no"], [])] == [
        0,
        0,
        2,
        2,
    ]
    output = capsys.readouterr()
    assert output.out.startswith("refperf version ")
    assert "--num-thread-synthesize N" in output.out
    assert "'no' is not a command" in output.err


def test_recording_imports_little():
    code = "import sys, refperf.cli, refperf.record.command; print(*sys.modules)"
    source = os.path.dirname(os.path.dirname(cli.__file__))
    output = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=source, text=True)
    packages = {name.partition(".")[0] for name in output.split()}
    assert packages - sys.stdlib_module_names == {"refperf", "__main__"}
    assert not packages & {"argparse", "dataclasses", "pathlib", "subprocess", "typing"}


@pytest.fixture
def perfconfig(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PERF_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("PERF_CONFIG", raising=False)
    return tmp_path / ".perfconfig"


def configured():
    options = Options()
    config.load(options)
    return vars(options)


CONFIG = '# mine\n[Core]\n\tproc-map-timeout = 7 ; ms\n[x "y z"]\nflag\n[record] build-id="mmap"'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_config_is_read_as_editors_save_it(perfconfig, capsys, encoding, newline):
    perfconfig.write_text(CONFIG, encoding, newline=newline)
    assert configured() == {"proc_map_timeout_ms": 7, "build_id_mmap": True}
    assert capsys.readouterr().err == ""


def test_no_config_and_an_empty_one_are_fine(perfconfig, capsys):
    assert configured() == {}
    perfconfig.touch()
    assert configured() == {}
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "bad", ["[record", "= 1", "two words", 'a = "open', r"a = \q", "proc-map-timeout = soon", "\0"]
)
def test_a_bad_line_is_named_and_the_rest_applies(perfconfig, capsys, bad):
    perfconfig.write_text(f"[core]\n\n{bad}\n[record]\nbuild-id = sk\\\nip\n")
    assert configured() == {"skip_build_ids": True}
    assert f"bad config file line 3 in {perfconfig}:" in capsys.readouterr().err


def test_perf_config_names_the_only_file(perfconfig, monkeypatch):
    perfconfig.write_text(CONFIG)
    other = perfconfig.with_name("other")
    other.write_text("[call-graph]\nrecord-mode = dwarf,8192\n")
    monkeypatch.setenv("PERF_CONFIG", str(other))
    assert configured() == {"call_graph_mode": "dwarf", "stack_size": 8192}


@pytest.mark.root
def test_another_users_config_is_ignored(perfconfig, capsys):
    perfconfig.write_text(CONFIG)
    os.chown(perfconfig, 12345, -1)
    assert configured() == {}
    assert f"{perfconfig} not owned by current user or root" in capsys.readouterr().err
