"""Exit statuses, and the errors that end a command with a message instead of a traceback."""

import errno
from enum import IntEnum

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class Status(IntEnum):
    CONFORMS = 0
    DOES_NOT_CONFORM = 1
    USAGE = 2
    UNDECIDED = 3


class UsageError(Exception):
    """The command line, or a file that it names, cannot be used. Exit status 2."""


class HarnessError(Exception):
    """The harness could not find out: no boot, no engine, no permission. Exit status 3."""
