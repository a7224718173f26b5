"""The fixtures that are built when they are needed: large ones, and those with ELF files.

Each is described by a function, whose docstring says what it tests.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from perfconform.readers.builder.blob import Values
from perfconform.readers.builder.descriptions import build_on_base
from perfconform.readers.builder.store import Built, write_recording
from perfconform.readers.fixtures import Fixture
from perfconform.readers.generated import profiles, sizes

_DESCRIBERS: dict[str, Callable[[], Values]] = {
    f"{group}-{describe.__name__.replace('_', '-')}": describe
    for group, describers in (("profile", profiles.ALL), ("size", sizes.ALL))
    for describe in describers
}
NAMES = tuple(sorted(_DESCRIBERS))
LARGE = tuple(name for name in NAMES if name.startswith("size-"))


def generate(folder: Path, names: Iterable[str] = NAMES) -> list[Fixture]:
    """Write these fixtures into an existing folder. Each one's `path` is its recording."""
    fixtures = []
    for name in names:
        built, elf_files = _build(name)
        path = write_recording(built, folder)
        for mapped, image in elf_files.items():
            file = path.with_suffix(".root") / mapped.lstrip("/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(image)
        fixtures.append(Fixture(name, path, **built.expected))
    return fixtures


@cache
def _build(name: str) -> tuple[Built, dict[str, bytes]]:
    describe = _DESCRIBERS[name]
    description = describe()
    description["about"] = " ".join((inspect.getdoc(describe) or "").split())
    built = build_on_base(name, description)
    built.expected["lines"] += description.get("places", ())
    order = description.get("byte_order", "little")
    return built, {elf.path: elf.image(order) for elf in description.get("elf_files", ())}
