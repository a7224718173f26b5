"""The steps that give an actor code with names, for `report` and `top` to find."""

import re
from collections.abc import Iterator

from perfconform.common.text import quoted
from perfconform.common.yamlfile import Fields, Value
from perfconform.perfdata import RecordType
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.steps.base import Step

_MOST_FUNCTIONS = 4


class Code(Step):
    """From now on the role spins in these functions, in each half as long as in the one before."""

    records = (RecordType.MMAP2,)
    functions: tuple[str, ...]


class Library(Code, verb="library", keys="functions outside"):
    outside: tuple[str, ...]
    """The functions of another binary, at the same path outside the role's mount namespace."""

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        name, functions = _hidden(script, role), _functions(script, fields["functions"])
        yield cls(
            name, functions, _functions(script, fields["outside"]) if "outside" in fields else ()
        )


class Jit(Code, verb="jit", keys="functions foreign"):
    foreign: bool
    """Whether its /tmp/perf-PID.map belongs to another user."""

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        name, functions = _hidden(script, role), _functions(script, fields["functions"])
        yield cls(name, functions, fields.boolean("foreign"))


def _hidden(script: Script, value: Value) -> str:
    role = script.acting(value)
    if not script.roles[role].own_mounts:
        value.fail(f"{role} needs a mount namespace of its own; start it with `sandbox: {role}`")
    return role


def _functions(script: Script, value: Value) -> tuple[str, ...]:
    if not 1 <= len(value.each()) <= _MOST_FUNCTIONS:
        value.fail(f"{value.key} takes 1 to {_MOST_FUNCTIONS} names")
    for name in value.each():
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name.text()):
            name.fail(f"a function's name is letters, digits and _, not {quoted(name.text())}")
        if name.text() in script.function_names:
            name.fail(f"there is already a function {name.text()}")
        script.function_names.add(name.text())
    return tuple(name.text() for name in value.each())
