"""Writing a fixture into the package: NAME.data, and NAME.json with what it holds."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perfconform.readers.fixtures import FIXTURES

FORMAT = 1
ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Built:
    name: str
    files: dict[str, bytes]
    """One file is stored as itself, and several as a directory."""
    expected: dict[str, Any]


def store(fixture: Built) -> None:
    path = write_recording(fixture, FIXTURES)
    path.with_suffix(".json").write_text(expected_text(fixture.expected), encoding="utf-8")


def write_recording(fixture: Built, folder: Path) -> Path:
    path = folder / f"{fixture.name}.data"
    is_directory = len(fixture.files) > 1
    if is_directory:
        path.mkdir(exist_ok=True)
    for part, data in fixture.files.items():
        (path / part if is_directory else path).write_bytes(data)
    return path


def expected_text(expected: Mapping[str, Any]) -> str:
    """JSON with a row for each line, so that a change reads well in a diff."""
    rows = [f'"format": {FORMAT}']
    for key, value in expected.items():
        if key == "lines":
            rows.append('"lines": [\n' + ",\n".join(f"  {_json(line)}" for line in value) + "\n ]")
        else:
            rows.append(f'"{key}": {_json(value)}')
    return "{\n " + ",\n ".join(rows) + "\n}\n"


def _json(value: Any) -> str:
    return ESCAPED_BYTE.sub("\ufffd", json.dumps(value, ensure_ascii=False))
