"""From a scenario and a recorder to what the agent is asked to do."""

import os
import site
from dataclasses import fields

from perfconform.agent.job import PHASES, Job, Order
from perfconform.agent.recorder import Recorder
from perfconform.evidence.conditions import STAGE, Conditions, Options
from perfconform.recorders.scenario_file import RULES
from perfconform.recorders.scenarios.model import Scenario
from perfconform.recorders.scenarios.steps.tasks import Crowd, Rename
from perfconform.results.rule import Policy
from perfconform.targets.base import Target

_QUIET_AND_QUICK = (
    ("no-buildid", ""),
    ("no-buildid-cache", ""),
    ("no-bpf-event", ""),
    ("event", "cpu-clock"),
    ("frequency", "99"),
    ("proc-map-timeout", "60000"),
)
"""Added where the recorder has the feature and the scenario says nothing about it: an emulated
machine cannot take perf's default of 4000 samples a second, nor read a map within its 500 ms."""

_AMONG_BYSTANDERS = (("mmap-pages", "2048"),)
"""The machine's own tasks must not overflow the ring buffer."""


def job_for(scenario: Scenario, recorder: Recorder, target: Target, timeout: float | None) -> Job:
    conditions = {field.name: getattr(scenario, field.name) for field in fields(Conditions)}
    with_engine = bool(target.engine_socket)
    conditions["record"] = tuple(
        _with_defaults(recorder, options, scenario, with_engine) for options in scenario.record
    )
    steps = {p: [step.resolved(with_engine) for step in getattr(scenario, p)] for p in PHASES}
    steps["before"].insert(0, Rename(STAGE, STAGE))
    needs_ps = any(Policy.NEEDS_PS in RULES.by_name[rule].policy for rule in scenario.rules)
    return Job(
        conditions=Conditions(**conditions),
        orders={
            phase: [Order(s.verb, s.role, s.performer, s.amount, vars(s)) for s in own]
            for phase, own in steps.items()
        },
        recorder=recorder,
        environment={"PYTHONUSERBASE": site.getuserbase(), **os.environ},
        in_vm=target.in_vm,
        timeout=timeout or target.timeout,
        engine_socket=target.engine_socket,
        with_control=scenario.needs_control,
        with_hardware=any(Policy.NEEDS_HARDWARE in RULES.by_name[r].policy for r in scenario.rules),
        with_ps=needs_ps or with_engine,
        idle_threads=sum(s.processes * s.threads for s in scenario.before if isinstance(s, Crowd)),
    )


def missing_features(recorder: Recorder, scenario: Scenario) -> list[str]:
    """The features that the scenario needs and the recorder does not declare."""
    needed = scenario.features
    if not {"control", "workload"} & recorder.features.keys():
        needed.add("workload")
    if not recorder.features.keys() & scenario.show:
        needed.update(scenario.show)
    return sorted(needed - recorder.features.keys())


def _with_defaults(
    recorder: Recorder, options: Options, scenario: Scenario, with_engine: bool
) -> Options:
    settled = {
        "frequency": "period" in options,
        "proc-map-timeout": scenario.perfconfig is not None,
        "no-buildid": "buildid-all" in options,
    } | dict.fromkeys(scenario.without, True)
    roomy = _AMONG_BYSTANDERS if with_engine and options.cpu_wide else ()
    defaults = tuple(
        (feature, value)
        for feature, value in _QUIET_AND_QUICK + roomy
        if feature in recorder.features and feature not in options and not settled.get(feature)
    )
    return Options(defaults + options.pairs)
