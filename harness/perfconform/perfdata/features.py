"""Feature sections, decoded on demand."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from perfconform.perfdata.constants import ByteOrder
from perfconform.perfdata.damage import FormatError
from perfconform.perfdata.excerpt import BEFORE, ROW, annotate
from perfconform.perfdata.feature_layouts import BITS as BITS
from perfconform.perfdata.feature_layouts import DIALECTS
from perfconform.perfdata.feature_layouts import FEATURES as FEATURES
from perfconform.perfdata.feature_layouts import LAST_PERF_BIT as LAST_PERF_BIT
from perfconform.perfdata.fields import (
    REST,
    Buffer,
    Builder,
    Cursor,
    Kind,
    Malformed,
    Span,
)


def name_of(bit: int) -> str:
    return FEATURES[bit][0] if bit in FEATURES else f"feature_{bit}"


class Feature:
    """One feature section, or in pipe mode the body of the record that stands for it."""

    def __init__(
        self,
        bit: int,
        data: Buffer,
        span: range,
        base: int,
        order: ByteOrder,
        siblings: Mapping[str, "Feature"],
    ) -> None:
        self.bit = bit
        self.name = name_of(bit)
        self._kind = FEATURES[bit][1] if bit in FEATURES else REST
        self.offset = base + span.start
        self.size = len(span)
        self._data, self._span, self._base = data, span, base
        self._order: ByteOrder = order
        self._siblings = siblings

    @property
    def raw(self) -> bytes:
        return self._data[self._span.start : self._span.stop]

    @property
    def value(self) -> Any:
        """The decoded contents, or None if there are none. Raises `FormatError` if damaged."""
        if damage := self.damage:
            raise damage
        return self.raw if self._kind is REST else self._decoded[0]

    @property
    def damage(self) -> FormatError | None:
        """Why the contents cannot be decoded, if they cannot."""
        problem = self._decoded[1]
        if problem is None:
            return None
        return FormatError(
            "feature.build-id" if self.name == "build_id" else "feature.layout",
            self._base + problem.at,
            f"the {self.name.upper()} feature of {self.size} bytes at {self.offset:#x}: {problem}",
            expected=problem.expected,
            actual=problem.actual,
            excerpt=self._excerpt_at(problem.at, problem),
        )

    @property
    def dialect(self) -> str | None:
        """`hiperf` or `simpleperf`, if only that recorder's own layout fits the contents."""
        return self._decoded[2]

    def replace(self, value: Any) -> "Feature":
        """A copy with another value, in perf's layout whatever the dialect was."""
        return build_feature(self.bit, value, self._order, self._siblings)

    def with_raw(self, raw: bytes) -> "Feature":
        """A copy with other bytes, which need not be valid."""
        return Feature(self.bit, raw, range(len(raw)), 0, self._order, self._siblings)

    @property
    def byte_order(self) -> ByteOrder:
        return self._order

    def spans(self) -> list[Span]:
        """Each field up to any damage, with its offsets in the file. This is internal."""
        spans: list[Span] = []
        with suppress(Malformed):
            self._read(DIALECTS.get((self.name, self.dialect or ""), self._kind), spans.append)
        return [s._replace(start=self._base + s.start, end=self._base + s.end) for s in spans]

    def excerpt(self) -> tuple[str, ...]:
        """Annotated bytes of the first fields."""
        return self._excerpt_at(self._span.start)

    def __repr__(self) -> str:
        return f"<{self.name.upper()} feature at {self.offset:#x}>"

    @cached_property
    def _decoded(self) -> tuple[Any, Malformed | None, str | None]:
        """The value, what is wrong with it, and the dialect that it took to read it."""
        if self._kind is REST or (not self.size and self._kind.least):
            return None, None, None
        try:
            return self._read(self._kind), None, None
        except Malformed as problem:
            for dialect in dialects(self._siblings):
                if kind := DIALECTS.get((self.name, dialect)):
                    with suppress(Malformed):
                        return self._read(kind), None, dialect
            return None, problem.with_traceback(None), None

    def _read(self, kind: Kind, on_span: Callable[[Span], object] | None = None) -> Any:
        cursor = Cursor(self._data, self._order, self._span.start, self._span.stop, on_span)
        return cursor.read(self.name, kind, {"base": self._base, "nr_cpus": self._nr_cpus})

    def _nr_cpus(self, which: str) -> int:
        nrcpus = self._siblings.get("nrcpus")
        return nrcpus.value[which] if nrcpus and nrcpus.size >= 8 else 0

    def _excerpt_at(self, at: int, problem: Malformed | None = None) -> tuple[str, ...]:
        before: deque[Span] = deque(maxlen=BEFORE + 1)
        after: list[Span] = []

        def keep(span: Span) -> None:
            if span.start <= at:
                before.append(span)
            elif len(after) < BEFORE:
                after.append(span)

        with suppress(Malformed):
            self._read(self._kind, keep)
        spans = [*before, *after]
        end = max([at, *(span.end for span in spans)])
        spans.append(Span("(not decoded)", end, min(end + 2 * ROW, self._span.stop), None))
        mark = problem.marked(before) if problem else at
        return annotate(self._data, self._base, spans, mark)


def build_feature(
    bit: int, value: Any, order: ByteOrder, siblings: Mapping[str, Feature] | None = None
) -> Feature:
    """A feature with this value. The two that list CPUs need NRCPUS among their `siblings`."""
    empty = Feature(bit, b"", range(0), 0, order, siblings or {})
    builder = Builder(order)
    if value is not None:
        builder.write(empty.name, empty._kind, value, {"nr_cpus": empty._nr_cpus})
    return empty.with_raw(bytes(builder.data))


def dialects(features: Mapping[str, Feature]) -> Iterator[str]:
    """The recorders whose private features are among these."""
    for dialect in "simpleperf", "hiperf":
        if any(name.startswith(dialect) for name in features):
            yield dialect
