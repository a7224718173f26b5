"""The steps whose every event is known: what a scenario may say, and what perf makes of them."""

import re
import subprocess
from contextlib import closing

import pytest

import perfconform_images as images
from perfconform.agent import routines
from perfconform.common.errors import UsageError
from perfconform.evidence import bundle
from perfconform.evidence.events import ADDRESSES
from perfconform.recorders import scenario_file
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan, PlannedCase
from perfconform.recorders.scenarios import spelling


def parse(text):
    return scenario_file.parse(f"format: 1\n{text}", "own.yaml", "own")


def test_events_are_read_as_perf_spells_them():
    line = "-e {faults:u,mem:0x10/4:w}:S,cs/period=9,name=x/k -e a:b_c --filter x==1 -G a,,,d"
    events = spelling.parse(line).events
    assert [(e.name, e.modifiers, e.leader, e.filter, e.cgroup) for e in events] == [
        ("page-faults", "uS", 0, "", "a"),
        ("mem", "S", 0, "", ""),
        ("context-switches", "k", None, "", ""),
        ("a:b_c", "", None, "x==1", "d"),
    ]
    assert [event.takes_samples for event in events] == [True, False, True, True]


def test_events_that_the_rules_do_not_know_are_passed_on():
    events = spelling.parse("-e cpu/event=0x3c,umask=1/u,r1a8:ukp,sched:*").events
    assert [(e.text, e.type) for e in events] == [
        ("cpu/event=0x3c,umask=1/u", None),
        ("r1a8:ukp", None),
        ("sched:*", None),
    ]


def test_the_routines_are_mapped_once_for_a_process_and_again_after_an_exec():
    scenario = parse(
        "record: -a\nduring: [process: a, write: a, {process: b, parent: a}, call: b,"
        " {exec: b, name: c, takes-steps: true}, call: b, {thread: t, in: a}, write: t]"
    )
    assert [step.role for step in scenario.steps if step.verb == "routines"] == ["a", "b"]


def test_the_watched_instruction_is_that_of_a_call_step():
    assert routines.plan("visit", [], 1).series.ip == ADDRESSES["INSTRUCTION"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("record: -a\nduring: {touch: stage}", "pages"),
        ("record: -a\nduring: {write: stage, through: outter}", "outer"),
        ("record: -a\nduring: {write: stage, recursion: 1000}", "at most 1000 calls"),
        ("record: -a\nduring: {sleep: stage, times: 99, milliseconds: 999}", "ten seconds"),
        ("record: -a\nduring: {join: stage, cgroup: /a/../..}", "not a cgroup's path"),
        ("record: -a\nbefore: {control: enable}", "belongs under `during`"),
        ("record: -a -e cs -G web", 'joins the cgroup "web"'),
        ("record: -a -D -1\nworkload: false", "only a workload can show"),
        ("record: -a -k sundial", "monotonic"),
        ("record: -a --call-graph lbr", "fp, fp,DEPTH"),
    ],
)
def test_a_mistake_gets_its_place_and_cause(text, cause):
    with pytest.raises(UsageError, match=rf"own.yaml:\d+: .*{re.escape(cause)}"):
        parse(text)


@pytest.mark.root
@pytest.mark.parametrize("series", ["6.1", "7.x"])
def test_perf_unwinds_refperfs_stack_dumps_to_the_known_chain(series, tmp_path):
    scenario = parse(
        "record: -p stage -e mem:VARIABLE:w:u -c 1 --call-graph dwarf\n"
        "during: {write: stage, times: 3, through: [outer, inner, middle], recursion: 1}"
    )
    plan = Plan(kernels=("local",), recorders=("refperf",), scenarios=(), out=tmp_path)
    with closing(CaseRunner(plan)) as runner:
        results = runner.run(PlannedCase("local", "refperf", scenario))
    assert {result.outcome for result in results} == {"pass"}

    recorded = bundle.open_bundle(tmp_path / results[0].bundle)
    (code,) = next(act.maps for act in recorded.evidence.acts if act.verb == "routines")
    library = tmp_path / "root" / code.path.lstrip("/")
    library.parent.mkdir(parents=True)
    library.write_bytes(routines.library())
    command = [images.perf(series).executable, "script", "-F", "ip,sym", "--no-inline"]
    command += ["--symfs", tmp_path / "root", "-i", recorded.path / "perf.data"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    chains = [re.findall(r"(?m)^\s*\w+ (\w+)$", each) for each in printed.strip().split("\n\n")]
    assert chains == [["store", "middle", "middle", "inner", "outer", "enter"]] * 3
