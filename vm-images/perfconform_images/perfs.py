"""Builds of perf that run on any x86-64 Linux, whatever its C library.

Each keeps the loader and the libraries of its own suite, and names them in its ELF headers. So it
needs no wrapper, its process is called `perf`, and its workload inherits no LD_LIBRARY_PATH.
"""

import hashlib
import os
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from perfconform_images import cache, host, userland
from perfconform_images.architectures import AMD64
from perfconform_images.catalog import base_suite, series_of, split
from perfconform_images.errors import ImageError, Progress, silent
from perfconform_images.fetch import Order, Recipe, Terms, cached, fetch
from perfconform_images.lock import Lock
from perfconform_images.mirror import Mirrors
from perfconform_images.perf_packages import perf_offers, with_libraries

LOADER = os.path.basename(AMD64.loader)
LIBRARY_PATH = "$ORIGIN/../lib"
LIBRARY_FOLDERS = (AMD64.library_folder, f"usr/{AMD64.library_folder}", "usr/lib")
SONAME = re.compile(r".+\.so\.\d+(\.\d+)?")


@dataclass(frozen=True)
class PerfBuild:
    """`executable` needs only the files under `folder`. `sha256` is the hash of the package."""

    series: str
    executable: Path
    folder: Path
    package: str
    version: str
    sha256: str


def perf(
    series: str,
    *,
    mirror: Mirrors = None,
    progress: Progress | None = None,
    lock: Lock | None = None,
    update: bool = False,
) -> PerfBuild:
    """The perf of a series of the catalog. That of `6.12:arm64` runs only in that guest."""
    progress = progress or silent
    terms = Terms(mirror, progress, lock, update)
    series, architecture = split(series)
    if architecture:
        return _guests_own(fetch(userland.recipe(architecture), series, terms))
    build = _perf_build(fetch(RECIPE, series, terms))
    if not build.executable.exists():
        _link(build, progress)
    return build


def cached_perf(series: str) -> PerfBuild | None:
    name, architecture = split(series)
    recipe = userland.recipe(architecture) if architecture else RECIPE
    return perf(series, progress=lambda _: None) if cached(recipe, name) else None


def _guests_own(entry: cache.Entry) -> PerfBuild:
    return replace(_perf_build(entry), executable=entry.folder / "usr/bin/perf")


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
    with cache.workspace(RECIPE.kind, f"link-{build.folder.name}", progress) as scratch:
        if build.executable.exists():
            return
        linked = shutil.copy(original / "perf", scratch)
        patchelf = (lib / LOADER, "--library-path", LIBRARY_PATH, original / "patchelf")
        # Unlike RUNPATH, RPATH also serves the libraries' own dependencies.
        host.run(*patchelf, "--force-rpath", "--set-rpath", LIBRARY_PATH, linked)
        host.run(*patchelf, "--set-interpreter", lib / LOADER, linked)
        build.executable.parent.mkdir(exist_ok=True)
        os.rename(linked, build.executable)


def _build(order: Order, entry: Path) -> cache.Manifest:
    indexes = [order.archive.index(suite) for suite in (base_suite(order.suite), order.suite)]
    patchelf = indexes[0].newest("patchelf")
    if patchelf is None:
        raise ImageError(f"{base_suite(order.suite)} on {order.archive.name} has no patchelf")
    root = entry.with_name("root")
    packages = order.unpack(with_libraries([order.package, patchelf], indexes), root)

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


RECIPE = Recipe("perf", perf_offers, _build)
