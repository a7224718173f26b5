"""Choosing the Debian mirrors."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from perfconform_images import host
from perfconform_images.catalog import RELEASES
from perfconform_images.errors import ImageError, SpecError

SCHEMES = ("http://", "https://", "file:/")
TEMPLATES = Path("/usr/share/python-apt/templates")
"""What the editors of apt's sources know of each distribution: the package python-apt-common."""

Mirrors = str | Sequence[str] | None


def choose_mirrors(given: Mirrors = None) -> list[str]:
    """At least one, in the order in which to try them."""
    named = [given] if given and isinstance(given, str) else list(filter(None, given or ()))
    mirrors = named or _from_environment() or _from_apt() or _from_templates()
    if not mirrors:
        raise ImageError(
            "no Debian mirror is known: pass --mirror URL, set PERFCONFORM_MIRROR, "
            "or install the package python-apt-common, which has Debian's address"
        )
    for mirror in mirrors:
        if not mirror.startswith(SCHEMES):
            raise SpecError(f"the mirror {mirror!r} is not an http, https or file URL")
    return list(dict.fromkeys(mirror.rstrip("/") for mirror in mirrors))


def _from_environment() -> list[str]:
    """White space parts two URLs, but may also be in the path of a folder."""
    text = os.environ.get("PERFCONFORM_MIRROR", "").strip()
    return re.split(r"\s+(?=\w+:/)", text) if text else []


def _from_apt() -> list[str]:
    """The source labelled Debian; before any `apt-get update`, one that Debian's keys must sign."""
    for label, uri in _apt_sources("$(LABEL)"):
        if label == "Debian":
            return [uri]
    suites = (*RELEASES, "oldstable", "stable", "testing", "unstable", "sid")
    for key, uri in _apt_sources("$(RELEASE) $(SOURCESENTRY)", "--no-release-info"):
        suite, _, place = key.partition(" ")
        if suite in suites and _is_signed_by_debian(place):
            return [uri]
    return []


def _apt_sources(fields: str, *options: str) -> list[tuple[str, str]]:
    apt_get = host.find_program("apt-get")
    if not apt_get:
        return []
    command = (apt_get, "indextargets", *options, "--format", f"{fields}|$(REPO_URI)")
    rows = (line.partition("|") for line in host.run(*command, check=False).stdout.splitlines())
    sources = ((key, _first_of_list(uri)) for key, _, uri in rows)
    return [(key, uri) for key, uri in sources if uri.startswith(SCHEMES)]


def _is_signed_by_debian(place: str) -> bool:
    """`place` is FILE:N, the Nth stanza of a .sources file or the Nth line of any other."""
    name, _, number = place.rpartition(":")
    try:
        text = Path(name).read_text(errors="replace")
        if name.endswith(".sources"):
            entries = re.split(r"\n\s*\n", re.sub(r"(?m)^#.*\n?", "", text).strip())
        else:
            entries = [line.partition("#")[0] for line in text.split("\n")]
        entry = entries[int(number) - 1]
    except (OSError, ValueError, IndexError):
        return False
    return re.search(r"(?i)signed-by[:=]\s*\S*/debian-archive-", entry) is not None


def _first_of_list(uri: str) -> str:
    """Debian's cloud images name a file that lists mirrors: see apt-transport-mirror(1)."""
    path = Path(uri.removeprefix("mirror+file:"))
    if uri.startswith("mirror+file:") and path.is_file():
        match = re.search(r"^\w+:/\S+", path.read_text(errors="replace"), re.MULTILINE)
        return match[0] if match else uri
    return uri


def _from_templates() -> list[str]:
    """The address of a suite that has mirrors, which those of security updates do not."""
    files = TEMPLATES.glob("[Dd]ebian.info")  # in lower case since python-apt 3
    text = "\n\n".join(file.read_text(errors="replace") for file in files)
    for stanza in text.split("\n\n"):
        address = re.search(r"^BaseURI: *(\S+)", stanza, re.MULTILINE)
        if address and re.search(r"^MirrorsFile", stanza, re.MULTILINE):
            return [address[1]]
    return []
