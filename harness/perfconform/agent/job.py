"""What the host asks of the agent."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from perfconform.agent.recorder import Recorder
from perfconform.recorders.scenarios.model import Scenario

READY = "ready"
"""The file that the agent creates in its mailbox once it takes jobs."""

EVIDENCE = "evidence.json"


def heartbeats(answer: Path) -> Iterator[Path]:
    """The files that the agent creates one by one while it works, the last once it is done."""
    return (answer.with_suffix(f".beat-{number}") for number in itertools.count())


@dataclass(frozen=True)
class Job:
    """It arrives pickled as `N.job`. The agent fills the folder `N`, then creates `N.done`."""

    scenario: Scenario
    recorder: Recorder
    environment: dict[str, str]
    in_vm: bool
    patience: float
    """How many seconds a recorder or an actor gets for each thing that is awaited."""
    engine_socket: str = ""
    """Where to ask for containers, on the Docker target."""

    @property
    def deadline(self) -> float:
        """How many seconds the whole job gets."""
        return 120 + self.patience * (8 * len(self.scenario.record) + 2 * len(self.scenario.show))

    @property
    def pid_namespace(self) -> bool:
        return self.scenario.pid_namespace or not (self.in_vm or self.bystanders)

    @property
    def bystanders(self) -> bool:
        """Whether it runs among the machine's own tasks, as it must to see into containers."""
        return bool(self.engine_socket) and not self.scenario.in_container
