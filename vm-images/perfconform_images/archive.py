"""A Debian archive, and the chain of trust from a keyring to each file of a package."""

import lzma
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from perfconform_images import deb, host
from perfconform_images.architectures import AMD64, Architecture
from perfconform_images.catalog import RELEASES, base_suite
from perfconform_images.download import NotOnMirror, download, without_password
from perfconform_images.errors import ImageError, Progress
from perfconform_images.signature import UnknownSigner, signed_text
from perfconform_images.versions import version_key


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    section: str
    depends: str
    filename: str
    size: int
    sha256: str


class Index:
    """The packages of one suite. Of some 60,000 entries, only those asked for are parsed."""

    def __init__(self, text: str) -> None:
        self._stanzas: dict[str, list[str]] = {}
        for stanza in text.split("\n\n"):
            if match := re.search(r"^Package: (\S+)", stanza, re.MULTILINE):
                self._stanzas.setdefault(match[1], []).append(stanza)

    def names(self) -> Iterable[str]:
        return self._stanzas.keys()

    def newest(self, name: str) -> Package | None:
        packages = map(_package, self._stanzas.get(name, ()))
        return max(packages, key=lambda package: version_key(package.version), default=None)


def _package(stanza: str) -> Package:
    fields = deb.parse_fields(stanza)
    try:
        return Package(
            name=fields["Package"],
            version=fields["Version"],
            section=fields.get("Section", ""),
            depends=", ".join(fields[key] for key in ("Pre-Depends", "Depends") if key in fields),
            filename=fields["Filename"],
            size=int(fields["Size"]),
            sha256=fields["SHA256"],
        )
    except (KeyError, ValueError) as error:
        raise ImageError(f"the index entry of {fields['Package']} is broken: {error}") from error


class Archive:
    """One mirror. Downloads pass through `scratch`, which the caller removes."""

    def __init__(
        self, mirror: str, scratch: Path, progress: Progress, architecture: Architecture = AMD64
    ) -> None:
        self.architecture = architecture
        self.name = without_password(mirror)
        self._mirror = mirror
        self._scratch = scratch
        self._progress = progress
        self._keyrings = host.trusted_keyrings()
        self._indexes: dict[str, Index] = {}

    def index(self, suite: str) -> Index:
        if suite not in self._indexes:
            self._progress(f"reading the index of Debian {suite} from {self.name}")
            self._indexes[suite] = self._read_index(suite, self._release(suite))
        return self._indexes[suite]

    def unpack(self, package: Package, folder: Path) -> None:
        file = self._scratch / "package.deb"
        url = f"{self._mirror}/{package.filename}"
        download(url, file, size=package.size, sha256=package.sha256)
        deb.extract(file, folder)
        file.unlink()

    def _release(self, suite: str) -> str:
        url = f"{self._mirror}/dists/{suite}/InRelease"
        file = self._scratch / f"{suite}.InRelease"
        download(url, file)
        try:
            text = signed_text(file, self._keyrings, without_password(url))
        except UnknownSigner:
            if not self._learn_keys_of(suite):
                raise
            text = signed_text(file, self._keyrings, without_password(url))
        if (codename := deb.parse_fields(text).get("Codename")) != suite:
            raise ImageError(f"{without_password(url)} is the index of {codename}, not of {suite}")
        return text

    def _learn_keys_of(self, suite: str) -> bool:
        """With a keyring older than `suite`, take a newer one from the release before, verified."""
        position = RELEASES.index(base_suite(suite))
        if position == 0:
            return False
        previous = RELEASES[position - 1]
        try:
            package = self.index(previous).newest(host.KEYRING.package)
        except (UnknownSigner, NotOnMirror):
            return False
        if package is None:
            return False
        folder = self._scratch / f"{previous}.keyring"
        self.unpack(package, folder)
        self._keyrings += host.keyrings_in(folder / host.KEYRING_FOLDER.relative_to("/"))
        return True

    def _read_index(self, suite: str, release: str) -> Index:
        path = f"main/binary-{self.architecture.debian}/Packages.xz"
        listed = re.search(rf"^ ([0-9a-f]{{64}}) +(\d+) {re.escape(path)}$", release, re.MULTILINE)
        if not listed:
            raise ImageError(f"{suite} on {self.name} lists no {path}")
        sha256, size = listed[1], int(listed[2])
        url = f"{self._mirror}/dists/{suite}/{path}"
        file = self._scratch / "Packages.xz"
        try:
            # Unlike the plain name, this one stays right while the mirror is being updated.
            by_hash = f"{url.rpartition('/')[0]}/by-hash/SHA256/{sha256}"
            download(by_hash, file, size=size, sha256=sha256)
        except NotOnMirror:
            download(url, file, size=size, sha256=sha256)
        return Index(lzma.decompress(file.read_bytes()).decode(errors="replace"))
