"""Test a reader of perf.data against the shipped fixtures. It needs no root and no VM.

A command is an adapter around your reader. Given --describe, it says which fields it reports. Given
a file, it prints JSON lines, or exits non-zero to reject the file. See docs/reader-author.md.
"""

import argparse
from pathlib import Path

from perfconform.cli.shared import conclude, names, suites
from perfconform.common.errors import Status, UsageError
from perfconform.common.process import interrupt_on_termination
from perfconform.common.text import count, printable
from perfconform.readers.adapters.find import find_reader
from perfconform.readers.compatibility import compatibility
from perfconform.readers.fixtures import export, load_fixtures
from perfconform.readers.judge import judge_reader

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
    suites.add_arguments(parser, case="fixture", timeout=10)


@interrupt_on_termination()
def run(args: argparse.Namespace) -> Status:
    fixtures = [each for each in load_fixtures() if names.is_chosen(each.name, args.expressions)]
    if not fixtures:
        raise UsageError(names.none_chosen("fixture", args.expressions))
    if args.export:
        export(fixtures, args.export)
        print(f"wrote {count(len(fixtures), 'fixture')} to {printable(str(args.export))}")
        return Status.CONFORMS
    readers = {spec: find_reader(spec) for spec in args.reader}
    conclude.prepare(args)
    judged = [list(judge_reader(*named, fixtures, args.timeout)) for named in readers.items()]
    runs = list(suites.told_apart(judged))
    print(*compatibility(fixtures, runs), sep="\n")
    return conclude.conclude([result for results in runs for result in results], args)
