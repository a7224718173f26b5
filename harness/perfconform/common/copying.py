"""Copying, reading and removing a recording: a file or a directory. Permissions are not copied."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from perfconform.common import scratch


def copy_recording(source: Path, destination: Path) -> None:
    if source.is_dir():
        destination.mkdir(exist_ok=True)
        for part in source.iterdir():
            shutil.copyfile(part, destination / part.name)
    else:
        shutil.copyfile(source, destination)


def contents_of(recording: Path) -> dict[str, bytes]:
    """The bytes of each of its files. Empty if it is gone, or cannot be read."""
    try:
        if recording.is_dir():
            return {part.name: part.read_bytes() for part in recording.iterdir() if part.is_file()}
        return {"": recording.read_bytes()} if recording.is_file() else {}
    except OSError:
        return {}


def remove(path: Path) -> None:
    """A file or a folder, if it is there. Any other failure is raised."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def private_copy(recording: Path) -> Iterator[Path]:
    """A copy for a program under test, alone in a folder that it may write to.

    The program cannot harm the original or learn from its name, and perf reads only a file that
    its user owns.
    """
    with scratch.folder() as folder:
        copy = folder / "perf.data"
        copy_recording(recording, copy)
        yield copy
