"""The containers' image. It holds only links: the programs are this machine's, mounted in."""

import io
import os
import sys
import tarfile
from pathlib import Path

from docker.types import Mount

import perfconform
from perfconform.evidence.conditions import ENTRY_POINT

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/ld.so.cache")
_ENGINES_OWN = ("/proc", "/sys", "/dev", "/run")


def archive() -> bytes:
    entries = (path for path in Path("/").iterdir() if str(path) not in (*_ENGINES_OWN, "/tmp"))
    links = {str(path): os.readlink(path) for path in entries if path.is_symlink()}
    links[f"/{ENTRY_POINT}"] = os.path.realpath(sys.executable)
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path, target in links.items():
            link = tarfile.TarInfo(path[1:])
            link.type, link.linkname = tarfile.SYMTYPE, target
            tar.addfile(link)
        tmp = tarfile.TarInfo("tmp")
        tmp.type, tmp.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(tmp)
    return buffer.getvalue()


def mounts_for_actors(writable: list[str]) -> list[Mount]:
    """What it takes to run this Python and the agent's modules, read-only."""
    system = [path for path in _SYSTEM if os.path.exists(path) and not os.path.islink(path)]
    python = [sys.base_prefix, os.path.realpath(sys.base_prefix), *perfconform.__path__]
    elsewhere = [
        path
        for path in dict.fromkeys(python)
        if not any(Path(path).is_relative_to(folder) for folder in _SYSTEM)
    ]
    return [_bind(path, True) for path in system + elsewhere] + [_bind(p) for p in writable]


def mounts_for_recorder(writable: list[str]) -> list[Mount]:
    """The whole machine, as the recorder has it in every other scenario: it may need anything."""
    folders = [str(path) for path in Path("/").iterdir() if path.is_dir() and not path.is_symlink()]
    # The engine would create its own mount points in /etc.
    mounts = [_bind(path, path == "/etc") for path in folders if path not in _ENGINES_OWN]
    return mounts + [_bind(path) for path in writable]


def _bind(path: str, read_only: bool = False) -> Mount:
    return Mount(path, path, type="bind", read_only=read_only)
