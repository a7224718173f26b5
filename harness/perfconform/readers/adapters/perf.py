"""The adapter for every build of perf. It takes the values from `perf report -D`."""

from dataclasses import dataclass
from pathlib import Path

from perfconform.common.versions import release
from perfconform.readers.adapters import perf_dump
from perfconform.readers.adapters.base import Reading, version_of
from perfconform.readers.adapters.perf_command import run_perf
from perfconform.readers.protocol import Declaration

DUMPS_IN_TIME_ORDER = (6, 1)
"""perf 5.10 sorts records for a report, but not for -D."""


@dataclass(frozen=True)
class PerfReader:
    executable: str

    def describe(self, timeout: float) -> Declaration:
        version = version_of(self.executable, "perf", timeout)
        in_time_order = release(version) >= DUMPS_IN_TIME_ORDER
        return Declaration("perf", version, perf_dump.FIELDS, in_time_order)

    def read(self, path: Path, timeout: float) -> Reading:
        command = [self.executable, "report", "-D", "--header", "--stdio"]
        return Reading.of(run_perf(command, path, timeout), perf_dump.parse)
