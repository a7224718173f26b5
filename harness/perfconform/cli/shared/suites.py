"""What `readers` and `converters` share: choosing cases, a deadline, and several programs a run."""

import argparse
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from perfconform.cli.shared import conclude, names
from perfconform.common.text import distinct, quoted
from perfconform.results.result import Result


def add_arguments(parser: argparse.ArgumentParser, *, case: str, timeout: int) -> None:
    """`case` is the command's word for what a program is given."""
    names.add_argument(parser, case)
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=timeout,
        metavar="SECONDS",
        help=f"how long one {case} may take before it counts as a hang (default: %(default)s)",
    )
    conclude.add_arguments(parser)


def told_apart(runs: Sequence[list[Result]]) -> Iterator[list[Result]]:
    """Two builds may agree in name and version, and a report would take them for one.

    The number goes on the version, since known failures go by the name.
    """
    subjects = [f"{results[0].implementation}\n{results[0].version}" for results in runs]
    for results, subject in zip(runs, distinct(subjects, " #"), strict=True):
        yield [replace(result, version=subject.partition("\n")[2].lstrip()) for result in results]


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a number of seconds above 0")
    return seconds
