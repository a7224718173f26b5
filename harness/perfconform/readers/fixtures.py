"""A fixture is NAME.data, a file or a directory. A stored one has its content in NAME.json."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from perfconform.common.shipped import SUITES
from perfconform.readers.protocol import Line

DESCRIPTIONS = SUITES / "reading/descriptions"
FIXTURES = SUITES / "reading/fixtures"
FORMAT_1_FIXTURES = SUITES / "reading/format-1"


@dataclass(frozen=True)
class Fixture:
    name: str
    path: Path
    about: str
    valid: bool
    lines: list[Line] = field(default_factory=list)
    twin: str = ""
    """The valid fixture that a damaged one is, but for its damage."""
    records_intact: bool = False
    """The damage leaves every record readable."""
    damaged_record: str = ""
    """The type of the record inside which all of the damage lies, if there is one."""

    @property
    def group(self) -> str:
        return self.name.partition("-")[0]

    @property
    def root(self) -> Path | None:
        """The folder in which its ELF files lie, at the paths that it maps them from."""
        folder = self.path.with_suffix(".root")
        return folder if folder.is_dir() else None


def load_fixtures(folder: Path = FIXTURES) -> list[Fixture]:
    """The stored ones, the valid ones first. `generated` has the rest."""
    fixtures = []
    for path in folder.glob("*.json"):
        stored = json.loads(path.read_bytes())
        del stored["format"]
        fixtures.append(Fixture(path.stem, path.with_suffix(".data"), **stored))
    return sorted(fixtures, key=lambda fixture: (not fixture.valid, fixture.name))
