"""Kernels that are ready to boot."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from perfconform_images import boottree, cache, ownkernel
from perfconform_images.archive import Index, Package
from perfconform_images.catalog import SERIES, canonical, is_series, series_of
from perfconform_images.errors import ImageError, Progress, SpecError, silent
from perfconform_images.fetch import Order, Recipe, fetch

# The plain flavour only: the cloud one has no 9p.
RELEASE = r"(\d[^-]*(?:-\d+)?-amd64)"
WHOLE_PACKAGE = re.compile(rf"linux-image-{RELEASE}-unsigned")
BINARY_PACKAGE = re.compile(rf"linux-binary-unsigned-{RELEASE}")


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


def kernel(
    spec: str | os.PathLike[str], *, mirror: str | None = None, progress: Progress | None = None
) -> Kernel:
    """A series of the catalog, or the path of a kernel image, a build tree or a .deb."""
    progress = progress or silent
    if isinstance(spec, str) and is_series(spec):
        return _kernel(fetch(RECIPE, canonical(spec), mirror, progress), from_catalog=True)
    if not os.path.exists(spec):
        raise SpecError(
            f"the kernel {os.fspath(spec)!r} is neither a file, a folder, "
            f"nor a series of the catalog ({', '.join(SERIES)})"
        )
    return _kernel(ownkernel.prepare(Path(spec), progress), from_catalog=False)


def cached_kernel(series: str) -> Kernel | None:
    entry = cache.lookup(RECIPE.kind, canonical(series))
    return _kernel(entry, from_catalog=True) if entry else None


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


def _offers(index: Index) -> Iterator[Package]:
    for name in index.names():
        if packages := _packages(index, name):
            yield packages[0]


def _packages(index: Index, name: str) -> list[Package]:
    """All that the kernel package `name` needs; nothing if it is not one, or lacks a part."""
    if split := BINARY_PACKAGE.fullmatch(name):
        names = [name, f"linux-modules-{split[1]}"]
    else:
        names = [name] if WHOLE_PACKAGE.fullmatch(name) else []
    packages = [package for package in map(index.newest, names) if package]
    return packages if len(packages) == len(names) else []


def _build(order: Order, entry: Path) -> cache.Manifest:
    root = entry.with_name("root")
    packages = order.unpack(_packages(order.archive.index(order.suite), order.package.name), root)
    found = boottree.find_image(root)
    if found is None:
        raise ImageError(f"{order.package.name} holds no kernel image")
    image, release = found
    modules = boottree.needed_modules(boottree.installed_modules(root, release))
    boottree.write(entry, image, release, modules)
    return {"release": release, "packages": packages}


RECIPE = Recipe("kernel", _offers, _build)
