"""Giving a reader each fixture, and turning what it does into results."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from perfconform.common.copying import private_copy
from perfconform.common.process import HANGS_BEFORE_GIVING_UP, attempt_each
from perfconform.common.text import printable
from perfconform.readers.adapters.base import Reader, Reading
from perfconform.readers.fixtures import Fixture
from perfconform.readers.protocol import ProtocolError
from perfconform.readers.rules import RULES, Trial, declares, no_hang
from perfconform.results.result import Case, Outcome, Result
from perfconform.results.verdict import verdict_of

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
        yield case.judged(verdict_of(declares, error))
        return
    case = replace(case, implementation=declaration.name, version=declaration.version)
    yield case.judged(verdict_of(declares, declaration))

    def read(fixture: Fixture) -> Reading:
        with private_copy(fixture.path) as copy:
            return reader.read(copy, timeout)

    for fixture, reading in zip(fixtures, attempt_each(read, fixtures), strict=True):
        own = replace(case, scenario=fixture.name, rerun=f"{rerun} -k {fixture.name}")
        if reading:
            yield from judge_trial(own, Trial(fixture, declaration, reading))
        else:
            reason = f"not tried, since the reader hung on the first {HANGS_BEFORE_GIVING_UP}"
            yield own.unjudged(no_hang, Outcome.SKIP, reason)


def judge_trial(case: Case, trial: Trial) -> Iterator[Result]:
    verdicts = (verdict_of(rule, trial) for rule in RULES if rule is not declares)
    return (case.judged(verdict) for verdict in verdicts if verdict.examined or verdict.reasons)
