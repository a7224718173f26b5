"""Copying a shipped recording, which is a file or a directory, without its permissions."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def copy_recording(source: Path, destination: Path) -> None:
    if source.is_dir():
        destination.mkdir(exist_ok=True)
        for part in source.iterdir():
            shutil.copyfile(part, destination / part.name)
    else:
        shutil.copyfile(source, destination)


@contextmanager
def private_copy(recording: Path) -> Iterator[Path]:
    """A copy for a program under test, alone in a folder that it may write to.

    The program cannot harm the original or learn from its name, and perf reads only a file that
    its user owns.
    """
    with tempfile.TemporaryDirectory(prefix="perfconform-") as folder:
        copy = Path(folder, "perf.data")
        copy_recording(recording, copy)
        yield copy
