"""From the name of a series to its entry in the cache, for kernels and perf builds alike."""

import platform
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from perfconform_images import cache
from perfconform_images.architectures import AMD64, Architecture
from perfconform_images.archive import Archive, Index, Package
from perfconform_images.catalog import (
    NEWEST,
    SUITES,
    family,
    is_version,
    series_of,
    without_version,
)
from perfconform_images.download import NotOnMirror
from perfconform_images.errors import ImageError, Progress, SpecError, silent
from perfconform_images.lock import Lock, Pin
from perfconform_images.mirror import Mirrors, choose_mirrors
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
    takes_versions: bool = False
    """Whether an exact version names a build. Otherwise it stands for its series."""
    stand_in: str | None = None
    """The series that is taken, except under a lock, where the mirrors list a build and lack it."""


@dataclass(frozen=True)
class Terms:
    """How the caller wants things fetched."""

    mirrors: Mirrors
    progress: Progress
    lock: Lock | None = None
    update: bool = False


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


def cached(recipe: Recipe, name: str) -> cache.Entry | None:
    return _Wanted.of(recipe, name, None).cached()


def fetch(recipe: Recipe, name: str, terms: Terms) -> cache.Entry:
    """A series that has left the mirror leads to the newest, and never without a word."""
    wanted = _Wanted.of(recipe, name, terms.lock)
    entry = wanted.cached()
    if entry and terms.lock and wanted.is_of_other_family(entry):
        terms = replace(terms, update=True)
    if entry is None or (terms.update and not wanted.version):
        try:
            entry = _download(wanted, terms)
        except NotOnMirror as error:
            entry = _stand_in(wanted, terms, error)
    version = entry.manifest["version"]
    if terms.lock:
        pin = Pin(entry.manifest["package"], version, entry.manifest["sha256"])
        terms.lock.pins.setdefault(wanted.key, pin)
    say = warnings.warn if terms.progress is silent else terms.progress
    if wanted.is_of_other_family(entry):
        say(f"the mirror lacked {wanted.key}: using {version}, until `kernels --update` finds it")
    elif not wanted.version and wanted.name not in (NEWEST, series_of(version)):
        say(f"{wanted.name} has left the mirror: using {version}, which superseded it")
    return entry


def _stand_in(wanted: "_Wanted", terms: Terms, error: NotOnMirror) -> cache.Entry:
    recipe, series = wanted.recipe, wanted.recipe.stand_in
    if terms.lock or series is None or series == wanted.name:
        raise error
    if (own := wanted.cached()) and not wanted.is_of_other_family(own):
        raise error
    terms.progress(f"{error}; trying {series} instead")
    try:
        entry = fetch(recipe, series, terms)
    except ImageError:
        raise error from None
    with cache.workspace(recipe.kind, family(wanted.name), terms.progress) as scratch:
        if wanted.cached() is None:
            cache.alias(wanted.name, entry, scratch)
    return entry


@dataclass(frozen=True)
class _Wanted:
    recipe: Recipe
    name: str
    lock: Lock | None

    @classmethod
    def of(cls, recipe: Recipe, name: str, lock: Lock | None) -> "_Wanted":
        wanted = cls(recipe, name if recipe.takes_versions else without_version(name), lock)
        if lock and (pin := wanted.pin):
            fits = wanted.name == without_version(name) or is_version(pin.version, name)
            if not (fits and family(pin.version) == family(name)):
                raise SpecError(f"{lock.path}: {pin.version} is no version of {wanted.key}")
        return wanted

    @property
    def key(self) -> str:
        return f"{self.recipe.kind}/{self.name}"

    @property
    def pin(self) -> Pin | None:
        return self.lock.pins.get(self.key) if self.lock else None

    @property
    def version(self) -> str | None:
        """None if the newest of the series will do."""
        exact = self.name if self.name != without_version(self.name) else None
        return self.pin.version if self.pin else exact

    def cached(self) -> cache.Entry | None:
        if not self.version:
            return cache.lookup(self.recipe.kind, self.name)
        for name in (self.version, series_of(self.version)):
            entry = cache.lookup(self.recipe.kind, name)
            if entry and self.is_met_by(entry.manifest["version"], entry.manifest["sha256"]):
                return entry
        return None

    def is_of_other_family(self, entry: cache.Entry) -> bool:
        return family(entry.manifest["version"]) != family(self.name)

    def is_met_by(self, version: str, sha256: str) -> bool:
        if self.pin:
            return (version, sha256) == (self.pin.version, self.pin.sha256)
        return is_version(version, self.name)


def _download(wanted: _Wanted, terms: Terms) -> cache.Entry:
    """From the first mirror that can give all of it."""
    recipe = wanted.recipe
    if recipe.architecture is None and platform.machine() != AMD64.machine:
        raise ImageError(
            f"{recipe.kind} {wanted.name} is for x86_64, and this machine is {platform.machine()}; "
            "a kernel with an architecture, such as 6.12:arm64, runs on any"
        )
    failures: list[ImageError] = []
    mirrors = choose_mirrors(terms.mirrors)
    for mirror in mirrors:
        if failures:
            terms.progress(f"{failures[-1]}; trying the next mirror")
        try:
            with cache.workspace(recipe.kind, family(wanted.name), terms.progress) as scratch:
                if not terms.update and (entry := wanted.cached()):
                    return entry
                archive = Archive(mirror, scratch, terms.progress, recipe.architecture or AMD64)
                if wanted.version:
                    return _take_version(wanted, archive, scratch, terms.progress)
                is_last = mirror == mirrors[-1]
                return _take_newest(wanted, archive, scratch, terms.progress, or_older=is_last)
        except ImageError as error:
            failures.append(error)
    kind = NotOnMirror if all(isinstance(each, NotOnMirror) for each in failures) else ImageError
    raise kind("\n".join(dict.fromkeys(map(str, failures))))


def _take_newest(
    wanted: _Wanted, archive: Archive, scratch: Path, progress: Progress, or_older: bool
) -> cache.Entry:
    """With `or_older`, a point release that the index lists and the pool lacks, as on a mirror in
    the middle of an update, gives way to the one before it."""
    recipe, series = wanted.recipe, wanted.name
    suite, package, is_newest = _choose(_offers(recipe, archive, family(series)), series)
    name = series_of(package.version)
    entry = cache.lookup(recipe.kind, name)
    if entry is None or entry.folder.name != name or _is_older(entry, package.version):
        order = Order(archive, suite, package, progress)
        try:
            entry = _build(recipe, order, name, scratch)
        except NotOnMirror as error:
            older = _release_before(recipe, order) if or_older and entry is None else None
            if older is None:
                raise
            progress(f"{error}; taking {older.version} instead")
            for unfinished in ("root", "entry"):
                shutil.rmtree(scratch / unfinished, ignore_errors=True)
            entry = _build(recipe, replace(order, package=older), name, scratch)
    for other in ({series, family(series)} if is_newest else {series}) - {name}:
        before = cache.lookup(recipe.kind, other)
        if before is None or _is_older(before, entry.manifest["version"]):
            cache.alias(other, entry, scratch)
    return wanted.cached() or entry


def _release_before(recipe: Recipe, order: Order) -> Package | None:
    newest = order.package.version
    older = [
        package
        for package in recipe.offers(order.archive.index(order.suite))
        if series_of(package.version) == series_of(newest)
        and version_key(package.version) < version_key(newest)
    ]
    return max(older, key=lambda package: version_key(package.version), default=None)


def _take_version(
    wanted: _Wanted, archive: Archive, scratch: Path, progress: Progress
) -> cache.Entry:
    """It gets an entry of its own, and what the series' name stands for stays."""
    seen = []
    for suite, package in _offers(wanted.recipe, archive, family(wanted.name)):
        if wanted.is_met_by(package.version, package.sha256):
            order = Order(archive, suite, package, progress)
            entry = _build(wanted.recipe, order, package.version, scratch)
            if wanted.version and wanted.version != package.version:
                cache.alias(wanted.version, entry, scratch)
            return entry
        if wanted.lock and wanted.pin and package.version == wanted.pin.version:
            raise ImageError(
                f"{package.name} {package.version} on {archive.name} has the SHA-256 "
                f"{package.sha256}, and {wanted.lock.path} insists on {wanted.pin.sha256}"
            )
        seen.append(package.version)
    way_out = (
        f", or delete {wanted.key} from {wanted.lock.path}" if wanted.lock and wanted.pin else ""
    )
    raise ImageError(
        f"{archive.name} has no {wanted.recipe.kind} {wanted.version}, only {', '.join(seen)}. "
        f"Add a snapshot of the archive that has it with --mirror{way_out}"
    )


def _is_older(entry: cache.Entry, version: str) -> bool:
    return version_key(entry.manifest["version"]) < version_key(version)


def _build(recipe: Recipe, order: Order, name: str, scratch: Path) -> cache.Entry:
    built, package = scratch / "entry", order.package
    origin = {"package": package.name, "version": package.version, "sha256": package.sha256}
    manifest = {"suite": order.suite, **origin, **recipe.build(order, built)}
    return cache.publish(recipe.kind, name, built, manifest)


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
