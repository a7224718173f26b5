"""A recording whose binaries are at hand, and the function that each of its samples was in."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from perfconform import perfdata
from perfconform.perfdata import Record, RecordType


class Place(NamedTuple):
    symbol: str
    dso: str
    """The file's name, without its folder."""


def beside_its_files(
    path: Path, root: Path, lines: Sequence[dict[str, Any]]
) -> tuple[Path, dict[int, Place]]:
    """A copy of a `profile-*` fixture, and the places of its samples by time.

    `data convert` has no --symfs, so the copy names the ELF files where they lie.
    """
    copy, top = path.with_suffix(".placed"), os.fsencode(root.absolute())
    with perfdata.open(path) as recording:
        features, ids = dict(recording.features), recording.features["build_id"]
        features["build_id"] = ids.replace(
            [dict(entry) | {"filename": top + entry["filename"]} for entry in ids.value]
        )
        with perfdata.Writer(copy, recording.attributes, features.values()) as out:
            for record in recording.records():
                out.write(_moved(record, top) if record.type == RecordType.MMAP2 else record)
    times = [line["time"] for line in lines if line["kind"] == "SAMPLE"]
    stated = [line for line in lines if line["kind"] == "by_place"]
    places = [Place(line["symbol"], Path(line["filename"]).name) for line in stated]
    return copy, dict(zip(times, places, strict=True))


def _moved(mapping: Record, top: bytes) -> Record:
    """With the file's true inode, since a careful converter checks that it has the right file."""
    path = top + mapping["filename"]
    status = os.stat(path)
    major, minor = os.major(status.st_dev), os.minor(status.st_dev)
    return mapping.replace(filename=path, maj=major, min=minor, ino=status.st_ino, ino_generation=0)
