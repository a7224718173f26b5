"""Symbol tables, with one name for each address."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from refperf.symbols.ranges import Ranges


class Symbol(NamedTuple):
    name: bytes
    start: int


Table = Ranges[Symbol]


class Binding(IntEnum):
    """In the order that names for one address are preferred."""

    GLOBAL = 0
    LOCAL = 1
    WEAK = 2


class Definition(NamedTuple):
    start: int
    end: int
    sized: bool  # If not, `end` is only a limit, and the next symbol ends this one.
    binding: Binding
    name: bytes


def build_table(definitions: Iterable[Definition]) -> Table:
    chosen: dict[int, Definition] = {}
    for definition in definitions:
        rival = chosen.setdefault(definition.start, definition)
        if rival is not definition and _preference(definition) < _preference(rival):
            chosen[definition.start] = definition
    ordered = sorted(chosen.values())
    table = Table()
    for index, (start, end, sized, _, name) in enumerate(ordered, 1):
        if not sized and index < len(ordered):
            end = min(end, ordered[index].start)
        table.add(start, end, Symbol(name, start))
    return table


def _preference(definition: Definition) -> tuple[bool, Binding, int, int]:
    """The order in which perf ranks aliases, so that the two reports name the same function."""
    name = definition.name
    underscores = len(name) - len(name.lstrip(b"_"))
    return not definition.sized, definition.binding, underscores, -len(name)
