"""Which packages of an archive hold perf, and the libraries that programs need."""

import re
from collections.abc import Iterator, Sequence

from perfconform_images.archive import Index, Package
from perfconform_images.versions import version_key

LIBRARY_SECTIONS = ("libs", "oldlibs")
DEPENDENCY = re.compile(r"\s*([^\s:(|]+)\S*(?: \(>?= (\S+)\))?")


def perf_offers(index: Index) -> Iterator[Package]:
    """Up to bullseye, `linux-perf` is an empty package that depends on `linux-perf-5.10`."""
    names = [name for name in index.names() if re.fullmatch(r"linux-perf-\d+\.\d+", name)]
    return filter(None, map(index.newest, names or ["linux-perf"]))


def with_libraries(programs: Sequence[Package], indexes: Sequence[Index]) -> list[Package]:
    """Follow dependencies on libraries only: perf runs without Perl's and Python's modules."""
    found = {package.name: package for package in programs}
    pending = list(programs)
    while pending:
        for match in map(DEPENDENCY.match, pending.pop().depends.split(",")):
            if match and match[1] not in found:
                package = _satisfying(match[1], match[2] or "0", indexes)
                if package and package.section in LIBRARY_SECTIONS:
                    found[package.name] = package
                    pending.append(package)
    return list(found.values())


def _satisfying(name: str, oldest: str, indexes: Sequence[Index]) -> Package | None:
    """As apt does, take a backport only where the base suite's version is too old."""
    for index in indexes:
        package = index.newest(name)
        if package and version_key(package.version) >= version_key(oldest):
            return package
    return None
