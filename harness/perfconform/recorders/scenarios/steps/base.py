"""What defines a step: its schema, and what it implies. `agent.steps` has what the agent does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence.schema import Act
from perfconform.perfdata import RecordType
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.world import World

STEPS: dict[str, type["Step"]] = {}
"""By verb, and by each alias."""


@dataclass(frozen=True)
class Step:
    """Its fields are the arguments of the agent's function for its verb."""

    verb: ClassVar[str]
    """How scenarios and bundles spell it."""
    aliases: ClassVar[tuple[str, ...]] = ()
    """Its earlier verbs, which users' scenarios and bundles may hold."""
    keys: ClassVar[tuple[str, ...]] = ()
    """The keys that it takes beside its verb."""
    records: ClassVar[tuple[RecordType, ...]] = ()
    """What the kernel writes about the role. MMAP2 stands for one for each map that was made."""

    role: str

    def __init_subclass__(cls) -> None:
        for verb in (cls.verb, *cls.aliases) if "verb" in vars(cls) else ():
            if STEPS.setdefault(verb, cls) is not cls:
                raise ValueError(f"two steps are called {verb}")

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator["Step"]:
        """The steps that one entry of a scenario stands for."""
        raise NotImplementedError

    @property
    def performer(self) -> str:
        """The role that makes the system call."""
        return self.role

    @property
    def amount(self) -> int:
        """What the evidence keeps as `Act.times`."""
        return 1

    def resolved(self, with_engine: bool) -> "Step":
        """What it comes to on a target with or without a Docker engine."""
        return self

    def apply(self, world: World) -> None:
        """Change the names and namespaces that /proc must show after it."""

    def contradictions(self, act: Act) -> Iterator[str]:
        """Whatever else shows that the agent did not do as it says."""
        return iter(())
