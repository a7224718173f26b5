"""What `--reader` names."""

import re
import shlex
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import perfconform_images as images
from perfconform.errors import HarnessError, UsageError
from perfconform.readers.perf import PerfReader
from perfconform.readers.reader import CommandReader, Reader
from perfconform.readers.samply import SamplyReader

BUILT_IN: dict[str, Callable[[str], Reader]] = {"perf": PerfReader, "samply": SamplyReader}
HOW_TO_GET = {
    "perf": "install it, or name a catalog build such as perf-6.12",
    "samply": "it is on conda-forge and crates.io",
}


def find_reader(spec: str) -> Reader:
    if spec == "refperf":
        return CommandReader([sys.executable, "-P", "-m", "refperf", "dump"])
    if spec in BUILT_IN and not shutil.which(spec):
        raise HarnessError(f"{spec} is not on PATH; {HOW_TO_GET[spec]}")
    if Path(spec).name in BUILT_IN and shutil.which(spec):
        return BUILT_IN[Path(spec).name](spec)
    if catalog := re.fullmatch(r"perf-(\d+(\.(\d+|x))?)", spec):
        return PerfReader(_catalog_perf(catalog[1]))
    return CommandReader(_command(spec))


def _catalog_perf(series: str) -> str:
    try:
        return str(images.perf(series, progress=partial(print, file=sys.stderr)).executable)
    except images.SpecError as error:
        raise UsageError(str(error)) from None
    except images.ImageError as error:
        raise HarnessError(str(error)) from None


def _command(spec: str) -> list[str]:
    """Words as a shell splits them, unless the whole is a program's path."""
    try:
        words = [spec] if shutil.which(spec) else shlex.split(spec)
    except ValueError as error:
        raise UsageError(f"--reader {spec}: {error}") from None
    if not words or not shutil.which(words[0]):
        raise UsageError(
            f"--reader {shlex.quote(spec)} is not refperf, perf, perf-SERIES, samply, "
            "or a command that starts with an executable file"
        )
    return words
