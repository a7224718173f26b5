"""Running programs that may crash, hang or never stop printing, and saying which they did."""

import errno
import fcntl
import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Protocol, TypeVar

from perfconform.common.errors import UsageError
from perfconform.common.text import printable

OUTPUT_LIMIT = 32 << 20
LAST_ERRORS = 1 << 16
SHELL_SIGNAL_BASE = 128
_PERF_USAGE = 129
POLL_SECONDS = 0.1
HANGS_BEFORE_GIVING_UP = 4
"""A program that hangs on its first inputs is spared the rest, which would take many minutes."""

# These runtimes end a crashed program with an ordinary exit status, so only their words tell.
# No pattern goes over a line more than twice: the text can be 32 MB of anything.
_CRASH_REPORT = re.compile(
    rb"""
      ^Traceback\ \(most\ recent\ call\ last\):           # Python
    | ^thread\ '[^'\n]*+'.*\ panicked\ at\ .*(\n.+)?      # Rust
    | ^Exception\ in\ thread\ ".*                         # Java
    | ^Node\.js\ v\d.*
    | ERROR:\ \w+Sanitizer.*
    """,
    re.MULTILINE | re.VERBOSE,
)
_GO_CRASH_REPORT = re.compile(rb"^(panic|fatal error): .*", re.MULTILINE)
"""It counts only if the stack of a goroutine follows."""


class Ending(Enum):
    ACCEPTED = auto()
    REJECTED = auto()
    CRASHED = auto()
    HUNG = auto()


@dataclass(frozen=True)
class Finished:
    ending: Ending
    detail: str
    """How it ended, with the program's own last words. Safe to print."""
    stdout: bytes = b""
    stderr: bytes = b""


class _Attempt(Protocol):
    @property
    def ending(self) -> Ending: ...


Input = TypeVar("Input")
Output = TypeVar("Output")
Attempt = TypeVar("Attempt", bound=_Attempt)

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
"""In a thread of a pool, what tells it that its result is no longer awaited."""


def run(
    command: Sequence[str],
    timeout: float,
    env: Mapping[str, str] | None = None,
    *,
    keep_output: bool = True,
    output_limit: int = OUTPUT_LIMIT,
) -> Finished:
    """Without `keep_output` a program may print any amount, and only its last errors are kept."""
    # In the main thread, Ctrl-C could strike between a program's start and the guard for its end.
    attempt = partial(_run, timeout=timeout, env=env, keep=keep_output, limit=output_limit)
    return attempt(command) if _abandoned.get() else in_parallel(attempt, [command])[0]


def _run(
    command: Sequence[str], timeout: float, env: Mapping[str, str] | None, keep: bool, limit: int
) -> Finished:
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
        hint = "; check its #! line" if error.errno in (errno.ENOENT, errno.ENOEXEC) else ""
        raise UsageError(f"cannot run {command[0]}: {error.strerror}{hint}") from None
    stdout, stderr = bytearray(), bytearray()
    with process, _killed_with_us(process.pid):
        try:
            _read_output(process, timeout, keep, limit, stdout, stderr)
        except TimeoutError as error:
            return Finished(Ending.HUNG, str(error), bytes(stdout), bytes(stderr))
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    return Finished(*_ending(process.returncode, bytes(stderr)), bytes(stdout), bytes(stderr))


def in_parallel(function: Callable[[Input], Output], inputs: Iterable[Input]) -> list[Output]:
    with _pool() as pool:
        return list(_in_order(pool, function, inputs))


@contextmanager
def attempt_each(
    function: Callable[[Input], Attempt], inputs: Sequence[Input]
) -> Iterator[Iterator[Attempt | None]]:
    """Gives each attempt once it is over. None is one not made, since the first ones all hung."""
    first, rest = inputs[:HANGS_BEFORE_GIVING_UP], inputs[HANGS_BEFORE_GIVING_UP:]

    def attempts() -> Iterator[Attempt | None]:
        endings = set()
        for attempt in _in_order(pool, function, first):
            endings.add(attempt.ending)
            yield attempt
        gives_up = endings == {Ending.HUNG}
        yield from [None] * len(rest) if gives_up else _in_order(pool, function, rest)

    with _pool() as pool:
        yield attempts()


@contextmanager
def interrupt_on_termination() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP as Ctrl-C, since a program in its own session would outlive us.

    One that is ignored, as under nohup, stays so.
    """
    fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def last_words(stderr: bytes) -> str:
    lines = stderr.strip().splitlines()
    return f": {printable(lines[-1].strip()[:200])}" if lines else ""


def first_words(stderr: bytes) -> str:
    """A refusal's cause comes before the usage text. perf puts `Error:` on a line of its own."""
    return last_words(next((line for line in stderr.splitlines() if len(line.split()) > 1), b""))


def is_refusal(status: int, stderr: bytes) -> bool:
    """Whether it ended with its own error. perf's status for wrong usage looks like SIGHUP."""
    return _ending(1 if status == _PERF_USAGE else status, stderr)[0] is Ending.REJECTED


@contextmanager
def _killed_with_us(group: int) -> Iterator[None]:
    """Have the kernel kill a process group if this process dies, even of SIGKILL.

    When one end of a pipe closes, the other signals its owner. Either may be closed first.
    """
    ends = os.pipe()
    try:
        for end in ends:
            with suppress(ProcessLookupError):
                fcntl.fcntl(end, fcntl.F_SETOWN, -group)
            fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
        yield
    finally:
        for end in ends:
            os.close(end)


@contextmanager
def _pool() -> Iterator[ThreadPoolExecutor]:
    """After an error or Ctrl-C, it ends the programs that its threads still run."""
    abandoned = threading.Event()
    cores = len(os.sched_getaffinity(0))
    pool = ThreadPoolExecutor(cores, initializer=_abandoned.set, initargs=(abandoned,))
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _in_order(
    pool: ThreadPoolExecutor, function: Callable[[Input], Output], inputs: Iterable[Input]
) -> Iterator[Output]:
    return map(_result, [pool.submit(function, each) for each in inputs])


def _result(future: Future[Output]) -> Output:
    """A wait without a limit sleeps through a signal that another thread happens to take."""
    while not future.done():
        wait([future], POLL_SECONDS)
    return future.result()


def _read_output(
    process: subprocess.Popen[bytes],
    timeout: float,
    keep: bool,
    limit: int,
    stdout: bytearray,
    stderr: bytearray,
) -> None:
    """Read until the process has exited. A child that it leaves behind may hold the pipes open."""
    deadline = time.monotonic() + timeout
    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while time.monotonic() < deadline:
            if (abandoned := _abandoned.get()) and abandoned.is_set():
                raise CancelledError
            if not selector.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
            exited = process.poll() is not None
            ready = selector.select(POLL_SECONDS) if selector.get_map() else []
            if exited and not ready:
                return
            for key, _ in ready:
                if chunk := os.read(key.fd, 1 << 16):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            if not keep:
                del stdout[:], stderr[:-LAST_ERRORS]
            if len(stdout) + len(stderr) > limit:
                raise TimeoutError(f"still printing after {limit >> 20} MB")
    raise TimeoutError(f"still running after {timeout:g} s")


def _ending(status: int, stderr: bytes) -> tuple[Ending, str]:
    if status == 0:
        return Ending.ACCEPTED, "exit status 0"
    number = -status if status < 0 else status - SHELL_SIGNAL_BASE
    # 129 is not taken for a shell's word of SIGHUP, since perf and git exit so on a wrong flag.
    if status < 0 or signal.SIGHUP < number < signal.SIGRTMIN:
        return Ending.CRASHED, f"killed by signal {number} ({signal.strsignal(number)})"
    last_stack = max(0, stderr.rfind(b"\ngoroutine"))
    if report := _CRASH_REPORT.search(stderr) or _GO_CRASH_REPORT.search(stderr, 0, last_stack):
        telling = stderr if report[0].startswith(b"Traceback") else report[0]
        return Ending.CRASHED, f"exit status {status} after a crash report{last_words(telling)}"
    return Ending.REJECTED, f"exit status {status}{last_words(stderr)}"
