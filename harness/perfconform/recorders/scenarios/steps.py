"""Reading a scenario's steps, and refusing those that no task could carry out."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from perfconform.common.text import as_text, quoted
from perfconform.common.yamlfile import Fields, Value, suggestion
from perfconform.recorders.scenarios import model
from perfconform.recorders.scenarios.model import HOST, MAX_NAME, SLOTS, STAGE, Step

BACKINGS = ("anonymous", "file", "elf", "memfd", "overlayfs", "hugetlbfs", "huge-anonymous")
_IN_A_FOLDER = ("file", "elf", "overlayfs", "hugetlbfs")
_NAMESPACES = (*SLOTS, "time")
_SHARED_WITH_CONTAINERS = ("pid", "net", "ipc")
_SHARED_WITH_HOST = (*_SHARED_WITH_CONTAINERS, "uts", "cgroup")
_MOST_FUNCTIONS = 4


@dataclass
class _Role:
    leader: str
    inert: str = ""
    """Why it takes no more steps, if it does not."""
    exited: bool = False
    container: model.Container | None = None
    own_mounts: bool = False
    """Whether it has left the stage's mount namespace."""


class Script:
    """Reads steps in the order in which they run, keeping track of who exists."""

    def __init__(self) -> None:
        self.roles = {STAGE: _Role(STAGE)}
        self._containers: set[str] = set()
        self._function_names: set[str] = set()

    def add(self, role: str) -> None:
        self.roles[role] = _Role(role)

    def read(self, values: list[Value], *, recording: bool) -> tuple[Step, ...]:
        return tuple(step for value in values for step in self._steps(value, recording))

    def living(self, value: Value, role: str | None = None) -> str:
        role = value.text() if role is None else role
        if role not in self.roles:
            value.fail(f"there is no role {quoted(role)} yet{suggestion(role, self.roles)}")
        if self.roles[role].exited:
            value.fail(f"{role} has exited by now")
        return role

    def _acting(self, value: Value) -> str:
        role = self.living(value)
        if self.roles[role].inert:
            value.fail(f"{role} {self.roles[role].inert}, and can only exit")
        return role

    def _steps(self, value: Value, recording: bool) -> Iterator[Step]:
        given = value.fields()
        verbs = [key for key in given if key in _VERBS]
        if len(verbs) > 1:
            given[verbs[1]].fail(f"{verbs[0]} and {verbs[1]} are two steps; start each with a dash")
        if not verbs:
            word = next(iter(given), "")
            value.fail(f"unknown step {quoted(word)}{suggestion(word, _VERBS)}")
        if verbs == ["crowd"] and recording:
            value.fail("a crowd belongs under `before`")
        read, keys = _VERBS[verbs[0]]
        yield from read(self, given[verbs[0]], value.fields([*verbs, *keys]))

    def _new(self, value: Value, creator: str = STAGE, leader: str | None = None) -> str:
        role = value.text()
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", role):
            value.fail(f"a role is letters, digits, - and _; give {quoted(role)} as its `name`")
        if role in self.roles or role == model.WORKLOAD:
            value.fail(f"the role {role} is taken")
        self.roles[role] = replace(self.roles[creator], leader=leader or role)
        return role

    def _named(self, role: str, fields: Fields) -> Step:
        return model.Rename(
            role, _task_name(fields["name"]) if "name" in fields else role[:MAX_NAME]
        )

    def _threads(self, role: str) -> list[str]:
        leader = self.roles[role].leader
        return [name for name, own in self.roles.items() if own.leader == leader and not own.exited]

    def _process(self, value: Value, fields: Fields) -> Iterator[Step]:
        parent = self._acting(fields["parent"]) if "parent" in fields else STAGE
        namespaces = tuple(v.choice(_NAMESPACES, "namespace") for v in fields.each("namespaces"))
        if namespaces:
            self._require_admin(value, parent)
        role = self._new(value, parent)
        self.roles[role].own_mounts |= "mnt" in namespaces
        yield model.Process(role, parent, namespaces)
        yield self._named(role, fields)

    def _thread(self, value: Value, fields: Fields) -> Iterator[Step]:
        creator = self._acting(fields["in"])
        role = self._new(value, creator, self.roles[creator].leader)
        yield model.Thread(role, creator)
        yield self._named(role, fields)

    def _crowd(self, value: Value, fields: Fields) -> Iterator[Step]:
        yield from self._process(value, fields)
        processes = fields["processes"].integer(1, 10_000)
        in_vm = fields.get("processes-in-vm", fields["processes"]).integer(1, 10_000)
        yield model.Crowd(value.text(), processes, in_vm, fields["threads"].integer(1, 10_000))

    def _rename(self, value: Value, fields: Fields) -> Iterator[Step]:
        times = fields["times"].integer(1, 100_000) if "times" in fields else 1
        yield model.Rename(self._acting(value), _task_name(fields["to"]), times)

    def _unshare(self, value: Value, fields: Fields) -> Iterator[Step]:
        role = self._acting(value)
        kinds = tuple(
            kind.choice((*_NAMESPACES, "fs"), "namespace") for kind in fields["namespaces"].each()
        )
        if not kinds:
            fields["namespaces"].fail("namespaces is empty")
        if "user" in kinds and len(self._threads(role)) > 1:
            value.fail(f"{role} has other threads, so the kernel gives it no new user namespace")
        self._require_admin(value, role)
        self.roles[role].own_mounts |= "mnt" in kinds
        yield model.Unshare(role, kinds)

    def _setns(self, value: Value, fields: Fields) -> Iterator[Step]:
        role = self._acting(value)
        kind = fields["namespace"].choice(SLOTS, "namespace")
        if kind in ("user", "mnt") and len(self._threads(role)) > 1:
            value.fail(f"{role} has other threads, so it cannot join another {kind} namespace")
        self._require_host(value, "join a namespace")
        other = self.living(fields["of"])
        if kind == "mnt":
            self.roles[role].own_mounts = self.roles[other].own_mounts
        yield model.Setns(role, kind, other)

    def _exec(self, value: Value, fields: Fields) -> Iterator[Step]:
        role = self._acting(value)
        if self._threads(role) != [self.roles[role].leader]:
            value.fail(f"{role} has other threads; only a process with one thread can exec here")
        self.roles[role].inert = "has called exec"
        yield model.Exec(role, _file_name(fields["name"]))

    def _exit(self, value: Value, fields: Fields) -> Iterator[Step]:
        role = self.living(value)
        if role in (STAGE, model.WORKLOAD):
            value.fail(f"{role} lives until the recording ends")
        for name, other in self.roles.items():
            held = other.container and role in (other.container.role, _pids_of(other.container))
            if held and name != role and not other.exited:
                value.fail(f"{name} would end with the container {role}; let it exit first")
        self.roles[role].exited = True
        yield model.Exit(role)

    def _map(self, value: Value, fields: Fields) -> Iterator[Step]:
        backing = "file" if "name" in fields else "anonymous"
        if "backing" in fields:
            backing = fields["backing"].choice(BACKINGS, "backing")
        protection = fields.text("protection", "r-x")
        if not re.fullmatch(r"[r-][w-][x-]", protection):
            fields["protection"].fail("protection is three characters, such as r-x or rw-")
        fitting = {
            "name": "anonymous" not in backing,
            "offset": "anonymous" not in backing,
            "deleted": backing in _IN_A_FOLDER,
            "path-length": backing == "file",
        }
        for key in fields.keys() & fitting:
            if not fitting[key]:
                fields[key].fail(f"{key} does not apply to a map whose backing is {backing}")
        if fitting["name"]:
            self._require_host(value, "map a file")
        yield model.Map(
            self._acting(value),
            backing,
            _file_name(fields["name"]) if fitting["name"] else "",
            protection,
            fields.boolean("shared"),
            fields.boolean("deleted"),
            fields["pages"].integer(1, 1024) if "pages" in fields else 2,
            fields["offset"].integer(0, 1024) if "offset" in fields else 0,
            fields["path-length"].integer(1024, 16384) if "path-length" in fields else 0,
        )

    def _pin(self, value: Value, fields: Fields) -> Iterator[Step]:
        yield model.Pin(self._acting(value), fields["cpu"].integer(0, 8191))

    def _spin(self, value: Value, fields: Fields) -> Iterator[Step]:
        yield model.Spin(self._acting(value), fields["milliseconds"].integer(1, 10_000))

    def _container(self, value: Value, fields: Fields) -> Iterator[Step]:
        kinds = [kind for kind in _SHARED_WITH_HOST if kind in fields]
        shares = tuple((kind, self._sharer(fields[kind])) for kind in kinds)
        role = self._new(value)
        if role == HOST:
            value.fail(f"a container cannot be called {HOST}")
        step = model.Container(role, shares, fields.boolean("admin"))
        self.roles[role] = _Role(role, container=step, own_mounts=True)
        self._containers.add(role)
        yield step
        yield self._named(role, fields)

    def _sharer(self, value: Value) -> str:
        if value.text() == HOST:
            return HOST
        if value.key not in _SHARED_WITH_CONTAINERS:
            value.fail(f"Docker shares a {value.key} namespace only with the {HOST}")
        return self._running_container(value)

    def _running_container(self, value: Value) -> str:
        role = self.living(value)
        if role not in self._containers:
            value.fail(f"{role} is not a container")
        return role

    def _require_admin(self, value: Value, role: str) -> None:
        if (container := self.roles[role].container) and not container.admin:
            value.fail("to make a namespace, a container needs `admin: true`")

    def _require_host(self, value: Value, wish: str) -> None:
        """The actor opens what it needs through this machine's /proc."""
        container = self.roles[self._acting(value)].container
        if container and not (container.admin and _pids_of(container) == HOST):
            value.fail(f"to {wish}, a container needs `pid: host` and `admin: true`")

    def _enter(self, value: Value, fields: Fields) -> Iterator[Step]:
        container = self._running_container(fields["in"])
        role = self._new(value)
        self.roles[role] = _Role(role, container=self.roles[container].container, own_mounts=True)
        yield model.Enter(role, container)
        yield self._named(role, fields)

    def _sandbox(self, value: Value, fields: Fields) -> Iterator[Step]:
        role = self._new(value)
        self.roles[role] = _Role(role, container=model.Container(role), own_mounts=True)
        yield model.Sandbox(role)
        yield self._named(role, fields)

    def _library(self, value: Value, fields: Fields) -> Iterator[Step]:
        role, functions = self._hidden(value), self._functions(fields["functions"])
        outside = self._functions(fields["outside"]) if "outside" in fields else ()
        yield model.Library(role, functions, outside)

    def _jit(self, value: Value, fields: Fields) -> Iterator[Step]:
        role, functions = self._hidden(value), self._functions(fields["functions"])
        yield model.Jit(role, functions, fields.boolean("foreign"))

    def _hidden(self, value: Value) -> str:
        role = self._acting(value)
        if not self.roles[role].own_mounts:
            value.fail(
                f"{role} needs a mount namespace of its own; start it with `sandbox: {role}`"
            )
        return role

    def _functions(self, value: Value) -> tuple[str, ...]:
        if not 1 <= len(value.each()) <= _MOST_FUNCTIONS:
            value.fail(f"{value.key} takes 1 to {_MOST_FUNCTIONS} names")
        for name in value.each():
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name.text()):
                name.fail(f"a function's name is letters, digits and _, not {quoted(name.text())}")
            if name.text() in self._function_names:
                name.fail(f"there is already a function {name.text()}")
            self._function_names.add(name.text())
        return tuple(name.text() for name in value.each())


_VERBS: dict[str, tuple[Callable[[Script, Value, Fields], Iterator[Step]], tuple[str, ...]]] = {
    "process": (Script._process, ("parent", "name", "namespaces")),
    "thread": (Script._thread, ("in", "name")),
    "crowd": (Script._crowd, ("processes", "processes-in-vm", "threads")),
    "rename": (Script._rename, ("to", "times")),
    "unshare": (Script._unshare, ("namespaces",)),
    "setns": (Script._setns, ("namespace", "of")),
    "exec": (Script._exec, ("name",)),
    "exit": (Script._exit, ()),
    "map": (
        Script._map,
        ("backing", "name", "protection", "shared", "deleted", "pages", "offset", "path-length"),
    ),
    "pin": (Script._pin, ("cpu",)),
    "spin": (Script._spin, ("milliseconds",)),
    "container": (Script._container, ("name", "admin", *_SHARED_WITH_HOST)),
    "enter": (Script._enter, ("in", "name")),
    "sandbox": (Script._sandbox, ("name",)),
    "library": (Script._library, ("functions", "outside")),
    "jit": (Script._jit, ("functions", "foreign")),
}


def _pids_of(container: model.Container) -> str:
    """Whose pid namespace it is in."""
    return dict(container.shares).get("pid", container.role)


def _name(value: Value) -> bytes:
    """Text, or `{hex: ...}` for bytes that are not UTF-8."""
    try:
        if value.is_mapping:
            name = bytes.fromhex(value.fields(["hex"])["hex"].text())
        else:
            name = value.text().encode(errors="surrogateescape")
    except ValueError:
        value.fail("write bytes as pairs of hex digits, such as {hex: ff fe}")
    if b"\0" in name:
        value.fail("a name cannot hold a NUL byte")
    return name


def _task_name(value: Value) -> str:
    name = _name(value)
    if len(name) > MAX_NAME:
        value.fail(f"{quoted(name)} has {len(name)} bytes, and a task's name holds {MAX_NAME}")
    return as_text(name)


def _file_name(value: Value) -> str:
    name = _name(value)
    if b"/" in name or name in (b"", b".", b"..") or len(name) > 240:
        value.fail(f"{quoted(name)} is not a file name of 1 to 240 bytes without a slash")
    return as_text(name)
