"""The folder of `--out`: one run has it at a time, and no earlier verdict stays in it."""

import argparse
import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from perfconform.common import room, scratch, written
from perfconform.common.errors import HarnessError, UsageError
from perfconform.common.process import interrupt_on_termination
from perfconform.results.reports import files


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("perfconform-out"),
        metavar="DIR",
        help="where results and reports go (default: %(default)s)",
    )


@contextmanager
def held(out: Path) -> Iterator[None]:
    """A command does this before all else, so that no mistake leaves an earlier verdict."""
    with interrupt_on_termination(), ExitStack() as undo:
        if not os.path.lexists(out):
            undo.callback(_remove_if_empty, out)
        make_writable(out, "output folder")
        undo.enter_context(_locked(out))
        _set_reports_aside(out)
        scratch.remove_leftovers()
        yield


def withdraw_verdict(arguments: Sequence[str]) -> None:
    """For a run that was refused before it could start. A run that has the folder is left alone."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    add_argument(parser)
    with suppress(argparse.ArgumentError, UsageError, HarnessError, OSError):
        out = parser.parse_known_args(arguments)[0].out
        with _locked(out):
            _set_reports_aside(out)


def make_writable(folder: Path, what: str) -> None:
    try:
        with room.writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the {what} {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise UsageError(f"cannot write to the {what} {folder}")


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """The lock is on the folder itself, so no file stays behind, however the run ends."""
    fd = os.open(out, os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            advice = "wait for it, or give another --out"
            raise UsageError(f"{out} is in use by another run; {advice}") from None
        except OSError:
            pass  # the file system cannot lock a folder
        yield
    finally:
        os.close(fd)


def _set_reports_aside(out: Path) -> None:
    """All are moved before anything is written, since the disk may be full."""
    moved = []
    for report in (out / name for name in files.NAMES):
        if report.exists() and written.is_ours(out, report):
            moved.append(old := report.with_name(f"{report.name}.old"))
            written.clear(out, old)
            report.rename(old)
        written.make_way(report)
    for old in moved:
        written.note(out, old)
    written.forget_missing(out)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
