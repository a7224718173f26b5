"""Giving a converter each scenario, and turning its traces into results."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from perfconform.common import process
from perfconform.common.copying import private_copy, remove
from perfconform.common.process import Ending, Finished
from perfconform.converters.babeltrace import Babeltrace, Unreadable
from perfconform.converters.converter import Converter
from perfconform.converters.rules import RULES, Conversion, converts
from perfconform.converters.scenarios import Scenario
from perfconform.converters.trace import Trace
from perfconform.results.result import Case, Outcome, Result
from perfconform.results.verdict import verdict_of


@dataclass(frozen=True)
class Judge:
    converter: Converter
    babeltrace: Babeltrace
    out: Path
    traces: Path
    """Where this converter's traces are kept, relative to `out`."""
    timeout: float

    def results(self, scenarios: Sequence[Scenario]) -> list[Result]:
        attempts = zip(scenarios, process.attempt_each(self._convert, scenarios), strict=True)
        judged = process.in_parallel(lambda attempt: list(self._judge(*attempt)), attempts)
        return [result for results in judged for result in results]

    def _judge(self, scenario: Scenario, finished: Finished | None) -> Iterator[Result]:
        spec = shlex.quote(self.converter.spec)
        folder = self.traces / scenario.name
        case = Case(
            target="local",
            kernel="",
            implementation=self.converter.name,
            version=self.converter.version,
            scenario=scenario.name,
            rerun=f"perfconform converters --converter {spec} -k {scenario.name}",
            bundle=str(folder) if finished and (self.out / folder).exists() else "",
        )

        if finished is None:
            reason = (
                f"not tried, since the converter hung on the first {process.HANGS_BEFORE_GIVING_UP}"
            )
            yield case.unjudged(converts, Outcome.SKIP, reason)
            return
        if self.converter.lacks_ctf(finished):
            yield case.unjudged(converts, Outcome.ERROR, "this perf was built without --to-ctf")
            return
        # perf's status for wrong usage is 129, which reads as a signal.
        refused = finished.ending is Ending.REJECTED or b"unknown option" in finished.stderr
        if scenario.optional and refused:
            reason = f"the converter does not take {' '.join(scenario.options)}"
            yield case.unjudged(converts, Outcome.SKIP, reason)
            return
        read = self._read(self.out / folder) if finished.ending is Ending.ACCEPTED else None
        conversion = Conversion(scenario, finished, read)
        verdicts = (verdict_of(rule, conversion) for rule in RULES)
        yield from (case.judged(verdict) for verdict in verdicts if verdict.examined)

    def _read(self, folder: Path) -> Trace | Unreadable:
        try:
            return self.babeltrace.read(folder)
        except Unreadable as error:
            return error

    def _convert(self, scenario: Scenario) -> Finished:
        trace = (self.out / self.traces / scenario.name).absolute()
        trace.parent.mkdir(parents=True, exist_ok=True)
        remove(trace)  # an earlier run's would be judged as this one's
        with private_copy(scenario.recording) as copy:
            return self.converter.convert(copy, trace, scenario.options, self.timeout)
