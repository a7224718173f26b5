"""The programs and files of this machine that downloading and unpacking need."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from perfconform_images.errors import ImageError

KEYRING_FOLDER = Path("/usr/share/keyrings")
PACKAGE_OF = {"gpgv": "gpgv", "depmod": "kmod"}
TOOL_SECONDS = 120


@dataclass(frozen=True)
class Requirement:
    """Something the host must have, and the Debian or Ubuntu package that holds it."""

    name: str
    package: str

    def __str__(self) -> str:
        return f"{self.name} (package {self.package})"


KEYRING = Requirement("Debian's archive keyring", "debian-archive-keyring")


def find_program(name: str) -> str | None:
    """Look on PATH, then in the sbin folders, which an ordinary user's PATH lacks."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")


def program(name: str) -> str:
    if path := find_program(name):
        return path
    raise ImageError(f"missing {Requirement(name, PACKAGE_OF[name])}")


def run(*command: str | Path, check: bool = True) -> subprocess.CompletedProcess[str]:
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=TOOL_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ImageError(f"cannot run {name}: {error}") from error
    if check and done.returncode:
        raise ImageError(f"{name} failed with status {done.returncode}: {done.stderr.strip()}")
    return done


def keyrings_in(folder: Path) -> list[Path]:
    """Debian's keys. An old suite's have moved to `removed-keys` in a much newer package."""
    return sorted(
        path
        for stem in ("debian-archive-keyring", "debian-archive-removed-keys")
        for path in (folder / f"{stem}.gpg", folder / f"{stem}.pgp")
        if path.is_file()
    )


def trusted_keyrings() -> list[Path]:
    if chosen := os.environ.get("PERFCONFORM_KEYRING"):
        if not os.path.isfile(chosen):
            raise ImageError(f"PERFCONFORM_KEYRING: {chosen} is not a file")
        return [Path(chosen).absolute()]
    if found := keyrings_in(KEYRING_FOLDER):
        return found
    raise ImageError(f"missing {KEYRING}")


def missing_requirements() -> list[Requirement]:
    """What this machine lacks to fill the cache. A warm cache needs none of it."""
    missing = [Requirement(*pair) for pair in PACKAGE_OF.items() if not find_program(pair[0])]
    if not os.environ.get("PERFCONFORM_KEYRING") and not keyrings_in(KEYRING_FOLDER):
        missing.append(KEYRING)
    return missing
