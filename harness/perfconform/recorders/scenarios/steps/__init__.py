"""The steps of scenarios. Each is a class in a module of this package."""

from collections.abc import Iterator

from perfconform.common.modules import import_all
from perfconform.common.text import quoted
from perfconform.common.yamlfile import Value, suggestion
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.steps.base import STEPS, Step

import_all(__name__)

_WATCHED = ("process", "thread", "rename", "library", "borrow", "exec", "exit")


def read_steps(script: Script, entries: list[Value]) -> Iterator[Step]:
    for entry in entries:
        given = entry.fields()
        verbs = [key for key in given if key in STEPS]
        if len(verbs) > 1:
            given[verbs[1]].fail(f"{verbs[0]} and {verbs[1]} are two steps; start each with a dash")
        if not verbs:
            word = next(iter(given), "")
            entry.fail(f"unknown step {quoted(word)}{suggestion(word, sorted(STEPS))}")
        kind = STEPS[verbs[0]]
        yield from kind.read(script, given[verbs[0]], entry.fields([*verbs, *kind.keys]))


def read_watched(script: Script, entries: list[Value]) -> Iterator[Step]:
    """The recording is over by then, so they may change only what `top` shows."""
    for entry in entries:
        for step in read_steps(script, [entry]):
            if step.verb not in _WATCHED or script.roles[step.role].container:
                entry.fail(f"top watches only {', '.join(_WATCHED)}, and only outside containers")
            yield step
