"""From a bundle to its results. Needs no root, no VM and no recorder."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from perfconform import perfdata
from perfconform.common.errors import UsageError
from perfconform.common.grouping import by
from perfconform.common.text import quoted
from perfconform.evidence.bundle import SCENARIO, Bundle
from perfconform.evidence.names import EVIDENCE, errors_name, log_name, output_name, recording_name
from perfconform.evidence.schema import Evidence
from perfconform.files.check import check_file
from perfconform.perfdata import FormatError, RecordType
from perfconform.recorders import scenario_file
from perfconform.recorders.allowances import allowing, wanted_sysctl
from perfconform.recorders.rules import RULES
from perfconform.recorders.rules.expected import accounts
from perfconform.recorders.rules.recorder import recorder_finishes, should_refuse
from perfconform.recorders.rules.run import Header, Part, Printout, Run
from perfconform.recorders.scenarios.confirm import contradictions, impossibilities
from perfconform.recorders.scenarios.model import Scenario
from perfconform.recorders.scenarios.steps.base import STEPS
from perfconform.results.result import Case, Outcome, Result
from perfconform.results.rule import Finding, Level, Policy
from perfconform.results.verdict import MAX_FINDINGS, Verdict, verdict_of

_OF_ONE_PART = ("sample_time", "build_id")
"""The features that describe only the records of their own file."""


def case_of(bundle: Bundle, out: Path) -> Case:
    manifest = bundle.manifest
    return Case(
        target=manifest.target,
        kernel=bundle.evidence.machine.release,
        architecture=bundle.evidence.machine.architecture,
        implementation=manifest.implementation,
        version=manifest.version,
        scenario=manifest.scenario,
        rerun=manifest.rerun,
        bundle=os.path.relpath(bundle.path, out),
    )


def not_judged(case: Case, scenario: Scenario, outcome: Outcome, reason: str) -> list[Result]:
    """The same outcome for each rule that the scenario is about."""
    rules = [rule for rule in scenario_file.RULES if rule.id in scenario.rules]
    return [case.unjudged(rule, outcome, reason) for rule in rules or [recorder_finishes]]


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Records are many objects. It is only for a while, since garbage can hold files open."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_collecting_seldom()
def judge(bundle: Bundle, out: Path, perf: Bundle | None = None) -> list[Result]:
    """Apply every rule. `perf` is real perf's bundle of the same scenario and target."""
    case, (scenario, evidence) = case_of(bundle, out), _contents(bundle)
    if evidence.lacking:
        return not_judged(case, scenario, Outcome.SKIP, evidence.lacking)
    if problem := evidence.error or next(contradictions(scenario, evidence), ""):
        reason = f"could not carry out the scenario: {problem}"
        return not_judged(case, scenario, Outcome.ERROR, reason)
    if hint := wanted_sysctl(bundle):
        return not_judged(case, scenario, Outcome.ERROR, hint)

    runs = _runs(bundle, scenario, evidence)
    whole, lost = all(map(_is_whole, runs)), sum(map(_lost, runs))
    if perf is not None:
        for run, reference in zip(runs, _runs(perf, *_contents(perf)), strict=False):
            if _is_whole(reference) and not _lost(reference):
                run.perf, run.wrong_in_perf = reference, cache(partial(_wrong_records, reference))

    results, is_lazy = [], any(run.is_lazy for run in runs)
    is_idle = all(map(_is_idle, filter(_is_whole, runs)))
    for verdict in _merged(
        v for index, run in enumerate(runs) for v in _verdicts(bundle, index, run)
    ):
        rule = verdict.rule
        applies = verdict.examined and not _applies_by_chance(rule.policy, is_idle)
        if not (applies or verdict.findings or (whole and rule.id in scenario.rules)):
            continue
        result = case.judged(verdict)
        if lost and verdict.findings:
            result = _despite_loss(case, verdict, lost)
        elif is_lazy and Policy.NEEDS_SYNTHESIS in rule.policy and not verdict.examined:
            reason = "the recorder synthesizes lazily, and had no sample to do it for"
            result = case.unjudged(rule, Outcome.SKIP, reason)
        results.append(result)
    return list(allowing(results, bundle.manifest, scenario))


def _contents(bundle: Bundle) -> tuple[Scenario, Evidence]:
    """With today's verb for each step, since an earlier release may have written it."""
    origin, evidence = str(bundle.path / SCENARIO), bundle.evidence
    if unknown := {act.verb for act in evidence.acts} - STEPS.keys():
        raise UsageError(f"the bundle {bundle.path} has the unknown step {quoted(min(unknown))}")
    acts = tuple(replace(act, verb=STEPS[act.verb].verb) for act in evidence.acts)
    scenario = scenario_file.parse(bundle.scenario, origin, bundle.manifest.scenario)
    is_judged = not (evidence.error or evidence.lacking)
    if is_judged and (cause := next(impossibilities(scenario, evidence), "")):
        raise UsageError(f"the bundle {bundle.path} is altered: its {EVIDENCE} has {cause}")
    return scenario, replace(evidence, acts=acts)


def _is_idle(run: Run) -> bool:
    """Whether no step is sure to make the kernel write a record about a task."""
    return not any(book.required for book in accounts(run).values())


def _applies_by_chance(policy: Policy, is_idle: bool) -> bool:
    return Policy.BY_CHANCE in policy or (Policy.BY_CHANCE_WHEN_IDLE in policy and is_idle)


def _despite_loss(case: Case, verdict: Verdict, lost: int) -> Result:
    """A loss can explain that records are missing, up to as many as were lost, and nothing else."""
    findings = verdict.findings
    if Policy.UPSET_BY_LOSS in verdict.rule.policy:
        findings = ()
    elif sum(f.missing * (1 + f.repeats) for f in findings) <= lost:
        findings = tuple(finding for finding in findings if not finding.missing)
    if findings:
        return case.judged(replace(verdict, findings=findings))
    reason = f"the kernel lost {lost} records, which the scenario did not ask for"
    return case.unjudged(verdict.rule, Outcome.INCONCLUSIVE, reason)


def _wrong_records(run: Run) -> list[tuple[str, Finding]]:
    return [
        (rule.id, check)
        for rule in RULES
        if rule.level is Level.REQUIRED
        for check in rule.check(run)
        if isinstance(check, Finding) and check.role and check.offset
    ]


def _runs(bundle: Bundle, scenario: Scenario, evidence: Evidence) -> list[Run]:
    runs: list[Run] = []
    for index, session in enumerate(evidence.sessions):
        text = _text(bundle, log_name(index))
        run = Run(bundle.manifest.implementation, scenario, evidence, session, text)
        run.version, run.first = bundle.manifest.version, next(iter(runs), None)
        for view in () if index else evidence.views:
            output, errors = (_text(bundle, name(view.tool)) for name in (output_name, errors_name))
            run.printouts[view.tool] = Printout(view, output, errors)
        for path in bundle.recordings(index):
            with suppress(FormatError):  # the file rules say why
                _add_part(run, path)
        runs.append(run)
    return runs


def _add_part(run: Run, path: Path) -> None:
    with perfdata.open(path, on_damage=lambda _: None) as opened:
        records = [record for record in opened.records() if not record.damage]
        header = Header(opened.mode, opened.attributes, opened.features)
    run.parts.append(Part(path.name, records))
    if run.header is None:
        run.header, run.records = header, list(records)
        return
    run.records += [record for record in records if record.time]
    of_all = {name: own for name, own in run.header.features.items() if name not in _OF_ONE_PART}
    run.header = replace(run.header, features=of_all)


def _text(bundle: Bundle, name: str) -> str:
    path = bundle.file(name)
    return path.read_text(errors="replace") if path else ""


def _is_whole(run: Run) -> bool:
    """Whether the recorder saw the scenario through, so that its records can be held to it."""
    ended = run.session.status is not None and not run.session.trouble
    return run.header is not None and ended and not should_refuse(run)


def _lost(run: Run) -> int:
    """LOST_SAMPLES counts the same records again, and also those that no LOST could follow."""
    reported, counted = (
        sum(record["lost"] for record in run.of_type(type))
        for type in (RecordType.LOST, RecordType.LOST_SAMPLES)
    )
    return max(0, counted - reported) if run.scenario.paused else max(reported, counted)


def _verdicts(bundle: Bundle, index: int, run: Run) -> Iterator[Verdict]:
    name = recording_name(index) if index else ""
    for rule in RULES:
        if _is_whole(run) or Policy.NEEDS_NO_RECORDING in rule.policy:
            yield _in_file(name, verdict_of(rule, run))
    paths = bundle.recordings(index) if not (should_refuse(run) or run.session.trouble) else []
    for path in paths:
        for verdict in check_file(path).verdicts:
            yield _in_file(path.name if len(paths) > 1 else name, _without_bystanders(verdict, run))


def _in_file(name: str, verdict: Verdict) -> Verdict:
    """Where a case has several recordings, a finding says which it is in."""
    named = (replace(f, message=f"{name}: {f.message}") for f in verdict.findings)
    return replace(verdict, findings=tuple(named)) if name else verdict


def _without_bystanders(verdict: Verdict, run: Run) -> Verdict:
    if not (verdict.findings and Policy.UPSET_BY_BYSTANDERS in verdict.rule.policy):
        return verdict
    spans = [range(r.offset, r.offset + r.size) for r in run.records if run.is_bystander(r)]
    # A fault that is too common to list in full is no accident, and may well be in a container too.
    common = sum(1 + finding.repeats for finding in verdict.findings) > MAX_FINDINGS
    own = (f for f in verdict.findings if not any((f.offset or 0) in span for span in spans))
    return verdict if common else replace(verdict, findings=tuple(own))


def _merged(verdicts: Iterator[Verdict]) -> list[Verdict]:
    """One for each rule, however many recorders ran at once."""
    return [
        replace(
            each[0],
            examined=sum(verdict.examined for verdict in each),
            findings=tuple(finding for verdict in each for finding in verdict.findings),
            unlisted=tuple(message for verdict in each for message in verdict.unlisted),
        )
        for each in by(lambda verdict: verdict.rule, verdicts).values()
    ]
