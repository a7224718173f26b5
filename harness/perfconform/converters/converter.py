"""What `--converter` names."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from perfconform.common import process, programs, scratch
from perfconform.common.copying import contents_of, private_copy
from perfconform.common.errors import UsageError
from perfconform.common.text import printable, quoted
from perfconform.converters.scenarios import Format

_NO_CTF = re.compile(rb"support is not compiled in|unknown option `to-ctf|No conversion support")


@dataclass(frozen=True)
class Attempt:
    command: tuple[str, ...]
    finished: process.Finished
    said: str
    """All that it printed, with fixed words for the paths that it was given."""
    input_is_unchanged: bool
    wrote_file: bool

    @property
    def ending(self) -> process.Ending:
        return self.finished.ending

    @property
    def is_refusal(self) -> bool:
        """perf's status for wrong usage is 129, which reads as a signal."""
        is_usage = self.ending is process.Ending.CRASHED and "unknown option" in self.said
        return self.ending is process.Ending.REJECTED or is_usage


@dataclass(frozen=True)
class Converter:
    spec: str
    command: tuple[str, ...]
    name: str
    version: str

    def convert(
        self, recording: Path, format: Format, output: Path, options: Sequence[str], timeout: float
    ) -> Attempt:
        with private_copy(recording) as copy:
            arguments = "data", "convert", f"--to-{format}", str(output), "-i", str(copy), *options
            finished = process.run([*self.command, *arguments], timeout)
            scratch.require_room()
            is_unchanged = contents_of(copy) == contents_of(recording)
        said = (finished.stdout + b"\n" + finished.stderr).decode(errors="replace")
        said = said.replace(str(output), "OUTPUT").replace(str(copy), "INPUT")
        return Attempt((*self.command, *arguments), finished, said, is_unchanged, output.is_file())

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
