"""What a candidate must still show: a rule's finding, or a command's exit status of 0."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from perfconform.common import process
from perfconform.files.check import FileReport, check_file
from perfconform.files.reduce.splices import MAIN, Edit
from perfconform.perfdata import DecompressionLimitError
from perfconform.results.rule import Finding, Level

PLACEHOLDER = "{}"

_IN_RECORD = " record at "
_IN_FILE = re.compile(r" of (data\.[0-9]+)")
_PARTICULARS = re.compile(
    rf"""  {_IN_FILE.pattern.replace(" ", "[ ]")}
         | [ ]\(0x\w+[ ]once[ ]decompressed\)
         | "(\\.|[^"\\])*"(\.\.\.)?     # a name
         | \b(0x)?[0-9a-f]*[0-9]\w*     # a number
         | s\b                          # a plural, which goes with it
    """,
    re.VERBOSE,
)


class Absent(Exception):
    """The input does not show the fault. The message says what it shows instead."""


class Fault(ABC):
    """No candidate may break a rule that the file before it kept: that would be another fault."""

    _levels: Sequence[Level]

    def __init__(self, max_decompressed: int | None) -> None:
        self._max_decompressed = max_decompressed
        self._broken: set[tuple[str, str | None]] = set()

    def start(self, path: Path) -> None:
        """Take this file as the one to reduce. Raises `Absent` if it does not show the fault."""
        report = check_file(path, max_decompressed=self._max_decompressed)
        if report.incomplete:
            raise DecompressionLimitError(report.incomplete)
        self._find(path, report)
        self._broken = self._broken_in(report)

    def survives(self, path: Path, edit: Edit | None) -> bool:
        """Whether a candidate shows it, and so is the file to reduce from now on.

        `edit` made it of the last such file. With None, offsets cannot be followed.
        """
        report = check_file(path, max_decompressed=self._max_decompressed)
        broken = self._broken_in(report)
        if report.incomplete or broken - self._broken or not self._shown(path, report, edit):
            return False
        self._broken = broken
        return True

    def _broken_in(self, report: FileReport) -> set[tuple[str, str | None]]:
        return {(r.id, finding.record) for r, finding in report.findings if r.level in self._levels}

    @abstractmethod
    def _find(self, path: Path, report: FileReport) -> None: ...

    @abstractmethod
    def _shown(self, path: Path, report: FileReport, edit: Edit | None) -> bool: ...


class BrokenRule(Fault):
    """The rule's first finding: the same words, but for numbers and names, about the same bytes."""

    _levels = tuple(Level)
    finding: Finding

    def __init__(self, rule: str, max_decompressed: int | None) -> None:
        super().__init__(max_decompressed)
        self.rule = rule

    def _find(self, path: Path, report: FileReport) -> None:
        if not (findings := self._findings(report)):
            others = ", ".join(dict.fromkeys(rule.id for rule, _ in report.findings))
            raise Absent(f"does not break {self.rule}; it breaks {others or 'no rule'}")
        self.finding = findings[0]

    def _shown(self, path: Path, report: FileReport, edit: Edit | None) -> bool:
        file, offset = _place(self.finding)
        for finding in self._findings(report):
            in_place = edit is None or _place(finding) == (file, edit.moved(file, offset))
            # A record that is cut out leaves its place to the next, which may have a like fault.
            replaced = edit and edit.removes(file, offset) and finding.actual != self.finding.actual
            if in_place and not replaced and _alike(finding, self.finding):
                self.finding = finding
                return True
        return False

    def _findings(self, report: FileReport) -> list[Finding]:
        return [finding for rule, finding in report.findings if rule.id == self.rule]


class Command(Fault):
    _levels = (Level.REQUIRED,)

    def __init__(self, words: Sequence[str], timeout: float, max_decompressed: int | None) -> None:
        super().__init__(max_decompressed)
        self._words = words
        self._timeout = timeout
        self.timeouts = 0

    def _find(self, path: Path, report: FileReport) -> None:
        finished = self._run(path)
        if finished.ending is process.Ending.HUNG:
            raise Absent(f"does not make the command exit 0: {finished.detail}; raise --timeout")
        if finished.ending is not process.Ending.ACCEPTED:
            raise Absent(f"does not make the command exit 0: {finished.detail}")

    def _shown(self, path: Path, report: FileReport, edit: Edit | None) -> bool:
        ending = self._run(path).ending
        self.timeouts += ending is process.Ending.HUNG
        return ending is process.Ending.ACCEPTED

    def _run(self, path: Path) -> process.Finished:
        command = [word.replace(PLACEHOLDER, str(path)) for word in self._words]
        return process.run(command, self._timeout, keep_output=False)


def _place(finding: Finding) -> tuple[str, int]:
    named = _IN_FILE.search(finding.message)
    return named[1] if named else MAIN, finding.offset or 0


def _alike(one: Finding, other: Finding) -> bool:
    """Of two values that disagree in a record, one is the wrong one, and only the other may change.

    Those about the file as a whole are offsets and sizes, which all change.
    """
    kept = one.expected == other.expected or one.actual == other.actual
    return (kept or _IN_RECORD not in one.message) and _gist(one) == _gist(other)


def _gist(finding: Finding) -> tuple[str, str]:
    return _PARTICULARS.sub("", finding.message), _PARTICULARS.sub("", finding.cause or "")
