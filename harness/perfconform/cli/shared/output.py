"""`-o OUT` and `--force`, and writing OUT so that nothing is lost and nothing is left half done."""

import argparse
import os
import shutil
import signal
import stat
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NoReturn, TextIO

from perfconform.common.errors import NO_ROOM, HarnessError, UsageError

_ENDING_SIGNALS = signal.SIGTERM, signal.SIGHUP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="the file to write, or - for standard output",
    )
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")


class Output:
    """Made before the work starts, so that an OUT that cannot be used is refused at once."""

    def __init__(self, args: argparse.Namespace, source: str) -> None:
        """`source` is the input as it was named on the command line."""
        self.name: str = args.output
        self._force: bool = args.force
        self._path = Path(os.path.realpath(self.name))
        found = _status(self.name, sys.stdout)
        self._is_stdout = self.name == "-" or (
            self.name != os.devnull and _same(found, _status("-", sys.stdout))
        )
        self._is_device = found is not None and not stat.S_ISREG(found.st_mode)
        if self._is_stdout and (sys.stdout is None or sys.stdout.isatty()):
            raise UsageError("standard output is a terminal: redirect it, or name a file with -o")
        self._spare_input(source, found)
        if self._is_stdout:
            return
        if not self.name or self.name.endswith("/") or self._path.is_dir():
            raise UsageError(f"-o needs the name of a file, and {self.name!r} is not one")
        if found and stat.S_ISBLK(found.st_mode):
            raise UsageError(f"{self.name} is a disk")
        if not self._is_device:
            self._refuse_to_replace()
            if not self._path.parent.is_dir():
                raise UsageError(f"cannot write {self.name}: its directory does not exist")

    @property
    def messages(self) -> TextIO:
        """Where to print what was done: standard output, unless the recording goes there."""
        return sys.stderr if self._is_stdout else sys.stdout

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """An empty file that can be read and sought. It becomes OUT if the block ends normally."""
        direct = self._is_stdout or self._is_device
        with _signals_as_exceptions():
            try:
                with self._passed_on() if direct else self._renamed() as file:
                    yield file
            except OSError as error:
                if error.errno not in NO_ROOM:
                    raise
                raise HarnessError(f"cannot write {self.name}: {error.strerror}") from None

    @contextmanager
    def directory(self) -> Iterator[Path]:
        """As `open`, for a recording that is a directory."""
        if self._is_stdout or self._is_device:
            raise UsageError(f"the result is a directory, which cannot be written to {self.name}")
        with _signals_as_exceptions():
            partial = Path(tempfile.mkdtemp(".partial", ".perfconform-", self._path.parent))
            try:
                yield partial
                for file in partial.iterdir():
                    file.chmod(0o600)
                self._refuse_to_replace()
                self._path.unlink(missing_ok=True)
                partial.rename(self._path)
            finally:
                shutil.rmtree(partial, ignore_errors=True)

    @contextmanager
    def _renamed(self) -> Iterator[BinaryIO]:
        partial = self._path.with_name(f".perfconform-{os.urandom(6).hex()}.partial")
        try:
            try:
                descriptor = os.open(partial, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
            except OSError as error:
                raise UsageError(f"cannot write {self.name}: {error.strerror}") from None
            with open(descriptor, "w+b") as file:
                yield file
            self._refuse_to_replace()
            partial.replace(self._path)
        finally:
            with suppress(OSError):
                partial.unlink()

    @contextmanager
    def _passed_on(self) -> Iterator[BinaryIO]:
        """A pipe or a device cannot be renamed over, and gets nothing until all is ready."""
        with tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            if self._is_stdout:
                shutil.copyfileobj(file, sys.stdout.buffer)
                sys.stdout.buffer.flush()
            else:
                with open(self.name, "wb") as device:
                    shutil.copyfileobj(file, device)

    def _refuse_to_replace(self) -> None:
        if not self._force and os.path.lexists(self.name):
            raise UsageError(f"{self.name} exists: name another file, or replace it with --force")

    def _spare_input(self, source: str, found: os.stat_result | None) -> None:
        parts = [source]
        if source != "-" and os.path.isdir(source):
            if self.name != "-" and self._path.is_relative_to(os.path.realpath(source)):
                raise UsageError(f"{self.name} is inside the input, which is never changed")
            with suppress(OSError):
                parts = [entry.path for entry in os.scandir(source)]
        if not self._is_device and any(_same(found, _status(part, sys.stdin)) for part in parts):
            raise UsageError(f"{self.name} is the input, which is never changed: name another file")


def _status(name: str, standard: TextIO | None) -> os.stat_result | None:
    with suppress(OSError, ValueError):
        if name != "-":
            return os.stat(name)
        if standard:
            return os.fstat(standard.fileno())
    return None


def _same(one: os.stat_result | None, other: os.stat_result | None) -> bool:
    return one is not None and other is not None and os.path.samestat(one, other)


@contextmanager
def _signals_as_exceptions() -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind the stack as Ctrl-C does, unless they are handled already."""

    def leave(number: int, _: object) -> NoReturn:
        raise SystemExit(128 + number)

    in_main = threading.current_thread() is threading.main_thread()
    taken = [n for n in _ENDING_SIGNALS if in_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
