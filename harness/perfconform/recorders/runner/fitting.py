"""Fitting a scenario to a recorder: what is left out for it, and what cannot be."""

from collections.abc import Mapping
from dataclasses import dataclass

from perfconform.agent.recorder import Recorder
from perfconform.evidence.conditions import Options
from perfconform.evidence.events import HARDWARE, read_event
from perfconform.recorders.profiles import can_record
from perfconform.recorders.scenario_file import RULES
from perfconform.recorders.scenarios import flags
from perfconform.recorders.scenarios.model import Scenario

_ANY_EVENT = "cpu-clock"
"""What a scenario asks for, or is given, where the event hardly matters."""


@dataclass(frozen=True)
class Fit:
    """Both give features, each with the reason why the recorder does not have it."""

    missing: dict[str, str]
    """What keeps it from taking part."""
    dropped: dict[str, str]
    """What the scenario is recorded without."""


def fit(scenario: Scenario, recorder: Recorder, refused: Mapping[str, str]) -> Fit:
    """`refused` holds what trials have shown it to lack, with the reasons."""
    lacking = dict(refused)
    undeclared = sorted(_needed(scenario, recorder) - recorder.features.keys())
    lacking |= {name: _unsupported(recorder, name) for name in undeclared}
    lacking |= _without_clock(scenario, recorder)
    spare = _spare(scenario)
    missing = {name: reason for name, reason in lacking.items() if name not in spare}
    if essential := [name for name in undeclared if name in missing]:
        missing |= dict.fromkeys(essential, _unsupported(recorder, ", ".join(essential)))
    for event in (event for options in scenario.record for event in options.events):
        if not can_record(recorder, event) and "event" not in spare:
            name = event.name or event.text
            missing[name] = f"{recorder.name} cannot record {name}"
    if recorder.stop_signals and scenario.stop not in ("", *recorder.stop_signals):
        missing[scenario.stop] = f"{recorder.name} is not stopped by {scenario.stop}"
    return Fit(missing, {name: reason for name, reason in lacking.items() if name in spare})


def _unsupported(recorder: Recorder, what: str) -> str:
    return f"{recorder.name} does not support: {what}"


def _needed(scenario: Scenario, recorder: Recorder) -> set[str]:
    needed = scenario.features
    if recorder.shows_ready and not scenario.steers:
        needed.discard("control")
    if not (recorder.shows_ready or {"control", "workload"} & recorder.features.keys()):
        needed.add("workload")
    if not recorder.features.keys() & scenario.show:
        needed.update(scenario.show)
    return needed


def _spare(scenario: Scenario) -> set[str]:
    """What it can do without. One that names no rule may be about any of its flags."""
    if not scenario.rules:
        return set() if any("event" in options for options in scenario.record) else {"event"}
    spare = set(flags.ADDITIONS)
    if all(_takes_any_event(options) for options in scenario.record):
        spare.add("event")
    return spare - set(RULES.by_name[scenario.rules[0]].needs)


def _takes_any_event(options: Options) -> bool:
    return options.values("event") in ([], [_ANY_EVENT]) and "period" not in options


def _without_clock(scenario: Scenario, recorder: Recorder) -> dict[str, str]:
    """What falls away where the recorder's own default event has to stand in for cpu-clock."""
    has_clock = can_record(recorder, read_event(_ANY_EVENT))
    replaced = [
        options
        for options in scenario.record
        if "event" not in options or (_takes_any_event(options) and not has_clock)
    ]
    if not replaced:
        return {}
    reason = f"{recorder.name} records {recorder.default_event} instead of {_ANY_EVENT}"
    if is_timed(recorder.default_event):
        return {"event": reason} if any("event" in options for options in replaced) else {}
    with_rate = any("frequency" in options for options in replaced)
    return dict.fromkeys(("event", "frequency") if with_rate else ("event",), reason)


def is_timed(text: str) -> bool:
    """Whether a thread that spins keeps causing this event, so that a frequency suits it."""
    event = read_event(text)
    return event.is_clock or event.type == HARDWARE
