"""What `--reader` names."""

import os
import re
import shlex
from collections.abc import Callable

from perfconform.common import programs
from perfconform.common.errors import HarnessError, UsageError
from perfconform.readers.adapters import autofdo, perfparser
from perfconform.readers.adapters.base import CommandReader, Reader
from perfconform.readers.adapters.perf import PerfReader
from perfconform.readers.adapters.perf_json import PerfJsonReader
from perfconform.readers.adapters.perf_script import PerfScriptReader
from perfconform.readers.adapters.samply import SamplyReader

BUILT_IN: dict[str, Callable[[str], Reader]] = {
    "perf": PerfReader,
    "samply": SamplyReader,
    perfparser.PROGRAM: perfparser.PerfparserReader,
    autofdo.PROGRAM: autofdo.AutofdoReader,
}
"""By the name of the program's file."""
PERF_COMMANDS: dict[str, Callable[[str], Reader]] = {
    "script": PerfScriptReader,
    "json": PerfJsonReader,
}
PERF_COMMAND = re.compile(rf"perf-({'|'.join(PERF_COMMANDS)})(-\d[\d.x]*)?")
WHERE_FROM = {
    "samply": "it is on conda-forge and crates.io",
    perfparser.PROGRAM: "it is in Debian's package hotspot",
    autofdo.PROGRAM: "it is in Debian's package autofdo",
}


def find_reader(spec: str) -> Reader:
    if spec == "refperf":
        return CommandReader([*programs.REFPERF, "dump"])
    if perf := programs.perf(spec):
        return PerfReader(perf)
    command = PERF_COMMAND.fullmatch(spec)
    if command and (perf := programs.perf(f"perf{command[2] or ''}")):
        return PERF_COMMANDS[command[1]](perf)
    name = autofdo.PROGRAM if spec == "autofdo" else spec
    if program := perfparser.find() if name == perfparser.PROGRAM else programs.executable(name):
        built_in = BUILT_IN.get(os.path.basename(program))
        return built_in(program) if built_in else CommandReader([program])
    if name in WHERE_FROM:
        raise HarnessError(f"{name} is not on PATH; {WHERE_FROM[name]}")
    return CommandReader(_command(spec))


def _command(spec: str) -> list[str]:
    try:
        words = shlex.split(spec)
    except ValueError as error:
        raise UsageError(f"--reader {spec}: {error}") from None
    if words and (program := programs.executable(words[0])):
        return [program, *words[1:]]
    raise UsageError(
        f"--reader {shlex.quote(spec)} is not refperf, perf, perf-script or perf-json (each with "
        "or without -SERIES), samply, hotspot-perfparser, autofdo, "
        "or a command that starts with an executable file"
    )
