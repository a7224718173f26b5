"""What defines a step: its schema, and what it implies. `agent.steps` has what the agent does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, cast, dataclass_transform

from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence.schema import Act
from perfconform.perfdata import RecordType
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.world import World

STEPS: dict[str, type["Step"]] = {}
"""By verb, and by each alias."""


@dataclass_transform(frozen_default=True)
class _Defined:
    verb: ClassVar[str]
    keys: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, verb: str = "", keys: str = "", aliases: str = "") -> None:
        """`verb` is how scenarios and bundles spell the step, and `keys` are what it takes besides.

        `aliases` are its earlier verbs, which users' files may hold. Spaces part the words of both.
        """
        dataclass(frozen=True)(cls)
        cls.verb, cls.keys = verb, tuple(keys.split())
        for name in f"{verb} {aliases}".split():
            if STEPS.setdefault(name, cast(type[Step], cls)) is not cls:
                raise ValueError(f"two steps are called {name}")


class Step(_Defined):
    """A frozen dataclass. Its fields are the arguments of the agent's function for its verb."""

    records: ClassVar[tuple[RecordType, ...]] = ()
    """What the kernel writes about the role. MMAP2 stands for one for each map that was made."""

    weight: ClassVar[float] = 3
    """How often `explore` takes it, beside the other steps. Below 1, it is a rare one."""
    usual: ClassVar[tuple[str, ...]] = ()
    """The optional keys that `explore` gives more often than not."""
    examples: ClassVar[Mapping[str, Sequence[str | int]]] = {}
    """What `explore` gives a key. Otherwise it is a small number, any choice, or a new word."""

    role: str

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
