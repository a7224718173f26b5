"""What the guest agent saw. These classes are the schema of a bundle's `evidence.json`.

Process ids are those of the recorder's pid namespace. Names and paths are file-system text:
bytes that are not UTF-8 are kept as surrogates.
"""

from dataclasses import dataclass, field

from perfconform.evidence.bpf import Program
from perfconform.evidence.hardware import Hardware
from perfconform.evidence.series import Sampling, Series

Namespace = tuple[int, int]
"""The device and inode of a /proc/PID/ns link, or zeroes where the task has none."""

LAZY_SYNTHESIS = "lazy-synthesis"
"""The recorder describes a task only once it has a sample of it."""
TAIL_SYNTHESIS = "tail-synthesis"
"""The recorder describes the tasks that exist when the recording ends."""
DESIGNS = (LAZY_SYNTHESIS, TAIL_SYNTHESIS)


@dataclass(frozen=True)
class Task:
    pid: int
    tid: int
    ppid: int
    name: str
    zombie: bool
    kernel: bool
    namespaces: tuple[Namespace, ...]


@dataclass(frozen=True)
class Mapping:
    start: int
    end: int
    permissions: str
    """As in /proc/PID/maps: `r-xp`."""
    offset: int
    major: int
    minor: int
    inode: int
    path: str
    build_id: str = ""
    generation: int | None = None
    """The inode's generation, where the file system tells."""
    huge: bool = False


@dataclass(frozen=True)
class AddressSpace:
    pid: int
    maps: tuple[Mapping, ...]


@dataclass(frozen=True)
class Snapshot:
    """/proc at one moment."""

    tasks: tuple[Task, ...] = ()
    spaces: tuple[AddressSpace, ...] = ()
    last_pid: int = 0
    """The id that the kernel gave out last."""


@dataclass(frozen=True)
class Act:
    """One step that was carried out, and the task's state after it (before it, for an exit)."""

    verb: str
    """The step's, as the release that wrote it spelled it."""
    role: str
    performer: str
    phase: str
    """`before`, `held`, `paused`, `during` or `watched`."""
    task: Task
    began: int
    ended: int
    """CLOCK_MONOTONIC, in nanoseconds."""
    cpus: tuple[int, ...] = ()
    """Where the performer was allowed to run."""
    times: int = 1
    """How often it renamed itself, or how many milliseconds it spun, or each sleep took."""
    maps: tuple[Mapping, ...] = ()
    """The maps that the step made; for a spin, the code that it could run."""
    series: Series | None = None


@dataclass(frozen=True)
class Session:
    """One recorder's life."""

    argv: tuple[str, ...]
    options: tuple[tuple[str, str], ...]
    """The features that `argv` asks for, with their values."""
    pid: int
    status: int | None
    """Its exit status, minus the signal that ended it, or None if it had to be killed."""
    stopped_by: int = 0
    """The signal that the agent sent to end it."""
    trouble: str = ""
    """What the agent waited for in vain."""
    permitted: bool = True
    """Whether the kernel lets the recorder's user do what was asked."""
    started: int = 0
    ready: int = 0
    """CLOCK_MONOTONIC before it was started, and after it had shown that it was ready."""
    design: tuple[str, ...] = ()
    """Those of `DESIGNS` that the recorder's profile declares."""


@dataclass(frozen=True)
class Container:
    """A container as the engine described it, once the steps were over."""

    role: str
    id: str
    settings: dict[str, str]
    """For each kind of namespace, the mode that `docker inspect` shows."""
    host: tuple[Namespace, ...]
    """What `host` means to this engine: the namespaces of the process that started it."""
    threads: tuple[int, ...]
    """The threads that `docker top` lists."""


@dataclass(frozen=True)
class Function:
    """Code with a name, in an actor's memory."""

    role: str
    name: str
    start: int
    end: int


@dataclass(frozen=True)
class View:
    """One run of `report` or `top`."""

    tool: str
    argv: tuple[str, ...]
    status: int | None
    """As for a `Session`."""


@dataclass(frozen=True)
class Module:
    name: str
    address: int
    size: int
    build_id: str = ""
    text: int = 0
    """On s390x, where its code starts, after a table of addresses."""


@dataclass(frozen=True)
class KernelImage:
    """A kernel as its /proc/kallsyms and /proc/modules describe it."""

    symbols: dict[str, int] = field(default_factory=dict)
    modules: tuple[Module, ...] = ()
    pid: int = -1
    """For a guest, the process that runs it."""
    build_id: str = ""


@dataclass(frozen=True)
class Machine:
    hostname: str
    release: str
    architecture: str
    cpus_online: int
    cpus_present: int
    memory_kib: int


@dataclass(frozen=True)
class Evidence:
    machine: Machine
    lacking: str = ""
    """What the kernel or machine lacks, if the scenario could not run for that reason."""
    error: str = ""
    """What went wrong in the agent, if anything did."""
    stage: str = ""
    """The agent's working folder, which holds the scenario's files."""
    pid_namespace: bool = False
    """Whether the recorder ran in a pid namespace, where outside tasks have pid 0."""
    kernel: KernelImage = KernelImage()
    kernel_hidden: bool = False
    """Whether /proc/kallsyms shows the recorder's user no addresses."""
    guests: tuple[KernelImage, ...] = ()
    hardware: tuple[Hardware, ...] = ()
    """As it was before the recording, and after if that differs. Only where a rule needs it."""
    commands: tuple[tuple[str, ...], ...] = ()
    """With `hardware`: for each process of the recorders, its executable and its arguments."""
    programs: tuple[Program, ...] = ()
    before: Snapshot = Snapshot()
    """Just before the first recorder started."""
    live: Snapshot = Snapshot()
    """Once every recorder had finished its scan."""
    ps: str = ""
    """The output of `ps axH`, taken after `before`."""
    ps_pid: int = 0
    scan_held: bool = False
    acts: tuple[Act, ...] = ()
    sessions: tuple[Session, ...] = ()
    bystanders: bool = False
    """Whether the recorder also saw the machine's own tasks, which the evidence leaves out."""
    containers: tuple[Container, ...] = ()
    functions: tuple[Function, ...] = ()
    views: tuple[View, ...] = ()
    sampling: Sampling = field(default_factory=Sampling)
    recorder_time: int = 0
    """Nanoseconds that the agent waited for the recorders and their tools. No rule reads it."""
