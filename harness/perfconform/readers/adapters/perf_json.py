"""The adapter for `perf data convert --to-json`, which perf has had since 5.13."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perfconform.common.errors import HarnessError
from perfconform.common.versions import release
from perfconform.readers.adapters.base import Reading, version_of
from perfconform.readers.adapters.perf_command import run_perf
from perfconform.readers.protocol import Declaration, Line, ProtocolError, Trait

FIRST_RELEASE = (5, 13)
HEADERS = {
    "hostname": "hostname",
    "osrelease": "os-release",
    "version": "perf-version",
    "arch": "arch",
    "cpus_available": "nrcpus-avail",
    "cpus_online": "nrcpus-online",
    "cpudesc": "cpu-desc",
    "cpuid": "cpuid",
    "cmdline": "cmdline",
}
FIELDS = {
    "SAMPLE": ("pid", "tid", "time", "cpu", "callchain", "trace"),
    "features": tuple(HEADERS),
}
TRAITS = frozenset({Trait.NO_CONTEXT_MARKERS, Trait.SAMPLE_PER_COUNTER})


@dataclass(frozen=True)
class PerfJsonReader:
    executable: str

    def describe(self, timeout: float) -> Declaration:
        version = version_of(self.executable, "perf", timeout)
        if release(version) < FIRST_RELEASE:
            raise HarnessError(
                f"perf {version} cannot convert to JSON; 5.13 was the first that can"
            )
        return Declaration("perf-json", version, FIELDS, True, TRAITS)

    def read(self, path: Path, timeout: float) -> Reading:
        output = path.with_name("perf.json")
        command = [self.executable, "data", "convert", "--force", "--to-json", str(output)]
        return Reading.of(run_perf(command, path, timeout), lambda _: _lines(output), output)


def _lines(path: Path) -> list[Line]:
    try:
        document = json.loads(path.read_bytes().decode(errors="replace"))
        features = {name: document["headers"].get(key) for name, key in HEADERS.items()}
        return [{"kind": "features"} | features, *map(_sample, document["samples"])]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ProtocolError(f"perf wrote no JSON that can be read ({error!r})") from None


def _sample(sample: dict[str, Any]) -> Line:
    """A tracepoint's fields stand among the sample's own."""
    chain = [frame["ip"] for frame in sample["callchain"]]
    line = {"kind": "SAMPLE", "time": sample["timestamp"], "callchain": chain, "trace": sample}
    return line | {name: sample.get(name) for name in ("pid", "tid", "cpu")}
