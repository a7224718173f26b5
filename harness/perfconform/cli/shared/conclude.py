"""How `run`, `judge`, `readers` and `converters` end: known failures, files, summary, status."""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from perfconform.cli.shared import bisecting, out_folder
from perfconform.cli.shared.all_rules import RULES, shipped_scenarios
from perfconform.common import room, written
from perfconform.common.errors import Status, UsageError
from perfconform.common.text import printable
from perfconform.results import known_failures
from perfconform.results.known_failures import KnownFailure, listing
from perfconform.results.known_failures.update import updated
from perfconform.results.reports import files, terminal
from perfconform.results.result import Result, at_level, status_of
from perfconform.results.rule import Level


def add_arguments(parser: argparse.ArgumentParser) -> None:
    out_folder.add_argument(parser)
    add_level(parser)
    add_known_failures(parser)
    parser.add_argument(
        "--write-known-failures",
        type=Path,
        metavar="FILE",
        help="add this run's failures to FILE and take the fixed ones out, then judge with it",
    )
    bisecting.add_argument(parser)


def add_known_failures(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--known-failures",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="failures to expect, besides those shipped for perf and other real tools; "
        "one that passes fails the run",
    )


def add_level(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--level",
        choices=[level.value for level in Level],
        default=Level.SAME_AS_PERF.value,
        help="the mildest level of rule that fails the run; milder ones are still reported "
        "(default: %(default)s, which is any)",
    )


def prepare(args: argparse.Namespace) -> None:
    """Refuse bad arguments before any work is done."""
    expected_failures(args)
    if path := args.write_known_failures:
        if path.exists() and not path.is_file():
            raise UsageError(f"--write-known-failures takes a plain file, and {path} is not one")
        listing.open_for_update(path, RULES)
        out_folder.make_writable(Path(os.path.realpath(path)).parent, "folder")
    out_folder.make_writable(args.out, "output folder")
    files.remove(args.out)


def expected_failures(args: argparse.Namespace) -> list[KnownFailure]:
    """Those that are shipped and those of --known-failures, less the file that is to be written."""
    rewritten = args.write_known_failures and os.path.realpath(args.write_known_failures)
    paths = [path for path in args.known_failures if os.path.realpath(path) != rewritten]
    return known_failures.load_shipped(RULES) + [
        e for path in paths for e in known_failures.load(path, RULES)
    ]


def conclude(results: Iterable[Result], args: argparse.Namespace) -> Status:
    judged = [at_level(Level(args.level), result) for result in results]
    known = expected_failures(args)
    if args.write_known_failures:
        known += _rewrite(args.write_known_failures, judged, known)
    return report([known_failures.apply(known, result) for result in judged], args)


@contextmanager
def partial_if_interrupted(
    so_far: Callable[[], Iterable[Result]], args: argparse.Namespace
) -> Iterator[None]:
    """After Ctrl-C, report what has been judged. No file of known failures is written from it."""
    try:
        yield
    except KeyboardInterrupt:
        known, level = expected_failures(args), Level(args.level)
        if args.write_known_failures:
            known += listing.open_for_update(args.write_known_failures, RULES).entries
        marked = (replace(at_level(level, result), unfinished_run=True) for result in so_far())
        report([known_failures.apply(known, result) for result in marked], args)
        raise


def report(final: Sequence[Result], args: argparse.Namespace) -> Status:
    with room.writing_to(args.out):
        files.write(args.out, final, RULES)
    try:
        for name in files.NAMES:
            written.note(args.out, args.out / name)
    except room.NoRoomError:
        files.remove(args.out)
        raise
    terminal.show(final, args.out)
    return status_of(final)


def _rewrite(
    path: Path, results: Sequence[Result], others: Sequence[KnownFailure]
) -> Sequence[KnownFailure]:
    before = listing.open_for_update(path, RULES)
    after = updated(before, results, others, shipped_scenarios)
    changed = after != before or not before.entries
    if changed:
        with room.writing_to(path.absolute().parent):
            listing.save(path, after)
    entries = "1 entry" if len(after.entries) == 1 else f"{len(after.entries)} entries"
    print(f"{printable(str(path))}: {entries}, {'written' if changed else 'up to date'}")
    return after.entries
