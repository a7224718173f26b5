"""The steps of a task's life: its birth, its name, its namespaces, where it runs, and its end."""

from collections.abc import Iterator
from dataclasses import replace

from perfconform.common.text import as_bytes, as_text
from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence.conditions import SLOTS, STAGE, WORKLOAD
from perfconform.perfdata import RecordType
from perfconform.recorders.scenarios.script import MAX_NAME, ODD_NAMES, Script, file_name, task_name
from perfconform.recorders.scenarios.steps.base import Step
from perfconform.recorders.scenarios.world import CHILDREN, World

NAMESPACES = (*SLOTS, "time")

_MOST_IDLE_THREADS = 100_000


class Birth(Step):
    records = RecordType.FORK, RecordType.NAMESPACES
    weight, usual, examples = 3, ("parent",), {"name": ODD_NAMES}
    parent: str

    @property
    def performer(self) -> str:
        return self.parent

    def apply(self, world: World) -> None:
        parent = world[self.parent]
        namespaces = parent.namespaces | {"pid": parent.namespaces[CHILDREN]}
        world[self.role] = replace(parent, namespaces=namespaces)


class Process(Birth, verb="process", keys="parent name namespaces"):
    namespaces: tuple[str, ...] = ()

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        parent = (
            script.acting(fields["parent"]) if "parent" in fields else script.acting(role, STAGE)
        )
        namespaces = tuple(v.choice(NAMESPACES, "namespace") for v in fields.each("namespaces"))
        if namespaces:
            script.require_admin(role, parent)
        child = script.new(role, script.roles[parent])
        script.roles[child].own_mounts |= "mnt" in namespaces
        return named(cls(child, parent, namespaces), fields)

    def apply(self, world: World) -> None:
        super().apply(world)
        own = world[self.role].namespaces
        own |= {kind: world.new_namespace() for kind in self.namespaces}
        own[CHILDREN] = own["pid"]


class Thread(Birth, verb="thread", keys="in name"):
    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        creator = script.acting(fields["in"])
        own = script.roles[creator]
        return named(cls(script.new(role, own, own.leader), creator), fields)


class Crowd(Step, verb="crowd", keys="processes processes-in-vm threads"):
    """The role gets children that do nothing but exist."""

    weight = 0.1
    processes: int
    processes_in_vm: int
    threads: int

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        if script.recording:
            fields.owner.fail("a crowd belongs under `before`")
        yield from Process.read(script, role, fields)
        processes = fields["processes"].integer(1, 10_000)
        in_vm = fields.get("processes-in-vm", fields["processes"]).integer(1, 10_000)
        threads = fields["threads"].integer(1, 10_000)
        script.idle_threads += max(processes, in_vm) * threads
        if script.idle_threads > _MOST_IDLE_THREADS:
            fields.owner.fail(
                f"the crowds have {script.idle_threads} threads in all, "
                f"and a scenario may have {_MOST_IDLE_THREADS}"
            )
        yield cls(role.text(), processes, in_vm, threads)


class Rename(Step, verb="rename", keys="to times"):
    records = (RecordType.COMM,)
    weight, examples = 4, {"to": ODD_NAMES}
    name: str
    times: int = 1

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        times = fields["times"].integer(1, 100_000) if "times" in fields else 1
        yield cls(script.acting(role), task_name(fields["to"]), times)

    @property
    def amount(self) -> int:
        return self.times

    def apply(self, world: World) -> None:
        world[self.role].name = self.name


def named(birth: Step, fields: Fields) -> Iterator[Step]:
    """A new actor's first step is to name itself."""
    yield birth
    yield Rename(
        birth.role, task_name(fields["name"]) if "name" in fields else birth.role[:MAX_NAME]
    )


class Exec(Step, verb="exec", keys="name takes-steps"):
    records = RecordType.COMM, RecordType.MMAP2
    weight, usual, examples = 4, ("takes-steps",), {"name": ODD_NAMES}
    name: str
    takes_steps: bool = False

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        own = script.roles[name := script.acting(role)]
        if script.threads(name) != [own.leader]:
            role.fail(f"{name} has other threads; only a process with one thread can exec here")
        takes_steps = fields.boolean("takes-steps")
        own.inert = "" if takes_steps else "has called exec"
        own.has_routines = False
        yield cls(name, file_name(fields["name"]), takes_steps)

    def apply(self, world: World) -> None:
        world[self.role].name = as_text(as_bytes(self.name)[:MAX_NAME])


class Exit(Step, verb="exit"):
    records = (RecordType.EXIT,)

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        leaving = script.living(role)
        if leaving in (STAGE, WORKLOAD):
            role.fail(f"{leaving} lives until the recording ends")
        for name, other in script.roles.items():
            if leaving in (other.container, other.pids_of) and name != leaving and not other.exited:
                role.fail(f"{name} would end with the container {leaving}; let it exit first")
        script.roles[leaving].exited = True
        yield cls(leaving)

    def apply(self, world: World) -> None:
        world[self.role].container = None


class Pin(Step, verb="pin", keys="cpu"):
    weight, examples = 1, {"cpu": (0, 1)}
    cpu: int

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        yield cls(script.acting(role), fields["cpu"].integer(0, 8191))


class Spin(Step, verb="spin", keys="milliseconds"):
    weight, examples = 0.2, {"milliseconds": (1, 25)}
    milliseconds: int

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        yield cls(script.acting(role), fields["milliseconds"].integer(1, 10_000))

    @property
    def amount(self) -> int:
        return self.milliseconds


class Unshare(Step, verb="unshare", keys="namespaces"):
    records = (RecordType.NAMESPACES,)
    namespaces: tuple[str, ...]

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        name = script.acting(role)
        kinds = tuple(
            v.choice((*NAMESPACES, "fs"), "namespace") for v in fields["namespaces"].each()
        )
        if not kinds:
            fields["namespaces"].fail("namespaces is empty")
        if "user" in kinds and len(script.threads(name)) > 1:
            role.fail(f"{name} has other threads, so the kernel gives it no new user namespace")
        script.require_admin(role, name)
        script.roles[name].own_mounts |= "mnt" in kinds
        yield cls(name, kinds)

    def apply(self, world: World) -> None:
        for kind in self.namespaces:
            world.join(self.role, kind, world.new_namespace())


class Setns(Step, verb="setns", keys="namespace of"):
    records = (RecordType.NAMESPACES,)
    namespace: str
    other: str

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        name = script.acting(role)
        kind = fields["namespace"].choice(SLOTS, "namespace")
        if kind in ("user", "mnt") and len(script.threads(name)) > 1:
            role.fail(f"{name} has other threads, so it cannot join another {kind} namespace")
        script.require_host(role, "join a namespace")
        other = script.living(fields["of"])
        if kind == "mnt":
            script.roles[name].own_mounts = script.roles[other].own_mounts
        yield cls(name, kind, other)

    def apply(self, world: World) -> None:
        world.join(self.role, self.namespace, world[self.other].namespaces[self.namespace])
