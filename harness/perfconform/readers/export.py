"""Writing fixtures out for a user: NAME.data, NAME.json and, with ELF files, NAME.root."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from perfconform.common import room
from perfconform.common.copying import copy_recording
from perfconform.common.errors import UsageError
from perfconform.readers.builder.store import expected_text
from perfconform.readers.fixtures import Fixture


def export(fixtures: Iterable[Fixture], folder: Path) -> None:
    try:
        with room.writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            for fixture in fixtures:
                _export(fixture, folder / fixture.path.name)
    except OSError as error:
        raise UsageError(f"cannot export to {folder}: {error.strerror or error}") from None


def _export(fixture: Fixture, path: Path) -> None:
    copy_recording(fixture.path, path)
    if fixture.root:
        shutil.copytree(fixture.root, path.with_suffix(".root"), dirs_exist_ok=True)
    if (stored := fixture.path.with_suffix(".json")).exists():
        shutil.copyfile(stored, path.with_suffix(".json"))
    else:
        expected = {"about": fixture.about, "valid": True, "lines": fixture.lines}
        path.with_suffix(".json").write_text(expected_text(expected), encoding="utf-8")
