"""The rules on samples under flags, limits and privileges that the stored bundles did not have."""

from dataclasses import replace
from functools import cache

import pytest
import recorded_runs
from recorded_runs import Draft, findings
from sample_mutants import MUTANTS, drop, known, read_again

from perfconform.common.errors import UsageError
from perfconform.perfdata import RecordType as T
from perfconform.perfdata import SampleType
from perfconform.recorders import scenario_file
from perfconform.recorders.rules import RULES
from perfconform.results.verdict import verdict_of


@pytest.fixture(scope="module")
def draft_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    run_of = cache(lambda name: recorded_runs.run_of(recorded_runs.unpack(name, folder)))
    return lambda scenario: Draft(run_of(f"refperf--{scenario}"))


def set_flags(draft, **values):
    """None takes a flag away."""
    session = draft.original.session
    kept = [pair for pair in session.options if pair[0] not in values]
    options = (*kept, *(pair for pair in values.items() if pair[1] is not None))
    draft.original = replace(draft.original, session=replace(session, options=options))


def set_attribute(draft, **fields):
    old, new = draft.attributes[0], draft.attributes[0].replace(**fields)
    draft.attributes[0] = new
    draft.records = [record.with_raw(record.raw) for record in draft.records]
    for record in draft.records:
        record.attribute = new if record.attribute == old else record.attribute


def messages(rule, draft):
    return " ".join(finding.message for finding in findings(rule, draft.run()))


@pytest.mark.parametrize(
    ("limit", "rate", "is_right"),
    [
        (250, {"sample_period": 250}, True),
        (250, {"freq": 0, "sample_period": 4_000_000}, True),
        (250, {"sample_period": 100}, False),
        (250, {"freq": 0, "sample_period": 8_000_000}, False),
        (100_000, {"sample_period": 250}, False),
    ],
)
def test_frequency_may_fall_to_the_kernels_limit(limit, rate, is_right, draft_of):
    draft = draft_of("samples-clock-frequency")
    sampling = replace(draft.evidence.sampling, max_sample_rate=limit)
    draft.evidence = replace(draft.evidence, sampling=sampling)
    set_flags(draft, frequency="999")
    set_attribute(draft, **rate)
    assert (messages("header.events", draft) == "") == is_right


@pytest.mark.parametrize(
    ("tick", "pause", "period", "is_right"),
    [
        (10_000, 80_000, 70_000, True),
        (10_000, 80_000, 75_000, False),
        (10_000, 10_000, 20_000, False),
        (10_000, 10**10, 10**10, False),
        (1_000_000, 8_000_000, 7_000_000, False),
    ],
)
def test_a_fast_clock_may_add_the_ticks_that_it_skipped(tick, pause, period, is_right, draft_of):
    draft = draft_of("samples-clock-frequency")
    set_flags(draft, frequency=str(10**9 // tick))
    set_attribute(draft, sample_period=10**9 // tick)
    samples = [record for record in draft.records if record.type == T.SAMPLE]
    start = samples[0]["time"]
    for number, sample in enumerate(samples):
        draft.change(sample, time=start + number * pause, period=period)
    assert (messages("samples.period", draft) == "") == is_right


@pytest.mark.parametrize("is_coarse", [False, True])
def test_on_a_coarse_clock_a_sample_like_an_earlier_one_is_no_repeat(is_coarse, draft_of):
    draft = draft_of("samples-page-faults")
    MUTANTS["ring-read-twice"].spoil(draft)
    sampling = replace(draft.evidence.sampling, coarse_clocks=is_coarse)
    draft.evidence = replace(draft.evidence, sampling=sampling)
    assert (messages("samples.read-once", draft) == "") == is_coarse
    assert is_coarse or messages("samples.count", draft) == ""


@pytest.mark.parametrize(("rounds", "is_a_race"), [(4, True), (5, False)])
def test_a_race_strikes_in_few_rounds(rounds, is_a_race, draft_of):
    draft = draft_of("samples-page-faults")
    for sample in known(draft)[:rounds]:
        read_again(draft, [sample])
    assert messages("samples.read-once", draft).count("as after a race") == rounds * is_a_race
    assert messages("samples.read-once", draft)


def faults_at_a_frequency(draft_of):
    draft = draft_of("samples-page-faults")
    set_flags(draft, period=None, frequency="1000")
    set_attribute(draft, freq=1, sample_period=1000)
    return draft


def test_at_a_frequency_not_every_event_has_a_sample(draft_of):
    draft = faults_at_a_frequency(draft_of)
    for sample in (record for record in draft.records if record.type == T.SAMPLE):
        sample.fields["period"] = 1
    draft.records = [r for n, r in enumerate(draft.records) if r.type != T.SAMPLE or n % 2]
    assert messages("samples.count", draft) + messages("samples.period", draft) == ""


def test_at_a_frequency_a_sample_must_say_what_it_stands_for(draft_of):
    draft = faults_at_a_frequency(draft_of)
    assert not draft.attributes[0]["sample_type"] & SampleType.PERIOD
    assert "with PERIOD" in messages("header.events", draft)
    draft = draft_of("samples-clock-frequency")
    set_flags(draft, event="page-faults")
    draft.change(draft.find(T.SAMPLE), period=0)
    set_attribute(draft, config=2)
    assert "has period 0" in messages("samples.period", draft)


def test_without_privilege_the_kernels_events_may_be_left_out(draft_of):
    draft = draft_of("samples-both-modes")
    drop(draft, [sample for sample in known(draft) if sample.misc == 1])
    assert "has 50 samples" in messages("samples.count", draft)
    scenario = replace(draft.original.scenario, unprivileged=True)
    draft.original = replace(draft.original, scenario=scenario)
    assert messages("samples.count", draft) == ""


def is_skipped(rule, draft):
    verdict = verdict_of(RULES.by_name[rule], draft.run())
    return bool(verdict.reasons) and not verdict.examined


def test_samples_without_a_period_are_a_skip(draft_of):
    assert is_skipped("samples.period", draft_of("samples-page-faults"))


def test_a_clock_without_its_features_is_a_skip(draft_of):
    draft = draft_of("events-thread-switches")
    del draft.features["clockid"], draft.features["clock_data"]
    assert is_skipped("events.clock", draft)


def test_an_event_needs_a_name_only_if_it_was_given_one(draft_of):
    draft = draft_of("samples-page-faults")
    set_attribute(draft, name=None)
    assert is_skipped("events.names", draft)
    set_flags(draft, event="page-faults/name=first-touches/u")
    assert "has no name" in messages("events.names", draft)


def test_a_clock_that_the_kernel_refuses_for_an_event_is_the_scenarios_fault():
    scenario_file.parse("format: 1\nrecord: -a -e page-faults -k realtime", "own.yaml", "own")
    with pytest.raises(UsageError, match=r"own\.yaml:2: only a software event"):
        scenario_file.parse("format: 1\nrecord: -a -e mem:VARIABLE -k tai", "own.yaml", "own")
