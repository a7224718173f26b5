"""What `perfconform readers` counts as right, what traits change, and what a failure leaves."""

import json
import re
from dataclasses import replace

import pytest

from perfconform.cli import main
from perfconform.common.process import Ending
from perfconform.readers.adapters.base import Reading
from perfconform.readers.expected import expected_lines
from perfconform.readers.fixtures import FORMAT_1_FIXTURES, load_fixtures
from perfconform.readers.judge import judge_trial
from perfconform.readers.protocol import FIELDS, FORMATS, Declaration, Trait
from perfconform.readers.rules import Trial
from perfconform.results.result import Case

FIXTURES = {fixture.name: fixture for fixture in load_fixtures()}
CASE = Case(target="local", kernel="", implementation="mutant", scenario="any")
SAMPLES = {"SAMPLE": ["ip"]}
CHECKS_MAGIC = '[ "$(head -c 8 "$1")" = PERFILE2 ]'
SOME_OF_EACH = ["records-", "damage-cut-", "namespaces", "pipe-ids", "idle", "profile-threads"]


@pytest.fixture
def readers(tmp_path, capsys):
    """Runs a shell script as an adapter. Gives the status, the results and what was printed."""

    def run(body, *chosen, timeout=30, **declared):
        declaration = json.dumps({"format": 2, "name": "mine"} | declared)
        adapter = tmp_path / "adapter"
        adapter.write_text(f"[ \"$1\" = --describe ] && echo '{declaration}' && exit\n{body}\n")
        flags = ["--out", str(tmp_path), f"--timeout={timeout}", *(f"-k{name}" for name in chosen)]
        status = main(["readers", "--reader", f"sh {adapter}", *flags])
        results = json.loads((tmp_path / "results.json").read_text())["results"]
        return status, results, capsys.readouterr().out

    return run


def score(output):
    return sum(map(int, re.findall(r"right \(of \d+\) +\| (\d+)", output)))


def having(outcome, results):
    return [(r["scenario"], r["rule"]) for r in results if r["outcome"] == outcome]


def outcomes(name, ending, lines=(), fields=FIELDS, traits=(), accepts_twin=True):
    declaration = Declaration("mutant", "1", fields, traits=frozenset(traits))
    trial = Trial(FIXTURES[name], declaration, Reading(ending, "", list(lines)), accepts_twin)
    always = "reader.no-crash", "reader.no-hang", "reader.input-unchanged"
    return {r.rule: r.outcome for r in judge_trial(CASE, trial) if r.rule not in always}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "declared"),
    [
        ("exit 1", {"fields": SAMPLES}),
        ("exit 1", {"traits": list(Trait)}),
        ("exit 0", {"fields": SAMPLES, "format": 1}),
        ("exit 0", {"fields": {"LOST": ["lost"], "by_thread": ["samples"]}}),
        ("exit 0", {}),
        ("""echo '{"kind": "counts", "LOST": 0}'""", {"fields": {"counts": ["LOST"]}}),
    ],
)
def test_an_adapter_that_does_nothing_scores_zero_and_does_not_conform(readers, body, declared):
    status, results, output = readers(body, *SOME_OF_EACH, **declared)
    assert (status, score(output)) == (1, 0)
    assert not {rule for _, rule in having("pass", results)} & {"reader.rejects", "reader.content"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "name", "declared"),
    [
        ("exit 1", "damage-magic", {"fields": SAMPLES}),
        ("exit 1", "framing-pipe", {"fields": SAMPLES, "traits": ["no-pipes"]}),
        ("exit 0", "records-basic", {"fields": {"LOST": ["lost"]}}),
    ],
)
def test_a_run_in_which_nothing_is_right_or_wrong_is_undecided(readers, body, name, declared):
    status, _, output = readers(body, name, **declared)
    assert (status, score(output)) == (3, 0)


def test_a_rejection_counts_beside_the_twin_even_if_that_is_not_chosen(readers):
    status, results, output = readers(CHECKS_MAGIC, "damage-magic")
    assert (status, score(output)) == (0, 1)
    assert {result["scenario"] for result in results} == {"describe", "damage-magic"}


def test_an_adapter_without_fields_is_judged_on_crashes(readers):
    status, results, _ = readers(
        f"{CHECKS_MAGIC} || kill -SEGV $$", "records-basic", "damage-magic"
    )
    assert (status, having("fail", results)) == (1, [("damage-magic", "reader.no-crash")])


def test_an_adapter_without_fields_is_judged_on_hangs_and_its_output_is_kept(readers, tmp_path):
    status, results, _ = readers("yes", "records-basic")
    assert (status, having("fail", results)) == (1, [("records-basic", "reader.no-hang")])
    assert (tmp_path / results[-1]["bundle"] / "stdout").read_bytes().startswith(b"y\ny\n")


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ('echo >>"$1"', "records-basic"),
        ('rm "$1"', "records-basic"),
        ('rm "$1"/data.1', "g-directory"),
    ],
)
def test_a_reader_that_changes_its_input_fails(readers, body, name):
    _, results, _ = readers(body, name)
    assert {rule for _, rule in having("fail", results)} == {"reader.input-unchanged"}


def test_a_failure_keeps_the_fixture_and_the_whole_output_until_the_next_run(readers, tmp_path):
    body = 'ls "$(dirname "$1")"/root/opt/demo; seq 50000 >&2; exit 1'
    _, results, output = readers(body, "profile-threads", name="../../m ine")
    kept = tmp_path / "failures/m-ine--profile-threads"
    assert {tmp_path / result["bundle"] for result in results[1:]} == {kept}
    assert "evidence: failures/m-ine--profile-threads" in output
    assert (kept / "stdout").read_text().split() == ["libcodec.so", "server"]
    assert len((kept / "stderr").read_text().split()) == 50000
    assert (kept / "profile-threads.data").read_bytes().startswith(b"PERFILE2")
    assert (kept / "profile-threads.root/opt/demo/server").read_bytes().startswith(b"\x7fELF")
    assert json.loads((kept / "profile-threads.json").read_text())["lines"]
    (tmp_path / "failures/my--notes").mkdir()
    readers(CHECKS_MAGIC, "damage-magic")
    assert [path.name for path in (tmp_path / "failures").iterdir()] == ["my--notes"]


def test_failures_fold_by_cause_within_a_rule_and_across_rules(readers):
    body = """
        [ -d "$1" ] && echo "$1 is a directory" >&2 && exit 1
        grep -q s390x "$1" && echo "bad magic in $(wc -c <"$1") bytes" >&2 && exit 1
        exit 0
    """
    chosen = "framing-directory", "framing-big-endian", "damage-cut-in-f", "damage-cut-in-record"
    _, results, output = readers(body, *chosen)
    rules = [rule for _, rule in having("fail", results)]
    assert [rules.count(f"reader.{r}") for r in ("accepts", "rejects", "notices-damage")] == [
        10,
        2,
        2,
    ]
    assert sorted(re.findall(r"^  breaks: (.*)", output, re.MULTILINE)) == [
        "reader.accepts",
        "reader.accepts",
        "reader.rejects (in 2), reader.notices-damage (in 2)",
    ]


@pytest.mark.parametrize(
    ("trait", "name"),
    [
        (Trait.NO_PIPES, "framing-pipe"),
        (Trait.NO_PIPES, "framing-big-endian-pipe"),
        (Trait.NO_DIRECTORIES, "framing-directory"),
        (Trait.NO_COMPRESSION, "framing-compressed2"),
        (Trait.NO_COMPRESSION, "real-perf-6.1-linux-6.12-compressed"),
        (Trait.NO_OTHER_BYTE_ORDER, "framing-big-endian"),
    ],
)
def test_a_trait_demands_a_clean_refusal_and_excuses_nothing_else(trait, name):
    assert outcomes(name, Ending.REJECTED, traits=[trait]) == {"reader.refuses": "pass"}
    assert outcomes(name, Ending.ACCEPTED, traits=[trait]) == {"reader.refuses": "fail"}
    assert outcomes(name, Ending.CRASHED, traits=[trait]) == {}
    assert outcomes("records-basic", Ending.REJECTED, traits=Trait) == {"reader.accepts": "fail"}


def samples_for(name, trait, *fields):
    lines = expected_lines(FIXTURES[name], Declaration("", "", FIELDS, traits=frozenset([trait])))
    return [tuple(map(line.get, fields)) for line in lines if line["kind"] == "SAMPLE"]


def test_without_context_markers_a_chain_has_its_frames_and_its_deferred_ones():
    kernel = 0xFFFFFFFF81234567
    assert samples_for("values-deferred", Trait.NO_CONTEXT_MARKERS, "tid", "callchain") == [
        (4100, [kernel, 0x401234, 0x402345]),
        (4101, [kernel, 0x403456]),
        (4100, [kernel, 0x401234, 0x402345]),
    ]
    as_stored = FIXTURES["records-basic"].lines
    found = outcomes("records-basic", Ending.ACCEPTED, as_stored, traits=[Trait.NO_CONTEXT_MARKERS])
    assert found["reader.content"] == "fail"


def test_each_counter_of_a_group_can_be_a_sample():
    assert samples_for("samples-read-group", Trait.SAMPLE_PER_COUNTER, "event", "period") == [
        (0, 700003),
        (1, 600005),
        (0, 750009),
        (1, 650011),
    ]


@pytest.mark.parametrize(
    ("name", "kind", "outcome"),
    [
        ("damage-namespaces-count", "SAMPLE", "skip"),
        ("damage-namespaces-count", "NAMESPACES", "fail"),
        ("damage-callchain-count", "COMM", "skip"),
        ("damage-callchain-count", "by_thread", "fail"),
        ("damage-short-record", "by_thread", "skip"),
        ("damage-short-record", "by_place", "fail"),
        ("damage-record-size-0", "COMM", "fail"),
    ],
)
def test_damage_inside_a_record_must_be_noticed_by_its_readers_alone(name, kind, outcome):
    assert outcomes(name, Ending.ACCEPTED, fields={kind: ()}) == {"reader.rejects": outcome}


@pytest.mark.parametrize("format", FORMATS)
def test_a_record_type_that_came_after_a_format_is_unknown_to_it(format):
    fixture = replace(FIXTURES["records-basic"], lines=[{"kind": "counts", "NEW": 2, "unknown": 1}])
    declaration = Declaration("", "", FIELDS, format=format)
    assert expected_lines(fixture, declaration) == [{"kind": "counts", "unknown": 3}]


def test_the_names_of_a_format_never_change():
    assert [sum(map(len, kinds.values())) for kinds in FORMATS.values()] == [218, 232]


@pytest.mark.slow
@pytest.mark.parametrize(("format", "folder"), [(1, FORMAT_1_FIXTURES), (2, None)])
def test_format_1_is_given_the_bytes_of_the_first_release(readers, format, folder):
    path = folder / "records-basic.data" if folder else FIXTURES["records-basic"].path
    _, results, _ = readers(f'cmp "$1" {path}', "records-basic", format=format)
    assert ("records-basic", "reader.accepts") in having("pass", results)
