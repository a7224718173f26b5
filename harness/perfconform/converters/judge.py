"""Giving a converter each scenario, and turning what it writes into results."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from perfconform.common import process, room, scratch, written
from perfconform.common.copying import copy_recording
from perfconform.common.process import Ending
from perfconform.converters.babeltrace import Babeltrace, Unreadable
from perfconform.converters.conversion import Conversion
from perfconform.converters.converter import Attempt, Converter
from perfconform.converters.document import Document, Invalid, read_document
from perfconform.converters.rules import RULES, converts
from perfconform.converters.scenarios import FOLDER, Format, Scenario
from perfconform.converters.trace import Trace
from perfconform.results.result import Case, Outcome, Result
from perfconform.results.verdict import verdict_of

_PLAIN = FOLDER / "group.data", FOLDER / "same-name.data", FOLDER / "overwrite.data"
"""To try an option on. They hold nothing that one of the optional scenarios is about."""


@dataclass(frozen=True)
class _Judged:
    ending: Ending
    results: list[Result]


@dataclass(frozen=True)
class Judge:
    converter: Converter
    babeltrace: Babeltrace | None
    """None if no scenario is for CTF."""
    out: Path
    traces: Path
    """Where this converter's output is kept, relative to `out`."""
    timeout: float
    declared: Sequence[Format] = ()
    """The formats that the user says it has. With none, it has CTF, and JSON unless it declines."""

    def results(self, scenarios: Sequence[Scenario]) -> Iterator[Result]:
        for folder in self.traces.parent, self.traces:
            written.make_way_for_folder(self.out / folder)
        for format in Format:
            own = [scenario for scenario in scenarios if scenario.format is format]
            if own and format is Format.JSON and not self.declared and self._lacks_json():
                reason = "the converter does not take --to-json"
                yield from (self._case(s).unjudged(converts, Outcome.SKIP, reason) for s in own)
            elif own:
                with process.attempt_each(self._test, own) as tested:
                    for scenario, judged in zip(own, tested, strict=True):
                        yield from judged.results if judged else [self._not_tried(scenario)]

    def _test(self, scenario: Scenario) -> _Judged:
        with self._writing(self._output(scenario), self._failure(scenario)):
            attempt = self._convert(scenario)
            return _Judged(attempt.ending, self._judge(scenario, attempt))

    @contextmanager
    def _writing(self, *places: Path) -> Iterator[None]:
        """They are cleared first: an earlier run's output would be judged as this one's."""
        with room.writing_to(self.out):
            (self.out / self.traces).mkdir(parents=True, exist_ok=True)
            for place in places:
                written.clear(self.out, self.out / place)
            try:
                yield
            finally:
                for place in places:
                    written.note(self.out, self.out / place)

    def _not_tried(self, scenario: Scenario) -> Result:
        reason = (
            f"not tried, since the converter hung on the first {process.HANGS_BEFORE_GIVING_UP}"
        )
        return self._case(scenario).unjudged(converts, Outcome.SKIP, reason)

    def _case(self, scenario: Scenario, evidence: Path | None = None) -> Case:
        spec = shlex.quote(self.converter.spec)
        format = f" --format {scenario.format}" if self.declared else ""
        return Case(
            target="local",
            kernel="",
            implementation=self.converter.name,
            version=self.converter.version,
            scenario=scenario.name,
            rerun=f"perfconform converters --converter {spec}{format} -k {scenario.name}",
            bundle=str(evidence) if evidence and (self.out / evidence).exists() else "",
        )

    def _judge(self, scenario: Scenario, attempt: Attempt) -> list[Result]:
        case = self._case(scenario, self._output(scenario))
        if self.converter.lacks_ctf(attempt.finished):
            return [case.unjudged(converts, Outcome.ERROR, "this perf was built without --to-ctf")]
        if scenario.optional and attempt.is_refusal and self._refuses_options(scenario):
            reason = f"the converter does not take {' '.join(scenario.options)}"
            return [case.unjudged(converts, Outcome.SKIP, reason)]
        if scenario.twin:
            name = self._output(scenario).name
            twin = self._try(scenario.twin, scenario.format, scenario.options, name)
            claims_output = scenario.cut and attempt.ending is Ending.ACCEPTED
            left = self._read(scenario) if claims_output else None
            unusable = str(left) if isinstance(left, Unreadable | Invalid) else ""
            conversion = Conversion(scenario, attempt, None, twin, unusable)
        else:
            read = self._read(scenario) if attempt.ending is Ending.ACCEPTED else None
            conversion = Conversion(scenario, attempt, read)
        verdicts = [verdict_of(rule, conversion) for rule in RULES]
        if any(verdict.findings for verdict in verdicts):
            self._keep(scenario, attempt)
            case = replace(case, bundle=case.bundle or str(self._failure(scenario)))
        return [case.judged(verdict) for verdict in verdicts if verdict.examined or verdict.reasons]

    def _lacks_json(self) -> bool:
        """It refuses the flag, or takes it for --to-ctf and writes a folder. A crash is neither."""
        tried = process.in_parallel(lambda plain: self._try(plain, Format.JSON, ()), _PLAIN)
        return all(
            not attempt.wrote_file and (attempt.is_refusal or attempt.ending is Ending.ACCEPTED)
            for attempt in tried
        )

    def _refuses_options(self, scenario: Scenario) -> bool:
        """If it takes them for another recording, then its error is about this one."""
        return all(self._try(p, scenario.format, scenario.options).is_refusal for p in _PLAIN)

    def _try(
        self, recording: Path, format: Format, options: tuple[str, ...], name: str = "converted"
    ) -> Attempt:
        with scratch.folder() as folder:
            output = folder / name
            attempt = self.converter.convert(recording, format, output, options, self.timeout)
            scratch.require_room(attempt.finished.stderr)
            return attempt

    def _output(self, scenario: Scenario) -> Path:
        return self.traces / (scenario.name + ".json" * (scenario.format is Format.JSON))

    def _failure(self, scenario: Scenario) -> Path:
        return self.traces / f"{scenario.name}.failure"

    def _convert(self, scenario: Scenario) -> Attempt:
        output = (self.out / self._output(scenario)).absolute()
        attempt = self.converter.convert(
            scenario.recording, scenario.format, output, scenario.options, self.timeout
        )
        room.require(self.out, attempt.finished.stderr)
        return attempt

    def _read(self, scenario: Scenario) -> Trace | Unreadable | Document | Invalid:
        output = self.out / self._output(scenario)
        try:
            if scenario.format is Format.JSON:
                return read_document(output)
            assert self.babeltrace
            return self.babeltrace.read(output)
        except (Unreadable, Invalid) as error:
            return error

    def _keep(self, scenario: Scenario, attempt: Attempt) -> None:
        """Beside the output and not in it, where babeltrace2 would take them for streams."""
        folder, finished = self.out / self._failure(scenario), attempt.finished
        folder.mkdir()
        copy_recording(scenario.recording, folder / "perf.data")
        ending = f"{shlex.join(attempt.command)}\n{finished.detail}\n"
        (folder / "ending.txt").write_text(ending, errors="surrogateescape")
        (folder / "stdout.txt").write_bytes(finished.stdout)
        (folder / "stderr.txt").write_bytes(finished.stderr)
