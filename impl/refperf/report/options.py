"""The flags that `report`, `top` and `script` share."""

import argparse
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from refperf.errors import RefperfError, warn
from refperf.reader import Damage, Incomplete, Recording
from refperf.reader.source import add_input_flag, default_input
from refperf.report.columns import COLUMNS, parse_sort_keys
from refperf.report.machine import origin_of
from refperf.symbols.symbolizer import Symbolizer


def new_parser(command: str, description: str, examples: str, sort: str) -> argparse.ArgumentParser:
    """For a command that prints tables."""
    parser = symbols_parser(command, description, examples)
    add = parser.add_argument
    add(
        "-s",
        "--sort",
        type=parse_sort_keys,
        default=sort,
        metavar="KEYS",
        help=f"the columns, from {', '.join(COLUMNS)} (default: {sort})",
    )
    add("-n", "--show-nr-samples", action="store_true", help="show each row's number of samples")
    add("--percent-limit", type=float, default=0.0, metavar="P", help="hide rows under P percent")
    return parser


def symbols_parser(command: str, description: str, examples: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"refperf {command}",
        description=description,
        epilog=f"examples:\n{examples}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--demangle",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="show C++ and Rust names as they were written, if c++filt is installed",
    )
    add("--kallsyms", type=_contents, metavar="FILE", help="take kernel symbols from FILE")
    return parser


def add_recording_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_input_flag(parser)
    add("--header", action="store_true", help="first describe the machine and the events")
    add("--header-only", action="store_true", help="describe those, and nothing else")
    add("-f", "--force", action="store_true", help="use a /tmp/perf-PID.map whoever owns it")
    add("--symfs", type=_directory, metavar="DIR", help="look for binaries below DIR alone")


@contextmanager
def opened(given: str | None) -> Iterator[Recording]:
    """Damage that the block meets is an error, but a recording that merely ends early is not."""
    path = given or default_input()
    try:
        recording = Recording(path)
        try:
            yield recording
        except Incomplete as error:
            warn(f"{path}: {error}")
    except Damage as error:
        raise RefperfError(f"{path}: {error}") from None


def symbolizer_for(
    recording: Recording, flags: argparse.Namespace, quiet: bool = False
) -> Symbolizer:
    return Symbolizer(
        origin_of(recording),
        (lambda _: None) if quiet else warn,
        force=flags.force,
        kallsyms=flags.kallsyms,
        symfs=flags.symfs,
    )


def prepare_output() -> None:
    """A name that the locale cannot encode is escaped, like any other that cannot be shown."""
    if sys.stdout is None:
        raise RefperfError("standard output is closed")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _directory(path: str) -> str:
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"{path!r} is not a directory")
    return path


def _contents(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {path!r}: {error.strerror}") from None
