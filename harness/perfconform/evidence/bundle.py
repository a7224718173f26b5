"""Evidence bundles: a folder that holds all it takes to judge one case again, anywhere."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from perfconform.common import written
from perfconform.common.errors import UsageError
from perfconform.common.stored import Schema, read_json
from perfconform.evidence.names import ANY, EVIDENCE, parts_of
from perfconform.evidence.schema import Evidence

FORMAT = 1

MANIFEST = "bundle.json"
SCENARIO = "scenario.yaml"
CHECKSUMS = "SHA256SUMS"
_UNFINISHED = ".unfinished"

_CHECKSUM_LINE = re.compile(rf"([0-9a-f]{{64}})  ({ANY})")


@dataclass(frozen=True)
class Manifest:
    target: str
    implementation: str
    version: str
    scenario: str
    rerun: str
    host_data: bool
    """Whether it holds names, paths or addresses of the user's own machine."""
    versions: dict[str, str]
    """What else took part: perfconform itself, and packages with their hashes."""
    dropped: dict[str, str] = field(default_factory=dict)
    """The scenario's features that it was recorded without, each with the reason."""
    waived: dict[str, str] = field(default_factory=dict)
    """The rules that the recorder's profile waives, each with the reason."""


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest
    scenario: str
    """Its YAML."""
    evidence: Evidence
    files: frozenset[str]

    def file(self, name: str) -> Path | None:
        return self.path / name if name in self.files else None

    def recordings(self, index: int) -> list[Path]:
        """What one recorder wrote: a file, a directory, or one file after another."""
        return [self.path / name for name in parts_of(index, self.files)]


def names_in(folder: Path) -> list[str]:
    """Its plain files, and those of its folders."""
    inner = (path for path in folder.glob("*/*") if not path.parent.is_symlink())
    plain = (
        path for path in (*folder.glob("*"), *inner) if path.is_file() and not path.is_symlink()
    )
    return sorted(str(path.relative_to(folder)) for path in plain)


def seal(folder: Path, manifest: Manifest, scenario: str) -> None:
    """Make a bundle of a folder that the agent has filled."""
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT} | vars(manifest), indent=1) + "\n")
    (folder / SCENARIO).write_text(scenario, encoding="utf-8")
    lines = [f"{_digest(folder / name)}  {name}\n" for name in names_in(folder)]
    (folder / CHECKSUMS).write_text("".join(lines))


def bundles_in(folder: Path) -> list[Path]:
    return sorted(manifest.parent for manifest in folder.glob(f"[!.]*/{MANIFEST}"))


def set_aside(folder: Path) -> None:
    """Move an earlier run's bundles to FOLDER.old, in place of those of the run before it."""
    for path in folder.glob(partial_path(Path("*--*--*")).name):  # of a run that was killed
        shutil.rmtree(path, ignore_errors=True)
    if earlier := bundles_in(folder):
        old = folder.with_name(f"{folder.name}.old")
        for path in bundles_in(old):
            _remove(path)
        written.make_way_for_folder(old)
        old.mkdir(exist_ok=True)
        (old / _UNFINISHED).unlink(missing_ok=True)
        for path in (*earlier, *folder.glob(_UNFINISHED)):
            written.make_way(old / path.name)
            path.rename(old / path.name)


def partial_path(path: Path) -> Path:
    """Where a bundle lies until it is whole."""
    return path.with_name(f".{path.name}.partial")


def _remove(path: Path) -> None:
    """What a user has added or edited stays, and so does a bundle that they named themselves."""
    with suppress(UsageError, FileNotFoundError):
        manifest = read_manifest(path)
        if path.is_symlink() or not (
            path.name.startswith(f"{manifest.target}--")
            and path.name.endswith(f"--{manifest.scenario}")
        ):
            return
        entries = _CHECKSUM_LINE.findall((path / CHECKSUMS).read_text(errors="replace"))
        checksums = {name: checksum for checksum, name in entries}
        written.remove_listed(path, path, checksums | {CHECKSUMS: _digest(path / CHECKSUMS)})


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Mark a folder until all of a run's bundles are in it. A killed run leaves the mark."""
    written.make_way_for_folder(folder)
    folder.mkdir(exist_ok=True)
    mark = folder / _UNFINISHED
    mark.write_text("The run that left these bundles did not finish.\n")
    try:
        yield
        mark.unlink()
    finally:
        if not bundles_in(folder):
            mark.unlink(missing_ok=True)


def is_of_unfinished_run(path: Path) -> bool:
    return (path.resolve().parent / _UNFINISHED).exists()


def read_manifest(path: Path) -> Manifest:
    if not (path / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if path.is_dir() else "a bundle is a folder"
        raise UsageError(f"{path} is not a bundle: {cause if path.exists() else 'no such folder'}")
    return _read(path, MANIFEST, Manifest)


def open_bundle(path: Path) -> Bundle:
    manifest = read_manifest(path)
    files = _verified_files(path)
    text = (path / SCENARIO).read_text(encoding="utf-8", errors="replace")
    return Bundle(path, manifest, text, _read(path, EVIDENCE, Evidence), files)


def _damaged(path: Path, cause: str) -> UsageError:
    return UsageError(f"the bundle {path} is cut or altered: {cause}")


def _verified_files(path: Path) -> frozenset[str]:
    """Its files, each a plain file that matches its checksum."""
    names = set(names_in(path))
    if CHECKSUMS not in names:
        raise _damaged(path, f"{CHECKSUMS} is missing")
    listed = set()
    for number, line in enumerate((path / CHECKSUMS).read_text(errors="replace").splitlines(), 1):
        if not (entry := _CHECKSUM_LINE.fullmatch(line)):
            raise _damaged(path, f"line {number} of {CHECKSUMS} is not a checksum and a file name")
        if entry[2] not in names:
            raise _damaged(path, f"{entry[2]} is missing, or is not a plain file")
        if _digest(path / entry[2]) != entry[1]:
            raise _damaged(path, f"{entry[2]} does not match its checksum")
        listed.add(entry[2])
    evidence = {name for name in names if re.fullmatch(r".*\.(log|data(\.\d+|/.*)?)", name)}
    if unlisted := sorted((evidence | {MANIFEST, SCENARIO, EVIDENCE}) - listed):
        raise _damaged(path, f"{CHECKSUMS} does not list {unlisted[0]}")
    return frozenset(listed)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(path: Path, name: str, schema: type[Schema]) -> Schema:
    try:
        return read_json(path / name, schema, FORMAT)
    except ValueError as error:
        raise _damaged(path, f"{name} {error}") from None
