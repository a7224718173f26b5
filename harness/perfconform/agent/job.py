"""What the host asks of the agent."""

from dataclasses import dataclass

from perfconform.recorder import Recorder
from perfconform.scenario.model import Scenario

READY = "ready"
"""The file that the agent creates in its mailbox once it takes jobs."""

EVIDENCE = "evidence.json"


@dataclass(frozen=True)
class Job:
    """It arrives pickled as `N.job`. The agent fills the folder `N`, then creates `N.done`."""

    scenario: Scenario
    recorder: Recorder
    environment: dict[str, str]
    in_vm: bool
    patience: float
    """How many seconds a recorder or an actor gets for each thing that is awaited."""

    @property
    def deadline(self) -> float:
        """How many seconds the whole job gets."""
        return self.patience * (3 + len(self.scenario.record))

    @property
    def pid_namespace(self) -> bool:
        return self.scenario.pid_namespace or not self.in_vm
