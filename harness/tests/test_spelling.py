"""A scenario's flags, in each spelling that refperf takes."""

import shlex

import pytest

from perfconform.common.errors import UsageError
from perfconform.evidence.conditions import PASSED
from perfconform.recorders import profiles, scenario_file
from perfconform.recorders.scenarios import spelling
from refperf.record import flags as refperf_flags
from refperf.record.options import Options

SAME = [
    ("-C 0-2,5", "-C 0,1,2,5"),
    ("--cpu='0, 1'", "-C 0,1"),
    ("-C 0 -C1", "-C 1"),
    ("-agF99", "-a -g -F 99"),
    ("-adz3", "-a -d -z3"),
    ("-az", "-a -z"),
    ("--compression-level=3", "-z3"),
    ("-z -z0 -a", "-a"),
    ("-m 512k", "-m 512K"),
    ("-a --namespaces --no-namespaces", "-a"),
    ("-ad --no-data --no-all-cpus -a", "-a"),
    ("-i --no-no-inherit -a", "-a"),
    ("-k CLOCK_MONOTONIC", "-k monotonic"),
    ("--clockid raw", "-k monotonic_raw"),
    ("-k7", "-k boottime"),
    ("--synth none", "--synth=no"),
    ("--synth task,MMAP", "--synth=mmap"),
    ("--synth mmap,cgroup", "--synth=all"),
    ("--call-graph fp,0", "--call-graph=fp"),
    ("--call-graph 'dwarf, 512'", "--call-graph=dwarf,512"),
    ("-aI", "-a --intr-regs"),
    ("-ao-", "-a -o -"),
    ("--output=- -a --", "-o - -a"),
    ("-D-1", "-D -1"),
]


def settings(words):
    parsed = refperf_flags.parse(words, Options())
    return {name: getattr(parsed, name) for name in dir(Options) if name[0] != "_"}


def given(options):
    """What refperf is given, without the program and the output file."""
    return profiles.refperf().argv(options, "", ())[2:-2]


@pytest.mark.parametrize(("line", "plain"), SAME)
def test_a_spelling_comes_to_its_plain_form(line, plain):
    assert spelling.parse(line) == spelling.parse(plain)


@pytest.mark.parametrize(
    "line",
    [line for line, _ in SAME if "o-" not in line and "output" not in line]
    + [
        "-F max",
        "-Rq --host --no-quiet",
        "--synth cgroup",
        "--synth task,cgroup",
        "-P --no-period",
    ],
)
def test_refperf_makes_the_same_of_the_plain_form(line):
    assert settings(given(spelling.parse(line))) == settings(shlex.split(line))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("record: -C 3-1", '2: -C takes CPUs such as 0,2-3, not "3-1"'),
        ("record: -a -m 5X", "2: -m takes pages, or a size"),
        ("record: -az23", "2: -z takes a level up to 22"),
        ("record: -aF", "2: -F needs a value"),
        ("record: -a -c 0", "2: -c 0 takes no sample"),
        ("record: -a -F 00", "2: -F 0 takes no sample"),
        ("record: -a -e cs/period=0/", "2: period=0 takes no sample"),
        ("record: -a -e mem:VARIABEL:w", '2: mem: takes VARIABLE, .* not "VARIABEL"'),
        ("record: -a -e cs --filter pid==1", '2: --filter is for a tracepoint, .* "cs"'),
        ("record: -a --filter pid==1 -e a:b_c", "2: --filter must come after the -e"),
        ("record: -a --overwrite -o - --threads", "2: --threads does not go with -o -"),
        ("record: -a --switch-output -o -", "2: --switch-output does not go with -o -"),
        ("record: -a --switch-output --threads", "2: --threads does not go with --switch-output"),
        ("record: -ay", '2: "-y" is not a flag .* under `pass-through`'),
        ("record: -a --namespace", '2: .* did you mean "--namespaces"'),
        ("record: -a --namespaces=1", "2: --namespaces takes no value"),
        ("record: -a --no-freq", '2: "--no-freq" is not a flag'),
        ("record: -a -- sleep 1", "2: .* the harness gives the workload"),
        ("record: -a --control fd:3", "2: the harness gives --control itself"),
        ("record: -a\npass-through: -g", "3: the rules know -g, so it belongs under `record`"),
        ("record: -a\npass-through: -o x", "3: -o is for the harness to give"),
        ("record: -a\npass-through: --x 'y", "3: No closing quotation"),
        ("record: -a\nwaive: {synth.onc: why}", '3: unknown rule .* "synth.once"'),
        ("record: -a\nwaive: {synth.once: }", "3: say why synth.once is waived"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(text, message):
    with pytest.raises(UsageError, match=f"^bug.yaml:{message}"):
        scenario_file.parse(f"format: 1\n{text}", "bug.yaml", "bug")


def test_other_flags_reach_the_recorder_as_they_are():
    text = "format: 1\nrecord: -a\npass-through: --mine '{value} 2'"
    scenario = scenario_file.parse(text, "", "bug")
    assert given(scenario.record[0]) == ["-a", "--mine", "{value} 2"]
    assert PASSED not in scenario.features
