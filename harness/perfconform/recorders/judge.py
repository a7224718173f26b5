"""From a bundle to its results. Needs no root, no VM and no recorder."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from perfconform import perfdata
from perfconform.agent.session import log_name, recording_name
from perfconform.agent.views import errors_name, output_name
from perfconform.evidence.bundle import Bundle
from perfconform.files import rules as file
from perfconform.files.check import check_file
from perfconform.perfdata import FormatError, RecordType
from perfconform.recorders import differences
from perfconform.recorders import rules as recording
from perfconform.recorders.rules import census, same_as_perf, symbols
from perfconform.recorders.rules.recorder import should_refuse
from perfconform.recorders.rules.run import Header, Printout, Run
from perfconform.recorders.scenarios import confirm
from perfconform.recorders.scenarios.model import Scenario
from perfconform.results.result import Case, Outcome, Result
from perfconform.results.rule import MAX_FINDINGS, Level, Rule, Verdict

_ABOUT_THE_COMMAND = "recorder."
"""The rules that need no recording."""
_UPSET_BY_BYSTANDERS = ("namespaces.filled", "synth.once")
"""The file rules that any recorder breaks for a task that changes while /proc is being read."""
_FINISHES = recording.RULES["recorder.finishes"]


def case_of(bundle: Bundle, out: Path) -> Case:
    manifest = bundle.manifest
    return Case(
        target=manifest.target,
        kernel=bundle.evidence.machine.release,
        implementation=manifest.implementation,
        version=manifest.version,
        scenario=manifest.scenario,
        rerun=manifest.rerun,
        bundle=os.path.relpath(bundle.path, out),
    )


def not_judged(case: Case, scenario: Scenario, outcome: Outcome, reason: str) -> list[Result]:
    """The same outcome for each rule that the scenario is about."""
    rules = [rule for rule in (*file.RULES, *recording.RULES) if rule.id in scenario.rules]
    return [case.unjudged(rule, outcome, reason) for rule in rules or [_FINISHES]]


def judge(bundle: Bundle, out: Path, perf: Bundle | None = None) -> list[Result]:
    """Apply every rule. `perf` is real perf's bundle of the same scenario and target."""
    case, scenario, evidence = case_of(bundle, out), bundle.scenario, bundle.evidence
    if evidence.lacking:
        return not_judged(case, scenario, Outcome.SKIP, evidence.lacking)
    if problem := evidence.error or next(confirm.contradictions(scenario, evidence), ""):
        return not_judged(case, scenario, Outcome.ERROR, f"could not stage the scenario: {problem}")

    runs = _runs(bundle)
    if perf is not None and not any(_lost(run) for run in runs):
        for run, reference in zip(runs, _runs(perf), strict=False):
            if _is_whole(reference) and not _lost(reference):
                run.perf = reference
                run.listed_difference = partial(differences.reason_for, case_of(perf, out))
    verdicts = _merged(v for index, run in enumerate(runs) for v in _verdicts(bundle, index, run))
    whole = all(_is_whole(run) for run in runs)
    lost = sum(map(_lost, runs))

    results = []
    for verdict in verdicts:
        rule = verdict.rule
        applies = verdict.examined and not _applies_by_chance(rule, scenario)
        if not (applies or verdict.findings or (whole and rule.id in scenario.rules)):
            continue
        tool = symbols.TOOL_OF.get(rule.id)
        if tool in scenario.show and tool not in runs[0].printouts:
            reason = f"{case.implementation} does not support: {tool}"
            results.append(case.unjudged(rule, Outcome.SKIP, reason))
        elif lost and rule in recording.RULES and not rule.id.startswith(_ABOUT_THE_COMMAND):
            reason = f"the kernel lost {lost} records, which the scenario did not ask for"
            results.append(case.unjudged(rule, Outcome.INCONCLUSIVE, reason))
        else:
            results.append(_explained(case.judged(verdict), runs[0]))
    return results


def _applies_by_chance(rule: Rule, scenario: Scenario) -> bool:
    """Whether only a stray sample or an outside task would give the rule something to examine.

    Such a pass is left out, so that two runs have the same results.
    """
    if rule.id in ("live.consistent", "live.only"):
        return not (scenario.during or scenario.workload)
    return rule.id in ("sample.layout", "order.rounds", "samples.chosen-only")


def _runs(bundle: Bundle) -> list[Run]:
    runs: list[Run] = []
    for index, session in enumerate(bundle.evidence.sessions):
        text = _text(bundle, log_name(index))
        run = Run(bundle.scenario, bundle.evidence, session, text, first=next(iter(runs), None))
        for view in () if index else bundle.evidence.views:
            output, errors = (_text(bundle, name(view.tool)) for name in (output_name, errors_name))
            run.printouts[view.tool] = Printout(view, output, errors)
        if path := bundle.file(recording_name(index)):
            try:
                with perfdata.open(path, on_damage=lambda _: None) as opened:
                    run.records = [record for record in opened.records() if not record.damage]
                    run.header = Header(opened.mode, opened.attributes, opened.features)
            except FormatError:
                pass  # the file rules say why
        runs.append(run)
    return runs


def _text(bundle: Bundle, name: str) -> str:
    path = bundle.file(name)
    return path.read_text(errors="replace") if path else ""


def _is_whole(run: Run) -> bool:
    """Whether the recorder saw the scenario through, so that its records can be held to it."""
    ended = run.session.status is not None and not run.session.trouble
    return run.header is not None and ended and not should_refuse(run)


def _lost(run: Run) -> int:
    return 0 if run.scenario.paused else sum(r["lost"] for r in run.of_type(RecordType.LOST))


def _verdicts(bundle: Bundle, index: int, run: Run) -> Iterator[Verdict]:
    path = bundle.file(recording_name(index))
    verdicts = [
        recording.RULES.apply(rule.id, run)
        for rule in recording.RULES
        if _is_whole(run) or rule.id.startswith(_ABOUT_THE_COMMAND)
    ]
    if path and not should_refuse(run) and not run.session.trouble:
        verdicts += [_without_bystanders(v, run) for v in check_file(path).verdicts]
    for verdict in verdicts:
        if index:
            named = (
                replace(f, message=f"{recording_name(index)}: {f.message}")
                for f in verdict.findings
            )
            verdict = replace(verdict, findings=tuple(named))
        yield verdict


def _without_bystanders(verdict: Verdict, run: Run) -> Verdict:
    if not (verdict.findings and verdict.rule.id in _UPSET_BY_BYSTANDERS):
        return verdict
    spans = [range(r.offset, r.offset + r.size) for r in run.records if run.is_bystander(r)]
    # A fault that is too common to list in full is no accident, and may well be in a container too.
    common = sum(1 + finding.repeats for finding in verdict.findings) > MAX_FINDINGS
    own = (f for f in verdict.findings if not any((f.offset or 0) in span for span in spans))
    return verdict if common else replace(verdict, findings=tuple(own))


def _merged(verdicts: Iterator[Verdict]) -> list[Verdict]:
    by_rule: dict[Rule, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_rule[verdict.rule].append(verdict)
    return [
        Verdict(rule, sum(v.examined for v in each), tuple(f for v in each for f in v.findings))
        for rule, each in by_rule.items()
    ]


def _explained(result: Result, run: Run) -> Result:
    if result.rule == "census.matches-ps":
        return replace(result, notes=tuple(census.accounting(run)))
    if result.level is Level.SAME_AS_PERF and result.outcome is Outcome.PASS:
        reasons = (same_as_perf.reason_for(run, d) for d in same_as_perf.differences(run) if d)
        return replace(result, reason=" ".join(dict.fromkeys(reasons)))
    return result
