"""What the rules are given: one run of a converter, and what is found in its output."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from perfconform.common.grouping import by
from perfconform.converters.babeltrace import Unreadable
from perfconform.converters.compare import Pair, pair_up
from perfconform.converters.converter import Attempt
from perfconform.converters.document import (
    Document,
    DueSample,
    Invalid,
    agrees,
    due_samples,
    value_in,
)
from perfconform.converters.expected import expected_trace
from perfconform.converters.scenarios import Scenario
from perfconform.converters.trace import Event, Expected, ExpectedTrace, Trace
from perfconform.results.rule import Finding

JsonSample = dict[str, object]


@dataclass(frozen=True)
class Conversion:
    scenario: Scenario
    attempt: Attempt
    read: Trace | Unreadable | Document | Invalid | None
    """What became of reading the output. None if the converter failed, or had to."""
    of_twin: Attempt | None = None
    unusable: str = ""
    """Why what it wrote for a recording that is cut short cannot be read."""

    @cached_property
    def expected(self) -> ExpectedTrace:
        return expected_trace(self.scenario.recording, self.scenario.options)

    @property
    def trace(self) -> Trace:
        return self.read if isinstance(self.read, Trace) else Trace([], {}, None, [], {}, False)

    @cached_property
    def pairs(self) -> list[Pair]:
        return list(pair_up(self.expected.events, self.trace)) if self.read is self.trace else []

    @cached_property
    def json_pairs(self) -> list[tuple[DueSample | None, JsonSample | None]]:
        """By time. Among equals, whose order is free, exact matches are paired first."""
        if not isinstance(self.read, Document):
            return []
        wanted = by(lambda due: due.time, due_samples(self.scenario.recording))
        found = by(lambda sample: sample["timestamp"], self.read.samples)
        pairs: list[tuple[DueSample | None, JsonSample | None]] = []
        for time in sorted(wanted.keys() | found.keys()):
            left, inexact = found.get(time, []), []
            for due in wanted.get(time, []):
                exact = next((n for n, each in enumerate(left) if not differences(due, each)), None)
                if exact is None:
                    inexact.append(due)
                else:
                    pairs.append((due, left.pop(exact)))
            pairs += zip_longest(inexact, left)
        return pairs

    def finding(self, message: str, cause: str) -> Finding:
        about = f"the recording, {self.scenario.recording.name}: {self.scenario.about}"
        return Finding(message, cause=cause, excerpt=(about,))

    def matched(self) -> Iterator[tuple[Expected, Event, tuple[str, ...]]]:
        return (
            (p.expected, p.actual, p.differences) for p in self.pairs if p.expected and p.actual
        )


def differences(due: DueSample, sample: JsonSample) -> dict[str, object]:
    """The right value of each key that has another."""
    values = due.values | {key: value for key, value in due.if_present.items() if key in sample}
    return {key: value for key, value in values.items() if not agrees(value, value_in(sample, key))}
