"""What the host asks of the agent."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from perfconform.agent.recorder import Recorder
from perfconform.evidence.conditions import Conditions

READY = "ready"
"""The file that the agent creates in its mailbox once it takes jobs."""

PHASES = ("before", "held", "paused", "during", "watched")


def replies(job_path: str) -> Iterator[str]:
    """What the agent creates one by one: an empty folder while it works, and last its answer."""
    return (f"{job_path}.reply-{number}" for number in itertools.count())


class Order(NamedTuple):
    """One step of a scenario."""

    verb: str
    role: str
    performer: str
    amount: int
    arguments: dict[str, Any]
    """Those of the verb's function in `agent.steps`."""


@dataclass(frozen=True)
class Job:
    """It arrives pickled, in the mailbox, as `N.job`. The agent takes them in that order."""

    conditions: Conditions
    orders: dict[str, list[Order]]
    """By phase."""
    recorder: Recorder
    environment: dict[str, str]
    in_vm: bool
    timeout: float
    """How many seconds a recorder or an actor gets for each thing that is awaited."""
    max_output: int
    """How many bytes the recorders may write and print, together."""
    engine_socket: str
    """Where to ask for containers, on the Docker target."""
    with_control: bool
    with_workload: bool
    with_ps: bool
    with_survey: bool
    idle_threads: int
    """How many its crowds have."""
    emulated: bool = False

    @property
    def deadline(self) -> float:
        """How many seconds the whole job gets."""
        return 120 + self.timeout * (
            8 * len(self.conditions.record) + 2 * len(self.conditions.show)
        )

    @property
    def pid_namespace(self) -> bool:
        return self.conditions.pid_namespace or not (self.in_vm or self.bystanders)

    @property
    def bystanders(self) -> bool:
        """Whether it runs among the machine's own tasks, as it must to see into containers."""
        return bool(self.engine_socket) and not self.conditions.in_container
