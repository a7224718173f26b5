"""What refperf tells its user when something is wrong."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from refperf.text import printable

_quiet = False


class RefperfError(Exception):
    """A failure that the user can act on. It is printed without a traceback."""

    exit_status = 1


class UsageError(RefperfError):
    """The command line is wrong."""

    exit_status = 2


@contextmanager
def failing_as(failure: str, advice: str = "") -> Iterator[None]:
    """Turn an OSError in the block into the error "FAILURE: its cause; ADVICE"."""
    try:
        yield
    except OSError as error:
        raise RefperfError(f"{failure}: {error.strerror}" + (advice and f"; {advice}")) from None


def set_quiet(quiet: bool) -> None:
    """Silence notes and warnings, but not errors."""
    global _quiet
    _quiet = quiet


def tell(line: str) -> None:
    """Print one line on standard error. That nobody reads it is no reason to stop working."""
    if sys.stderr:
        with suppress(OSError):
            sys.stderr.write(f"{printable(line)}\n")


def note(line: str) -> None:
    if not _quiet:
        tell(line)


def warn(message: str | bytes) -> None:
    note(f"Warning: {printable(message)}")
