"""What the commands for files share: naming a recording on the command line, and reading it."""

import argparse
import sys
from typing import BinaryIO

from perfconform.cli.shared import amounts
from perfconform.common.errors import UsageError
from perfconform.perfdata.compression import FREE_BYTES, MAX_RATIO

RAISE_THE_LIMIT = "raise it with --max-decompressed"


def add_limit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-decompressed",
        type=amounts.size,
        metavar="SIZE",
        help="how many bytes a file's compressed records may expand to, such as 20G (default: "
        f"{FREE_BYTES >> 20}M or {MAX_RATIO} times their size, whichever is more)",
    )


def recording_named(name: str) -> str | BinaryIO:
    if name != "-":
        return name
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError("- means standard input, and no recording is piped into it")
    return sys.stdin.buffer


def why_unreadable(name: str, error: OSError) -> str:
    if isinstance(error, FileNotFoundError) and str(error.filename or name) != name:
        return f"cannot open {name}: it is a directory, and has no `data` file as a recording would"
    reason = f"cannot open {error.filename or name}: {error.strerror or error}"
    if isinstance(error, PermissionError):
        return f"{reason} (perf makes a recording readable by its owner alone)"
    return reason
