import argparse
import itertools
from dataclasses import replace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_results import HOSTILE, result

from perfconform.cli.shared import conclude, out_folder
from perfconform.cli.shared.all_rules import RULES, shipped_scenarios
from perfconform.common.errors import UsageError
from perfconform.results import known_failures
from perfconform.results.known_failures.listing import Listing
from perfconform.results.known_failures.update import updated
from perfconform.results.result import NOTHING_EXAMINED
from perfconform.results.rule import Finding, Level

KERNELS = ("5.10.3", "6.1.3", "6.12.3", "7.3.3")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "known.yaml"


def finish(path, results, *flags):
    parser = argparse.ArgumentParser()
    conclude.add_arguments(parser)
    args = parser.parse_args([f"--out={path.parent / 'out'}", *(f"{f}={path}" for f in flags)])
    with out_folder.held(args.out):
        conclude.prepare(args)
        return conclude.conclude(results, args)


def write(path, results):
    """The entries, after checking that the file makes this very run green."""
    assert finish(path, results, "--write-known-failures") == 0
    assert finish(path, results, "--known-failures") == 0
    return yaml.safe_load(path.read_text())["known_failures"]


def outcome(path, *arguments, **fields):
    return known_failures.apply(
        known_failures.load(path, RULES), result(*arguments, **fields)
    ).outcome


def test_an_entry_outlives_a_new_kernel_a_new_build_and_other_pids(path):
    write(path, [result("fail"), result("pass", "census-other")])
    later = {"kernel": "7.4.1", "version": "2.0", "findings": (Finding("thread 99 has none"),)}
    assert outcome(path, "fail", **later) == "known-failure"
    assert outcome(path, "pass") == "unexpected-pass"
    assert outcome(path, "fail", "census-other") == "fail"
    assert outcome(path, "fail", rule="synth.fork") == "fail"


@pytest.mark.parametrize(
    ("outcomes", "kernel"),
    [
        ("fail fail fail fail", None),
        ("fail skip skip fail", None),
        ("fail fail pass pass", "<=6.1"),
        ("pass pass pass fail", ">=7.3"),
        ("pass fail pass pass", "6.1"),
        ("pass fail fail pass", ">=6.1 <=6.12"),
        ("fail pass pass fail", ["<=5.10", ">=7.3"]),
    ],
)
def test_a_kernel_is_named_only_where_it_matters(path, outcomes, kernel):
    (entry,) = write(
        path, [result(o, kernel=k) for o, k in zip(outcomes.split(), KERNELS, strict=True)]
    )
    assert entry.get("kernel") == kernel


@pytest.mark.parametrize(
    ("passing", "expected"),
    [
        ({"version": "2.0"}, {"versions": "<=1.0"}),
        ({"kernel": "6.12.60"}, {"kernel": "<=6.12.57"}),
        ({"target": "docker"}, {"kernel": "6.12", "target": "6.12"}),
    ],
)
def test_cases_of_one_series_are_told_apart(path, passing, expected):
    (entry,) = write(path, [result("fail"), result("pass", **passing)])
    assert {key: entry[key] for key in ("versions", "kernel", "target") if key in entry} == expected


def test_a_fault_of_one_architecture_is_expected_on_no_other(path):
    x86, arm = {"architecture": "x86_64"}, {"architecture": "aarch64"}
    (entry,) = write(path, [result("fail", **x86), result("pass", target="6.12_arm64", **arm)])
    assert entry["architecture"] == "x86_64" and "target" not in entry
    assert outcome(path, "pass", target="local", **x86) == "unexpected-pass"
    assert outcome(path, "pass", target="local", **arm) == "pass"
    assert outcome(path, "fail", target="local", **arm) == "fail"


def test_a_fix_on_one_architecture_leaves_the_entry_for_another(path):
    entry = "{implementation: %s, rule: %s, architecture: [aarch64, s390x], reason: b}"
    fixed = result("pass", architecture="aarch64")
    path.write_text(f"format: 1\nknown_failures: [{entry % (fixed.implementation, fixed.rule)}]")
    write(path, [fixed])
    assert outcome(path, "fail", architecture="s390x") == "known-failure"
    assert outcome(path, "fail", architecture="aarch64") == "fail"


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_can_be_written_on_one_architecture_at_a_time(path, order):
    runs = [result("fail", architecture="x86_64"), result("pass", architecture="aarch64")]
    for each in [*runs[::order], *runs[::order]]:
        write(path, [each])
    assert outcome(path, "fail", architecture="x86_64") == "known-failure"
    assert outcome(path, "pass", architecture="aarch64") == "pass"
    assert write(path, [result("pass", architecture="x86_64")]) == []


def test_debians_name_for_an_architecture_is_refused_since_it_would_match_nothing(path):
    entry = "{implementation: a, rule: synth.comm, architecture: arm64, reason: b}"
    path.write_text(f"format: 1\nknown_failures: [{entry}]")
    with pytest.raises(UsageError, match="aarch64, not arm64"):
        known_failures.load(path, RULES)


def test_what_another_list_explains_is_not_written(path):
    shipped = result("fail", "file-pipe", "record.aligned", implementation="perf")
    said = "HEADER_FEATURE record at 0x140 has size 84, which leaves the records after it unaligned"
    assert write(path, [replace(shipped, findings=(Finding(said),))]) == []


TYPED = """\
# Ask on the list before you add to this.
format: 1
written_on: [6.12]
known_failures:
  # Bug 12
  - implementation: mine
    rule: [synth.comm, synth.fork]
    scenario: [names-a, names-b, names-c]  # all since 1.0
    message: no COMM
    reason: &why "It reads # as a comment: naïve."
  - {implementation: theirs, rule: synth.comm, kernel: 5.10, reason: *why}
# The end
"""


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("utf-8-sig", "\r")]
)
def test_rewriting_keeps_reasons_comments_and_what_did_not_run(path, encoding, newline):
    path.write_text(TYPED, encoding, newline=newline)
    path.chmod(0o640)
    run = [result("pass", "names-a"), result("fail", "names-b"), result("skip", "names-c")]
    entries = write(path, [*run, result("fail", "maps-d")])
    why = "It reads # as a comment: naïve."
    assert [(e["implementation"], e["rule"], e.get("scenario"), e["reason"]) for e in entries] == [
        ("mine", "synth.fork", ["names-a", "names-b", "names-c"], why),
        ("mine", "synth.comm", ["names-b", "names-c"], why),
        ("theirs", "synth.comm", None, why),
        ("mine", "synth.comm", "maps-d", "Not explained yet (synth.comm)."),
    ]
    assert (entries[1]["message"], entries[2]["kernel"]) == ("no COMM", "5.10")
    lines = [line.strip() for line in path.read_text().splitlines()]
    assert (lines[0], lines[-1]) == ("# Ask on the list before you add to this.", "# The end")
    assert lines[4:7] == ["# Bug 12", "# all since 1.0", "- implementation: mine"]
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_file_that_is_up_to_date_is_not_touched(path):
    path.write_text(TYPED)
    write(path, [result("fail", "names-b")])
    assert path.read_text() == TYPED


def test_a_fix_removes_its_entry_once_every_kernel_has_shown_it(path):
    write(path, [result("fail", kernel=kernel) for kernel in KERNELS[:2]])
    assert write(path, [result("pass", kernel=KERNELS[0])])[0]["kernel"] == "!=5.10"
    assert write(path, [result("pass", kernel=KERNELS[1])]) == []


def test_a_kernel_that_did_not_boot_keeps_its_entries(path):
    write(path, [result("fail", kernel=kernel) for kernel in KERNELS[:2]])
    run = [result("pass", kernel=KERNELS[0]), result("error", kernel=KERNELS[1])]
    assert finish(path, run, "--write-known-failures") == 3
    assert outcome(path, "fail", kernel=KERNELS[1]) == "known-failure"


@pytest.mark.parametrize(
    ("line", "not_run"),
    [
        ("scenario: census-*", {"scenario": "census-workload"}),
        ("target: '*'", {"scenario": "names-empty"}),
        ("kernel: [6.1, 6.12]", {"kernel": "6.1.9"}),
        ("kernel: <7", {"kernel": "5.10.9"}),
        ("versions: <2", {"version": "0.9"}),
    ],
)
def test_a_typed_glob_or_range_loses_only_what_was_seen_to_pass(path, line, not_run):
    path.write_text(
        "format: 1\nknown_failures:\n"
        f"- implementation: mine\n  rule: synth.comm\n  reason: Typed.\n  {line}\n"
    )
    assert {entry["reason"] for entry in write(path, [result("pass")])} == {"Typed."}
    assert outcome(path, "fail", **not_run) == "known-failure"


@pytest.mark.parametrize("name", [HOSTILE, "no", "1.10", "a: b # c", " x ", "[a]*"])
def test_any_name_survives_the_file(path, name):
    write(path, [result("fail", name, implementation=name)])
    assert outcome(path, "fail", name + "x", implementation=name) == "fail"


def test_one_file_can_be_read_and_written_before_it_exists(path):
    flags = "--known-failures", "--write-known-failures"
    assert finish(path, [result("fail")], *flags) == 0
    assert finish(path, [result("pass")], *flags) == 0
    assert known_failures.load(path, RULES) == []


def test_another_kind_of_file_is_never_overwritten(path):
    path.write_text("format: 1\nname: my-recorder\n")
    with pytest.raises(UsageError, match=r'known\.yaml:2: unknown key "name"'):
        finish(path, [result("fail")], "--write-known-failures")
    assert path.read_text() == "format: 1\nname: my-recorder\n"


CHECKS = list(itertools.product(KERNELS, ("census-a", "census-b"), ("synth.comm", "synth.fork")))
RUN = st.tuples(
    st.sets(st.sampled_from(KERNELS), min_size=1),
    st.sampled_from([("census-a",), ("census-b",), ("census-a", "census-b")]),
    st.lists(st.sampled_from(["pass", "fail"]), min_size=len(CHECKS), max_size=len(CHECKS)),
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(RUN, min_size=1, max_size=5))
def test_after_any_partial_runs_the_list_holds_exactly_what_last_failed(runs):
    listing, last_seen = Listing(), {}
    for kernels, scenarios, outcomes in runs:
        seen = {
            check: outcome
            for check, outcome in zip(CHECKS, outcomes, strict=True)
            if check[0] in kernels and check[1] in scenarios
        }
        last_seen |= seen
        listing = updated(
            listing,
            [result(o, s, r, kernel=k) for (k, s, r), o in seen.items()],
            [],
            shipped_scenarios,
        )
    for (kernel, scenario, rule), outcome in last_seen.items():
        newer = result("fail", scenario, rule, kernel=f"{kernel}1")
        listed = known_failures.apply(listing.entries, newer).outcome == "known-failure"
        assert listed == (outcome == "fail")
    all_fixed = [result("pass", s, r, kernel=k) for k, s, r in CHECKS]
    assert updated(listing, all_fixed, [], shipped_scenarios).entries == ()


def test_a_fault_that_breaks_two_rules_in_two_scenarios_gets_one_entry(path):
    def failing(scenario, rule, record):
        return result("fail", scenario, rule=rule, findings=(Finding("no", record=record),))

    results = [failing(s, r, "COMM") for s in "ab" for r in ("synth.comm", "live.comm")]
    entries = write(path, results + [failing(s, "live.maps", "MMAP2") for s in "ab"])
    assert [(entry["rule"], entry["scenario"]) for entry in entries] == [
        (["live.comm", "synth.comm"], ["a", "b"]),
        ("live.maps", ["a", "b"]),
    ]


def test_a_fault_that_shows_in_every_scenario_names_none(path):
    results = [result("fail", name) for name in shipped_scenarios("synth.comm")]
    assert "scenario" not in write(path, results)[0]
    path.unlink()
    assert len(write(path, [*results[1:], result("pass", "own")])[0]["scenario"]) > 40


def test_a_rule_that_examined_nothing_is_written_and_covers_no_failure(path):
    write(path, [result("inconclusive", reason=NOTHING_EXAMINED)])
    assert outcome(path, "fail") == "fail"
    assert write(path, [result("pass")]) == []


@pytest.mark.parametrize(
    ("outcome", "level", "statuses"),
    [
        ("fail", "required", [1, 1, 1]),
        ("fail", "recommended", [0, 1, 1]),
        ("fail", "same-as-perf", [0, 0, 1]),
        ("inconclusive", "recommended", [0, 3, 3]),
        ("error", "same-as-perf", [3, 3, 3]),
    ],
)
def test_level_is_the_mildest_that_sets_the_status(tmp_path, outcome, level, statuses):
    parser = argparse.ArgumentParser()
    conclude.add_arguments(parser)
    results = [result("pass", "other"), replace(result(outcome), level=Level(level))]
    for mildest, status in zip(Level, statuses, strict=True):
        args = parser.parse_args([f"--out={tmp_path}", f"--level={mildest}"])
        assert conclude.conclude(results, args) == status
        junit = (tmp_path / "junit.xml").read_text()
        assert ("<failure" in junit or "<error" in junit) == bool(status)


def test_a_race_is_kept_when_it_does_not_show(path):
    passed = result("pass")
    entry = {"implementation": passed.implementation, "rule": passed.rule, "message": "twice"}
    entry |= {"reason": "A race.", "intermittent": True}
    path.write_text(yaml.safe_dump({"format": 1, "known_failures": [entry]}))
    assert write(path, [passed]) == [entry]
