"""The flags that `report` and `top` share."""

import argparse
import io
import sys
from pathlib import Path

from refperf.errors import RefperfError
from refperf.report.columns import COLUMNS, parse_sort_keys


def new_parser(command: str, description: str, examples: str, sort: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"refperf {command}",
        description=description,
        epilog=f"examples:\n{examples}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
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
    add(
        "--demangle",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="show C++ and Rust names as they were written, if c++filt is installed",
    )
    add("--kallsyms", type=_contents, metavar="FILE", help="take kernel symbols from FILE")
    return parser


def prepare_output() -> None:
    """A name that the locale cannot encode is escaped, like any other that cannot be shown."""
    if sys.stdout is None:
        raise RefperfError("standard output is closed")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _contents(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {path!r}: {error.strerror}") from None
