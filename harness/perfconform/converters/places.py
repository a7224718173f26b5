"""A recording whose binaries are at hand, and the function that each of its samples was in."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from perfconform import perfdata
from perfconform.perfdata import RecordType


class Place(NamedTuple):
    symbol: str
    dso: str
    """The file's name, without its folder."""


def beside_its_files(
    path: Path, root: Path, lines: Sequence[dict[str, Any]]
) -> tuple[Path, dict[int, Place]]:
    """A copy of a `profile-*` fixture, and the places of its samples by time.

    `data convert` has no --symfs, so the maps of the copy name the ELF files where they lie.
    """
    copy, top = path.with_suffix(".placed"), os.fsencode(root.absolute())
    with perfdata.open(path) as recording:
        features = [each for name, each in recording.features.items() if name != "build_id"]
        with perfdata.Writer(copy, recording.attributes, features) as out:
            for record in recording.records():
                is_map = record.type == RecordType.MMAP2
                out.write(record.replace(filename=top + record["filename"]) if is_map else record)
    times = [line["time"] for line in lines if line["kind"] == "SAMPLE"]
    stated = [line for line in lines if line["kind"] == "by_place"]
    places = [Place(line["symbol"], Path(line["filename"]).name) for line in stated]
    return copy, dict(zip(times, places, strict=True))
