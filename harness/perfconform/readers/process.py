"""Running a reader that may crash, hang or never stop printing, and saying which it did."""

import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from perfconform.errors import UsageError
from perfconform.text import printable

OUTPUT_LIMIT = 32 << 20
SHELL_SIGNAL_BASE = 128
POLL_SECONDS = 0.1

# These runtimes end a crashed program with an ordinary exit status, so only their words tell.
CRASH_REPORT = re.compile(
    rb"""
      ^Traceback\ \(most\ recent\ call\ last\):         # Python
    | ^thread\ '.*'.*\ panicked\ at\ .*(\n.+)?          # Rust
    | ^(panic|fatal\ error):\ .*(?=(\n.*)*\ngoroutine)  # Go
    | ^Exception\ in\ thread\ ".*                       # Java
    | ^Node\.js\ v\d+.*
    | ERROR:\ \w+Sanitizer.*
    """,
    re.MULTILINE | re.VERBOSE,
)


class Ending(Enum):
    ACCEPTED = auto()
    REJECTED = auto()
    CRASHED = auto()
    HUNG = auto()


@dataclass(frozen=True)
class Finished:
    ending: Ending
    detail: str
    """How it ended, with the reader's own last words. Safe to print."""
    stdout: bytes = b""
    stderr: bytes = b""


def run(command: Sequence[str], timeout: float, env: Mapping[str, str] | None = None) -> Finished:
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=env,
            start_new_session=True,
        )
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            stdout, stderr = _output(process, timeout)
        except TimeoutError as error:
            return Finished(Ending.HUNG, str(error))
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    return Finished(*_ending(process.returncode, stderr), stdout, stderr)


def last_words(stderr: bytes) -> str:
    lines = stderr.strip().splitlines()
    return f": {printable(lines[-1].strip()[:200])}" if lines else ""


def _output(process: subprocess.Popen[bytes], timeout: float) -> tuple[bytes, bytes]:
    """Read until the process has exited. A child that it leaves behind may hold the pipes open."""
    deadline = time.monotonic() + timeout
    stdout, stderr = bytearray(), bytearray()
    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while time.monotonic() < deadline:
            if not selector.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
            exited = process.poll() is not None
            ready = selector.select(POLL_SECONDS) if selector.get_map() else []
            if exited and not ready:
                return bytes(stdout), bytes(stderr)
            for key, _ in ready:
                if chunk := os.read(key.fd, 1 << 16):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            if len(stdout) + len(stderr) > OUTPUT_LIMIT:
                raise TimeoutError(f"still printing after {OUTPUT_LIMIT >> 20} MB")
    raise TimeoutError(f"still running after {timeout:g} s")


def _ending(status: int, stderr: bytes) -> tuple[Ending, str]:
    if status == 0:
        return Ending.ACCEPTED, "exit status 0"
    number = -status if status < 0 else status - SHELL_SIGNAL_BASE
    if status < 0 or 0 < number < signal.SIGRTMIN:
        return Ending.CRASHED, f"killed by signal {number} ({signal.strsignal(number)})"
    if report := CRASH_REPORT.search(stderr):
        telling = stderr if report[0].startswith(b"Traceback") else report[0]
        return Ending.CRASHED, f"exit status {status} after a crash report{last_words(telling)}"
    return Ending.REJECTED, f"exit status {status}{last_words(stderr)}"
