"""What the suite needs of a reader, and a reader behind an adapter command."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from perfconform.common import process, programs
from perfconform.common.process import Ending, Finished
from perfconform.common.text import printable
from perfconform.readers import protocol
from perfconform.readers.protocol import Declaration, Line, ProtocolError

ROOT = "root"
"""The folder with a fixture's ELF files, which is empty for most."""
OUTPUT_FOR_EACH_BYTE = 64
"""An adapter that fills in every field makes a line of nearly 1 kB of a sample of 32 bytes."""


@dataclass(frozen=True)
class Reading:
    """What a reader made of one file."""

    ending: Ending
    detail: str
    lines: list[Line] = field(default_factory=list)
    garbled: str = ""
    """Why the output of a reader that accepted the file could not be taken as lines."""
    outputs: Mapping[str, bytes] = field(default_factory=dict)
    """All that the reader itself printed and wrote, under the names of files to keep it in."""
    changed_input: bool = False

    @classmethod
    def of(
        cls, finished: Finished, parse: Callable[[bytes], list[Line]], *written: Path
    ) -> "Reading":
        outputs = {"stdout": finished.stdout, "stderr": finished.stderr}
        outputs |= {file.name: file.read_bytes() for file in written if file.is_file()}
        reading = cls(finished.ending, finished.detail, outputs=outputs)
        if finished.ending is not Ending.ACCEPTED:
            return reading
        try:
            return replace(reading, lines=parse(finished.stdout))
        except ProtocolError as error:
            return replace(reading, garbled=str(error))


class Reader(Protocol):
    def describe(self, timeout: float) -> Declaration:
        """Raises ProtocolError if the reader does not say what it reports."""

    def read(self, path: Path, timeout: float) -> Reading:
        """`path` is a copy, in a folder that the reader may write to. ROOT lies beside it."""


def version_of(executable: str, name: str, timeout: float) -> str:
    banner = programs.banner([executable], timeout)
    if banner.name != name or not banner.version:
        raise ProtocolError(f"{printable(executable)} gave no version ({banner.ending})")
    return banner.version


@dataclass(frozen=True)
class CommandReader:
    command: Sequence[str]

    def describe(self, timeout: float) -> Declaration:
        finished = process.run([*self.command, "--describe"], timeout)
        if finished.ending is not Ending.ACCEPTED:
            raise ProtocolError(finished.detail)
        return protocol.parse_declaration(finished.stdout)

    def read(self, path: Path, timeout: float) -> Reading:
        limit = max(process.OUTPUT_LIMIT, OUTPUT_FOR_EACH_BYTE * path.stat().st_size)
        finished = process.run([*self.command, str(path)], timeout, output_limit=limit)
        return Reading.of(finished, protocol.parse_lines)
