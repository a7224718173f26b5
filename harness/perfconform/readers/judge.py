"""Giving a reader each fixture, and turning what it does into results."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from perfconform.common import scratch
from perfconform.common.copying import contents_of, private_copy
from perfconform.common.process import HANGS_BEFORE_GIVING_UP, Ending, attempt_each
from perfconform.common.text import printable
from perfconform.readers.adapters.base import ROOT, Reader, Reading
from perfconform.readers.compatibility import right_fixtures
from perfconform.readers.evidence import Evidence
from perfconform.readers.fixtures import FORMAT_1_FIXTURES, Fixture, load_fixtures
from perfconform.readers.protocol import Declaration, ProtocolError
from perfconform.readers.rules import RULES, Trial, content, declares, no_hang
from perfconform.results.result import Case, Outcome, Result
from perfconform.results.verdict import verdict_of

DESCRIBE_SCENARIO = "describe"
BYTES_FOR_EACH_TIMEOUT = 400_000
"""A large fixture may take the timeout once more for so many bytes."""


def judge_reader(
    spec: str, reader: Reader, fixtures: Sequence[Fixture], timeout: float, evidence: Evidence
) -> Iterator[Result]:
    case = Case(
        target="local",
        kernel="",
        implementation=printable(spec),
        scenario=DESCRIBE_SCENARIO,
        rerun=f"perfconform readers --reader {shlex.quote(spec)}",
    )
    try:
        declaration = reader.describe(timeout)
    except ProtocolError as error:
        yield case.judged(verdict_of(declares, error))
        return
    case = replace(case, implementation=declaration.name, version=declaration.version)
    yield case.judged(verdict_of(declares, declaration))
    results = []
    for result in _judge_fixtures(case, reader, declaration, fixtures, timeout, evidence):
        results.append(result)
        yield result
    if not right_fixtures(results) and all(r.outcome is not Outcome.FAIL for r in results):
        reason = "no chosen fixture could show that the reader reads anything right"
        yield case.unjudged(content, Outcome.INCONCLUSIVE, reason)


def judge_trial(case: Case, trial: Trial) -> Iterator[Result]:
    verdicts = (verdict_of(rule, trial) for rule in RULES if rule is not declares)
    return (case.judged(verdict) for verdict in verdicts if verdict.examined or verdict.reasons)


def _judge_fixtures(
    case: Case,
    reader: Reader,
    declaration: Declaration,
    chosen: Sequence[Fixture],
    timeout: float,
    evidence: Evidence,
) -> Iterator[Result]:
    given = _to_give(chosen, declaration)
    judged, accepted = {fixture.name for fixture in chosen}, set()
    with attempt_each(partial(_read, reader, timeout), list(given.values())) as readings:
        for (name, fixture), reading in zip(given.items(), readings, strict=True):
            if reading and reading.ending is Ending.ACCEPTED:
                accepted.add(name)
            own = replace(case, scenario=name, rerun=f"{case.rerun} -k {name}")
            if name in judged and reading:
                trial = Trial(fixture, declaration, reading, fixture.twin in accepted)
                yield from _with_evidence(own, trial, evidence)
            elif name in judged:
                reason = f"not tried, since the reader hung on the first {HANGS_BEFORE_GIVING_UP}"
                yield own.unjudged(no_hang, Outcome.SKIP, reason)


def _with_evidence(case: Case, trial: Trial, evidence: Evidence) -> list[Result]:
    results, kept = list(judge_trial(case, trial)), ""
    if any(result.outcome is Outcome.FAIL for result in results):
        subject, reading = f"{case.implementation} {case.version}", trial.reading
        kept = evidence.keep(subject, trial.fixture, reading.detail, reading.outputs)
    return [replace(result, bundle=kept) for result in results]


def _to_give(chosen: Sequence[Fixture], declaration: Declaration) -> dict[str, Fixture]:
    """By name, the valid ones first. A damaged one brings its twin, whether chosen or not."""
    twins = {fixture.twin for fixture in chosen if fixture.twin} - {f.name for f in chosen}
    unchosen = [fixture for fixture in load_fixtures() if fixture.name in twins] if twins else []
    given = {f.name: f for f in sorted([*chosen, *unchosen], key=lambda f: not f.valid)}
    if declaration.format == 1:
        given |= {f.name: f for f in load_fixtures(FORMAT_1_FIXTURES) if f.name in given}
    return given


def _read(reader: Reader, timeout: float, fixture: Fixture) -> Reading:
    with private_copy(fixture.path) as copy:
        copy.with_name(ROOT).mkdir()
        if fixture.root:
            shutil.copytree(fixture.root, copy.with_name(ROOT), dirs_exist_ok=True)
        before = contents_of(copy)
        size = sum(map(len, before.values()))
        reading = reader.read(copy, timeout * (1 + size // BYTES_FOR_EACH_TIMEOUT))
        scratch.require_room(reading.outputs.get("stderr", b""))
        return replace(reading, changed_input=contents_of(copy) != before)
