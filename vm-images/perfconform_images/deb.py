"""Reading a .deb, with neither dpkg nor root: see deb(5)."""

import io
import lzma
import posixpath
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import zstandard

from perfconform_images.errors import ImageError

MAGIC = b"!<arch>\n"
MEMBER_HEADER_SIZE = 60
DAMAGE = (tarfile.TarError, lzma.LZMAError, zlib.error, zstandard.ZstdError, EOFError, ValueError)


def is_deb(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def parse_fields(stanza: str) -> dict[str, str]:
    """The first line of each field of a control file or of one entry of an index."""
    rows = (line.partition(":") for line in stanza.splitlines() if not line[:1].isspace())
    return {name: value.strip() for name, _, value in rows}


def control_fields(deb: Path) -> dict[str, str]:
    with _tar(deb, "control.tar") as tar:
        for member in tar:
            if posixpath.normpath(member.name) == "control" and (file := tar.extractfile(member)):
                return parse_fields(file.read().decode(errors="replace"))
    raise ImageError(f"{deb} has no control file")


def extract(deb: Path, folder: Path) -> None:
    """Unpack the regular files, and the links to a file in the same folder.

    Other links are left out, so that nothing can be written or read outside `folder`.
    """
    with _tar(deb, "data.tar") as tar:
        for member in tar:
            target = folder / posixpath.normpath("/" + member.name).lstrip("/")
            is_alias = member.issym() and "/" not in member.linkname and member.linkname != ".."
            if not (member.isfile() or is_alias):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            if is_alias:
                target.symlink_to(member.linkname)
            elif source := tar.extractfile(member):
                with target.open("wb") as file:
                    shutil.copyfileobj(source, file)
                target.chmod(0o755 if member.mode & 0o100 else 0o644)


@contextmanager
def _tar(deb: Path, stem: str) -> Iterator[tarfile.TarFile]:
    try:
        with deb.open("rb") as file:
            name = _seek_member(file, stem)
            stream: IO[bytes] = file
            if name.endswith(".zst"):
                stream = zstandard.ZstdDecompressor().stream_reader(file)
            with tarfile.open(fileobj=stream, mode="r|*") as tar:
                yield tar
    except DAMAGE as error:
        raise ImageError(f"{deb} is not a whole Debian package: {error}") from error


def _seek_member(file: IO[bytes], stem: str) -> str:
    end = file.seek(0, io.SEEK_END)
    file.seek(len(MAGIC))
    while len(header := file.read(MEMBER_HEADER_SIZE)) == MEMBER_HEADER_SIZE:
        name, size = header[:16].decode().rstrip(" /"), int(header[48:58])
        if not 0 <= size <= end - file.tell():
            raise ValueError(f"{name} is cut short")
        if name.startswith(stem):
            return name
        file.seek(size + size % 2, io.SEEK_CUR)
    raise ValueError(f"it has no {stem}")
