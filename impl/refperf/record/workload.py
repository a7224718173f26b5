"""The command to run. It is forked early and held, so that events can be opened on its pid."""

import errno
import os
import signal
import time
from contextlib import suppress

from refperf.errors import RefperfError
from refperf.record import system

_GRACE_SECONDS = 5


class Workload:
    def __init__(self, argv: tuple[str, ...], stdout_is_taken: bool) -> None:
        self._argv = argv
        self.status: int | None = None  # as a shell gives it, once the workload has ended
        go, self._go = os.pipe()
        self._news, news = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.close(self._go)
                _hold_then_exec(argv, go, news, stdout_is_taken)
            finally:
                os._exit(127)
        os.close(go)
        os.close(news)
        self._held = True
        os.read(self._news, 1)  # From here on its name is settled, for the scan to read.

    def start(self) -> None:
        self._held = False
        with suppress(BrokenPipeError):  # It was killed while held; `has_ended` will tell.
            os.write(self._go, b".")
        if failure := os.read(self._news, 1):  # A successful exec closes the pipe.
            reason = os.strerror(failure[0])
            raise RefperfError(f"cannot start the workload {self._argv[0]!r}: {reason}")

    def has_ended(self) -> bool:
        if self.status is None:
            self._reap(os.WNOHANG)
        return self.status is not None

    def close(self) -> None:
        """End the workload if it still runs: by asking, then by force."""
        if not self._held and not self.has_ended():
            os.kill(self.pid, signal.SIGTERM)
            os.kill(self.pid, signal.SIGCONT)
            deadline = time.monotonic() + _GRACE_SECONDS
            while not self.has_ended() and time.monotonic() < deadline:
                time.sleep(0.005)
        if not self.has_ended():
            os.kill(self.pid, signal.SIGKILL)
            self._reap(0)
        os.close(self._go)
        os.close(self._news)

    def _reap(self, flags: int) -> None:
        pid, status = os.waitpid(self.pid, flags)
        if pid:
            code = os.waitstatus_to_exitcode(status)
            self.status = code if code >= 0 else 128 - code


def _hold_then_exec(argv: tuple[str, ...], go: int, news: int, stdout_is_taken: bool) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    system.signal_on_parent_death(signal.SIGTERM)
    system.set_name(b"perf-exec")
    if stdout_is_taken:
        os.dup2(2, 1)
    environment = _original_environment()
    os.write(news, b".")
    if os.read(go, 1):
        try:
            _exec(argv, environment)
        except OSError as error:
            os.write(news, bytes([error.errno or errno.EINVAL]))


def _exec(argv: tuple[str, ...], environment: dict[bytes, bytes]) -> None:
    """As execvp(3): search PATH, and give a script without #! to the shell."""
    name = argv[0]
    folders = [""] if "/" in name else os.environ.get("PATH", os.defpath).split(":")
    failure: OSError = FileNotFoundError(errno.ENOENT, "")
    for folder in folders if name else []:
        path = os.path.join(folder, name)
        try:
            os.execve(path, argv, environment)
        except OSError as error:
            if error.errno == errno.ENOEXEC:
                os.execve("/bin/sh", ("sh", path, *argv[1:]), environment)
            if os.path.exists(path):
                failure = error
    raise failure


def _original_environment() -> dict[bytes, bytes]:
    """In the C locale Python sets LC_CTYPE for itself, which the workload should not inherit."""
    environment = dict(os.environb)
    if original := system.read("/proc/self/environ"):
        environment.pop(b"LC_CTYPE", None)
        for entry in original.split(b"\0"):
            if entry.startswith(b"LC_CTYPE="):
                environment[b"LC_CTYPE"] = entry.partition(b"=")[2]
    return environment
