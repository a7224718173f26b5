"""How `run`, `judge`, `readers` and `converters` end: known failures, files, summary, status."""

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from perfconform.cli.shared import bisecting
from perfconform.cli.shared.all_rules import RULES, shipped_scenarios
from perfconform.common.errors import Status, UsageError
from perfconform.common.text import printable
from perfconform.results import known_failures
from perfconform.results.known_failures import KnownFailure, listing
from perfconform.results.known_failures.update import updated
from perfconform.results.reports import files, terminal
from perfconform.results.result import Result, at_level, status_of
from perfconform.results.rule import Level


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_out(parser)
    add_level(parser)
    add_known_failures(parser)
    parser.add_argument(
        "--write-known-failures",
        type=Path,
        metavar="FILE",
        help="add this run's failures to FILE and take the fixed ones out, then judge with it",
    )
    bisecting.add_argument(parser)


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("perfconform-out"),
        metavar="DIR",
        help="where results and reports go (default: %(default)s)",
    )


def add_known_failures(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--known-failures",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="failures to expect, besides those shipped for perf; one that passes fails the run",
    )


def add_level(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--level",
        choices=[level.value for level in Level],
        default=Level.SAME_AS_PERF.value,
        help="the mildest level of rule that fails the run; milder ones are still reported "
        "(default: %(default)s, which is any)",
    )


def prepare(args: argparse.Namespace) -> Path:
    """Refuse bad arguments before any work is done, and give the output folder."""
    expected_failures(args)
    if path := args.write_known_failures:
        if path.exists() and not path.is_file():
            raise UsageError(f"--write-known-failures takes a plain file, and {path} is not one")
        listing.open_for_update(path, RULES)
        _make_writable(Path(os.path.realpath(path)).parent, "folder")
    out: Path = args.out
    _make_writable(out, "output folder")
    files.remove(out)  # a run that breaks off must not leave an earlier verdict
    return out


def expected_failures(args: argparse.Namespace) -> list[KnownFailure]:
    """Those that are shipped and those of --known-failures, less the file that is to be written."""
    written = args.write_known_failures and os.path.realpath(args.write_known_failures)
    paths = [path for path in args.known_failures if os.path.realpath(path) != written]
    return known_failures.load_shipped(RULES) + [
        e for path in paths for e in known_failures.load(path, RULES)
    ]


def conclude(results: Iterable[Result], args: argparse.Namespace) -> Status:
    judged = [at_level(Level(args.level), result) for result in results]
    known = expected_failures(args)
    if args.write_known_failures:
        known += _rewrite(args.write_known_failures, judged, known)
    return report([known_failures.apply(known, result) for result in judged], args)


def report(final: Sequence[Result], args: argparse.Namespace) -> Status:
    files.write(args.out, final, RULES)
    terminal.show(final, args.out)
    return status_of(final)


def _make_writable(folder: Path, what: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the {what} {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise UsageError(f"cannot write to the {what} {folder}")


def _rewrite(
    path: Path, results: Sequence[Result], others: Sequence[KnownFailure]
) -> Sequence[KnownFailure]:
    before = listing.open_for_update(path, RULES)
    after = updated(before, results, others, shipped_scenarios)
    changed = after != before or not before.entries
    if changed:
        listing.save(path, after)
    entries = "1 entry" if len(after.entries) == 1 else f"{len(after.entries)} entries"
    print(f"{printable(str(path))}: {entries}, {'written' if changed else 'up to date'}")
    return after.entries
