"""C++ and Rust names as they were written, by binutils' c++filt where that is installed."""

import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

_MANGLED = re.compile(rb"_[ZR][\w.$@]{1,32000}")
"""c++filt takes a longer one in pieces."""


class Demangler:
    """Gives each name's readable form, or else the name. As in perf, it has no parameters."""

    def __init__(self, enabled: bool = True) -> None:
        self._enabled = enabled
        self._filter: subprocess.Popen[bytes] | None = None
        self._known: dict[bytes, bytes] = {}

    def __call__(self, name: bytes) -> bytes:
        if name not in self._known:
            self._known[name] = (_MANGLED.fullmatch(name) and self._ask(name)) or name
        return self._known[name]

    def _ask(self, name: bytes) -> bytes:
        if not self._enabled:
            return b""
        try:
            self._filter = self._filter or subprocess.Popen(
                ["c++filt", "--no-params", "--no-verbose"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            assert self._filter.stdin and self._filter.stdout
            self._filter.stdin.write(name + b"\n")
            self._filter.stdin.flush()
            return self._filter.stdout.readline().removesuffix(b"\n")
        except OSError:
            self._enabled = False
            return b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._filter:
            with suppress(OSError), self._filter:
                self._filter.kill()


def demangle(names: Iterable[bytes]) -> dict[bytes, bytes]:
    """The readable form of those `names` that have one."""
    with Demangler() as readable:
        return {name: readable(name) for name in set(names) if readable(name) != name}
