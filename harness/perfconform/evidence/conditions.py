"""How a case is recorded: what the agent sets up, and what the rules then allow for."""

from dataclasses import dataclass, field

from perfconform.evidence.events import Event, read_events

SLOTS = ("net", "uts", "ipc", "pid", "user", "mnt", "cgroup")
"""The namespaces of a NAMESPACES record, in its order."""

STAGE = "stage"
"""The role of the process that every other actor descends from."""

WORKLOAD = "workload"
"""The role of the command that the recorder starts."""

HOST = "host"
"""What a container shares a namespace with, if not with another container."""

ENTRY_POINT = "actor"
"""The name of the program that a container starts."""

NAMES_ROLES = ("pid", "tid", "guestmount")
"""Features whose value, in a scenario, is a list of roles."""

PASSED = "pass-through"
"""Stands for a feature beside a word that the rules do not know, and a recorder gets as it is."""

LINKS = ("outer", "middle", "inner")
"""The functions through which a step can make its calls."""

CLOCKS = {"realtime": 0, "monotonic": 1, "monotonic_raw": 4, "boottime": 7, "tai": 11}
"""The values of `-k`, with their `clockid_t`."""


@dataclass(frozen=True)
class Options:
    """The flags of one recorder, as pairs of feature and value."""

    pairs: tuple[tuple[str, str], ...]

    def __contains__(self, feature: str) -> bool:
        return feature in dict(self.pairs)

    def values(self, feature: str) -> list[str]:
        """Every value given to a feature, with comma-separated lists taken apart."""
        return [item for own, value in self.pairs if own == feature for item in value.split(",")]

    def last(self, feature: str) -> str:
        """The value that counts where a flag is repeated. Empty if there is none."""
        return dict(self.pairs).get(feature, "")

    @property
    def events(self) -> tuple[Event, ...]:
        return read_events(self.pairs)

    @property
    def allows_data_maps(self) -> bool:
        """`-d` asks for them. perf also writes them for whatever else needs data addresses."""
        by_address = any(feature in self for feature in ("data", "phys-data", "data-page-size"))
        return by_address or self.last("call-graph-mode").startswith("dwarf")

    @property
    def cpu_wide(self) -> bool:
        """Whether it records whatever runs on some CPUs, rather than chosen tasks."""
        return ("system-wide" in self or "cpu" in self) and not self.attaches

    @property
    def attaches(self) -> bool:
        return "pid" in self or "tid" in self


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """A scenario without its steps. docs/scenarios.md describes each."""

    record: tuple[Options, ...]
    """One entry for each recorder that runs at the same time."""
    hold: tuple[str, ...] = ()
    """The recorder's /proc scan is held at the first of these, while the `held` steps run."""
    workload: bool | None = None
    """None: there is one only for a recorder that cannot be stopped without."""
    workload_starts: bool = True
    workload_status: int = 0
    stop: str = ""
    """The signal that ends the recording, if the workload's end does not."""

    unprivileged: bool = False
    pid_namespace: bool = False
    sysctls: dict[str, str] = field(default_factory=dict)
    modules: tuple[str, ...] = ()
    perfconfig: str | None = None
    foreign_perfconfig: bool = False

    in_container: bool = False
    """Whether the recorder and every actor are inside a container."""
    show: tuple[str, ...] = ()
    """Which of `report` and `top` run after the recording."""
    force: bool = False

    joins_cgroups: bool = False
    has_series: bool = False
    """Whether it has steps whose every event is known."""

    @property
    def needs_vm(self) -> bool:
        """Whether it changes the machine, which is never done to the user's own."""
        return bool(self.sysctls or self.modules or self.joins_cgroups)
