"""Giving a reader each fixture, and turning what it does into results."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from perfconform.common.copying import private_copy
from perfconform.common.process import HANGS_BEFORE_GIVING_UP, Ending, attempt_each
from perfconform.common.text import printable
from perfconform.readers.adapters.base import Reader, Reading
from perfconform.readers.fixtures import Fixture
from perfconform.readers.protocol import FIELDS, Declaration, ProtocolError, count_fields
from perfconform.readers.rules import DECLARES, TRIAL_RULES, Trial
from perfconform.results.result import Case, Outcome, Result
from perfconform.results.rule import Finding, Verdict

DESCRIBE_SCENARIO = "describe"


def judge_reader(
    spec: str, reader: Reader, fixtures: Sequence[Fixture], timeout: float
) -> Iterator[Result]:
    rerun = f"perfconform readers --reader {shlex.quote(spec)}"
    case = Case(
        target="local",
        kernel="",
        implementation=printable(spec),
        scenario=DESCRIBE_SCENARIO,
        rerun=rerun,
    )
    try:
        declaration = reader.describe(timeout)
    except ProtocolError as error:
        finding = Finding(f"no valid answer to --describe: {error}")
        yield case.judged(Verdict(DECLARES, 1, (finding,)))
        return
    case = replace(case, implementation=declaration.name, version=declaration.version)
    declared = Verdict(DECLARES, count_fields(declaration.fields))
    yield replace(case.judged(declared), notes=tuple(_coverage(declaration)))

    def read(fixture: Fixture) -> Reading:
        with private_copy(fixture.path) as copy:
            return reader.read(copy, timeout)

    for fixture, reading in zip(fixtures, attempt_each(read, fixtures), strict=True):
        own = replace(case, scenario=fixture.name, rerun=f"{rerun} -k {fixture.name}")
        if reading:
            yield from judge_trial(own, Trial(fixture, declaration, reading))
        else:
            reason = f"not tried, since the reader hung on the first {HANGS_BEFORE_GIVING_UP}"
            yield own.unjudged(TRIAL_RULES["reader.no-hang"], Outcome.SKIP, reason)


def judge_trial(case: Case, trial: Trial) -> Iterator[Result]:
    """A fault breaks one rule: one that presupposes it is not applied."""
    for rule in _applicable(trial):
        verdict = TRIAL_RULES.apply(rule, trial)
        if verdict.examined:
            yield case.judged(verdict)
        elif rule == "reader.content":
            reason = "the fixture holds nothing that the reader declares"
            yield case.unjudged(verdict.rule, Outcome.SKIP, reason)


def _applicable(trial: Trial) -> Iterator[str]:
    ending, fixture = trial.reading.ending, trial.fixture
    yield "reader.no-hang"
    if ending is not Ending.HUNG:
        yield "reader.no-crash"
    if ending in (Ending.HUNG, Ending.CRASHED):
        return
    if not fixture.valid:
        yield "reader.notices-damage" if fixture.records_intact else "reader.rejects"
        return
    yield "reader.accepts"
    if ending is Ending.ACCEPTED:
        yield "reader.content"
        if trial.declaration.time_order:
            yield "reader.time-order"


def _coverage(declaration: Declaration) -> Iterator[str]:
    yield f"declares {count_fields(declaration.fields)} of {count_fields(FIELDS)} fields"
    yield from (f"left out: {part}" for part in declaration.left_out())
