"""The output folder or file, which gets all of a conversion or stays as it was."""

import os
import re
import secrets
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import FrameType
from typing import TextIO

from refperf.ctf.metadata import SIGNATURE
from refperf.ctf.streams import STREAM_PREFIX
from refperf.errors import RefperfError
from refperf.reader.source import STANDARD_INPUT

_PARTIAL_PREFIX = ".refperf-partial-"
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


@contextmanager
def staged_trace(name: str, *, replace: bool) -> Iterator[Path]:
    """A hidden folder to write in. Its files become the trace `name` if the block succeeds."""
    target = Path(os.path.realpath(name))
    _replaceable_files(target, name, replace)
    staging = _staging_home(target) / f"{_PARTIAL_PREFIX}{secrets.token_hex(4)}"
    with _on_stop_signals(_exit):
        try:
            staging.mkdir()
            yield staging
            with _on_stop_signals(signal.SIG_IGN):
                _publish(staging, target, _replaceable_files(target, name, replace))
        finally:
            with _on_stop_signals(signal.SIG_IGN):
                shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def staged_file(name: str, source: str, *, replace: bool) -> Iterator[TextIO]:
    """A hidden file to write in, which becomes `name` if the block succeeds."""
    if os.path.exists(name) and not os.path.isfile(name):  # such as /dev/stdout
        with open(name, "w", encoding="utf-8") as file:
            yield file
        return
    target = Path(os.path.realpath(name))
    if target.exists() and _is_part_of(target, source):
        raise RefperfError(f"{name} is the recording itself: name another file")
    if target.exists() and not replace:
        raise RefperfError(f"{name} exists: use --force to replace it")
    staging = target.with_name(f"{_PARTIAL_PREFIX}{secrets.token_hex(4)}")
    with _on_stop_signals(_exit):
        try:
            with open(staging, "x", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file:
                yield file
            staging.replace(target)
        finally:
            staging.unlink(missing_ok=True)


def _is_part_of(file: Path, source: str) -> bool:
    if source == STANDARD_INPUT:
        return os.path.samestat(file.stat(), os.fstat(0))
    if os.path.isdir(source):
        return file.parent.samefile(source) and re.fullmatch(r"data(\.\d+)?", file.name) is not None
    return os.path.exists(source) and file.samefile(source)


def _replaceable_files(target: Path, name: str, replace: bool) -> list[Path]:
    if not target.exists():
        return []
    if not target.is_dir():
        raise RefperfError(f"{name} exists and is not a folder")
    files = [path for path in target.iterdir() if not path.name.startswith(_PARTIAL_PREFIX)]
    if files and not _is_trace(target, files):
        raise RefperfError(f"{name} holds files that are not a converted trace: name a new folder")
    if files and not replace:
        raise RefperfError(f"{name} already holds a trace: use --force to replace it")
    return files


def _is_trace(folder: Path, files: list[Path]) -> bool:
    """Only what perf or refperf wrote counts. Another tracer's trace cannot be made again."""
    own_name = re.compile(rf"metadata|{STREAM_PREFIX}[0-9]+")
    if not all(own_name.fullmatch(path.name) and path.is_file() for path in files):
        return False
    if folder / "metadata" not in files:
        return False
    with open(folder / "metadata", "rb") as metadata:
        return metadata.read(len(SIGNATURE)) == SIGNATURE.encode()


def _staging_home(target: Path) -> Path:
    """A folder from which files can be renamed into the target."""
    parent = next((path for path in target.parents if path.exists()), target)
    if target.exists() and (target.is_mount() or not os.access(parent, os.W_OK)):
        return target
    return parent


def _publish(staging: Path, target: Path, old_files: list[Path]) -> None:
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        staging.rename(target)
        return
    # The folder itself stays, with its owner and mode. Without metadata, it is not yet a trace.
    for path in sorted(old_files, key=lambda path: path.name != "metadata"):
        path.unlink()
    for path in sorted(staging.iterdir(), key=lambda path: path.name == "metadata"):
        shutil.move(path, target / path.name)


def _exit(number: int, _: FrameType | None) -> None:
    raise SystemExit(128 + number)


@contextmanager
def _on_stop_signals(
    handler: Callable[[int, FrameType | None], None] | signal.Handlers,
) -> Iterator[None]:
    heeded = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
