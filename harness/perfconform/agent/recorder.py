"""A recorder under test, as data: how to spell each feature on its command line."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from perfconform.evidence.conditions import PASSED, Options

_IN_TOOL = re.compile(r"\{(input|pid)\}")
_IN_COMMAND = re.compile(r"\{(output|guestmount)\}")
_VALUE = re.compile(r"=?\{value\}")


@dataclass(frozen=True)
class Recorder:
    name: str
    version: str
    command: tuple[str, ...]
    """A template with `{options}`, `{output}` and `{workload}`."""
    features: dict[str, tuple[str, ...]]
    """The words for each feature that it supports, with `{value}` where one goes.

    Those of `report` and `top` are whole commands, with `{input}` and `{pid}`."""
    guest_command: tuple[str, ...] = ()
    """The template to use under `--guestmount`, if it is another, with `{guestmount}`."""
    origin: str = ""
    """The package that it came from, if the catalog fetched it."""
    unsure: frozenset[str] = frozenset()
    """Those of its features that it never declared itself, and may refuse."""
    design: tuple[str, ...] = ()
    """How it differs from perf on purpose: see `evidence.schema.DESIGNS`."""
    events: tuple[str, ...] = ("*",)
    """Patterns for the names of those that it can record."""
    default_event: str = "cpu-clock"
    """For a scenario that asks for none."""
    ready_line: str = ""
    """A regular expression for what it prints once it is recording."""
    ready_with_events: bool = False
    """Whether it is recording once it has opened its events and gone to sleep."""
    stop_signals: tuple[str, ...] = ()
    """Those that end its recording, if it says. The first is then how it is stopped."""
    ignores_stop: bool = False
    """Whether it is known to read the control command `stop`, and go on recording."""
    waived: dict[str, str] = field(default_factory=dict)
    """Rules that it is not held to, each with the reason."""

    @property
    def shows_ready(self) -> bool:
        """Without a workload or the control pipe."""
        return bool(self.ready_line) or self.ready_with_events

    def tool_argv(self, tool: str, recording: str, pids: Iterable[int], force: bool) -> list[str]:
        values = {"input": recording, "pid": ",".join(map(str, pids))}
        words = [*self.features[tool], *(self.features["force"] if force else ())]
        return [_IN_TOOL.sub(lambda name: values[name[1]], word) for word in words]

    def argv(self, options: Options, output: str, workload: Sequence[str]) -> list[str]:
        flags = [word for pair in options.pairs for word in self._spelled(*pair)]
        lists = {
            "{options}": flags,
            "{workload}": [*self.features["workload"], *workload] if workload else [],
        }
        values = {"output": output, "guestmount": ",".join(options.values("guestmount"))}
        template = self.guest_command if "guestmount" in options else ()
        return [
            word
            for part in template or self.command
            for word in lists.get(part, [_IN_COMMAND.sub(lambda name: values[name[1]], part)])
        ]

    def _spelled(self, feature: str, value: str) -> list[str]:
        if feature == PASSED:
            return [value]
        words = self.features[feature]
        if value:
            return [word.replace("{value}", value) for word in words]
        return [_VALUE.sub("", word) for word in words if word != "{value}"]
