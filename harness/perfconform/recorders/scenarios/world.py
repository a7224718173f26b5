"""Names and namespaces as the steps define them. A namespace is a number given out here."""

from dataclasses import dataclass
from itertools import count

from perfconform.evidence.conditions import SLOTS, STAGE, WORKLOAD

OF_STAGE, OF_HOST = 0, -1
"""The namespaces that no step makes: the stage's, and those of a Docker engine."""

CHILDREN = "pid-for-children"


@dataclass
class State:
    name: str
    namespaces: dict[str, int]
    container: str | None = STAGE
    """The role that started its container. None once it has exited."""


class World(dict[str, State]):
    """Each role's state."""

    def __init__(self) -> None:
        self.new_namespace = count(1).__next__
        for role in (STAGE, WORKLOAD):
            self[role] = State(role, dict.fromkeys((*SLOTS, CHILDREN), OF_STAGE))

    def join(self, role: str, kind: str, namespace: int) -> None:
        """A task never changes its own pid namespace, only that of its future children."""
        self[role].namespaces[CHILDREN if kind == "pid" else kind] = namespace
