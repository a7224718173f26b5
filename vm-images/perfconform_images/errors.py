"""How this package reports to its caller: errors, and lines of progress."""

from collections.abc import Callable

Progress = Callable[[str], object]


def silent(_line: str) -> None:
    """The `Progress` of a caller that wants none."""


class ImageError(Exception):
    """A kernel or a perf build could not be downloaded, verified or unpacked."""


class SpecError(ImageError):
    """What was asked for is neither a series of the catalog nor a usable kernel."""
