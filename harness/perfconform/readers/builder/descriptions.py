"""Descriptions, and the fixtures they describe. descriptions/README.md gives their language."""

from collections.abc import Iterator

import yaml

from perfconform.readers.builder.blob import Blob, Values
from perfconform.readers.builder.container import Recording
from perfconform.readers.builder.store import Built
from perfconform.readers.fixtures import DESCRIPTIONS

BASE = "base"
MERGED = ("attr", "features")


def build_all() -> Iterator[Built]:
    described: dict[str, Values] = {}
    for path in sorted(DESCRIPTIONS.glob("*.yaml")):
        described |= yaml.safe_load(path.read_text(encoding="utf-8"))
    for name in described:
        if name != BASE:
            try:
                yield build(name, _complete(_inherited(name, described)))
            except (KeyError, ValueError, OverflowError) as error:
                error.add_note(f"in the description of {name}")
                raise


def build(name: str, description: Values) -> Built:
    recording = Recording(description)
    expected = {"about": description["about"].strip(), "valid": "damage" not in description}
    if expected["valid"]:
        expected["lines"] = recording.lines()
    else:
        expected["records_intact"] = description.get("records_intact", False)
        for edit in description["damage"]:
            _damage(recording.files[edit.get("file", "data")], edit)
    return Built(name, {key: bytes(blob.data) for key, blob in recording.files.items()}, expected)


def _inherited(name: str, described: dict[str, Values]) -> Values:
    own = described[name]
    if name == BASE:
        return own
    parent = _inherited(own.get("like", BASE), described)
    merged = {key: parent[key] | own.get(key, {}) for key in MERGED}
    return parent | own | merged | {"about": own["about"]}


def _complete(description: Values) -> Values:
    return description | {
        "events": [description["attr"] | event for event in description["events"]],
        "features": {k: v for k, v in description["features"].items() if v is not None},
    }


def _damage(blob: Blob, edit: Values) -> None:
    def number(value: int | str) -> int:
        offset = value if isinstance(value, int) else blob.labels[value].start
        return offset + int(edit.get("plus", 0))

    if "cut" in edit:
        del blob.data[number(edit["cut"]) :]
    elif "set" in edit:
        blob.set(edit["set"], number(edit["to"]))
    else:
        blob.data += edit["append"].encode()
