"""The cache. An entry is a folder with a manifest, which appears whole or not at all."""

import fcntl
import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perfconform_images.errors import ImageError, Progress

FORMAT = 1
MANIFEST = "manifest.json"
LOCK_SECONDS = 3600.0

Manifest = dict[str, Any]


def cache_folder() -> Path:
    if chosen := os.environ.get("PERFCONFORM_CACHE"):
        return Path(chosen).resolve()
    base = os.environ.get("XDG_CACHE_HOME", "")
    return (
        (Path(base) if os.path.isabs(base) else Path.home() / ".cache") / "perfconform"
    ).resolve()


@dataclass(frozen=True)
class Entry:
    folder: Path
    manifest: Manifest


def lookup(kind: str, name: str) -> Entry | None:
    """An entry that has lost a file, or part of one, counts as absent and is built again."""
    folder = Path(os.path.realpath(cache_folder() / kind / name))
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise ImageError(
                f"{folder} has format {manifest['format']}, and this version reads {FORMAT}: "
                "upgrade perfconform, or set PERFCONFORM_CACHE to another folder"
            )
        whole = all((folder / f).stat().st_size == size for f, size in manifest["files"].items())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return Entry(folder, manifest) if whole else None


@contextmanager
def workspace(kind: str, key: str, progress: Progress) -> Iterator[Path]:
    """Take the lock of `key`, and give an empty folder on the cache's file system."""
    parent = cache_folder() / kind
    scratch = parent / f".{key}.partial"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with (parent / f".{key}.lock").open("a") as lock:
            _acquire(lock.fileno(), f"{kind}/{key}", progress)
            shutil.rmtree(scratch, ignore_errors=True)
            # A process of its own removes the folder, so that this happens after SIGKILL too.
            # It shares the lock, which keeps the next builder out until it has finished.
            with subprocess.Popen(
                ["/bin/sh", "-c", 'read -r _; command -p rm -rf -- "$1"', "sweep", scratch],
                stdin=subprocess.PIPE,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            ) as sweeper:
                try:
                    scratch.mkdir()
                    yield scratch
                finally:
                    sweeper.communicate(b"\n")
    except OSError as error:
        raise ImageError(f"cannot fill the cache in {parent}: {error}") from error


def publish(kind: str, name: str, built: Path, manifest: Manifest) -> Entry:
    """Rename the folder `built`, which is in a workspace, to the entry `name`."""
    files = sorted(path for path in built.rglob("*") if path.is_file())
    sizes = {str(path.relative_to(built)): path.stat().st_size for path in files}
    manifest = {"format": FORMAT, **manifest, "files": sizes}
    (built / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
    folder = cache_folder() / kind / name
    _discard(folder, built.parent)
    built.rename(folder)
    return Entry(folder, manifest)


def alias(name: str, entry: Entry, scratch: Path) -> None:
    """Make `name` lead to `entry`."""
    link = entry.folder.with_name(name)
    _discard(link, scratch)
    link.symlink_to(entry.folder.name)


def _discard(path: Path, scratch: Path) -> None:
    if os.path.lexists(path):
        path.rename(scratch / f"discarded-{path.name}")


def _acquire(lock: int, name: str, progress: Progress) -> None:
    deadline = time.monotonic() + LOCK_SECONDS
    told = False
    while time.monotonic() < deadline:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if not told:
                progress(f"waiting for another process that is fetching {name}")
                told = True
            time.sleep(0.1)
    raise ImageError(f"another process has held the lock of {name} for {LOCK_SECONDS:g} s")
