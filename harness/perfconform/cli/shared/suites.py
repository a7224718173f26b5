"""What `readers` and `converters` share: choosing cases, a deadline, and several programs a run."""

import argparse
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from perfconform.cli.shared import conclude
from perfconform.common.text import quoted
from perfconform.results.result import Result


def add_arguments(parser: argparse.ArgumentParser, *, case: str, timeout: int) -> None:
    """`case` is the command's word for what a program is given."""
    parser.add_argument(
        "-k",
        dest="patterns",
        action="append",
        default=[],
        metavar="TEXT",
        help=f"only the {case}s with TEXT in their names; * matches anything. May be repeated",
    )
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=timeout,
        metavar="SECONDS",
        help=f"how long one {case} may take before it counts as a hang (default: %(default)s)",
    )
    conclude.add_arguments(parser)


def is_chosen(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(fnmatchcase(name, f"*{pattern}*") for pattern in patterns)


def none_chosen(case: str, patterns: Sequence[str]) -> str:
    return f"no {case} has {' or '.join(map(quoted, patterns))} in its name"


def told_apart(runs: Iterable[list[Result]]) -> Iterator[list[Result]]:
    """Two builds may agree in name and version, and a report would take them for one.

    The number goes on the version, since known failures go by the name.
    """
    seen = Counter[tuple[str, str]]()
    for results in runs:
        name, version = results[0].implementation, results[0].version
        seen[name, version] += 1
        if (number := seen[name, version]) > 1:
            version = f"{version} #{number}".lstrip()
        yield [replace(result, version=version) for result in results]


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a number of seconds above 0")
    return seconds
