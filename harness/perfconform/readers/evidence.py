"""What is kept of a failure: the fixture, what it holds, and all that the reader made of it."""

import re
from collections.abc import Mapping
from pathlib import Path

from perfconform.common import room, written
from perfconform.readers.export import export
from perfconform.readers.fixtures import Fixture

FOLDER = "failures"
_ENDING = "ending.txt"
_LONGEST_NAME = 80


class Evidence:
    """The folders `failures/READER--FIXTURE` of an output folder. An earlier run's are removed."""

    def __init__(self, out: Path) -> None:
        self._out = out
        for folder in list(out.glob(f"{FOLDER}/*--*")):
            if written.has_any(out, folder):  # an empty one may be the user's
                written.remove(out, folder)

    def keep(self, reader: str, fixture: Fixture, ending: str, outputs: Mapping[str, bytes]) -> str:
        """Gives the new folder, relative to the output folder."""
        name = re.sub(r"[^A-Za-z0-9._-]+", "-", reader).strip(".-")[:_LONGEST_NAME] or "reader"
        folder, copies = self._out / FOLDER / f"{name}--{fixture.name}", 1
        while folder.exists():
            copies += 1
            folder = folder.with_name(f"{name}-{copies}--{fixture.name}")
        written.make_way_for_folder(folder.parent)
        try:
            export([fixture], folder)
            with room.writing_to(self._out):
                for file, content in {_ENDING: f"{ending}\n".encode(), **outputs}.items():
                    (folder / file).write_bytes(content)
        finally:
            written.note(self._out, folder)
        return str(folder.relative_to(self._out))
