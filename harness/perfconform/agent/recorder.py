"""A recorder under test, as data: how to spell each feature on its command line."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from perfconform.recorders.scenarios.flags import Options
from perfconform.recorders.scenarios.model import Scenario

_QUIET_AND_QUICK = (
    ("no-buildid", ""),
    ("no-buildid-cache", ""),
    ("no-bpf-event", ""),
    ("event", "cpu-clock"),
    ("frequency", "99"),
    ("proc-map-timeout", "60000"),
)
"""Added where the recorder has the feature and the scenario says nothing about it: an emulated
machine cannot take perf's default of 4000 samples a second, nor read a map within its 500 ms."""

_AMONG_BYSTANDERS = (("mmap-pages", "2048"),)
"""The machine's own tasks must not overflow the ring buffer."""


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

    def missing(self, scenario: Scenario) -> list[str]:
        """The features that the scenario needs and this recorder does not declare."""
        needed = scenario.features
        if not {"control", "workload"} & self.features.keys():
            needed.add("workload")
        if not self.features.keys() & scenario.show:
            needed.update(scenario.show)
        return sorted(needed - self.features.keys())

    def with_defaults(self, options: Options, scenario: Scenario) -> Options:
        settled = {
            "frequency": "period" in options,
            "proc-map-timeout": scenario.perfconfig is not None,
        }
        roomy = _AMONG_BYSTANDERS if scenario.needs_engine and options.cpu_wide else ()
        defaults = tuple(
            (feature, value)
            for feature, value in _QUIET_AND_QUICK + roomy
            if feature in self.features and feature not in options and not settled.get(feature)
        )
        return Options(defaults + options.pairs)

    def tool_argv(self, tool: str, recording: str, pids: Iterable[int], force: bool) -> list[str]:
        values = {"input": recording, "pid": ",".join(map(str, pids))}
        words = [*self.features[tool], *(self.features["force"] if force else ())]
        return [re.sub(r"\{(input|pid)\}", lambda name: values[name[1]], word) for word in words]

    def argv(self, options: Options, output: str, workload: Sequence[str]) -> list[str]:
        flags = [
            word.replace("{value}", value)
            for feature, value in options.pairs
            for word in self.features[feature]
        ]
        lists = {
            "{options}": flags,
            "{workload}": [*self.features["workload"], *workload] if workload else [],
        }
        values = {"output": output, "guestmount": ",".join(options.values("guestmount"))}
        template = self.guest_command if "guestmount" in options else ()
        return [
            word
            for part in template or self.command
            for word in lists.get(
                part, [re.sub(r"\{(output|guestmount)\}", lambda name: values[name[1]], part)]
            )
        ]
