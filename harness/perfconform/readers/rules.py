"""The rules for readers. But for the first, each judges what one reader made of one fixture.

A fault breaks one rule: a rule that presupposes another has nothing to examine where that fails.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from perfconform.common.process import Ending
from perfconform.readers.adapters.base import Reading
from perfconform.readers.compare import Pair, pair_up, shown, time_of
from perfconform.readers.fixtures import Fixture
from perfconform.readers.protocol import FIELDS, SUMMARIES, Declaration, ProtocolError, count_fields
from perfconform.results.registry import Registry
from perfconform.results.rule import Bulk, Check, Finding, Level, Note, Skipped, rule

PROTOCOL = "the adapter protocol, docs/reader-author.md"
FORMAT = "perf.data-file-format.txt"


@dataclass(frozen=True)
class Trial:
    fixture: Fixture
    declaration: Declaration
    reading: Reading

    @cached_property
    def pairs(self) -> list[Pair]:
        return list(pair_up(self.declaration, self.fixture.lines, self.reading.lines))

    @property
    def answered(self) -> bool:
        return self.reading.ending in (Ending.ACCEPTED, Ending.REJECTED)

    @property
    def has_read(self) -> bool:
        return self.fixture.valid and self.reading.ending is Ending.ACCEPTED

    def finding(
        self, message: str, expected: str | None = None, actual: str | None = None
    ) -> Finding:
        about = (f"the fixture: {self.fixture.about}",)
        return Finding(message, expected=expected, actual=actual, excerpt=about)


@rule("reader.declares", Level.REQUIRED, source=PROTOCOL)
def declares(answer: Declaration | ProtocolError) -> Iterator[Check]:
    """The adapter answers --describe with its name and the fields that it reports."""
    if isinstance(answer, ProtocolError):
        yield Finding(f"no valid answer to --describe: {answer}")
        return
    yield Bulk(count_fields(answer.fields))
    yield Note(f"declares {count_fields(answer.fields)} of {count_fields(FIELDS)} fields")
    yield from (Note(f"left out: {part}") for part in answer.left_out())


@rule("reader.no-crash", Level.REQUIRED, source=PROTOCOL)
def no_crash(trial: Trial) -> Iterator[Check]:
    """No file, valid or not, ends the reader with a signal, a panic or an uncaught exception."""
    if trial.reading.ending is not Ending.HUNG:
        yield _unless_it(Ending.CRASHED, "crashed", trial)


@rule("reader.no-hang", Level.REQUIRED, source=PROTOCOL)
def no_hang(trial: Trial) -> Iterator[Check]:
    """The reader finishes on every file, valid or not."""
    yield _unless_it(Ending.HUNG, "hung", trial)


@rule("reader.accepts", Level.REQUIRED, source=FORMAT)
def accepts(trial: Trial) -> Iterator[Check]:
    """The reader accepts a valid file."""
    if trial.answered and trial.fixture.valid:
        yield _unless_it(Ending.REJECTED, "rejected a valid file", trial)


@rule("reader.rejects", Level.REQUIRED, source=FORMAT)
def rejects(trial: Trial) -> Iterator[Check]:
    """The reader rejects a file whose records cannot all be read."""
    if trial.answered and not (trial.fixture.valid or trial.fixture.records_intact):
        yield _unless_it(Ending.ACCEPTED, "accepted a damaged file", trial)


@rule("reader.notices-damage", Level.RECOMMENDED, source=FORMAT)
def notices_damage(trial: Trial) -> Iterator[Check]:
    """The reader reports damage even where every record can still be read."""
    if trial.answered and not trial.fixture.valid and trial.fixture.records_intact:
        yield _unless_it(Ending.ACCEPTED, "accepted a damaged file", trial)


@rule("reader.content", Level.REQUIRED, source=f"include/uapi/linux/perf_event.h; {FORMAT}")
def content(trial: Trial) -> Iterator[Check]:
    """In a file that it accepts, the reader finds each record once, with its fields right."""
    if not trial.has_read:
        return
    if trial.reading.garbled:
        yield trial.finding(f"output outside the protocol: {trial.reading.garbled}")
        return
    if not trial.pairs:
        yield Skipped("the fixture holds nothing that the reader declares")
    for pair in trial.pairs:
        finding = _misread(trial, pair)
        yield finding and replace(finding, record=pair.kind)


@rule("reader.time-order", Level.REQUIRED, source=f"{FORMAT}, Ordering")
def time_order(trial: Trial) -> Iterator[Check]:
    """A reader that declares time order gives no record after a later one."""
    if not (trial.has_read and trial.declaration.time_order):
        return
    originals = {
        id(p.actual): p.expected for p in trial.pairs if p.expected and not p.wrong_fields()
    }
    printed = [originals[id(line)] for line in trial.reading.lines if id(line) in originals]
    for before, after in pairwise(filter(time_of, printed)):
        message = (
            f"{after['kind']} of time {time_of(after)} "
            f"comes after {before['kind']} of time {time_of(before)}"
        )
        yield trial.finding(message) if time_of(after) < time_of(before) else None


def _unless_it(ending: Ending, fault: str, trial: Trial) -> Check:
    if trial.reading.ending is not ending:
        return None
    return trial.finding(f"{fault}: {trial.reading.detail}")


def _misread(trial: Trial, pair: Pair) -> Finding | None:
    name = pair.kind if pair.kind in SUMMARIES else f"{pair.kind} {pair.number}"
    if pair.expected is None:
        actual = shown(pair.actual or {}, pair.fields)
        return trial.finding(f"silent misread: a {pair.kind} too many, {actual}", actual=actual)
    if pair.actual is None:
        expected = shown(pair.expected, pair.fields)
        return trial.finding(f"silent misread: {name} is missing, {expected}", expected)
    if wrong := pair.wrong_fields():
        expected, actual = (shown(side, list(side)) for side in pair.difference())
        message = f"silent misread: {name} has {actual}, expected {expected}"
        return replace(trial.finding(message, expected, actual), field=wrong[0])
    return None


RULES = Registry.defined_in(__name__)
