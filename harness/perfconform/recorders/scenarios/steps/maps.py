"""The steps that map memory: a plain map, or code with names for `report` and `top` to find."""

import re
from collections.abc import Iterator

from perfconform.common.text import as_bytes, quoted
from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence.schema import Act
from perfconform.perfdata import RecordType
from perfconform.recorders.scenarios.script import ODD_NAMES, Script, file_name
from perfconform.recorders.scenarios.steps.base import Step

BACKINGS = ("anonymous", "file", "elf", "memfd", "overlayfs", "hugetlbfs", "huge-anonymous")
_IN_A_FOLDER = ("file", "elf", "overlayfs", "hugetlbfs")
_MAP_EXAMPLES: dict[str, tuple[str | int, ...]] = {
    "name": ODD_NAMES,
    "protection": ("r-x", "rwx", "--x", "rw-", "r--"),
    "path-length": (1024, 4087, 4088, 4095, 4096),
}


class Map(Step, verb="map", keys="backing name protection shared deleted pages offset path-length"):
    records = (RecordType.MMAP2,)
    weight, usual, examples = 4, ("name",), _MAP_EXAMPLES
    backing: str
    name: str
    protection: str
    shared: bool
    deleted: bool
    pages: int
    offset: int
    path_length: int

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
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
            script.require_host(role, "map a file")
        yield cls(
            script.acting(role),
            backing,
            file_name(fields["name"]) if fitting["name"] else "",
            protection,
            fields.boolean("shared"),
            fields.boolean("deleted"),
            fields["pages"].integer(1, 1024) if "pages" in fields else 2,
            fields["offset"].integer(0, 1024) if "offset" in fields else 0,
            fields["path-length"].integer(1024, 16384) if "path-length" in fields else 0,
        )

    def contradictions(self, act: Act) -> Iterator[str]:
        for mapping in act.maps:
            path = mapping.path.removesuffix(" (deleted)") if self.deleted else mapping.path
            agrees = (
                mapping.permissions == self.protection + ("s" if self.shared else "p")
                and self.name in path
                and self.path_length in (0, len(as_bytes(path)))
            )
            if not agrees:
                yield f"/proc shows {act.role}'s map as {mapping.permissions} {quoted(path[:200])}"


_MOST_FUNCTIONS = 4


class Code(Step):
    """From now on the role spins in these functions, in each half as long as in the one before."""

    records = (RecordType.MMAP2,)
    weight = 0.3
    functions: tuple[str, ...]
    hidden: bool
    """Whether their names can be found only in the role's own mount namespace."""

    @property
    def names(self) -> tuple[str, ...]:
        """The functions that the evidence lists for the step, in its order."""
        return self.functions


class InFile(Code):
    file: str


class Library(
    InFile, verb="library", keys="functions outside file caller shifted replaces id-size"
):
    outside: tuple[str, ...]
    """The functions of another binary, at the same path outside the role's mount namespace."""
    caller: str
    """A recursive function, through which the role calls the first of `functions`."""
    shifted: bool
    """Whether the code's address in the ELF file differs from its offset."""
    replaces: bool
    """Whether it is mapped over the role's last library."""
    id_size: int
    """How many bytes its build id has."""

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        name = _hidden(script, role) if "outside" in fields else script.acting(role)
        functions = _functions(script, fields["functions"])
        file = fields.text("file", "libhot.so")
        if not re.fullmatch(r"\w[\w.-]{0,39}", file, re.ASCII):
            fields["file"].fail(f"a library's file is letters, digits and ._-, not {quoted(file)}")
        if fields.boolean("replaces"):
            _last_library(script, role)
        script.libraries[name] = file, functions
        yield cls(
            name,
            functions,
            script.roles[name].own_mounts,
            file,
            _functions(script, fields["outside"]) if "outside" in fields else (),
            _function(script, fields["caller"]) if "caller" in fields else "",
            fields.boolean("shifted"),
            fields.boolean("replaces"),
            int(fields["id-size"].choice(("8", "16", "20"), "size")) if "id-size" in fields else 20,
        )

    @property
    def names(self) -> tuple[str, ...]:
        return (self.caller, *self.functions) if self.caller else self.functions


class Borrow(InFile, verb="borrow", keys="from"):
    """The role takes up another's last library: where it has it by birth, or else elsewhere."""

    lender: str

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        name, lender = script.acting(role), script.acting(fields["from"])
        if name == lender:
            fields["from"].fail(f"{name} cannot borrow from itself")
        if script.roles[name].own_mounts or script.roles[lender].own_mounts:
            role.fail(f"to share a library, {name} and {lender} need the stage's mount namespace")
        file, functions = script.libraries[name] = _last_library(script, fields["from"])
        yield cls(name, functions, False, file, lender)


class PageIn(Step, verb="page-in", keys="milliseconds"):
    """The role takes page faults in each function of its last library, far most in the first."""

    weight = 0.1
    milliseconds: int

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        _last_library(script, role)
        yield cls(role.text(), fields["milliseconds"].integer(1, 10_000))


def _last_library(script: Script, value: Value) -> tuple[str, tuple[str, ...]]:
    if (role := script.acting(value)) not in script.libraries:
        value.fail(f"{role} has no library yet; give it one with `library` or `borrow`")
    return script.libraries[role]


class Jit(Code, verb="jit", keys="functions foreign"):
    foreign: bool
    """Whether its /tmp/perf-PID.map belongs to another user."""

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        name, functions = _hidden(script, role), _functions(script, fields["functions"])
        yield cls(name, functions, True, fields.boolean("foreign"))


def _hidden(script: Script, value: Value) -> str:
    role = script.acting(value)
    if not script.roles[role].own_mounts:
        value.fail(f"{role} needs a mount namespace of its own; start it with `sandbox: {role}`")
    return role


def _functions(script: Script, value: Value) -> tuple[str, ...]:
    if not 1 <= len(value.each()) <= _MOST_FUNCTIONS:
        value.fail(f"{value.key} takes 1 to {_MOST_FUNCTIONS} names")
    return tuple(_function(script, name) for name in value.each())


def _function(script: Script, value: Value) -> str:
    name = value.text()
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        value.fail(f"a function's name is letters, digits and _, not {quoted(name)}")
    if name in script.function_names:
        value.fail(f"there is already a function {name}")
    script.function_names.add(name)
    return name
