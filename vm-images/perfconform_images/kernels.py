"""Kernels that are ready to boot."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from perfconform_images import boottree, cache, ownkernel, userland
from perfconform_images.architectures import AMD64, Architecture
from perfconform_images.archive import Index, Package
from perfconform_images.catalog import SERIES, is_series, series_of, split
from perfconform_images.errors import ImageError, Progress, SpecError, silent
from perfconform_images.fetch import Order, Recipe, Terms, cached, fetch
from perfconform_images.lock import Lock
from perfconform_images.mirror import Mirrors


@dataclass(frozen=True)
class Kernel:
    """`sha256` is the hash of the package, or of the image where there is no package."""

    series: str | None
    release: str
    image: Path
    modules: Path
    package: str | None
    version: str | None
    sha256: str
    architecture: str = AMD64.name
    """A key of `ARCHITECTURES`."""
    userland: Path | None = None
    """The /usr of a guest that does not run the host's programs."""


def kernel(
    spec: str | os.PathLike[str],
    *,
    mirror: Mirrors = None,
    progress: Progress | None = None,
    lock: Lock | None = None,
    update: bool = False,
) -> Kernel:
    """A series or version of the catalog, or the path of a kernel image, a build tree or a .deb.

    With `update`, a cached series is replaced if the mirror has a newer version.
    """
    progress = progress or silent
    if isinstance(spec, str) and is_series(spec):
        series, architecture = split(spec)
        terms = Terms(mirror, progress, lock, update)
        entries = [fetch(each, series, terms) for each in _recipes(architecture)]
        return _from_catalog(architecture, *entries)
    if not os.path.exists(spec):
        raise SpecError(
            f"the kernel {os.fspath(spec)!r} is neither a file, a folder, "
            f"nor a series of the catalog ({', '.join(SERIES)})"
        )
    return _kernel(ownkernel.prepare(Path(spec), progress), from_catalog=False)


def cached_kernel(series: str) -> Kernel | None:
    series, architecture = split(series)
    entries = [cached(recipe, series) for recipe in _recipes(architecture)]
    return _from_catalog(architecture, *filter(None, entries)) if all(entries) else None


def _recipes(architecture: Architecture | None) -> list[Recipe]:
    if architecture is None:
        return [RECIPE]
    offers, build = partial(_offers, architecture), partial(_build, architecture)
    own = Recipe(f"kernel-{architecture.name}", offers, build, architecture, takes_versions=True)
    return [own, userland.recipe(architecture)]


def _from_catalog(architecture: Architecture | None, *entries: cache.Entry) -> Kernel:
    found = _kernel(entries[0], from_catalog=True)
    if architecture is None:
        return found
    return replace(found, architecture=architecture.name, userland=entries[1].folder / "usr")


def _kernel(entry: cache.Entry, *, from_catalog: bool) -> Kernel:
    release = entry.manifest["release"]
    return Kernel(
        series=series_of(release) if from_catalog else None,
        release=release,
        image=boottree.image_path(entry.folder, release),
        modules=boottree.modules_path(entry.folder, release),
        package=entry.manifest.get("package"),
        version=entry.manifest.get("version"),
        sha256=entry.manifest["sha256"],
    )


def _offers(architecture: Architecture, index: Index) -> Iterator[Package]:
    for name in index.names():
        if packages := _packages(architecture, index, name):
            yield packages[0]


def _release(architecture: Architecture, name: str) -> str | None:
    """That of the package `name`, if it is the plain flavour: the cloud one has no 9p."""
    if not name.startswith("linux-"):
        return None
    release, suffix = rf"(\d[^-]*(?:-\d+)?-{architecture.name})", architecture.kernel_suffix
    match = re.fullmatch(f"linux-image-{release}{suffix}|linux-binary{suffix}-{release}", name)
    return match and (match[1] or match[2])


def _packages(architecture: Architecture, index: Index, name: str) -> list[Package]:
    """All that the kernel package `name` needs; nothing if it is not one, or lacks a part of
    its own version."""
    if (release := _release(architecture, name)) is None:
        return []
    names = [name, f"linux-modules-{release}"] if name.startswith("linux-binary") else [name]
    packages = [package for package in map(index.newest, names) if package]
    is_whole = len(packages) == len(names) and len({package.version for package in packages}) == 1
    return packages if is_whole else []


def _build(architecture: Architecture, order: Order, entry: Path) -> cache.Manifest:
    root, name = entry.with_name("root"), order.package.name
    packages = order.unpack(_packages(architecture, order.archive.index(order.suite), name), root)
    found = boottree.find_image(root, _release(architecture, name))
    if found is None:
        raise ImageError(f"{name} holds no kernel image")
    image, release = found
    modules = boottree.needed_modules(boottree.installed_modules(root, release), architecture)
    boottree.write(entry, image, release, modules)
    return {"release": release, "packages": packages}


RECIPE = Recipe("kernel", partial(_offers, AMD64), partial(_build, AMD64), takes_versions=True)
