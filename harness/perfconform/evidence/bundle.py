"""Evidence bundles: a folder that holds all it takes to judge one case again, anywhere."""

import dataclasses
import hashlib
import json
import re
import shutil
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from perfconform.agent.job import EVIDENCE
from perfconform.common.errors import UsageError
from perfconform.evidence.schema import Evidence
from perfconform.recorders.scenarios import load
from perfconform.recorders.scenarios.model import Scenario

FORMAT = 1

MANIFEST = "bundle.json"
SCENARIO = "scenario.yaml"
CHECKSUMS = "SHA256SUMS"

_CHECKSUM_LINE = re.compile(r"([0-9a-f]{64})  (\w[\w.-]*)")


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


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest
    scenario: Scenario
    evidence: Evidence
    files: frozenset[str]

    def file(self, name: str) -> Path | None:
        return self.path / name if name in self.files else None


def seal(folder: Path, manifest: Manifest, scenario: Scenario) -> None:
    """Make a bundle of a folder that the agent has filled."""
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT} | vars(manifest), indent=1) + "\n")
    (folder / SCENARIO).write_text(scenario.text, encoding="utf-8")
    lines = [f"{_digest(path)}  {path.name}\n" for path in sorted(folder.iterdir())]
    (folder / CHECKSUMS).write_text("".join(lines))


def bundles_in(folder: Path) -> list[Path]:
    return sorted(manifest.parent for manifest in folder.glob(f"[!.]*/{MANIFEST}"))


def set_aside(folder: Path) -> None:
    """Move an earlier run's bundles to FOLDER.old, in place of those of the run before it."""
    if earlier := bundles_in(folder):
        old = folder.with_name(f"{folder.name}.old")
        for path in bundles_in(old):
            shutil.rmtree(path)
        old.mkdir(exist_ok=True)
        for path in earlier:
            path.rename(old / path.name)


def read_manifest(path: Path) -> Manifest:
    if not (path / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if path.is_dir() else "a bundle is a folder"
        raise UsageError(f"{path} is not a bundle: {cause if path.exists() else 'no such folder'}")
    stored = _json(path, MANIFEST)
    version = stored.get("format") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise UsageError(
            f"{path} is a bundle of format {version}, and this perfconform reads format {FORMAT}: "
            "upgrade perfconform"
        )
    manifest: Manifest = _decode(Manifest, stored, path, MANIFEST)
    return manifest


def open_bundle(path: Path) -> Bundle:
    manifest = read_manifest(path)
    files = _verified_files(path)
    text = (path / SCENARIO).read_text(encoding="utf-8", errors="replace")
    scenario = load.parse(text, str(path / SCENARIO), manifest.scenario)
    evidence = _decode(Evidence, _json(path, EVIDENCE), path, EVIDENCE)
    return Bundle(path, manifest, scenario, evidence, files)


def _damaged(path: Path, cause: str) -> UsageError:
    return UsageError(f"the bundle {path} is cut or altered: {cause}")


def _verified_files(path: Path) -> frozenset[str]:
    """Its files, each a plain file right inside it that matches its checksum."""
    names = {entry.name for entry in path.iterdir() if entry.is_file() and not entry.is_symlink()}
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
    evidence = {name for name in names if name.endswith((".data", ".log"))}
    if unlisted := sorted((evidence | {MANIFEST, SCENARIO, EVIDENCE}) - listed):
        raise _damaged(path, f"{CHECKSUMS} does not list {unlisted[0]}")
    return frozenset(listed)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _json(path: Path, name: str) -> Any:
    try:
        return json.loads((path / name).read_bytes())
    except OSError as error:
        raise UsageError(f"cannot open {path / name}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise _damaged(path, f"{name} is not JSON") from None


def _decode(schema: Any, stored: Any, path: Path, name: str) -> Any:
    try:
        return _decoder(schema)(stored)
    except (TypeError, ValueError, AttributeError) as error:
        raise _damaged(path, f"{name} does not fit its format ({error})") from None


@cache
def _decoder(schema: Any) -> Callable[[Any], Any]:
    """A function that turns JSON into `schema`, ignoring keys that a later release added."""
    origin, arguments = typing.get_origin(schema), typing.get_args(schema)
    if isinstance(schema, type) and dataclasses.is_dataclass(schema):
        fields = {name: _decoder(hint) for name, hint in typing.get_type_hints(schema).items()}
        return lambda stored: schema(**{k: fields[k](v) for k, v in stored.items() if k in fields})
    if origin is types.UnionType:
        return lambda stored: None if stored is None else _decoder(arguments[0])(stored)
    if origin is dict:
        return lambda stored: {key: _decoder(arguments[1])(v) for key, v in stored.items()}
    if origin is tuple and arguments[-1] is Ellipsis:
        return lambda stored: tuple(map(_decoder(arguments[0]), stored))
    if origin is tuple:
        items = [_decoder(argument) for argument in arguments]
        return lambda stored: tuple([item(v) for item, v in zip(items, stored, strict=True)])

    def scalar(stored: Any) -> Any:
        if type(stored) is not schema:
            raise TypeError(f"{stored!r:.40} is not of type {schema.__name__}")
        return stored

    return scalar
