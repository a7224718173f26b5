"""A scenario as the guest agent and the rules see it. docs/scenarios.md describes the YAML."""

from dataclasses import dataclass, field, replace

from perfconform.recorders.scenarios.flags import Options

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

TOOLS = ("report", "top")

MAX_NAME = 15
PATH_MAX = 4096


@dataclass(frozen=True)
class Step:
    role: str

    @property
    def performer(self) -> str:
        """The role that makes the system call."""
        return self.role


@dataclass(frozen=True)
class Birth(Step):
    parent: str

    @property
    def performer(self) -> str:
        return self.parent


@dataclass(frozen=True)
class Process(Birth):
    namespaces: tuple[str, ...] = ()


@dataclass(frozen=True)
class Thread(Birth):
    pass


@dataclass(frozen=True)
class Crowd(Step):
    """The role gets children that do nothing but exist."""

    processes: int
    processes_in_vm: int
    threads: int


@dataclass(frozen=True)
class Rename(Step):
    name: str
    times: int = 1


@dataclass(frozen=True)
class Unshare(Step):
    namespaces: tuple[str, ...]


@dataclass(frozen=True)
class Setns(Step):
    namespace: str
    other: str


@dataclass(frozen=True)
class Exec(Step):
    name: str


@dataclass(frozen=True)
class Exit(Step):
    pass


@dataclass(frozen=True)
class Map(Step):
    backing: str = "anonymous"
    name: str = ""
    protection: str = "r-x"
    shared: bool = False
    deleted: bool = False
    pages: int = 2
    offset: int = 0
    path_length: int = 0


@dataclass(frozen=True)
class Pin(Step):
    cpu: int


@dataclass(frozen=True)
class Spin(Step):
    milliseconds: int


@dataclass(frozen=True)
class Container(Step):
    """The role is the container's first process."""

    shares: tuple[tuple[str, str], ...] = ()
    """Kinds of namespace, each with HOST or the role of another container."""
    admin: bool = False
    """Whether it may make and join namespaces."""


@dataclass(frozen=True)
class Enter(Step):
    """`docker exec`."""

    container: str


@dataclass(frozen=True)
class Sandbox(Step):
    """A container where there is an engine, and elsewhere a process that is as well hidden."""

    def as_staged(self, with_engine: bool) -> Step:
        return Container(self.role) if with_engine else Process(self.role, STAGE, ("mnt", "pid"))


@dataclass(frozen=True)
class Code(Step):
    """From now on the role spins in these functions, in each half as long as in the one before."""

    functions: tuple[str, ...]


@dataclass(frozen=True)
class Library(Code):
    outside: tuple[str, ...] = ()
    """The functions of another binary, at the same path outside the role's mount namespace."""


@dataclass(frozen=True)
class Jit(Code):
    foreign: bool = False
    """Whether its /tmp/perf-PID.map belongs to another user."""


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str
    text: str
    """The YAML, which goes into the bundle."""
    record: tuple[Options, ...]
    """One entry for each recorder that runs at the same time."""
    rules: tuple[str, ...] = ()
    """Rules that must find something to examine. All the others apply too."""

    before: tuple[Step, ...] = ()
    hold: tuple[str, ...] = ()
    """The recorder's /proc scan is held when it reaches one of these, while `held` runs."""
    held: tuple[Step, ...] = ()
    paused: tuple[Step, ...] = ()
    """Steps that run while the recorder is stopped and drains nothing."""
    during: tuple[Step, ...] = ()

    workload: bool | None = None
    """None: there is one only for a recorder that cannot be stopped without."""
    workload_starts: bool = True
    workload_status: int = 0
    stop: str = ""
    """The signal that ends the recording, if the workload's end does not."""
    warns: str = ""

    unprivileged: bool = False
    pid_namespace: bool = False
    sysctls: dict[str, str] = field(default_factory=dict)
    modules: tuple[str, ...] = ()
    perfconfig: str | None = None
    foreign_perfconfig: bool = False

    in_container: bool = False
    """Whether the stage, and so the recorder and every actor, is inside a container."""
    show: tuple[str, ...] = ()
    """Which of TOOLS run after the recording."""
    force: bool = False

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.before + self.held + self.paused + self.during

    def as_staged(self, with_engine: bool) -> "Scenario":
        """With each sandbox replaced by what it is on this kind of target."""

        def staged(steps: tuple[Step, ...]) -> tuple[Step, ...]:
            return tuple(s.as_staged(with_engine) if isinstance(s, Sandbox) else s for s in steps)

        return replace(
            self,
            before=staged(self.before),
            held=staged(self.held),
            paused=staged(self.paused),
            during=staged(self.during),
        )

    @property
    def code(self) -> list[Code]:
        return [step for step in self.steps if isinstance(step, Code)]

    @property
    def needs_engine(self) -> bool:
        return self.in_container or any(isinstance(step, Container) for step in self.steps)

    @property
    def can_use_engine(self) -> bool:
        confined = self.needs_vm or self.pid_namespace
        return not confined and self.as_staged(with_engine=True).needs_engine

    @property
    def needs_vm(self) -> bool:
        """Whether it changes the machine, which is never done to the user's own."""
        return bool(self.sysctls or self.modules)

    @property
    def needs_control(self) -> bool:
        return self.workload is False or len(self.record) > 1 or bool(self.paused)

    @property
    def features(self) -> set[str]:
        """What a recorder must support to take part."""
        abilities = {
            "workload": self.workload,
            "control": self.needs_control,
            "perfconfig": self.perfconfig is not None,
            "force": self.force,
        }
        flags = {feature for options in self.record for feature, _ in options.pairs}
        return flags | {feature for feature, needed in abilities.items() if needed}
