"""Exit statuses as `git bisect run` reads them."""

import argparse

from perfconform.common.errors import Status

FLAG = "--bisect"

SKIP = 125
ABORT = 128


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        FLAG,
        action="store_true",
        help=f"exit as `git bisect run` expects: {SKIP} (skip this commit) instead of 3, "
        f"and {ABORT} (stop) instead of 2",
    )


def exit_status(status: int) -> int:
    """git takes every other status from 1 to 127 for a bad commit."""
    statuses: dict[int, int] = {Status.USAGE: ABORT, Status.UNDECIDED: SKIP}
    return statuses.get(status, status)
