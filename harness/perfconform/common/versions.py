"""The numbers in a version or a kernel release."""

import re

Release = tuple[int, ...]


def release(version: str) -> Release:
    """The numbers that a version starts with: (6, 12, 57) for `6.12.57+deb13-amd64`."""
    numbers = re.search(r"\d{1,18}(\.\d{1,18})*", version)
    return tuple(map(int, numbers[0].split("."))) if numbers else ()


def series(version: str) -> Release:
    """What point releases have in common: (6, 12) for `6.12.57`."""
    return release(version)[:2]


def dotted(numbers: Release) -> str:
    return ".".join(map(str, numbers))
