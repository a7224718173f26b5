"""Turning what reading a recording can raise into a message and an exit status."""

from collections.abc import Iterator
from contextlib import contextmanager

from perfconform.cli.shared import recordings
from perfconform.common.errors import NO_ROOM, HarnessError, UsageError
from perfconform.perfdata import DecompressionLimitError, FormatError


@contextmanager
def opening(name: str) -> Iterator[None]:
    """For a file that is missing, or is no recording."""
    try:
        with reading(name):
            yield
    except FormatError as error:
        raise UsageError(why_no_recording(name, error)) from None


def why_no_recording(name: str, error: FormatError) -> str:
    return f"{name}: {error.message}" + (f"; {error.cause}" if error.cause else "")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """For a file that is missing. A full disk is not its fault."""
    with within_limit(name):
        try:
            yield
        except OSError as error:
            if error.errno in NO_ROOM:
                raise
            raise UsageError(recordings.why_unreadable(name, error)) from None


@contextmanager
def within_limit(name: str) -> Iterator[None]:
    try:
        yield
    except DecompressionLimitError as error:
        raise HarnessError(f"{name}: {error}; {recordings.RAISE_THE_LIMIT}") from None
