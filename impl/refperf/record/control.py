"""What steers a recording from outside: signals, and the commands of --control."""

import os
import signal
import stat
from collections.abc import Callable
from contextlib import suppress

from refperf.errors import UsageError, failing_as

_ACK = b"ack\n\0"  # perf sends the C string's zero too, and its clients read five bytes.


class Signals:
    """Notes a request to stop, so that the file can be finished. `fd` wakes a sleeping loop."""

    def __init__(self, on_stop: Callable[[], None] | None = None) -> None:
        self._on_stop = on_stop
        self.received: int | None = None
        self.asked_to_switch = False
        self.fd, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGINT, self._note)
        signal.signal(signal.SIGTERM, self._note)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._note)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def allow_switching(self) -> None:
        signal.signal(signal.SIGUSR2, lambda *_: setattr(self, "asked_to_switch", True))

    def clear_wakeup(self) -> None:
        os.read(self.fd, 4096)

    def pass_on(self) -> None:
        """Die of the signal, as perf does: only so does a calling shell know to stop too."""
        if self.received:
            signal.signal(self.received, signal.SIG_DFL)
            signal.raise_signal(self.received)

    def _note(self, number: int, _frame: object) -> None:
        if self._on_stop and not self.received:
            self._on_stop()
        self.received = self.received or number


class Control:
    """The channel of --control: a command on each line, and an acknowledgement for each."""

    def __init__(self, spec: str) -> None:
        kind, _, rest = spec.partition(":")
        names = rest.split(",")
        if kind not in ("fd", "fifo") or len(names) > 2 or not all(names):
            raise UsageError(f"--control takes fd:CTL[,ACK] or fifo:CTL[,ACK], not {spec!r}")
        self.fd, *self._ack = map(_inherited if kind == "fd" else _fifo, names)
        self.is_open = True

    def read(self) -> list[str]:
        """The commands that have arrived. As in perf, the last needs no newline."""
        with failing_as("--control: cannot read commands"):
            try:
                text = os.read(self.fd, 1 << 16)
            except BlockingIOError:
                return []
        self.is_open = bool(text)
        lines = os.fsdecode(text).replace("\0", "\n").splitlines()
        return [line.strip() for line in lines if line.strip()]

    def acknowledge(self) -> None:
        for fd in self._ack:
            with suppress(OSError):  # Nobody has to listen.
                os.write(fd, _ACK)


def _inherited(number: str) -> int:
    try:
        os.fstat(int(number))
    except (OSError, OverflowError, ValueError):
        raise UsageError(f"--control: {number!r} is not an open file descriptor") from None
    return int(number)


def _fifo(path: str) -> int:
    try:
        # Holding both ends, it neither waits for the other side nor sees it leave.
        fd = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    except OSError as error:
        raise UsageError(f"--control: cannot open {path}: {error.strerror}") from None
    if not stat.S_ISFIFO(os.fstat(fd).st_mode):
        raise UsageError(f"--control: {path} is not a FIFO; make it with mkfifo")
    return fd
