"""The adapter for hotspot-perfparser, the reader inside Hotspot and Qt Creator.

It prints a stream of messages in Qt's binary encoding. The layouts here are those of Hotspot 1.3.
"""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from perfconform.common import process, programs
from perfconform.common.errors import HarnessError
from perfconform.readers.adapters.base import ROOT, Reading, version_of
from perfconform.readers.protocol import Declaration, Line, ProtocolError, Trait

PROGRAM = "hotspot-perfparser"
KNOWN_VERSION = "4.12"
FIELDS = {
    "SAMPLE": ("pid", "tid", "time", "cpu"),
    "COMM": ("pid", "tid", "comm"),
    "LOST": (),
    "by_event": ("name", "samples"),
    "by_place": ("filename", "symbol", "samples", "period"),
}
TRAITS = frozenset({Trait.NO_DIRECTORIES})
START = b"QPERFSTREAM\0"
STREAM_HEADER_SIZE = 16
NONE = -1


class Message(IntEnum):
    COMMAND = 2
    LOCATION = 3
    SYMBOL = 4
    STRING = 5
    LOST = 6
    ATTRIBUTES = 11
    SAMPLE = 13
    TRACEPOINT_SAMPLE = 14


@dataclass(frozen=True)
class PerfparserReader:
    executable: str

    def describe(self, timeout: float) -> Declaration:
        version = version_of(self.executable, "perfparser", timeout)
        if version != KNOWN_VERSION:
            raise HarnessError(
                f"this is perfparser {version}, and the adapter knows the messages of "
                f"{KNOWN_VERSION}, in Hotspot 1.3"
            )
        return Declaration(PROGRAM, version, FIELDS, traits=TRAITS)

    def read(self, path: Path, timeout: float) -> Reading:
        root = str(path.with_name(ROOT))
        folders = [word for flag in ("--sysroot", "--app", "--extra") for word in (flag, root)]
        own = {"HOME": str(path.parent), "DEBUGINFOD_URLS": ""}
        command = [self.executable, "--input", str(path), *folders]
        return Reading.of(process.run(command, timeout, os.environ | own), _parse)


def find() -> str | None:
    """Distributions keep it off PATH."""
    folders = [*Path("/usr/lib").glob("*/libexec"), Path("/usr/lib/libexec"), Path("/usr/libexec")]
    installed = (str(folder / PROGRAM) for folder in folders if (folder / PROGRAM).is_file())
    return programs.executable(PROGRAM) or next(installed, None)


def _parse(stream: bytes) -> list[Line]:
    if not stream.startswith(START):
        raise ProtocolError(f"{PROGRAM} printed no stream of messages")
    try:
        return list(_Stream().lines(stream))
    except (struct.error, LookupError) as error:
        raise ProtocolError(
            f"{PROGRAM} printed a message that makes no sense ({error!r})"
        ) from None


class _Stream:
    """A message defines a number for a string, a place or an event, or uses such numbers."""

    def __init__(self) -> None:
        self._strings = {NONE: ""}
        self._events = {NONE: ""}
        self._parents: dict[int, int] = {}
        self._symbols: dict[int, Line] = {NONE: {}}

    def lines(self, stream: bytes) -> Iterator[Line]:
        at = STREAM_HEADER_SIZE
        while at < len(stream):
            size, type = struct.unpack_from("<IB", stream, at)
            yield from self._message(type, stream[at + 5 : at + 4 + size])
            at += 4 + size

    def _message(self, type: int, body: bytes) -> Iterator[Line]:
        match type:
            case Message.STRING:
                self._strings[struct.unpack_from(">i", body)[0]] = body[8:].decode(errors="replace")
            case Message.ATTRIBUTES:
                id, name = struct.unpack_from(">i12xi", body)
                self._events[id] = self._strings[name]
            case Message.LOCATION:
                id, self._parents[id] = struct.unpack(">i24xi", body)
            case Message.SYMBOL:
                id, name, path = struct.unpack_from(">ii4xi", body)
                self._symbols[id] = {"symbol": self._strings[name], "filename": self._strings[path]}
            case Message.COMMAND:
                pid, tid, name = struct.unpack_from(">II12xi", body)
                yield {"kind": "COMM", "pid": pid, "tid": tid, "comm": self._strings[name]}
            case Message.LOST:
                yield {"kind": "LOST"}
            case Message.SAMPLE | Message.TRACEPOINT_SAMPLE:
                yield from self._sample(body)

    def _sample(self, body: bytes) -> Iterator[Line]:
        """The frames, a byte, and a cost for each counter. The first counter took the sample."""
        pid, tid, time, cpu, depth = struct.unpack_from(">IIQII", body)
        frames = struct.unpack_from(f">{depth}i", body, 24)
        event, cost = struct.unpack_from(">5xiQ", body, 24 + 4 * depth)
        place = frames[0] if frames else NONE
        symbol = self._symbols.get(place, self._symbols.get(self._parents.get(place, NONE), {}))
        yield {"kind": "SAMPLE", "pid": pid, "tid": tid, "time": time, "cpu": cpu}
        yield {"kind": "by_event", "name": self._events[event], "samples": 1}
        yield {"kind": "by_place", "samples": 1, "period": cost} | symbol
