"""What refperf tells its user when something is wrong."""

import sys
from contextlib import suppress

_quiet = False


class RefperfError(Exception):
    """A failure that the user can act on. It is printed without a traceback."""

    exit_status = 1


class UsageError(RefperfError):
    """The command line is wrong."""

    exit_status = 2


def set_quiet(quiet: bool) -> None:
    """Silence notes and warnings, but not errors."""
    global _quiet
    _quiet = quiet


def note(message: str) -> None:
    """Print on standard error. That nobody reads it is no reason to stop working."""
    if sys.stderr and not _quiet:
        with suppress(OSError):
            sys.stderr.write(f"{message}\n")


def warn(message: str) -> None:
    note(f"Warning: {message}")
