"""What `readers` and `converters` share: choosing cases, a deadline, and several programs a run."""

import argparse
from collections.abc import Iterable
from dataclasses import replace

from perfconform.cli.shared import amounts, conclude, names
from perfconform.common.text import distinct
from perfconform.results.result import Result


def add_arguments(parser: argparse.ArgumentParser, *, case: str, timeout: int) -> None:
    """`case` is the command's word for what a program is given."""
    names.add_argument(parser, case)
    parser.add_argument(
        "--timeout",
        type=amounts.seconds,
        default=timeout,
        metavar="SECONDS",
        help=f"how long one {case} may take before it counts as a hang (default: %(default)s)",
    )
    conclude.add_arguments(parser)


class Runs:
    """The results of each program, kept as they come, so that an interrupt loses none."""

    def __init__(self) -> None:
        self._runs: list[list[Result]] = []

    def add(self, results: Iterable[Result]) -> None:
        self._runs.append([])
        self._runs[-1].extend(results)

    def results(self) -> list[Result]:
        return [result for results in self.told_apart() for result in results]

    def told_apart(self) -> list[list[Result]]:
        """Two builds may agree in name and version, and a report would take them for one.

        The number goes on the version, since known failures go by the name.
        """
        runs = [results for results in self._runs if results]
        subjects = [f"{results[0].implementation}\n{results[0].version}" for results in runs]
        return [
            [replace(result, version=subject.partition("\n")[2].lstrip()) for result in results]
            for results, subject in zip(runs, distinct(subjects, " #"), strict=True)
        ]
