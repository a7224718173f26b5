"""The adapter for samply. It takes the values from the profile that `samply import` saves."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

from perfconform.common import process
from perfconform.readers.adapters.base import Reading, version_of
from perfconform.readers.protocol import Declaration, Line, ProtocolError

# A profile holds addresses only as offsets into libraries, so ip and callchain cannot be had.
FIELDS = {
    "SAMPLE": ("pid", "tid", "time"),
    "features": ("hostname", "osrelease", "version"),
    "counts": ("SAMPLE",),
}
PRODUCT = re.compile(r".* on (?P<hostname>\S+) \(perf version (?P<version>.*)\)", re.DOTALL)
NS_PER_MS = 1_000_000


@dataclass(frozen=True)
class SamplyReader:
    executable: str

    def describe(self, timeout: float) -> Declaration:
        return Declaration("samply", version_of(self.executable, "samply", timeout), FIELDS)

    def read(self, path: Path, timeout: float) -> Reading:
        """With --save-only, samply starts no server or browser, and fetches no symbols."""
        profile = path.with_name("profile.json")
        command = [self.executable, "import", "--save-only", "-o", str(profile), str(path)]
        finished = process.run(command, timeout, os.environ | {"HOME": str(path.parent)})
        return Reading.of(finished, lambda _: _lines(profile), profile)


def _lines(path: Path) -> list[Line]:
    try:
        profile = json.loads(path.read_bytes())
        samples = [line for thread in profile["threads"] for line in _samples(thread)]
        return [_features(profile["meta"]), *samples, {"kind": "counts", "SAMPLE": len(samples)}]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ProtocolError(f"samply saved no profile that can be read ({error!r})") from None


def _features(meta: dict[str, Any]) -> Line:
    product = PRODUCT.fullmatch(meta["product"])
    release = meta.get("oscpu", "").removeprefix("Linux ")
    return {"kind": "features", "osrelease": release} | (product.groupdict() if product else {})


def _samples(thread: dict[str, Any]) -> Iterator[Line]:
    """The first event's samples are the profile's samples, and the others' are its markers.

    Times count from the file's SAMPLE_TIME feature, which is absent or 0 in every fixture.
    """
    samples, markers = thread["samples"], thread["markers"]
    times = list(samples["time"] if "time" in samples else accumulate(samples["timeDeltas"]))
    for time, data in zip(markers["startTime"], markers["data"], strict=True):
        if data and data["type"] == "Other event":
            times.append(time)
    # A reused id has a suffix: 4100.1.
    ids = {key: int(str(thread[key]).partition(".")[0]) for key in ("pid", "tid")}
    for time in times:
        yield {"kind": "SAMPLE", "time": round(time * NS_PER_MS)} | ids
