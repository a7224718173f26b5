"""The adapter for `perf script`, whose text is what flame-graph tools read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from perfconform.common.process import Ending, Finished
from perfconform.readers.adapters.base import ROOT, Reading, version_of
from perfconform.readers.adapters.perf_command import run_perf
from perfconform.readers.protocol import Declaration, Line, Trait

# perf prints the CPU only if every event of the file has it, so that is left out.
FIELDS = {
    "SAMPLE": ("pid", "tid", "time", "period", "ip", "callchain"),
    "by_event": ("name", "samples", "period"),
    "by_place": ("filename", "symbol", "samples", "period"),
}
TRAITS = frozenset({Trait.NO_CONTEXT_MARKERS, Trait.SAMPLE_PER_COUNTER})
COLUMNS = {
    "TID": ("pid,tid", r"(?P<pid>-?\d+)/(?P<tid>-?\d+) +"),
    "TIME": ("time", r"(?P<seconds>\d+)\.(?P<nanoseconds>\d{9}): +"),
    "PERIOD": ("period", r"(?P<period>\d+) +"),
    "": ("event", r"(?P<name>\S+): *"),
    "IP": ("ip,sym,dso", r"(?P<ip>[0-9a-f]+) (?P<symbol>.*?) \((?P<filename>.*)\)"),
}
"""In the order of a line, by the sample field that each needs: its names for -F, and its text."""
LACKING = re.compile(rb"event do not have (\w+) attribute set")
FRAME = re.compile(r"^\t *([0-9a-f]+)", re.MULTILINE)
SAMPLE_START = re.compile(r"^ *\S+: ", re.MULTILINE)
DEEPEST_CHAIN = 8192
"""No record holds more frames. perf's default is 127."""


@dataclass(frozen=True)
class PerfScriptReader:
    executable: str

    def describe(self, timeout: float) -> Declaration:
        version = version_of(self.executable, "perf", timeout)
        return Declaration("perf-script", version, FIELDS, True, TRAITS)

    def read(self, path: Path, timeout: float) -> Reading:
        """perf prints either a sample's address or its call chain, so each takes a run."""
        columns = dict(COLUMNS)
        while True:
            fields = ",".join(names for names, _ in columns.values())
            finished = self._script(path, timeout, fields, "--hide-call-graph")
            lacking = LACKING.search(finished.stderr)
            if not (lacking and columns.pop(lacking[1].decode(), None)):
                break
        if finished.ending is not Ending.ACCEPTED or "IP" not in columns:
            return Reading.of(finished, lambda text: list(_lines(text, columns, b"")))
        chains = self._script(path, timeout, "event,ip", f"--max-stack={DEEPEST_CHAIN}")
        reading = Reading.of(chains, lambda text: list(_lines(finished.stdout, columns, text)))
        first = {"stdout-without-chains": finished.stdout, "stderr-without-chains": finished.stderr}
        return replace(reading, outputs={**reading.outputs, **first})

    def _script(self, path: Path, timeout: float, fields: str, option: str) -> Finished:
        command = [self.executable, "script", "--ns", "--symfs", str(path.with_name(ROOT))]
        return run_perf([*command, "-F", fields, option], path, timeout)


def _lines(text: bytes, columns: dict[str, tuple[str, str]], chains: bytes) -> Iterator[Line]:
    """Other lines, such as the errors of a hardware trace, are passed over."""
    layout = re.compile(" *" + "".join(pattern for _, pattern in columns.values()))
    blocks = iter(SAMPLE_START.split(chains.decode(errors="replace"))[1:])
    for found in filter(None, map(layout.match, text.decode(errors="replace").split("\n"))):
        line: Line = found.groupdict()
        line |= {name: int(line[name]) for name in ("pid", "tid", "period") if name in line}
        if "seconds" in line:
            line["time"] = int(line["seconds"] + line["nanoseconds"])
        if "ip" in line:
            line["ip"] = int(line["ip"], 16)
            line["callchain"] = [int(ip, 16) for ip in FRAME.findall(next(blocks, ""))]
        yield from (line | {"kind": kind, "samples": 1} for kind in FIELDS)
