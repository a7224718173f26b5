"""A scenario in a form that is easy to add to and to cut down. The loader says if it is valid."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import yaml

from perfconform.common.errors import UsageError
from perfconform.common.text import as_bytes
from perfconform.common.yamlfile import GENERATED
from perfconform.recorders import scenario_file
from perfconform.recorders.explore.obstacles import obstacle
from perfconform.recorders.scenarios.model import Scenario
from perfconform.recorders.scenarios.steps.bpf import Load

BEFORE, MID_SCAN, PAUSED, DURING = PHASES = ("before", "mid-scan", "paused", "during")

Given = str | int | tuple["Given", ...]
"""The value of a key."""

_NO_WRAPPING = 1 << 16


@dataclass(frozen=True)
class Entry:
    """One line of steps, such as `{rename: a, to: other}`."""

    phase: str
    verb: str
    role: str
    keys: tuple[tuple[str, Given], ...] = ()

    def __str__(self) -> str:
        pairs = ", ".join(f"{k}: {_yaml(v)}" for k, v in ((self.verb, self.role), *self.keys))
        return f"{{{pairs}}}" if self.keys else pairs


@dataclass(frozen=True)
class Draft:
    entries: tuple[Entry, ...] = ()
    """In the order of their phases."""
    flags: tuple[str, ...] = ()
    """Each item is kept or dropped whole, such as `-p a` or `-e page-faults:u -c 1`."""
    hold: str = ""
    """The role at which the scan is held, if there are steps to take meanwhile."""
    workload: bool = False
    stop: str = ""

    def with_entries(self, entries: Iterable[Entry]) -> "Draft":
        own = tuple(sorted(entries, key=lambda entry: PHASES.index(entry.phase)))
        holds = any(entry.phase == MID_SCAN for entry in own)
        return replace(self, entries=own, hold=self.hold if holds else "")

    def text(self, summary: str = "") -> str:
        return "".join(f"{line}\n" for line in self._lines(summary))

    def scenario(self, name: str = "draft", summary: str = "") -> Scenario | None:
        """None if the loader refuses it, or the kernel would."""
        scenario = _loaded(self.text())
        return scenario and replace(scenario, name=name, summary=summary, text=self.text(summary))

    def _lines(self, summary: str) -> Iterator[str]:
        yield "format: 1"
        if summary:
            yield f"summary: {_yaml(summary)}"
        yield from self._steps(BEFORE, "before:", "  ")
        yield "record: " + (" ".join(self.flags) or '""')
        if any(entry.verb == Load.verb for entry in self.entries):
            yield "without: [--no-bpf-event]"
        if self.workload:
            yield "workload: true"
        if self.stop:
            yield f"stop: {self.stop}"
        yield from self._steps(MID_SCAN, f"mid-scan:\n  hold: [{self.hold}]\n  steps:", "    ")
        yield from self._steps(PAUSED, "paused:", "  ")
        yield from self._steps(DURING, "during:", "  ")

    def _steps(self, phase: str, heading: str, indent: str) -> list[str]:
        lines = [f"{indent}- {entry}" for entry in self.entries if entry.phase == phase]
        return [heading, *lines] if lines else []


@lru_cache(maxsize=64)
def _loaded(text: str) -> Scenario | None:
    try:
        scenario = scenario_file.parse(text, GENERATED, "draft")
    except UsageError:
        return None
    later = scenario.steps[len(scenario.before) :]
    return None if obstacle(scenario.before, scenario.record[0], later) else scenario


@lru_cache(typed=True)
def _yaml(value: Given) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, int):
        return str(value).lower()
    if re.fullmatch(r"[A-Za-z/][\w./-]*", value, re.ASCII):
        return value
    if re.search("[\udc80-\udcff]", value):
        return f"{{hex: {as_bytes(value).hex(' ')}}}"
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=_NO_WRAPPING).strip()
