"""From the name of a series to its entry in the cache, for kernels and perf builds alike."""

import platform
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from perfconform_images import cache
from perfconform_images.architectures import AMD64, Architecture
from perfconform_images.archive import Archive, Index, Package
from perfconform_images.catalog import NEWEST, SUITES, family, series_of
from perfconform_images.download import NotOnMirror
from perfconform_images.errors import ImageError, Progress, silent
from perfconform_images.mirror import choose_mirror
from perfconform_images.versions import version_key


@dataclass(frozen=True)
class Recipe:
    """How to make one kind of entry.

    `offers` lists the builds in an index, by their main package. `build` fills the folder
    `entry` in a workspace, and returns what the manifest should hold besides the package.
    """

    kind: str
    offers: Callable[[Index], Iterable[Package]]
    build: Callable[["Order", Path], cache.Manifest]
    architecture: Architecture | None = None
    """None for what runs on the host, or with the host's programs."""


@dataclass(frozen=True)
class Order:
    """One build, chosen from an archive."""

    archive: Archive
    suite: str
    package: Package
    progress: Progress

    def unpack(self, packages: Sequence[Package], folder: Path) -> list[dict[str, str]]:
        """Unpack `packages` into one folder, and return their record for the manifest."""
        megabytes = sum(package.size for package in packages) / 1e6
        self.progress(f"downloading {self.package.name} {self.package.version}: {megabytes:.0f} MB")
        for package in packages:
            self.archive.unpack(package, folder)
        return [{"name": p.name, "version": p.version, "sha256": p.sha256} for p in packages]


def fetch(recipe: Recipe, series: str, mirror: str | None, progress: Progress) -> cache.Entry:
    """A series that has left the mirror leads to the newest, and never without a word."""
    entry = cache.lookup(recipe.kind, series) or _download(recipe, series, mirror, progress)
    version = entry.manifest["version"]
    if series not in (NEWEST, series_of(version)):
        notice = f"{series} has left the mirror: using {version}, which superseded it"
        (warnings.warn if progress is silent else progress)(notice)
    return entry


def _download(recipe: Recipe, series: str, mirror: str | None, progress: Progress) -> cache.Entry:
    if recipe.architecture is None and platform.machine() != AMD64.machine:
        raise ImageError(
            f"{recipe.kind} {series} is for x86_64, and this machine is {platform.machine()}; "
            "a kernel with an architecture, such as 6.12:arm64, runs on any"
        )
    mirror = choose_mirror(mirror)
    with cache.workspace(recipe.kind, family(series), progress) as scratch:
        if entry := cache.lookup(recipe.kind, series):
            return entry
        archive = Archive(mirror, scratch, progress, recipe.architecture or AMD64)
        suite, package, is_newest = _choose(_offers(recipe, archive, family(series)), series)
        name = series_of(package.version)
        entry = cache.lookup(recipe.kind, name)
        if entry is None or entry.folder.name != name:
            built = scratch / "entry"
            manifest = recipe.build(Order(archive, suite, package, progress), built)
            origin = {"package": package.name, "version": package.version, "sha256": package.sha256}
            entry = cache.publish(recipe.kind, name, built, {"suite": suite, **origin, **manifest})
        aliases = {series, family(series)} if is_newest else {series}
        for other in aliases - {name}:
            if not cache.lookup(recipe.kind, other):
                cache.alias(other, entry, scratch)
        return entry


def _offers(recipe: Recipe, archive: Archive, wanted: str) -> Iterator[tuple[str, Package]]:
    """The builds of the family `wanted` with their suites: suite by suite, and newest first."""
    reasons = []
    for suite in SUITES[wanted]:
        try:
            index = archive.index(suite)
        except NotOnMirror as error:
            reasons.append(str(error))
            continue
        offers = [p for p in recipe.offers(index) if family(series_of(p.version)) == wanted]
        offers.sort(key=lambda package: version_key(package.version))
        yield from ((suite, package) for package in reversed(offers))
        if not offers:
            reasons.append(f"{suite} has none")
    if len(reasons) == len(SUITES[wanted]):
        raise ImageError(
            f"{archive.name} has no {recipe.kind} {wanted}: {'; '.join(reasons)}. "
            "Name another mirror with --mirror or PERFCONFORM_MIRROR"
        )


def _choose(offers: Iterator[tuple[str, Package]], series: str) -> tuple[str, Package, bool]:
    """A suite and its build, and whether that is the one for which the family's name stands."""
    suite, newest = next(offers)
    if series in (family(series), series_of(newest.version)):
        return suite, newest, True
    for other, package in offers:
        if series_of(package.version) == series:
            return other, package, False
    if version_key(series) > version_key(newest.version):
        raise ImageError(f"the mirror has no {series} yet: its newest is {newest.version}")
    return suite, newest, True
