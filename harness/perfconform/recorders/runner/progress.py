"""Showing how far a run is: a bar on a terminal, and elsewhere only a line at each milestone."""

import sys
from typing import Self

from rich import progress
from rich.console import Console

from perfconform.common.text import printable


class Progress:
    def __init__(self) -> None:
        self._console = Console(file=sys.stderr, soft_wrap=True, highlight=False, markup=False)
        self._bar = progress.Progress(
            progress.BarColumn(bar_width=20),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
            refresh_per_second=2,
        )
        self._task = self._bar.add_task("", total=None)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def say(self, line: str) -> None:
        self._console.print(printable(line), emoji=False)

    def expect(self, total: int) -> None:
        self._bar.update(self._task, total=total)

    def begin(self, what: str) -> None:
        self._bar.update(self._task, description=printable(what))

    def advance(self) -> None:
        self._bar.advance(self._task)
