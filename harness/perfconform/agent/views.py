"""Running `report` and `top` while the actors live, and keeping what they print."""

import os
import signal
import subprocess
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from perfconform.agent import procfs, waiting
from perfconform.agent.actors import readable
from perfconform.agent.session import start_program
from perfconform.evidence import overhead
from perfconform.evidence.names import errors_name, output_name
from perfconform.evidence.schema import View

_TERMINAL = {"COLUMNS": "200", "LINES": "50"}
_REST_SECONDS = 0.25
"""Between the actors' bursts: under emulation, they and the tool share one real CPU."""
_ATTEMPTS = 6


class Viewer:
    def __init__(self, workdir: str, environment: Mapping[str, str], timeout: float) -> None:
        self._out, self._timeout = Path(workdir, "out"), timeout
        self._environment = {**environment, **_TERMINAL}

    def report(self, argv: Sequence[str]) -> View:
        with (self._out / output_name("report")).open("wb") as output:
            process = self._start("report", argv, subprocess.DEVNULL, output)
        waiting.until(lambda: process.poll() is not None, self._timeout)
        return _ended("report", argv, process)

    def top(self, argv: Sequence[str], keep_busy: Callable[[], None], hot: Collection[str]) -> View:
        """Keep the actors busy until `hot` is on show, or it is plain that it will not be.

        perf does not flush its tables, so it gets a terminal.
        """
        ours, theirs = os.openpty()
        process = self._start("top", argv, theirs, theirs)
        screen = bytearray()

        def has_ended() -> bool:
            ended = process.poll() is not None
            while readable(ours):
                screen.extend(os.read(ours, 1 << 16))
            return ended

        def has_shown_enough() -> bool:
            keep_busy()
            readable(ours, _REST_SECONDS)
            ended, tables = has_ended(), overhead.tables(screen.decode(errors="replace"))
            shown = {row.symbol for table in tables for row in table}
            return ended or len(tables) > 1 or shown.issuperset(hot)

        # A wrapper's pipe can hold the tables back until the end, so it is not awaited for long.
        for _ in range(_ATTEMPTS):
            was_sampling = bool(procfs.samplers(process.pid))
            if waiting.until(has_shown_enough, self._timeout / _ATTEMPTS) or was_sampling:
                break
        os.write(ours, b"q\n")
        if not waiting.until(has_ended, self._timeout / _ATTEMPTS):
            for pid in procfs.samplers(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGINT)
            waiting.until(has_ended, self._timeout / 2)
        (self._out / output_name("top")).write_bytes(screen)
        return _ended("top", argv, process)

    def _start(
        self, tool: str, argv: Sequence[str], keyboard: int, output: int | IO[bytes]
    ) -> subprocess.Popen[bytes]:
        with (self._out / errors_name(tool)).open("wb") as errors:
            return start_program(
                argv, stdin=keyboard, stdout=output, stderr=errors, env=self._environment
            )


def _ended(tool: str, argv: Sequence[str], process: subprocess.Popen[bytes]) -> View:
    if (status := process.poll()) is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return View(tool, tuple(argv), status)
