"""Test a reader of perf.data against the shipped fixtures. It needs no root and no VM.

A command is an adapter around your reader. Given --describe, it says which fields it reports. Given
a file, it prints JSON lines, or exits non-zero to reject the file. See docs/reader-author.md.
"""

import argparse
import tempfile
from pathlib import Path

from perfconform.cli.shared import conclude, names, suites
from perfconform.common.errors import Status, UsageError
from perfconform.common.process import interrupt_on_termination
from perfconform.common.text import count, printable
from perfconform.readers import generated
from perfconform.readers.adapters.find import find_reader
from perfconform.readers.compatibility import compatibility
from perfconform.readers.evidence import Evidence
from perfconform.readers.export import export
from perfconform.readers.fixtures import load_fixtures
from perfconform.readers.judge import judge_reader

EXAMPLES = """\
perfconform readers --reader refperf
perfconform readers --reader 'python3 adapter.py' -k big-endian
perfconform readers --reader perf-6.1 --reader perf-7.3 --reader samply
perfconform readers --reader perf-script --reader autofdo -k profile-
perfconform readers --export tests/fixtures
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument(
        "--reader",
        action="append",
        metavar="NAME|COMMAND",
        help="refperf; perf, samply, hotspot-perfparser or autofdo, by name or by path; "
        "perf-script; perf-json; a catalog build such as perf-7.3 or perf-script-7.3; "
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
    stored = [each for each in load_fixtures() if names.is_chosen(each.name, args.expressions)]
    unbuilt = [name for name in generated.NAMES if names.is_chosen(name, args.expressions)]
    if not stored and not unbuilt:
        raise UsageError(names.none_chosen("fixture", args.expressions))
    readers = {spec: find_reader(spec) for spec in args.reader or ()}
    evidence = None if args.export else Evidence(conclude.prepare(args))
    with tempfile.TemporaryDirectory(prefix="perfconform-") as folder:
        fixtures = [*stored, *generated.generate(Path(folder), unbuilt)]
        if not evidence:
            export(fixtures, args.export)
            print(f"wrote {count(len(fixtures), 'fixture')} to {printable(str(args.export))}")
            return Status.CONFORMS
        judged = [
            list(judge_reader(*named, fixtures, args.timeout, evidence))
            for named in readers.items()
        ]
    runs = list(suites.told_apart(judged))
    print(*compatibility(fixtures, runs), sep="\n")
    return conclude.conclude([result for results in runs for result in results], args)
