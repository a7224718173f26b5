"""What `--converter` names."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from perfconform.common import process, programs
from perfconform.common.errors import UsageError
from perfconform.common.text import printable, quoted

_NO_CTF = re.compile(rb"support is not compiled in|unknown option `to-ctf|No conversion support")


@dataclass(frozen=True)
class Converter:
    spec: str
    command: tuple[str, ...]
    name: str
    version: str

    def convert(
        self, recording: Path, trace: Path, options: tuple[str, ...], timeout: float
    ) -> process.Finished:
        arguments = "data", "convert", "--to-ctf", str(trace), "-i", str(recording), *options
        return process.run([*self.command, *arguments], timeout)

    def lacks_ctf(self, finished: process.Finished) -> bool:
        """It is a perf that was built without the conversion."""
        return self.name == "perf" and bool(_NO_CTF.search(finished.stderr))


def find_converter(spec: str, timeout: float) -> Converter:
    if spec == "refperf":
        command: tuple[str, ...] = programs.REFPERF
    elif program := programs.perf(spec) or programs.executable(spec):
        command = (program,)
    else:
        kinds = "refperf, perf, perf-SERIES, or an executable file"
        raise UsageError(f"--converter {quoted(spec)} is not {kinds}")
    banner = programs.banner(command, timeout)
    name = "perf" if banner.name == "perf" else os.path.basename(spec)
    return Converter(spec, command, printable(name), banner.version)
