"""Removing from an output folder only what perfconform wrote there, and nobody has changed since.

The folder's ledger has a line for each such file, with its checksum.
"""

import hashlib
import itertools
import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from perfconform.common import atomic, room
from perfconform.common.text import printable

LEDGER = ".written"
_ANY_CONTENT = "*"


def digest(path: Path) -> str:
    """Empty for anything but a plain file that can be read."""
    with suppress(PermissionError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def note(out: Path, path: Path) -> None:
    """Enter a file, or all that is in a folder."""
    _append(out, {os.path.relpath(file, out): digest(file) for file in _files(path)})


def reserve(out: Path, path: Path) -> None:
    """Clear the place of a log, which may grow until the run is killed."""
    make_way_for_folder(path.parent)
    clear(out, path)
    _append(out, {os.path.relpath(path, out): _ANY_CONTENT})


def is_ours(out: Path, file: Path) -> bool:
    return _matches(out, file, _read(out))


def has_any(out: Path, folder: Path) -> bool:
    """Whether a file was entered in that folder."""
    inside = os.path.relpath(folder, out) + os.sep
    return any(name.startswith(inside) for name in _read(out))


def remove(out: Path, path: Path) -> None:
    """Remove what is ours of a file or a folder."""
    remove_listed(out, path, _read(out))


def clear(out: Path, path: Path) -> None:
    remove(out, path)
    make_way(path)


def remove_listed(root: Path, path: Path, checksums: Mapping[str, str]) -> None:
    """Remove the files in `path` that match their checksums, whose keys are relative to `root`."""
    for file in list(_files(path)):
        if _matches(root, file, checksums):
            file.unlink()
    for folder, _, _ in () if path.is_symlink() else os.walk(path, topdown=False):
        with suppress(OSError):  # it holds someone else's
            os.rmdir(folder)


def make_way(path: Path) -> None:
    """Give another name to what is there, which is not known to be ours."""
    if os.path.lexists(path):
        names = (f"{path}.kept{f'-{number}' * (number > 1)}" for number in itertools.count(1))
        path.rename(kept := next(name for name in names if not os.path.lexists(name)))
        line = f"perfconform: {path} may be yours, and was in the way: it is now {kept}"
        print(printable(line), file=sys.stderr)


def make_way_for_folder(path: Path) -> None:
    """A folder stays, and so does a link to one."""
    if not path.is_dir():
        make_way(path)


def forget_missing(out: Path) -> None:
    if entries := _read(out):
        present = {name: own for name, own in entries.items() if os.path.lexists(out / name)}
        with room.writing_to(out):
            atomic.write_text(out / LEDGER, _lines(present))


def _matches(root: Path, file: Path, checksums: Mapping[str, str]) -> bool:
    listed = checksums.get(os.path.relpath(file, root))
    return listed is not None and listed in (_ANY_CONTENT, digest(file))


def _files(path: Path) -> Iterator[Path]:
    """A link counts as a file, and is not followed."""
    if path.is_dir() and not path.is_symlink():
        for inner in path.iterdir():
            yield from _files(inner)
    elif os.path.lexists(path):
        yield path


def _lines(entries: Mapping[str, str]) -> str:
    return "".join(f"{json.dumps(entry)}\n" for entry in entries.items())


def _append(out: Path, entries: Mapping[str, str]) -> None:
    if entries:
        with room.writing_to(out), (out / LEDGER).open("a") as ledger:
            ledger.write(_lines(entries))


def _read(out: Path) -> dict[str, str]:
    entries = {}
    with suppress(FileNotFoundError):
        for line in (out / LEDGER).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # a full disk can cut a line
                name, checksum = map(str, json.loads(line))
                entries[name] = checksum
    return entries
