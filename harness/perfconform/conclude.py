"""How `run`, `judge`, `readers` and `converters` end: known failures, files, summary, status."""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from perfconform import known_failures
from perfconform.errors import Status, UsageError
from perfconform.known_failures import KnownFailure
from perfconform.reports import terminal
from perfconform.results import Result, status_of, write_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("perfconform-out"),
        metavar="DIR",
        help="where results and reports go (default: %(default)s)",
    )
    parser.add_argument(
        "--known-failures",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="failures to expect, besides those shipped for perf; one that passes fails the run",
    )


def prepare(args: argparse.Namespace) -> Path:
    """Refuse bad arguments before any work is done, and give the output folder."""
    expected_failures(args)
    out: Path = args.out
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the output folder {out}: {error.strerror}") from None
    if not os.access(out, os.W_OK):
        raise UsageError(f"cannot write to the output folder {out}")
    (out / "results.json").unlink(missing_ok=True)  # a run that breaks off must not leave a verdict
    return out


def expected_failures(args: argparse.Namespace) -> list[KnownFailure]:
    own = [entry for path in args.known_failures for entry in known_failures.load(path)]
    return known_failures.load_shipped() + own


def conclude(results: Iterable[Result], args: argparse.Namespace) -> Status:
    known = expected_failures(args)
    final = [known_failures.apply(known, result) for result in results]
    write_results(args.out / "results.json", final)
    terminal.show(final, args.out)
    return status_of(final)
