"""The series on offer, and the Debian suites that hold them."""

import re

from perfconform_images.architectures import ARCHITECTURES, Architecture
from perfconform_images.errors import SpecError

NEWEST = "7.x"

# The first suite that holds the series is used.
SUITES = {
    "5.10": ("bullseye",),
    "6.1": ("bookworm",),
    "6.12": ("trixie",),
    NEWEST: ("trixie-backports", "forky"),
}
SERIES = tuple(SUITES)

# Oldest first. Each one's keyring package holds the keys that sign the next.
RELEASES = ("bullseye", "bookworm", "trixie", "forky")


def is_series(spec: str) -> bool:
    """Whether `spec` is one of `SERIES`, or `7`, a series such as `7.3`, or an exact version.

    What follows a colon is left to `split`, which can say what is wrong with it.
    """
    spec = without_version(spec.partition(":")[0])
    return spec in SUITES or re.fullmatch(r"7(\.(0|[1-9][0-9]{0,2}))?", spec) is not None


def without_version(spec: str) -> str:
    """`6.12` for the exact version `6.12.117` or `6.12.117-1`. Any other name stays as it is."""
    exact = re.fullmatch(r"(\d+\.\d+)(\.\d+|(\.\d+)?-\d[\w.+~]*)", spec, re.ASCII)
    return exact[1] if exact else spec


def is_version(version: str, exact: str) -> bool:
    """Whether a package's `version` is the one named, with or without Debian's revision."""
    return exact in (version, version.rpartition("-")[0])


def canonical(spec: str) -> str:
    if not is_series(spec):
        raise SpecError(f"{spec!r} is not in the catalog, which has {', '.join(SERIES)}")
    return NEWEST if spec == "7" else spec


def split(spec: str) -> tuple[str, Architecture | None]:
    """The series of `6.12:arm64`, and its architecture. Without one, a guest is like its host."""
    name, colon, wanted = spec.partition(":")
    series = canonical(name)
    if colon and wanted not in ARCHITECTURES:
        raise SpecError(f"{spec!r}: the architectures are {', '.join(ARCHITECTURES)}")
    if colon and SUITES[family(series)] == ("bullseye",):
        raise SpecError(f"{spec!r}: the Python that comes with {series} is too old for a guest")
    return series, ARCHITECTURES.get(wanted)


def family(series: str) -> str:
    """The member of `SERIES` that covers `series`: `7.x` for `7.3`, `6.1` for `6.1.187`."""
    return NEWEST if series.startswith("7.") else series_of(series)


def series_of(version: str) -> str:
    """`6.12` for the package version `6.12.117-1` or the release `6.12.117+deb13-amd64`."""
    match = re.match(r"\d+\.\d+", version)
    return match[0] if match else version


def base_suite(suite: str) -> str:
    return suite.removesuffix("-backports")
