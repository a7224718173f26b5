"""Test a reader of perf.data against the shipped fixtures. It needs no root and no VM.

A command is an adapter around your reader. Given --describe, it says which fields it reports. Given
a file, it prints JSON lines, or exits non-zero to reject the file. See docs/reader-author.md.
"""

import argparse
import math
from fnmatch import fnmatchcase
from pathlib import Path

from perfconform import conclude
from perfconform.errors import Status, UsageError
from perfconform.readers.adapters import find_reader
from perfconform.readers.fixtures import Fixture, export, load_fixtures
from perfconform.readers.judge import judge_reader
from perfconform.readers.table import compatibility
from perfconform.text import count, printable, quoted

EXAMPLES = """\
perfconform readers --reader refperf
perfconform readers --reader 'python3 adapter.py' -k big-endian
perfconform readers --reader perf-6.1 --reader perf-7.3 --reader samply
perfconform readers --export tests/fixtures
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument(
        "--reader",
        action="append",
        metavar="NAME|COMMAND",
        help="refperf; perf or samply, by name or by path; a catalog build such as perf-7.3; "
        "or an adapter's command. May be repeated",
    )
    action.add_argument(
        "--export",
        type=Path,
        metavar="DIR",
        help="write the fixtures and their expected JSON to DIR instead",
    )
    parser.add_argument(
        "-k",
        dest="patterns",
        action="append",
        metavar="TEXT",
        help="only the fixtures with TEXT in their names; * matches anything. May be repeated",
    )
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=10,
        metavar="SECONDS",
        help="how long one file may take before it counts as a hang (default: %(default)s)",
    )
    conclude.add_arguments(parser)


def run(args: argparse.Namespace) -> Status:
    fixtures = _chosen(args.patterns or [""])
    if args.export:
        export(fixtures, args.export)
        print(f"wrote {count(len(fixtures), 'fixture')} to {printable(str(args.export))}")
        return Status.CONFORMS
    readers = {spec: find_reader(spec) for spec in args.reader}
    conclude.prepare(args)
    runs = [list(judge_reader(*named, fixtures, args.timeout)) for named in readers.items()]
    print(*compatibility(fixtures, runs), sep="\n")
    return conclude.conclude([result for results in runs for result in results], args)


def _chosen(patterns: list[str]) -> list[Fixture]:
    fixtures = [
        fixture
        for fixture in load_fixtures()
        if any(fnmatchcase(fixture.name, f"*{pattern}*") for pattern in patterns)
    ]
    if not fixtures:
        raise UsageError(f"no fixture has {' or '.join(map(quoted, patterns))} in its name")
    return fixtures


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a number of seconds above 0")
    return seconds
