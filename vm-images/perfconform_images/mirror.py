"""Choosing the Debian mirror."""

import os
import re
from pathlib import Path

from perfconform_images import host
from perfconform_images.catalog import RELEASES
from perfconform_images.errors import ImageError, SpecError

SCHEMES = ("http://", "https://", "file:/")


def choose_mirror(given: str | None) -> str:
    mirror = given or os.environ.get("PERFCONFORM_MIRROR") or _from_apt() or _from_mmdebstrap()
    if not mirror:
        raise ImageError(
            "no Debian mirror is known: pass --mirror URL, set PERFCONFORM_MIRROR, "
            "or install the package mmdebstrap, whose default is then used"
        )
    if not mirror.startswith(SCHEMES):
        raise SpecError(f"the mirror {mirror!r} is not an http, https or file URL")
    return mirror.rstrip("/")


def _from_apt() -> str | None:
    """The source labelled Debian; before any `apt-get update`, one that looks like it."""
    for label, uri in _apt_sources("$(LABEL)|$(REPO_URI)"):
        if label == "Debian":
            return uri
    looks = {f"{release}/main" for release in (*RELEASES, "oldstable", "stable", "testing", "sid")}
    for suite, uri in _apt_sources("$(RELEASE)/$(COMPONENT)|$(REPO_URI)", "--no-release-info"):
        if suite in looks and re.fullmatch(r"\w+://[^/]+/debian/?", uri):
            return uri
    return None


def _apt_sources(fields: str, *options: str) -> list[tuple[str, str]]:
    apt_get = host.find_program("apt-get")
    if not apt_get:
        return []
    listing = host.run(apt_get, "indextargets", *options, "--format", fields, check=False).stdout
    rows = (line.partition("|") for line in listing.splitlines())
    sources = ((key, _first_of_list(uri)) for key, _, uri in rows)
    return [(key, uri) for key, uri in sources if uri.startswith(SCHEMES)]


def _first_of_list(uri: str) -> str:
    """Debian's cloud images name a file that lists mirrors: see apt-transport-mirror(1)."""
    path = Path(uri.removeprefix("mirror+file:"))
    if uri.startswith("mirror+file:") and path.is_file():
        match = re.search(r"^\w+:/\S+", path.read_text(errors="replace"), re.MULTILINE)
        return match[0] if match else uri
    return uri


def _from_mmdebstrap() -> str | None:
    """mmdebstrap has no option that prints its default, but its script holds its manual."""
    script = host.find_program("mmdebstrap")
    if not script:
        return None
    manual = Path(script).read_text(errors="replace")
    match = re.search(r"If no I<MIRROR> option is provided,\s+L<(\S+)>", manual)
    return match[1] if match else None
