"""The step that maps memory."""

import re
from collections.abc import Iterator

from perfconform.common.text import as_bytes, quoted
from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence.schema import Act
from perfconform.perfdata import RecordType
from perfconform.recorders.scenarios.script import Script, file_name
from perfconform.recorders.scenarios.steps.base import Step

BACKINGS = ("anonymous", "file", "elf", "memfd", "overlayfs", "hugetlbfs", "huge-anonymous")
_IN_A_FOLDER = ("file", "elf", "overlayfs", "hugetlbfs")


class Map(Step, verb="map", keys="backing name protection shared deleted pages offset path-length"):
    records = (RecordType.MMAP2,)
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
