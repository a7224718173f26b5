"""What `--converter` names."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import perfconform_images as images
from perfconform.errors import HarnessError, UsageError
from perfconform.readers import process
from perfconform.text import printable, quoted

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
    command = _command(spec)
    said = process.run([*command, "--version"], timeout).stdout.decode(errors="replace")
    tool, version = (
        match.groups() if (match := re.match(r"(\S+) version (\S+)", said)) else ("", "")
    )
    name = "perf" if tool == "perf" else os.path.basename(spec)
    return Converter(spec, command, printable(name), printable(version))


def _command(spec: str) -> tuple[str, ...]:
    if spec == "refperf":
        return sys.executable, "-P", "-m", "refperf"
    if catalog := re.fullmatch(r"perf-(\d+(\.(\d+|x))?)", spec):
        try:
            build = images.perf(catalog[1], progress=partial(print, file=sys.stderr))
        except images.ImageError as error:
            kind = UsageError if isinstance(error, images.SpecError) else HarnessError
            raise kind(str(error)) from None
        return (str(build.executable),)
    if spec == "perf" and not shutil.which(spec):
        raise HarnessError("perf is not on PATH; install it, or name a catalog build: perf-6.1")
    if program := shutil.which(spec) or shutil.which(os.path.abspath(spec)):
        return (os.path.abspath(program),)
    raise UsageError(
        f"--converter {quoted(spec)} is not refperf, perf, perf-SERIES, or an executable file"
    )
