"""The steps that start containers, and processes in them."""

from collections.abc import Iterator
from dataclasses import replace

from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence.conditions import ENTRY_POINT, HOST, SLOTS, STAGE
from perfconform.recorders.scenarios.script import Role, Script
from perfconform.recorders.scenarios.steps.base import Step
from perfconform.recorders.scenarios.steps.tasks import Exec, Process, named
from perfconform.recorders.scenarios.world import CHILDREN, OF_HOST, State, World

_SHARED_WITH_CONTAINERS = ("pid", "net", "ipc")
_SHARED_WITH_HOST = (*_SHARED_WITH_CONTAINERS, "uts", "cgroup")


class ByEngine(Step):
    """A process that Docker starts. What it does before its last exec is the runtime's affair."""

    records = Exec.records
    weight, examples = 0.5, dict.fromkeys(_SHARED_WITH_HOST, (HOST,))

    def _start(self, world: World, container: str, namespaces: dict[str, int]) -> None:
        world[self.role] = State(ENTRY_POINT, namespaces | {CHILDREN: namespaces["pid"]}, container)


class Container(ByEngine, verb="container", keys="name admin pid net ipc uts cgroup"):
    """The role is the container's first process."""

    shares: tuple[tuple[str, str], ...] = ()
    """Kinds of namespace, each with HOST or the role of another container."""
    admin: bool = False

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        shares = {
            kind: _sharer(script, fields[kind]) for kind in _SHARED_WITH_HOST if kind in fields
        }
        name = _new_container(script, role, shares.get("pid"), fields.boolean("admin"))
        if name == HOST:
            role.fail(f"a container cannot be called {HOST}")
        script.containers.add(name)
        return named(cls(name, tuple(shares.items()), fields.boolean("admin")), fields)

    def apply(self, world: World) -> None:
        own = {slot: world.new_namespace() for slot in SLOTS}
        for slot, other in (("user", HOST), *self.shares):
            own[slot] = OF_HOST if other == HOST else world[other].namespaces[slot]
        self._start(world, self.role, own)


class Enter(ByEngine, verb="enter", keys="in name"):
    """`docker exec`."""

    container: str

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        container = _running(script, fields["in"])
        like = replace(script.roles[container], inert="", own_mounts=True, has_routines=False)
        return named(cls(script.new(role, like), container), fields)

    def apply(self, world: World) -> None:
        self._start(world, self.container, world[self.container].namespaces)


class Sandbox(Step, verb="sandbox", keys="name"):
    """A container where there is an engine, and elsewhere a process that is as well hidden."""

    weight = 0.1

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        script.acting(role, STAGE)  # which forks it, where there is no engine
        return named(cls(_new_container(script, role, None, admin=False)), fields)

    def resolved(self, with_engine: bool) -> Step:
        return Container(self.role) if with_engine else Process(self.role, STAGE, ("mnt", "pid"))


def _new_container(script: Script, role: Value, pids_of: str | None, admin: bool) -> str:
    name = role.text()
    like = Role(name, own_mounts=True, container=name, pids_of=pids_of or name, admin=admin)
    return script.new(role, like)


def _sharer(script: Script, value: Value) -> str:
    if value.text() == HOST:
        return HOST
    if value.key not in _SHARED_WITH_CONTAINERS:
        value.fail(f"Docker shares a {value.key} namespace only with the {HOST}")
    return _running(script, value)


def _running(script: Script, value: Value) -> str:
    role = script.living(value)
    if role not in script.containers:
        value.fail(f"{role} is not a container")
    return role
