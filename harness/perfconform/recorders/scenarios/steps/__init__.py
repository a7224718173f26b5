"""The steps of scenarios. Each is a class in a module of this package."""

from collections.abc import Iterator

from perfconform.common.modules import import_all
from perfconform.common.text import quoted
from perfconform.common.yamlfile import Value, suggestion
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.steps.base import STEPS, Step

import_all(__name__)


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
