"""The rules on hardware counters, without one: a clock's samples relabelled as instructions."""

from dataclasses import replace

import pytest
import recorded_runs
from recorded_runs import Draft

from perfconform.evidence.events import HARDWARE, read_event
from perfconform.perfdata import RecordType as T
from perfconform.perfdata.record import build_record
from perfconform.recorders import scenario_file
from perfconform.recorders.rules import RULES
from perfconform.results.verdict import verdict_of

EVENT = "instructions:u"


def test_each_scenario_of_a_clock_has_a_twin_with_a_hardware_counter():
    scenarios = {scenario.name: scenario for scenario in scenario_file.load_shipped()}
    clocks = [name for name in scenarios if name.startswith("samples-clock-")]
    assert len(clocks) >= 3
    for name in clocks:
        clock, twin = scenarios[name], scenarios[name.replace("clock", "hardware")]
        assert {event.type for event in twin.record[0].events} == {HARDWARE}
        assert (twin.before, twin.during) == (clock.before, clock.during[: len(twin.during)])


@pytest.fixture(scope="module")
def clock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clock")
    return recorded_runs.run_of(recorded_runs.unpack("refperf--samples-clock-system-wide", folder))


def as_instructions(run, at_frequency, factor):
    """Each sample claims `factor` times its share of the instructions that the loop executed."""
    work = next(act for act in run.evidence.acts if act.verb == "work")
    samples = [s for s in run.of_type(T.SAMPLE) if s["tid"] == work.task.tid]
    period = int(factor * work.series.count * work.series.instructions / len(samples))
    rate = {} if at_frequency else {"freq": 0, "sample_period": period}
    draft = Draft(run)
    counter = samples[0].attribute.replace(type=HARDWARE, config=read_event(EVENT).config, **rate)
    draft.attributes, draft.records = [counter], [s.replace(period=period) for s in samples]
    for sample in draft.records:
        sample.attribute = counter
    options = tuple((name, EVENT if name == "event" else own) for name, own in run.session.options)
    return replace(draft.run(), session=replace(run.session, options=options))


@pytest.mark.parametrize("at_frequency", [False, True], ids=["period", "frequency"])
@pytest.mark.parametrize(("factor", "fails"), [(0.5, True), (1, False), (2, True)])
def test_samples_stand_for_the_instructions_executed(at_frequency, factor, fails, clock):
    verdict = verdict_of(
        RULES.by_name["samples.rate"], as_instructions(clock, at_frequency, factor)
    )
    assert verdict.examined
    assert bool(verdict.findings) == fails


@pytest.mark.parametrize(("factor", "fails"), [(0.5, False), (1, False), (2, True)])
def test_a_throttled_counter_is_held_to_its_upper_bound(factor, fails, clock):
    run = as_instructions(clock, at_frequency=True, factor=factor)
    sample = run.records[0]
    fields = {"time": sample.time, "id": sample.attribute.ids[0], "stream_id": 0}
    throttle = sample.with_raw(build_record(T.THROTTLE, fields, "little", shape=sample._shape))
    run = replace(run, records=[throttle, *run.records])
    verdict = verdict_of(RULES.by_name["samples.rate"], run)
    assert verdict.examined
    assert bool(verdict.findings) == fails
