"""The reader rules, on readers that are right but for one thing."""

import copy
import json
from itertools import combinations

import pytest

from perfconform.common.process import Ending
from perfconform.readers.adapters.base import Reading
from perfconform.readers.compare import time_of
from perfconform.readers.fixtures import load_fixtures
from perfconform.readers.judge import judge_trial
from perfconform.readers.protocol import FIELDS, Declaration, ProtocolError, parse_declaration
from perfconform.readers.rules import Trial
from perfconform.results.result import Case, Outcome

FIXTURES = {fixture.name: fixture for fixture in load_fixtures()}
VALID = [fixture for fixture in FIXTURES.values() if fixture.valid]
BASIC = FIXTURES["records-basic"]
CASE = Case(target="local", kernel="", implementation="mutant", scenario="any")
EVERY_FIELD = [(kind, name) for kind, names in FIELDS.items() for name in names]


def judge(fixture, lines, fields=FIELDS, ending=Ending.ACCEPTED, time_order=False):
    declaration = Declaration("mutant", "1", fields, time_order)
    return list(judge_trial(CASE, Trial(fixture, declaration, Reading(ending, "", lines))))


def content(*args):
    return next(result for result in judge(*args) if result.rule == "reader.content")


def broken(*args, **kwargs):
    return [result.rule for result in judge(*args, **kwargs) if result.outcome is Outcome.FAIL]


def holding(kind, name):
    """The fixture and the line in which a field is at its longest."""
    held = [(f, line) for f in VALID for line in f.lines if line["kind"] == kind and name in line]
    built = [pair for pair in held if pair[0].group != "real"]
    return max(built, key=lambda pair: len(json.dumps(pair[1][name])))


def wrong_values(value):
    """Each way to get one part of a value wrong, or to lose it."""
    yield None
    if isinstance(value, dict):
        for key in value:
            yield from (value | {key: wrong} for wrong in wrong_values(value[key]))
    elif isinstance(value, list):
        yield from (value[:-1], [*value, value[-1]])
        yield from ([*value[:-1], wrong] for wrong in wrong_values(value[-1]))
    elif isinstance(value, str):
        yield from (value + "0", value[:-1])
    else:
        yield from (value + 1, value ^ 1 << 32, [value])


def replaced(fixture, line, changes):
    return [line | changes if other is line else other for other in fixture.lines]


def test_a_right_reader_passes_in_any_order():
    for fixture in VALID:
        assert broken(fixture, fixture.lines[::-1]) == [], fixture.name
        assert broken(fixture, sorted(fixture.lines, key=time_of), time_order=True) == []


@pytest.mark.parametrize(("kind", "name"), EVERY_FIELD)
def test_one_wrong_field_fails_if_and_only_if_it_is_declared(kind, name):
    fixture, line = holding(kind, name)
    others = FIELDS | {kind: tuple(other for other in FIELDS[kind] if other != name)}
    for wrong in wrong_values(line[name]):
        lines = replaced(fixture, line, {name: wrong})
        assert broken(fixture, lines) == ["reader.content"], wrong
        assert broken(fixture, lines, {kind: (name,)}) == ["reader.content"], wrong
        assert broken(fixture, lines, others) == [], wrong


def fails_somewhere(kind, fields, mutate):
    def mutated(fixture):
        return [mutate(line) if line["kind"] == kind else line for line in fixture.lines]

    return any(broken(fixture, mutated(fixture), {kind: fields}) for fixture in VALID)


@pytest.mark.parametrize(("kind", "name"), EVERY_FIELD)
def test_no_field_can_be_left_at_zero(kind, name):
    assert fails_somewhere(kind, (name,), lambda line: line | {name: 0})


@pytest.mark.parametrize("kind", [kind for kind in FIELDS if {"pid", "tid"} <= set(FIELDS[kind])])
def test_pid_and_tid_cannot_be_confused(kind):
    assert fails_somewhere(kind, ("tid",), lambda line: line | {"tid": line.get("pid")})


@pytest.mark.parametrize("kind", sorted(set(FIELDS) - {"counts"}))
def test_no_two_fields_can_be_exchanged(kind):
    lines = [line for fixture in VALID for line in fixture.lines if line["kind"] == kind]
    for one, other in combinations(FIELDS[kind], 2):
        together = [(line[one], line[other]) for line in lines if one in line and other in line]
        assert not together or any(a != b for a, b in together), (one, other)


def cut(value, bits):
    if isinstance(value, dict):
        return {key: cut(part, bits) for key, part in value.items()}
    return [cut(part, bits) for part in value] if isinstance(value, list) else value % (1 << bits)


@pytest.mark.parametrize(
    ("kind", "names", "bits"),
    [
        ("SAMPLE", "ip time addr id stream_id period read callchain branches weight cgroup", 32),
        ("SAMPLE", "pid tid", 16),
        ("SAMPLE", "cpu", 8),
        ("MMAP", "addr len pgoff", 32),
        ("MMAP2", "addr len pgoff ino ino_generation", 32),
        ("FORK", "pid ppid tid ptid", 16),
        ("NAMESPACES", "namespaces", 32),
        ("LOST", "id lost", 32),
        ("event", "ids sample_period", 32),
    ],
)
def test_a_reader_whose_integers_are_too_narrow_fails(kind, names, bits):
    for name in names.split():

        def narrowed(line, name=name):
            return line | {name: cut(line.get(name, 0), bits)}

        assert fails_somewhere(kind, (name,), narrowed), name


@pytest.mark.parametrize("kind", sorted(set(FIELDS) - {"features", "counts"}))
def test_a_lost_or_doubled_line_fails(kind):
    fixture, line = holding(kind, FIELDS[kind][0])
    assert broken(fixture, [other for other in fixture.lines if other is not line]) != []
    assert broken(fixture, [*fixture.lines, copy.copy(line)]) != []


def test_a_count_of_records_that_are_not_there_fails():
    assert broken(BASIC, [*BASIC.lines, {"kind": "counts", "LOST": 0}]) == []
    assert broken(BASIC, [*BASIC.lines, {"kind": "counts", "LOST": 1}]) == ["reader.content"]


def test_a_misread_names_the_record_and_both_values():
    second = [line for line in BASIC.lines if line["kind"] == "SAMPLE"][1]
    (finding,) = content(BASIC, replaced(BASIC, second, {"tid": 7})).findings
    assert finding.message == 'silent misread: SAMPLE 2 has {"tid": 7}, expected {"tid": 4101}'


def test_a_misread_in_a_long_value_names_the_wrong_part():
    line = next(line for line in BASIC.lines if line["kind"] == "NAMESPACES")
    slots = [*line["namespaces"][:6], {"dev": 4, "inode": 7}]
    (finding,) = content(BASIC, replaced(BASIC, line, {"namespaces": slots})).findings
    assert finding.actual == '{"namespaces[6].inode": 7}'


@pytest.mark.parametrize(
    ("name", "kind", "changes"),
    [
        ("records-maps", "MMAP", {"addr": "0xffffffff81000000", "len": "16777216", "pid": -1}),
        ("samples-only-ip", "SAMPLE", {"period": 1, "callchain": [], "colour": "blue"}),
    ],
)
def test_other_spellings_and_fields_that_a_record_lacks_pass(name, kind, changes):
    fixture = FIXTURES[name]
    line = next(line for line in fixture.lines if line["kind"] == kind)
    assert broken(fixture, replaced(fixture, line, changes)) == []


@pytest.mark.parametrize(
    "name", ["order-within-round", "order-across-rounds", "order-no-rounds", "framing-directory"]
)
def test_file_order_fails_only_a_reader_that_declares_time_order(name):
    fixture = FIXTURES[name]
    assert broken(fixture, fixture.lines, time_order=True) == ["reader.time-order"]
    assert broken(fixture, fixture.lines) == []


def test_a_fixture_with_nothing_declared_in_it_is_no_pass():
    assert content(BASIC, [], {"LOST": ("lost",)}).outcome is Outcome.SKIP


@pytest.mark.parametrize(
    ("name", "ending", "rules"),
    [
        ("records-basic", Ending.REJECTED, ["reader.accepts"]),
        ("records-basic", Ending.CRASHED, ["reader.no-crash"]),
        ("records-basic", Ending.HUNG, ["reader.no-hang"]),
        ("records-basic", Ending.ACCEPTED, ["reader.content"]),
        ("damage-record-size-0", Ending.REJECTED, []),
        ("damage-record-size-0", Ending.CRASHED, ["reader.no-crash"]),
        ("damage-record-size-0", Ending.HUNG, ["reader.no-hang"]),
        ("damage-record-size-0", Ending.ACCEPTED, ["reader.rejects"]),
        ("damage-build-id-size-0", Ending.ACCEPTED, ["reader.notices-damage"]),
    ],
)
def test_each_ending_breaks_its_own_rule(name, ending, rules):
    assert broken(FIXTURES[name], [], ending=ending) == rules


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"format": 3}, "speaks formats 1 to 2"),
        ({"format": [1]}, "speaks formats 1 to 2"),
        ({"fields": {"by_event": ["samples"]}}, 'needs a later "format" than 1'),
        ({"traits": ["no-pipes"]}, 'needs a later "format" than 1'),
        ({"format": 2, "traits": "no-pipes"}, "must be a list"),
        ({"format": 2, "traits": ["no-pipe"]}, 'did you mean "no-pipes"'),
        ({"format": 2, "fields": {"by_thread": ["tid"]}}, 'needs "samples" or "period"'),
        ({"name": ""}, '"name"'),
        ({"version": 1}, '"version"'),
        ({"time_order": "yes"}, "true or false"),
        ({"fields": ["SAMPLE"]}, "a list of fields for each kind"),
        ({"fields": {"SAMPLES": ["ip"]}}, 'did you mean "SAMPLE"'),
        ({"fields": {"SAMPLE": ["call_chain"]}}, 'did you mean "callchain"'),
        ({"fields": {"SAMPLE": [{}]}}, "is not a field of SAMPLE"),
    ],
)
def test_a_wrong_declaration_is_explained(changes, complaint):
    declaration = {"format": 1, "name": "mine", "fields": {"SAMPLE": ["ip"]}} | changes
    with pytest.raises(ProtocolError, match=complaint):
        parse_declaration(json.dumps(declaration).encode())
