import pytest
from sample_results import result

from perfconform.cli.shared.all_rules import RULES
from perfconform.common.errors import UsageError
from perfconform.results import known_failures
from perfconform.results.known_failures import listing
from perfconform.results.result import NOTHING_EXAMINED
from perfconform.results.rule import Finding, Flaw, Level, rule
from perfconform.results.verdict import MAX_EXPLAINED, NOT_KEPT, verdict_of

ENTRY = "  - implementation: mine\n    rule: synth.comm\n    reason: It trims names.\n"


@pytest.fixture
def load(tmp_path):
    def load(entries):
        path = tmp_path / "known.yaml"
        path.write_text(f"format: 1\nknown_failures:\n{entries}")
        return known_failures.load(path, RULES)

    return load


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("fail", "known-failure"),
        ("pass", "unexpected-pass"),
        ("skip", "skip"),
        ("inconclusive", "inconclusive"),
        ("error", "error"),
    ],
)
def test_an_entry_is_strict_and_hides_nothing_undecided(load, before, after):
    applied = known_failures.apply(load(ENTRY), result(before))
    assert applied.outcome == after
    assert applied.reason == ("It trims names." if before != after else "")


@pytest.mark.parametrize(
    ("bounds", "inside", "outside"),
    [
        ("6.1", ["6.1", "6.1.0-41-amd64", "6.1.187"], ["6.12.1", "6.10", "6", ""]),
        ("5.10", ["5.10.0"], ["5.1.0"]),
        ("7.x", ["7.0-rc1", "7.3.8"], ["6.17"]),
        ('">=5.10 <6.17"', ["5.10.0", "6.9", "6.16.12"], ["5.4.290", "6.17.0-rc1", "7.0"]),
        ('">= 5.10, < 6.17"', ["6.1"], ["6.17"]),
        ('"<=6.1"', ["6.1.999"], ["6.2"]),
        ('">6.1"', ["6.2"], ["6.1.999"]),
        ('"!=6.1"', ["6.2"], ["6.1.3", "unknown"]),
        ('[5.10, ">=7"]', ["5.10.2", "v7.3"], ["6.12"]),
    ],
)
@pytest.mark.parametrize(("key", "field"), [("kernel", "kernel"), ("versions", "version")])
def test_version_ranges(load, key, field, bounds, inside, outside):
    (entry,) = load(f"{ENTRY}    {key}: {bounds}\n")
    assert [v for v in inside + outside if entry.is_about(result(**{field: v}))] == inside


def test_an_entry_is_about_its_own_cases_alone(load):
    (entry,) = load(f"{ENTRY}    scenario: [census-*, maps-anon]\n    target: '6.*'\n")
    assert entry.is_about(result(scenario="census-a"))
    assert entry.is_about(result(scenario="maps-anon"))
    assert not entry.is_about(result(scenario="maps-anon-huge"))
    assert not entry.is_about(result(target="docker"))
    assert not entry.is_about(result(rule="synth.fork"))
    assert not entry.is_about(result(implementation="perf"))


@pytest.mark.parametrize(
    ("messages", "outcome"),
    [("one two", "known-failure"), ("one two three", "fail"), ("one", "unexpected-pass")],
)
def test_every_finding_needs_an_entry_and_every_entry_a_finding(load, messages, outcome):
    known = load(f"{ENTRY}    message: ^one\n{ENTRY}    message: tw.\n")
    failure = result("fail", findings=tuple(map(Finding, messages.split())))
    assert known_failures.apply(known, failure).outcome == outcome


@pytest.mark.parametrize(
    ("entries", "error"),
    [
        (ENTRY.replace("comm", "com"), ':4: unknown rule "synth.com"; did you mean "synth.comm"'),
        (ENTRY.replace("synth.comm", "zzz"), ":4: unknown rule .*`perfconform rules` lists them"),
        (ENTRY.replace("synth.comm", "[]"), ":4: rule has no value"),
        (ENTRY.replace("It trims names.", "''"), ":5: reason is empty"),
        (ENTRY.replace("reason", "message"), ':3: "reason" is missing'),
        (f"{ENTRY}    kernel: 5.10-6.1\n", ":6: kernel takes"),
        (f"{ENTRY}    scenario:\n", ":6: scenario has no value"),
        (f"{ENTRY}    message: '('\n", ":6: message is not a regular expression"),
        (f"{ENTRY}    version: 1\n", ':6: unknown key "version"; did you mean "versions"'),
        (f"{ENTRY}written_on: [new]\n", ":6: written_on takes"),
    ],
)
def test_a_mistake_gets_its_file_and_line(load, entries, error):
    with pytest.raises(UsageError, match=f"known.yaml{error}"):
        load(entries)


def test_an_item_may_name_several_implementations(load):
    entries = load(ENTRY.replace("mine", "[mine, yours]"))
    assert [entry.implementation for entry in entries] == ["mine", "yours"]


@pytest.mark.parametrize(
    ("bounds", "version", "after_fail", "after_pass"),
    [
        ("<6.12", "6.1.9", "known-failure", "unexpected-pass"),
        ("<6.12", "6.5", "known-failure", "pass"),
        ("<6.12", "6.12.1", "fail", "pass"),
        (">=6.12", "6.5", "known-failure", "pass"),
        (">=6.12", "8.0", "known-failure", "unexpected-pass"),
        ("<7.3", "6.5", "known-failure", "unexpected-pass"),
        ("6.5", "6.5.2", "known-failure", "pass"),
        ("<6.1", "6.5", "fail", "pass"),
    ],
)
def test_a_version_between_two_that_were_tried_may_have_the_faults_of_either(
    load, bounds, version, after_fail, after_pass
):
    known = load(f'{ENTRY}    versions: "{bounds}"\ntried_versions: ["6.1", "6.12", "7.3"]\n')
    after = [known_failures.apply(known, result(o, version=version)) for o in ("fail", "pass")]
    assert [each.outcome for each in after] == [after_fail, after_pass]


def test_a_race_may_pass(load, tmp_path):
    known = load(f"{ENTRY}    message: .\n    intermittent: true\n")
    after = [known_failures.apply(known, result(outcome)) for outcome in ("fail", "pass")]
    assert [each.outcome for each in after] == ["known-failure", "pass"]
    listing.save(path := tmp_path / "again.yaml", listing.Listing(tuple(known)))
    assert known_failures.load(path, RULES) == known
    with pytest.raises(UsageError, match="needs a message"):
        load(f"{ENTRY}    intermittent: true\n")


def test_causes_and_tried_versions_are_written_again(load, tmp_path):
    entries = load(f'{ENTRY}    cause: A loop.\ntried_versions: ["5.10", "6.1"]\n')
    path = tmp_path / "known.yaml"
    listing.save(path, listing.open_for_update(path, RULES))
    assert known_failures.load(path, RULES) == entries
    assert (entries[0].cause, entries[0].tried_versions) == ("A loop.", ((5, 10), (6, 1)))


@pytest.mark.parametrize(
    ("message", "reason", "after"),
    [
        ("", NOTHING_EXAMINED, "known-failure"),
        ("    message: nothing to examine\n", NOTHING_EXAMINED, "known-failure"),
        ("    message: has comm\n", NOTHING_EXAMINED, "inconclusive"),
        ("", "the kernel lost 3 records", "inconclusive"),
        ("    message: the kernel lost\n", "the kernel lost 3 records", "known-failure"),
    ],
)
def test_an_inconclusive_result_can_be_known(load, message, reason, after):
    known = load(ENTRY + message)
    assert known_failures.apply(known, result("inconclusive", reason=reason)).outcome == after


def judged(checks):
    made = rule("synth.comm", Level.REQUIRED, source="")(lambda _: checks)
    return result("pass").judged(verdict_of(made, None))


def test_a_known_fault_hides_no_other_behind_the_findings_that_are_shown(load):
    known = load(ENTRY + "    message: is trimmed\n")
    trimmed = [Finding(f"name {number} is trimmed") for number in range(50)]
    assert known_failures.apply(known, judged(trimmed)).outcome == "known-failure"
    applied = known_failures.apply(known, judged([*trimmed, Finding("name 50 is reversed")]))
    assert (applied.outcome, applied.findings[0].message) == ("fail", "name 50 is reversed")
    assert sum(1 + finding.repeats for finding in applied.findings) == 51


def test_findings_that_were_not_kept_match_no_message(load):
    flaws = [Flaw(n, lambda: Finding("is trimmed")) for n in range(2 * MAX_EXPLAINED)]
    applied = known_failures.apply(load(ENTRY + "    message: is trimmed\n"), judged(flaws))
    assert (applied.outcome, applied.findings[0].message) == ("fail", NOT_KEPT)
    assert known_failures.apply(load(ENTRY), judged(flaws)).outcome == "known-failure"
