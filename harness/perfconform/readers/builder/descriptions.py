"""Descriptions, and the fixtures they describe. descriptions/README.md gives their language."""

from collections.abc import Iterator
from functools import cache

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
    complete = {name: _complete(_inherited(name, described)) for name in described if name != BASE}
    valid: list[Built] = []
    for name, description in sorted(complete.items(), key=lambda named: "damage" in named[1]):
        try:
            if "damage" in description:
                yield _damaged(name, description, valid)
            else:
                valid.append(_valid(name, description))
                yield valid[-1]
        except (KeyError, ValueError, OverflowError) as error:
            error.add_note(f"in the description of {name}")
            raise


def build_on_base(name: str, description: Values) -> Built:
    """A valid fixture whose description is in no file."""
    return _valid(name, _complete(_inherited(name, _base() | {name: description})))


@cache
def _base() -> Values:
    return dict(yaml.safe_load((DESCRIPTIONS / f"{BASE}.yaml").read_text(encoding="utf-8")))


def _valid(name: str, description: Values) -> Built:
    recording = Recording(description)
    expected = {"about": description["about"].strip(), "valid": True, "lines": recording.lines()}
    return Built(name, _files(recording), expected)


def _damaged(name: str, description: Values, valid: list[Built]) -> Built:
    compression = description.get("compression")
    whole = {"compression": compression | {"lose_last": 0}} if compression else {}
    undamaged = _files(Recording(description | whole))
    twin = next((fixture.name for fixture in valid if fixture.files == undamaged), None)
    if not twin:
        raise ValueError("without its damage, it is none of the valid fixtures")
    recording = Recording(description)
    for edit in description["damage"]:
        _damage(recording.files[edit.get("file", "data")], edit)
    expected = {"about": description["about"].strip(), "valid": False, "twin": twin}
    expected["records_intact"] = description.get("records_intact", False)
    if "damaged_record" in description:
        expected["damaged_record"] = description["damaged_record"]
    return Built(name, _files(recording), expected)


def _files(recording: Recording) -> dict[str, bytes]:
    return {name: bytes(blob.data) for name, blob in recording.files.items()}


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
