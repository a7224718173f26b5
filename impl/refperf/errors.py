"""What refperf tells its user when something is wrong."""

import sys


class RefperfError(Exception):
    """A failure that the user can act on. It is printed without a traceback."""

    exit_status = 1


class UsageError(RefperfError):
    """The command line is wrong."""

    exit_status = 2


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
