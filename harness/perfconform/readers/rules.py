"""The rules for readers. But for the first, each judges what one reader made of one fixture.

A fault breaks one rule: a rule that presupposes another has nothing to examine where that fails.
Each finding has a `cause` that names no fixture, by which reports tell faults apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

from perfconform.common.process import Ending
from perfconform.readers import protocol
from perfconform.readers.adapters.base import Reading
from perfconform.readers.compare import Pair, pair_up, shown, time_of
from perfconform.readers.expected import excluding_traits, expected_lines
from perfconform.readers.fixtures import Fixture
from perfconform.readers.protocol import Declaration, ProtocolError, Trait, count_fields
from perfconform.results.registry import Registry
from perfconform.results.result import Outcome, Result
from perfconform.results.rule import Bulk, Check, Excused, Finding, Flaw, Level, Note, Skipped, rule

PROTOCOL = "the adapter protocol, docs/reader-author.md"
FORMAT = "perf.data-file-format.txt"


@dataclass(frozen=True)
class Trial:
    fixture: Fixture
    declaration: Declaration
    reading: Reading
    accepts_twin: bool = False
    """The reader accepts this damaged fixture without its damage."""

    @cached_property
    def pairs(self) -> list[Pair]:
        expected = expected_lines(self.fixture, self.declaration)
        return list(pair_up(self.declaration, expected, self.reading.lines))

    @cached_property
    def excluded_by(self) -> list[Trait]:
        """The traits by which the reader is to refuse this valid fixture."""
        traits = self.declaration.traits
        return sorted(traits & excluding_traits(self.fixture)) if self.fixture.valid else []

    @property
    def answered(self) -> bool:
        return self.reading.ending in (Ending.ACCEPTED, Ending.REJECTED)

    @property
    def is_to_read(self) -> bool:
        return self.fixture.valid and not self.excluded_by

    @property
    def has_read(self) -> bool:
        return self.is_to_read and self.reading.ending is Ending.ACCEPTED

    def finding(self, message: str, cause: str) -> Finding:
        return Finding(message, cause=cause, excerpt=(f"the fixture: {self.fixture.about}",))


@rule("reader.declares", Level.REQUIRED, source=PROTOCOL)
def declares(answer: Declaration | ProtocolError) -> Iterator[Check]:
    """The adapter answers --describe with its name, its traits and the fields that it reports."""
    if isinstance(answer, ProtocolError):
        yield Finding(f"no valid answer to --describe: {answer}")
        return
    known = protocol.FORMATS[answer.format]
    declared = count_fields(answer.fields, known)
    yield Bulk(declared) if declared else Excused("it declares no field, so no content is judged")
    yield Note(f"declares {declared} of {count_fields(known, known)} fields")
    yield from (Note(f"trait: {trait}") for trait in sorted(answer.traits))
    yield from (Note(f"left out: {part}") for part in answer.left_out())


def fields_declared(result: Result) -> int:
    """From a result of `declares`."""
    return result.examined if result.outcome is Outcome.PASS and not result.reason else 0


@rule("reader.no-crash", Level.REQUIRED, source=PROTOCOL)
def no_crash(trial: Trial) -> Iterator[Check]:
    """No file, valid or not, ends the reader with a signal, a panic or an uncaught exception."""
    if trial.reading.ending is not Ending.HUNG:
        yield _unless_it(Ending.CRASHED, "crashed", "crashes", trial)


@rule("reader.no-hang", Level.REQUIRED, source=PROTOCOL)
def no_hang(trial: Trial) -> Iterator[Check]:
    """The reader finishes on every file, valid or not."""
    yield _unless_it(Ending.HUNG, "hung", "hangs", trial)


@rule("reader.input-unchanged", Level.REQUIRED, source=PROTOCOL)
def input_unchanged(trial: Trial) -> Iterator[Check]:
    """The reader leaves the recording as it found it."""
    changed = trial.finding("the recording was changed or removed", "it writes to its input")
    yield changed if trial.reading.changed_input else None


@rule("reader.accepts", Level.REQUIRED, source=FORMAT)
def accepts(trial: Trial) -> Iterator[Check]:
    """The reader accepts a valid file, unless a trait that it declares excludes the file."""
    if trial.answered and trial.is_to_read:
        yield _unless_it(Ending.REJECTED, "rejected a valid file", "rejects a valid file", trial)


@rule("reader.refuses", Level.REQUIRED, source=PROTOCOL)
def refuses(trial: Trial) -> Iterator[Check]:
    """The reader exits non-zero on a file of a kind that it declares it does not read."""
    if trial.answered and trial.excluded_by:
        trait = trial.excluded_by[0]
        message = f"accepted a file that its trait {trait} excludes: {trial.reading.detail}"
        accepted = trial.finding(message, f"it declares {trait}, and does not check for it")
        yield accepted if trial.reading.ending is Ending.ACCEPTED else None


@rule("reader.rejects", Level.REQUIRED, source=FORMAT)
def rejects(trial: Trial) -> Iterator[Check]:
    """The reader rejects a file whose records cannot all be read, and accepts it undamaged."""
    if trial.answered and not (trial.fixture.valid or trial.fixture.records_intact):
        yield _finds_damage(trial)


@rule("reader.notices-damage", Level.RECOMMENDED, source=FORMAT)
def notices_damage(trial: Trial) -> Iterator[Check]:
    """The reader reports damage even where every record can still be read."""
    if trial.answered and not trial.fixture.valid and trial.fixture.records_intact:
        yield _finds_damage(trial)


@rule("reader.content", Level.REQUIRED, source=f"include/uapi/linux/perf_event.h; {FORMAT}")
def content(trial: Trial) -> Iterator[Check]:
    """In a file that it accepts, the reader finds each record once, with its fields right, and
    its totals are those of the samples."""
    if not trial.has_read:
        return
    if trial.reading.garbled:
        message = f"output outside the protocol: {trial.reading.garbled}"
        yield trial.finding(message, "its output cannot be parsed")
        return
    if not trial.pairs:
        yield Skipped("the fixture holds nothing that the reader declares")
    wrong = [p for p in trial.pairs if p.expected is None or p.actual is None or p.wrong_fields()]
    flaws = (Flaw(id(pair), partial(_misread, trial, pair)) for pair in wrong)
    yield Bulk(len(trial.pairs), flaws)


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
        if time_of(after) >= time_of(before):
            yield None
            continue
        message = (
            f"{after['kind']} of time {time_of(after)} "
            f"comes after {before['kind']} of time {time_of(before)}"
        )
        yield trial.finding(message, "it does not sort the records by time")


def _unless_it(wrong: Ending, did: str, does: str, trial: Trial) -> Check:
    """A bare signal tells no two crashes apart. The damage does, if the reader gets by without."""
    if trial.reading.ending is not wrong:
        return None
    detail, where = trial.reading.detail, ""
    if trial.accepts_twin and not trial.fixture.valid and ": " not in detail:
        where = f" on {_damage(trial.fixture)}"
    return trial.finding(f"{did}: {detail}", f"it {does}{where}: {detail}")


def _damage(fixture: Fixture) -> str:
    if fixture.damaged_record:
        return f"damage inside {fixture.damaged_record} records"
    if fixture.name.startswith("damage-cut-"):
        return "a file that ends too soon"
    return "damage to the sizes, offsets and counts that frame the data"


def _finds_damage(trial: Trial) -> Check:
    record, twin = trial.fixture.damaged_record, trial.fixture.twin
    if trial.reading.ending is Ending.REJECTED:
        unproven = Skipped(
            f"the reader does not accept {twin} either, which is this file undamaged"
        )
        return None if trial.accepts_twin else unproven
    if record and not trial.declaration.reads(record):
        return Skipped(f"the damage is inside a {record} record, which the reader does not read")
    cause = f"it accepts {_damage(trial.fixture)}"
    return trial.finding(f"accepted a damaged file: {trial.reading.detail}", cause)


def _misread(trial: Trial, pair: Pair) -> Finding:
    kind, expected, actual, field = pair.kind, None, None, None
    name = kind if kind in protocol.SUMMARIES else f"{kind} {pair.number}"
    if pair.expected is None:
        actual = shown(pair.actual or {}, pair.fields)
        message, cause = f"a {kind} too many, {actual}", f"it invents or repeats {kind} lines"
    elif pair.actual is None:
        expected = shown(pair.expected, pair.fields)
        message = f"{name} is missing, {expected}"
        gave_some = any(line["kind"] == kind for line in trial.reading.lines)
        cause = f"it drops some {kind} lines" if gave_some else f"it gives no {kind} line at all"
    else:
        expected, actual = (shown(side, list(side)) for side in pair.difference())
        field = pair.wrong_fields()[0]
        message, cause = f"{name} has {actual}, expected {expected}", f"it misreads {kind}.{field}"
        if kind in protocol.PROFILE_FIELDS:
            keys = [key for key in pair.fields if key not in protocol.AMOUNTS]
            message += f", for {shown(pair.expected, keys)}" if keys else ""
    finding = trial.finding(f"silent misread: {message}", cause)
    return replace(finding, expected=expected, actual=actual, record=kind, field=field)


RULES = Registry.defined_in(__name__)
