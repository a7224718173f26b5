"""Where `top` shows its tables and takes its keys: a stream of plain text, or a whole terminal."""

import os
import shutil
import signal
import sys
import termios
import tty
import unicodedata
from contextlib import suppress
from typing import Any

from refperf.errors import warn
from refperf.text import printable

STDIN = 0
_TAKE_SCREEN, _GIVE_BACK = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
_HOME, _CLEAR_LINE, _CLEAR_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"
_REVERSE, _NORMAL = "\x1b[7m", "\x1b[m"


class Keyboard:
    """Keys from standard input. A terminal gives them without waiting for Enter."""

    def __init__(self) -> None:
        self.is_open = sys.stdin is not None
        self._modes: list[Any] | None = None

    def take(self) -> None:
        if self.is_open and os.isatty(STDIN):
            # The terminal would stop a job in the background that touched it.
            with suppress(OSError):
                if os.tcgetpgrp(STDIN) != os.getpgrp():
                    self.is_open = False
                    return
            self._modes = termios.tcgetattr(STDIN)
            tty.setcbreak(STDIN, termios.TCSANOW)

    def give_back(self) -> None:
        if self._modes:
            with suppress(termios.error):
                termios.tcsetattr(STDIN, termios.TCSANOW, self._modes)

    def read(self) -> bytes:
        keys = b""
        with suppress(OSError):
            keys = os.read(STDIN, 4096)
        self.is_open = bool(keys)
        return keys


class Screen:
    """With `full`, each table replaces the last, and the terminal is left as it was found."""

    def __init__(self, full: bool) -> None:
        self.full = full
        self.keyboard = Keyboard()
        self._warnings: list[bytes] = []

    def __enter__(self) -> "Screen":
        self._take()
        signal.signal(signal.SIGTSTP, self._suspend)
        return self

    def __exit__(self, *_: object) -> None:
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        self._give_back()
        for warning in self._warnings:
            warn(warning)

    @property
    def height(self) -> int | None:
        return shutil.get_terminal_size().lines if sys.stdout.isatty() else None

    def warn(self, message: bytes) -> None:
        if self.full:
            self._warnings.append(message)
        else:
            warn(message)

    def show(self, lines: list[str]) -> None:
        if not self.full:
            print("", *lines, sep="\n", flush=True)
            return
        width, height = shutil.get_terminal_size()
        footer = "q: quit   z: start afresh"
        if self._warnings:
            footer += f"   Warning: {printable(self._warnings[-1])}"
        body = "".join(f"{_CLEAR_LINE}{_clip(line, width)}\n" for line in lines[: height - 1])
        last_line = f"\x1b[{height}H{_REVERSE}{_clip(footer.ljust(width), width)}{_NORMAL}"
        print(_HOME, body, _CLEAR_BELOW, last_line, sep="", end="", flush=True)

    def _take(self) -> None:
        self.keyboard.take()
        if self.full:
            print(_TAKE_SCREEN, end="", flush=True)

    def _give_back(self) -> None:
        self.keyboard.give_back()
        if self.full:
            with suppress(OSError):
                print(_GIVE_BACK, end="", flush=True)

    def _suspend(self, *_: object) -> None:
        self._give_back()
        signal.raise_signal(signal.SIGSTOP)
        self.keyboard = Keyboard()
        self._take()


def _clip(line: str, width: int) -> str:
    for index, char in enumerate(line):
        width -= 2 if unicodedata.east_asian_width(char) in "WF" else 1
        if width < 0:
            return line[:index]
    return line
