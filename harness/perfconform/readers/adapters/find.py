"""What `--reader` names."""

import os
import shlex
from collections.abc import Callable

from perfconform.common import programs
from perfconform.common.errors import HarnessError, UsageError
from perfconform.readers.adapters.base import CommandReader, Reader
from perfconform.readers.adapters.perf import PerfReader
from perfconform.readers.adapters.samply import SamplyReader

BUILT_IN: dict[str, Callable[[str], Reader]] = {"perf": PerfReader, "samply": SamplyReader}


def find_reader(spec: str) -> Reader:
    if spec == "refperf":
        return CommandReader([*programs.REFPERF, "dump"])
    if perf := programs.perf(spec):
        return PerfReader(perf)
    if program := programs.executable(spec):
        built_in = BUILT_IN.get(os.path.basename(program))
        return built_in(program) if built_in else CommandReader([program])
    if spec == "samply":
        raise HarnessError("samply is not on PATH; it is on conda-forge and crates.io")
    return CommandReader(_command(spec))


def _command(spec: str) -> list[str]:
    try:
        words = shlex.split(spec)
    except ValueError as error:
        raise UsageError(f"--reader {spec}: {error}") from None
    if words and (program := programs.executable(words[0])):
        return [program, *words[1:]]
    raise UsageError(
        f"--reader {shlex.quote(spec)} is not refperf, perf, perf-SERIES, samply, "
        "or a command that starts with an executable file"
    )
