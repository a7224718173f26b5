"""From a scenario and a recorder to what the agent is asked to do."""

import os
import site
from collections.abc import Collection
from dataclasses import fields

from perfconform.agent.job import PHASES, Job, Order
from perfconform.agent.recorder import Recorder
from perfconform.evidence.conditions import STAGE, Conditions, Options
from perfconform.recorders.runner.fitting import is_timed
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


def job_for(
    scenario: Scenario,
    recorder: Recorder,
    dropped: Collection[str],
    target: Target,
    timeout: float | None,
    max_output: int,
) -> Job:
    conditions = {field.name: getattr(scenario, field.name) for field in fields(Conditions)}
    with_engine = bool(target.engine_socket)
    kept = (Options(tuple(p for p in own.pairs if p[0] not in dropped)) for own in scenario.record)
    conditions["record"] = tuple(_with_defaults(recorder, o, scenario, with_engine) for o in kept)
    # How else a recorder can show that it is ready: as its profile says, or on the control pipe.
    answers = "control" in recorder.features and not recorder.shows_ready
    with_workload = bool(scenario.workload) or not (answers or recorder.shows_ready)
    steps = {p: [step.resolved(with_engine) for step in getattr(scenario, p)] for p in PHASES}
    steps["before"].insert(0, Rename(STAGE, STAGE))
    needs_ps = any(Policy.NEEDS_PS in RULES.by_name[rule].policy for rule in scenario.rules)
    environment = {"PYTHONUSERBASE": site.getuserbase(), **os.environ}
    environment.pop("PYTEST_CURRENT_TEST", None)  # a job is the same whichever test asks for it
    return Job(
        conditions=Conditions(**conditions),
        orders={
            phase: [Order(s.verb, s.role, s.performer, s.amount, vars(s)) for s in own]
            for phase, own in steps.items()
        },
        recorder=recorder,
        environment=environment,
        in_vm=target.in_vm,
        timeout=timeout or target.timeout,
        max_output=max_output,
        engine_socket=target.engine_socket,
        with_control=scenario.steers or (answers and not with_workload),
        with_workload=with_workload,
        with_survey=any(Policy.NEEDS_SURVEY in RULES.by_name[r].policy for r in scenario.rules),
        with_ps=needs_ps or with_engine,
        idle_threads=sum(s.processes * s.threads for s in scenario.before if isinstance(s, Crowd)),
    )


def _with_defaults(
    recorder: Recorder, options: Options, scenario: Scenario, with_engine: bool
) -> Options:
    settled = {
        "frequency": "period" in options
        or not ("event" in options or is_timed(recorder.default_event)),
        "proc-map-timeout": scenario.perfconfig is not None,
        "no-buildid": "buildid-all" in options,
    } | dict.fromkeys(scenario.without, True)
    roomy = _AMONG_BYSTANDERS if with_engine and options.cpu_wide else ()
    defaults = tuple(
        (feature, recorder.default_event if feature == "event" else value)
        for feature, value in _QUIET_AND_QUICK + roomy
        if feature in recorder.features and feature not in options and not settled.get(feature)
    )
    return Options(defaults + options.pairs)
