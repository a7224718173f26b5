"""Running `report` and `top` while the actors live, and keeping what they print."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from perfconform.agent import procfs, waiting
from perfconform.agent.actors import Actors, readable
from perfconform.agent.allowance import Allowance
from perfconform.agent.session import start_program
from perfconform.agent.steps.base import perform
from perfconform.agent.steps.maps import hot_functions
from perfconform.agent.steps.tasks import keep_busy
from perfconform.evidence import overhead
from perfconform.evidence.names import errors_name, output_name
from perfconform.evidence.schema import Function, View

_TERMINAL = {"COLUMNS": "200", "LINES": "50"}
_CONFIG = "[core]\nproc-map-timeout = 60000\n"
"""On a slow machine `top` would give up on a task's maps after 500 ms. A flag would have to be
declared, but a tool that reads no config is free to ignore this."""
_BURST_MILLISECONDS = 25
_REST_SECONDS = 0.25
"""Between the actors' bursts: under emulation, they and the tool share one real CPU."""
_ATTEMPTS = 6
_TABLES_FOR_EACH = 2
"""For each hot function, since the actors take turns and a table can fall between two turns."""


class Viewer:
    def __init__(
        self, workdir: str, environment: Mapping[str, str], timeout: float, allowance: Allowance
    ) -> None:
        self._out, self._timeout = Path(workdir, "out"), timeout
        self._allowance = allowance
        self._environment = {**environment, **_TERMINAL}
        if not (config := Path(environment["HOME"], ".perfconfig")).exists():
            config.write_text(_CONFIG)

    def report(self, argv: Sequence[str]) -> View:
        with (self._out / output_name("report")).open("wb") as output:
            process = self._start("report", argv, subprocess.DEVNULL, output)
        waiting.until(lambda: process.poll() is not None, self._timeout)
        return _ended("report", argv, process)

    def top(self, argv: Sequence[str], actors: Actors) -> View:
        """Let it show the actors' code, take the `watched` steps, and let it show what they did.

        perf does not flush its tables, so it gets a terminal.
        """
        ours, theirs = os.openpty()
        process = self._start("top", argv, theirs, theirs)
        screen = bytearray()

        def has_ended() -> bool:
            ended = process.poll() is not None
            while readable(ours):
                screen.extend(os.read(ours, 1 << 16))
                self._allowance.enforce(len(screen))
            return ended

        def tables() -> list[list[overhead.Row]]:
            return overhead.tables(screen.decode(errors="replace"))

        def keep_busy_until_shown() -> None:
            """Or until it is plain that the hot functions will not be."""
            hot, earlier = hot_functions(actors), len(tables())

            def has_shown_enough() -> bool:
                for role in dict.fromkeys(function.role for function in hot):
                    keep_busy(actors, role, _BURST_MILLISECONDS)
                readable(ours, _REST_SECONDS)
                ended, new = has_ended(), tables()[earlier:]
                is_overdue = len(new) >= _TABLES_FOR_EACH * len(hot)
                return ended or is_overdue or all(_is_settled(actors, f, new, argv) for f in hot)

            # A wrapper's pipe can hold all tables back to the end, so the first gets little time.
            for _ in range(_ATTEMPTS):
                was_sampling = bool(procfs.samplers(process.pid))
                if waiting.until(has_shown_enough, self._timeout / _ATTEMPTS):
                    return
                if was_sampling and not tables():
                    return

        keep_busy_until_shown()
        if actors.job.orders["watched"]:
            perform(actors, "watched")
            keep_busy_until_shown()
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


def _is_settled(
    actors: Actors, function: Function, tables: Sequence[list[overhead.Row]], argv: Sequence[str]
) -> bool:
    """Whether the function is on show, or its role is a new task that `top` does not follow."""
    name, rows = actors.task(function.role).name, [row for table in tables for row in table]
    commands = [row.command for row in rows if row.symbol == function.name]
    if name in commands or (commands and overhead.SORT not in argv):
        return True
    is_new = next(act.phase for act in actors.acts if act.role == function.role) == "watched"
    return is_new and len(tables) >= _TABLES_FOR_EACH and all(row.command != name for row in rows)


def _ended(tool: str, argv: Sequence[str], process: subprocess.Popen[bytes]) -> View:
    if (status := process.poll()) is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return View(tool, tuple(argv), status)
