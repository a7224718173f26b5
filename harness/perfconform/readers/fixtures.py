"""The shipped fixtures: NAME.data, a file or a directory, beside NAME.json, what it holds."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from perfconform.common.copying import copy_recording
from perfconform.common.errors import UsageError
from perfconform.common.shipped import SUITES
from perfconform.readers.protocol import Line

DESCRIPTIONS = SUITES / "reading/descriptions"
FIXTURES = SUITES / "reading/fixtures"


@dataclass(frozen=True)
class Fixture:
    name: str
    about: str
    valid: bool
    records_intact: bool
    """The damage leaves every record readable."""
    lines: list[Line]

    @property
    def path(self) -> Path:
        return FIXTURES / f"{self.name}.data"

    @property
    def group(self) -> str:
        return self.name.partition("-")[0]


def load_fixtures() -> list[Fixture]:
    """The valid ones first."""
    fixtures = []
    for path in FIXTURES.glob("*.json"):
        stored = json.loads(path.read_bytes())
        intact, lines = stored.get("records_intact", False), stored.get("lines", [])
        fixtures.append(Fixture(path.stem, stored["about"], stored["valid"], intact, lines))
    return sorted(fixtures, key=lambda fixture: (not fixture.valid, fixture.name))


def export(fixtures: list[Fixture], folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for fixture in fixtures:
            copy_recording(fixture.path, folder / fixture.path.name)
            expected = fixture.path.with_suffix(".json")
            shutil.copyfile(expected, folder / expected.name)
    except OSError as error:
        raise UsageError(f"cannot export to {folder}: {error.strerror or error}") from None
