"""Who exists while a scenario's steps are read, so that one that no task could take is refused."""

import re
from dataclasses import dataclass, field, replace

from perfconform.common.text import as_text, quoted
from perfconform.common.yamlfile import Value, suggestion
from perfconform.evidence.conditions import HOST, STAGE, WORKLOAD

MAX_NAME = 15

ODD_NAMES = (
    *("same", "same", "x", "fifteen-letters", "eight-ch", "seven-c", "", " leading", "trailing "),
    *("two words", "two\nlines", "back\\slash", "tab\there", "a) S 1 (b", "Tgid: 1", "%s%n"),
    *("\udcff\udcfe", "gr\u00fc\u00df", "kworker/0:1", "[heap]", "x (deleted)"),
    "longer-than-a-task-name",
)
"""For `explore`. Each step refuses those that do not suit it."""


@dataclass
class Role:
    leader: str
    inert: str = ""
    """Why it takes no more steps, if it does not."""
    exited: bool = False
    own_mounts: bool = False
    """Whether it has left the stage's mount namespace."""
    container: str = ""
    """The role that started the container that it is in."""
    pids_of: str = ""
    """In a container: the container whose pid namespace it has, or HOST."""
    admin: bool = True
    """Whether it may make and join namespaces."""
    has_routines: bool = False


@dataclass
class Script:
    roles: dict[str, Role] = field(default_factory=lambda: {STAGE: Role(STAGE)})
    recording: bool = False
    """Whether the recorder has started."""
    idle_threads: int = 0
    """How many the crowds have."""
    containers: set[str] = field(default_factory=set)
    function_names: set[str] = field(default_factory=set)
    programs: dict[str, str] = field(default_factory=dict)
    """Each BPF program, with the role that holds it until it is unloaded."""
    libraries: dict[str, tuple[str, tuple[str, ...]]] = field(default_factory=dict)
    """The file name and the functions of each role's last library."""

    def living(self, value: Value, role: str | None = None) -> str:
        role = value.text() if role is None else role
        if role not in self.roles:
            value.fail(f"there is no role {quoted(role)} yet{suggestion(role, self.roles)}")
        if self.roles[role].exited:
            value.fail(f"{role} has exited by now")
        return role

    def acting(self, value: Value, role: str | None = None) -> str:
        role = self.living(value, role)
        if self.roles[role].inert:
            value.fail(f"{role} {self.roles[role].inert}, and can only exit")
        return role

    def new(self, value: Value, like: Role, leader: str | None = None) -> str:
        role = value.text()
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", role):
            value.fail(f"a role is letters, digits, - and _; give {quoted(role)} as its `name`")
        if role in self.roles or role == WORKLOAD:
            value.fail(f"the role {role} is taken")
        self.roles[role] = replace(like, leader=leader or role)
        return role

    def threads(self, role: str) -> list[str]:
        leader = self.roles[role].leader
        return [name for name, own in self.roles.items() if own.leader == leader and not own.exited]

    def require_admin(self, value: Value, role: str) -> None:
        if not self.roles[role].admin:
            value.fail("to make a namespace, a container needs `admin: true`")

    def require_host(self, value: Value, wish: str) -> None:
        """The actor opens what it needs through this machine's /proc."""
        own = self.roles[self.acting(value)]
        if own.container and not (own.admin and own.pids_of == HOST):
            value.fail(f"to {wish}, a container needs `pid: host` and `admin: true`")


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


def task_name(value: Value) -> str:
    name = _name(value)
    if len(name) > MAX_NAME:
        value.fail(f"{quoted(name)} has {len(name)} bytes, and a task's name holds {MAX_NAME}")
    return as_text(name)


def file_name(value: Value) -> str:
    name = _name(value)
    if b"/" in name or name in (b"", b".", b"..") or len(name) > 240:
        value.fail(f"{quoted(name)} is not a file name of 1 to 240 bytes without a slash")
    return as_text(name)
