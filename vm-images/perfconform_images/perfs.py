"""Builds of perf that run on any x86-64 Linux, whatever its C library.

Each keeps the loader and the libraries of its own suite, and names them in its ELF headers. So it
needs no wrapper, its process is called `perf`, and its workload inherits no LD_LIBRARY_PATH.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from perfconform_images import cache, host
from perfconform_images.archive import Index, Package
from perfconform_images.catalog import base_suite, canonical, series_of
from perfconform_images.errors import ImageError, Progress, silent
from perfconform_images.fetch import Order, Recipe, fetch
from perfconform_images.versions import version_key

LOADER = "ld-linux-x86-64.so.2"
LIBRARY_PATH = "$ORIGIN/../lib"
LIBRARY_FOLDERS = ("lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu", "usr/lib")
LIBRARY_SECTIONS = ("libs", "oldlibs")
SONAME = re.compile(r".+\.so\.\d+(\.\d+)?")
DEPENDENCY = re.compile(r"\s*([^\s:(|]+)\S*(?: \(>?= (\S+)\))?")


@dataclass(frozen=True)
class PerfBuild:
    """`executable` needs only the files under `folder`. `sha256` is the hash of the package."""

    series: str
    executable: Path
    folder: Path
    package: str
    version: str
    sha256: str


def perf(series: str, *, mirror: str | None = None, progress: Progress | None = None) -> PerfBuild:
    """The perf of a series of the catalog."""
    progress = progress or silent
    build = _perf_build(fetch(RECIPE, canonical(series), mirror, progress))
    if not build.executable.exists():
        _link(build, progress)
    return build


def cached_perf(series: str) -> PerfBuild | None:
    return perf(series) if cache.lookup(RECIPE.kind, canonical(series)) else None


def _perf_build(entry: cache.Entry) -> PerfBuild:
    # The path of a loader must be absolute, so a cache that has moved needs a new executable.
    place = hashlib.sha256(os.fsencode(entry.folder)).hexdigest()[:8]
    return PerfBuild(
        series=series_of(entry.manifest["version"]),
        executable=entry.folder / f"bin-{place}" / "perf",
        folder=entry.folder,
        package=entry.manifest["package"],
        version=entry.manifest["version"],
        sha256=entry.manifest["sha256"],
    )


def _link(build: PerfBuild, progress: Progress) -> None:
    lib, original = build.folder / "lib", build.folder / "original"
    with cache.workspace(RECIPE.kind, f"link-{build.series}", progress) as scratch:
        if build.executable.exists():
            return
        linked = shutil.copy(original / "perf", scratch)
        patchelf = (lib / LOADER, "--library-path", LIBRARY_PATH, original / "patchelf")
        # Unlike RUNPATH, RPATH also serves the libraries' own dependencies.
        host.run(*patchelf, "--force-rpath", "--set-rpath", LIBRARY_PATH, linked)
        host.run(*patchelf, "--set-interpreter", lib / LOADER, linked)
        build.executable.parent.mkdir(exist_ok=True)
        os.rename(linked, build.executable)


def _offers(index: Index) -> Iterator[Package]:
    """Up to bullseye, `linux-perf` is an empty package that depends on `linux-perf-5.10`."""
    names = [name for name in index.names() if re.fullmatch(r"linux-perf-\d+\.\d+", name)]
    return filter(None, map(index.newest, names or ["linux-perf"]))


def _build(order: Order, entry: Path) -> cache.Manifest:
    indexes = [order.archive.index(suite) for suite in (base_suite(order.suite), order.suite)]
    patchelf = indexes[0].newest("patchelf")
    if patchelf is None:
        raise ImageError(f"{base_suite(order.suite)} on {order.archive.name} has no patchelf")
    root = entry.with_name("root")
    packages = order.unpack(_with_libraries([order.package, patchelf], indexes), root)

    (entry / "lib").mkdir(parents=True)
    for folder in LIBRARY_FOLDERS:
        for library in (root / folder).glob("*.so*"):
            if SONAME.fullmatch(library.name) and library.is_file():
                (entry / "lib" / library.name).unlink(missing_ok=True)
                (entry / "lib" / library.name).hardlink_to(library.resolve())
    (entry / "original").mkdir()
    versioned = root / "usr/bin" / f"perf_{series_of(order.package.version)}"
    (versioned if versioned.exists() else root / "usr/bin/perf").rename(entry / "original/perf")
    (root / "usr/bin/patchelf").rename(entry / "original/patchelf")
    return {"packages": packages}


def _with_libraries(programs: Sequence[Package], indexes: Sequence[Index]) -> list[Package]:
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


RECIPE = Recipe("perf", _offers, _build)
