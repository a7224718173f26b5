"""From the name of a series to its entry in the cache, for kernels and perf builds alike."""

import platform
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from perfconform_images import cache
from perfconform_images.archive import Archive, Index, Package
from perfconform_images.catalog import SUITES, family, series_of
from perfconform_images.download import NotOnMirror
from perfconform_images.errors import ImageError, Progress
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
    if entry := cache.lookup(recipe.kind, series):
        return entry
    if platform.machine() != "x86_64":
        raise ImageError(f"the catalog is for x86_64, and this machine is {platform.machine()}")
    mirror = choose_mirror(mirror)
    with cache.workspace(recipe.kind, family(series), progress) as scratch:
        if entry := cache.lookup(recipe.kind, series):
            return entry
        archive = Archive(mirror, scratch, progress)
        suite, offers = _offers(recipe, archive, family(series))
        package = _choose(offers, series, progress)
        name = series_of(package.version)
        entry = cache.lookup(recipe.kind, name)
        if entry is None or entry.folder.name != name:
            built = scratch / "entry"
            manifest = recipe.build(Order(archive, suite, package, progress), built)
            origin = {"package": package.name, "version": package.version, "sha256": package.sha256}
            entry = cache.publish(recipe.kind, name, built, {"suite": suite, **origin, **manifest})
        aliases = {series, family(series)} if package == offers[-1] else {series}
        for other in aliases - {name}:
            if not cache.lookup(recipe.kind, other):
                cache.alias(other, entry, scratch)
        return entry


def _offers(recipe: Recipe, archive: Archive, wanted: str) -> tuple[str, list[Package]]:
    """The first suite with builds of the family `wanted`, and those builds, oldest first."""
    reasons = []
    for suite in SUITES[wanted]:
        try:
            index = archive.index(suite)
        except NotOnMirror as error:
            reasons.append(str(error))
            continue
        if offers := [p for p in recipe.offers(index) if family(series_of(p.version)) == wanted]:
            return suite, sorted(offers, key=lambda package: version_key(package.version))
        reasons.append(f"{suite} has none")
    raise ImageError(
        f"{archive.name} has no {recipe.kind} {wanted}: {'; '.join(reasons)}. "
        "Name another mirror with --mirror or PERFCONFORM_MIRROR"
    )


def _choose(offers: list[Package], series: str, progress: Progress) -> Package:
    if exact := [package for package in offers if series_of(package.version) == series]:
        return exact[-1]
    newest = offers[-1]
    if series != family(series):
        if version_key(series) > version_key(newest.version):
            raise ImageError(f"the mirror has no {series} yet: its newest is {newest.version}")
        progress(f"{series} has left the mirror: using {newest.version}, which superseded it")
    return newest
