import json

import pytest
from sample_results import HOSTILE_SHOWN, hostile, result

from perfconform.cli import main
from perfconform.results.result import write_results
from perfconform.results.rule import Finding, Level

KINDS = ("broke", "fixed", "still_failing", "newly_judged", "no_longer_judged")
STEADY = result("pass", rule="synth.fork")


@pytest.fixture
def run(tmp_path, capsys):
    def run(old, new, *flags):
        write_results(tmp_path / "old.json", old)
        write_results(tmp_path / "results.json", new)
        status = main(["compare", str(tmp_path / "old.json"), str(tmp_path), *flags])
        return status, capsys.readouterr().out

    return run


@pytest.fixture
def compare(run):
    def compare(old, new):
        status, output = run(old, new, "--json")
        assert run(old, new)[0] == status
        return status, json.loads(output)

    return compare


def changes(document):
    return {change["rule"]: kind for kind in KINDS for change in document[kind]}


@pytest.mark.parametrize(
    ("old", "new", "kind", "status"),
    [
        ("pass", "pass", None, 0),
        ("pass", "fail", "broke", 1),
        ("pass", "known-failure", "broke", 1),
        ("unexpected-pass", "fail", "broke", 1),
        (None, "fail", "broke", 1),
        ("fail", "pass", "fixed", 0),
        ("known-failure", "unexpected-pass", "fixed", 0),
        ("fail", None, "fixed", 0),
        ("known-failure", "fail", "still_failing", 0),
        ("skip", "fail", "newly_judged", 0),
        ("error", "fail", "newly_judged", 0),
        ("pass", "skip", "no_longer_judged", 0),
        ("fail", "skip", "no_longer_judged", 0),
        ("pass", "inconclusive", "no_longer_judged", 3),
        ("fail", "error", "no_longer_judged", 3),
        ("error", "error", None, 0),
        ("pass", None, None, 0),
    ],
)
def test_each_change_of_outcome(compare, old, new, kind, status):
    got, document = compare(*([STEADY, *([result(o)] if o else [])] for o in (old, new)))
    assert (changes(document).get("synth.comm"), got) == (kind, status)


def test_a_crash_neither_fixes_nor_breaks_the_rules_that_it_hides(compare):
    works = [result("pass", rule="recorder.finishes"), result("fail")]
    crashes = [result("fail", rule="recorder.finishes")]
    assert changes(compare(works, crashes)[1]) == {
        "recorder.finishes": "broke",
        "synth.comm": "no_longer_judged",
    }
    status, document = compare(crashes, works)
    assert (status, changes(document)["synth.comm"]) == (0, "newly_judged")


def test_what_only_the_new_run_tried_did_not_break(compare):
    with_perf = result("fail", rule="perf.same-records", level=Level.SAME_AS_PERF)
    status, document = compare([STEADY], [STEADY, with_perf, result("fail", "maps-new")])
    assert (status, len(document["newly_judged"])) == (0, 2)


def test_half_a_fix_is_no_fix(compare):
    half = result("unexpected-pass", findings=(Finding("the other fault"),))
    assert changes(compare([result("fail")], [half])[1]) == {"synth.comm": "still_failing"}


def subjects(*specs):
    keys = ("implementation", "version", "kernel", "target")
    return [result(**dict(zip(keys, spec.split(), strict=False))) for spec in specs]


@pytest.mark.parametrize(
    ("old", "new", "pairs"),
    [
        (["perf 6.1 6.1.9", "mine 1 6.1.9"], ["mine 1 7.3.1", "perf 7.3 7.3.1"], [(0, 1), (1, 0)]),
        (["mine 1 6.1.9", "mine 1 7.3.1"], ["mine 2 7.3.2", "mine 2 6.1.10"], [(0, 1), (1, 0)]),
        (["mine 1 7.3.1 7.x", "mine 1 6.1.9"], ["mine 1 7.4.0 7.x"], [(0, 0)]),
        (["perf 6.1", "perf 7.3"], ["perf 7.3 7.3.1", "perf 6.1 7.3.1"], [(0, 1), (1, 0)]),
        (["perf 6.1 6.1.9"], ["mine 2 7.3.1"], [(0, 0)]),
        (["before", "perf"], ["perf", "after"], [(0, 1), (1, 0)]),
        (["refperf", "perf"], ["refperf", "mine"], [(0, 0)]),
        (["mine 1 5.10.1", "mine 1 6.1.9"], ["mine 1 7.3.1"], []),
    ],
)
def test_pairing(compare, old, new, pairs):
    old, new = subjects(*old), subjects(*new)

    def place(subject, results):
        return next(i for i, r in enumerate(results) if subject.items() <= vars(r).items())

    status, document = compare(old, new)
    assert sorted((place(p["old"], old), place(p["new"], new)) for p in document["pairs"]) == pairs
    assert len(document["only_old"]) == len(old) - len(pairs)
    assert status == (0 if pairs else 3)


def test_a_kernel_that_does_not_boot_is_undecided(compare):
    old = subjects("mine 1 6.1.9", "mine 1 7.3.1")
    dead = result("error", rule="recorder.finishes", kernel="", target="7.3", version="1")
    assert compare(old, [old[0], dead])[0] == 3


def test_text(run):
    old = [result("pass"), result("fail", "maps-a", "maps.complete")]
    new = [
        result("fail", kernel="7.3.1", rerun="perfconform run -k x"),
        result("pass", "maps-a", "maps.complete", kernel="7.3.1"),
    ]
    assert run(old, new)[1].splitlines() == [
        "mine 1.0 on 6.12.57+deb13-amd64  ->  mine 1.0 on 7.3.1",
        "FIXED maps.complete  in maps-a",
        "",
        "BROKE synth.comm  mine 1.0 on 7.3.1, scenario census-process",
        "  thread 4 has no COMM record",
        "  rerun: perfconform run -k x",
        "",
        "something broke: 2 results compared, 1 broke, 1 fixed",
    ]


def test_names_stay_text(run):
    output = run([STEADY], hostile())[1]
    assert HOSTILE_SHOWN in output
    assert output.replace("\n", "").isprintable()


def test_a_missing_file_is_wrong_usage(tmp_path, capsys):
    assert main(["compare", str(tmp_path), str(tmp_path)]) == 2
    assert "results.json: No such file" in capsys.readouterr().err


def test_rules_that_go_unjudged_for_one_reason_are_not_named_for_the_first(run):
    old = [result("pass", rule=rule) for rule in ("synth.comm", "live.comm")]
    new = [result("skip", rule=each.rule, reason="why") for each in old]
    assert "NO-LONGER-JUDGED 2 rules  in census-process (skip, why)" in run(old, new)[1]
