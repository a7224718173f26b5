"""Unpack a package of Debian 12 without installing it, whatever this machine runs.

Usage: unpack_package.py PACKAGE FOLDER. It prints the package's dependencies.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from perfconform_images.archive import Archive
from perfconform_images.errors import ImageError, silent
from perfconform_images.mirror import choose_mirrors

SUITE = "bookworm"


def unpack(name: str, folder: Path) -> str:
    *others, last = choose_mirrors()
    for mirror in others:
        with suppress(ImageError):
            return _unpack_from(mirror, name, folder)
    return _unpack_from(last, name, folder)


def _unpack_from(mirror: str, name: str, folder: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        archive = Archive(mirror, Path(scratch), silent)
        package = archive.index(SUITE).newest(name)
        if package is None:
            raise ImageError(f"{SUITE} on {archive.name} has no {name}")
        archive.unpack(package, folder)
    return package.depends


if __name__ == "__main__":
    try:
        print(unpack(sys.argv[1], Path(sys.argv[2])))
    except ImageError as error:
        sys.exit(str(error))
