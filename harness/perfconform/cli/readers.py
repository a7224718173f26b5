"""Test a reader of perf.data against the shipped fixtures. It needs no root and no VM.

A command is an adapter around your reader. Given --describe, it says which fields it reports. Given
a file, it prints JSON lines, or exits non-zero to reject the file. See docs/reader-author.md.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from perfconform.cli.shared import conclude, names, out_folder, suites
from perfconform.common import scratch
from perfconform.common.errors import Status, UsageError
from perfconform.common.process import interrupt_on_termination
from perfconform.common.text import count, printable
from perfconform.readers import generated
from perfconform.readers.adapters.find import find_reader
from perfconform.readers.compatibility import compatibility
from perfconform.readers.evidence import Evidence
from perfconform.readers.export import export
from perfconform.readers.fixtures import Fixture, load_fixtures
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


def run(args: argparse.Namespace) -> Status:
    return _export(args) if args.export else _test(args)


@interrupt_on_termination()
def _export(args: argparse.Namespace) -> Status:
    with _chosen_fixtures(args.expressions) as fixtures:
        export(fixtures, args.export)
    print(f"wrote {count(len(fixtures), 'fixture')} to {printable(str(args.export))}")
    return Status.CONFORMS


def _test(args: argparse.Namespace) -> Status:
    runs = suites.Runs()
    with out_folder.held(args.out), conclude.partial_if_interrupted(runs.results, args):
        readers = {spec: find_reader(spec) for spec in args.reader}
        conclude.prepare(args)
        with _chosen_fixtures(args.expressions) as fixtures:
            evidence = Evidence(args.out)
            for spec, reader in readers.items():
                runs.add(judge_reader(spec, reader, fixtures, args.timeout, evidence))
        print(*compatibility(fixtures, runs.told_apart()), sep="\n")
        return conclude.conclude(runs.results(), args)


@contextmanager
def _chosen_fixtures(expressions: list[str]) -> Iterator[list[Fixture]]:
    stored = [each for each in load_fixtures() if names.is_chosen(each.name, expressions)]
    unbuilt = [name for name in generated.NAMES if names.is_chosen(name, expressions)]
    if not stored and not unbuilt:
        raise UsageError(names.none_chosen("fixture", expressions))
    with scratch.folder() as folder:
        yield [*stored, *generated.generate(folder, unbuilt)]
