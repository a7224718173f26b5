"""How a file rule is declared.

A file is read once, so a rule is a `Watcher` that is shown each batch of records and then the end
of the file. Most rules need only one of the two, and no state, and are written as a function.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from perfconform.perfdata import Attribute, Feature, FormatError, Record
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.store import Store
from perfconform.perfdata.walk import Walk
from perfconform.results.rule import Finding, Level, Rule

FILE_FORMAT = "perf.data-file-format.txt"
UAPI = "include/uapi/linux/perf_event.h"


@dataclass
class Scan:
    """What is known of the file so far."""

    store: Store
    walk: Walk
    counts: Counter[int] = field(default_factory=Counter)

    @property
    def attributes(self) -> list[Attribute]:
        return self.walk.events.attributes

    @property
    def features(self) -> Mapping[str, Feature]:
        return self.walk.features

    def value_of(self, feature: str) -> Any:
        """The contents of a feature, or None if it is absent, empty or damaged."""
        found = self.features.get(feature)
        return found.value if found and not found.damage else None

    def lacks(self, feature: str) -> bool:
        """Whether the recorder left a feature out, as opposed to its being lost to damage."""
        sections = self.store.sections
        read_all = (
            len(sections.features) == len(self.store.header.feature_bits) if sections else True
        )
        return read_all and feature not in self.features


class Flaw(NamedTuple):
    """One thing that is wrong. It is explained only if no flaw with its key came before it."""

    key: Hashable
    explain: Callable[[], Finding]


class Sweep(NamedTuple):
    """Many things examined at once. The wrong records are folded by type."""

    examined: int
    columns: Columns | None = None
    wrong: Indexes | None = None
    explain: Callable[[Record], Finding] | None = None


Check = Finding | Flaw | Sweep | None
"""What a rule yields. All but `Sweep` stand for one thing examined, and None says it is right."""


class Watcher:
    def batch(self, columns: Columns, scan: Scan) -> Iterable[Check]:
        return ()

    def end(self, scan: Scan) -> Iterable[Check]:
        return ()


class _Stateless(Watcher):
    def __init__(self, on_batch: "OnBatch | None", on_end: "OnEnd | None") -> None:
        self._on_batch, self._on_end = on_batch, on_end

    def batch(self, columns: Columns, scan: Scan) -> Iterable[Check]:
        return self._on_batch(columns, scan) if self._on_batch else ()

    def end(self, scan: Scan) -> Iterable[Check]:
        return self._on_end(scan) if self._on_end else ()


OnBatch = Callable[[Columns, Scan], Iterable[Check]]
OnEnd = Callable[[Scan], Iterable[Check]]
W = TypeVar("W", bound=Watcher)


class FileRules:
    """The docstring of each function or class is the statement of its rule."""

    def __init__(self) -> None:
        self._rules: dict[str, tuple[Rule, Callable[[], Watcher]]] = {}

    def watcher(self, id: str, level: Level, *, source: str) -> Callable[[type[W]], type[W]]:
        def register(watcher: type[W]) -> type[W]:
            self._add(id, level, watcher.__doc__, source, watcher)
            return watcher

        return register

    def on_batch(self, id: str, level: Level, *, source: str) -> Callable[[OnBatch], OnBatch]:
        def register(function: OnBatch) -> OnBatch:
            self._add(id, level, function.__doc__, source, lambda: _Stateless(function, None))
            return function

        return register

    def on_end(self, id: str, level: Level, *, source: str) -> Callable[[OnEnd], OnEnd]:
        def register(function: OnEnd) -> OnEnd:
            self._add(id, level, function.__doc__, source, lambda: _Stateless(None, function))
            return function

        return register

    def of_reader(
        self, id: str, statement: str, *, source: str, examined: Callable[[Scan], int]
    ) -> None:
        """A rule that the reader enforces, because it cannot read on without it."""
        watcher = _Stateless(None, lambda scan: [Sweep(examined(scan))])
        self._add(id, Level.REQUIRED, statement, source, lambda: watcher)

    def watchers(self) -> dict[str, Watcher]:
        return {id: make() for id, (_, make) in self._rules.items()}

    def __iter__(self) -> Iterator[Rule]:
        return (self[id] for id in sorted(self._rules))

    def __getitem__(self, id: str) -> Rule:
        return self._rules[id][0]

    def _add(
        self, id: str, level: Level, doc: str | None, source: str, make: Callable[[], Watcher]
    ) -> None:
        statement = " ".join((doc or "").split("\n\n")[0].split())
        self._rules[id] = Rule(id, level, statement, source), make


RULES = FileRules()


def finding_of(damage: FormatError) -> Finding:
    return Finding(
        damage.message, damage.offset, damage.expected, damage.actual, damage.cause, damage.excerpt
    )


def in_record(
    record: Record,
    field: str | int,
    problem: str,
    *,
    expected: object,
    actual: object,
    cause: str | None = None,
) -> Finding:
    """A finding at a record, whose excerpt marks a field of it."""
    message = f"{record} {problem}"
    return Finding(message, record.offset, str(expected), str(actual), cause, record.excerpt(field))
