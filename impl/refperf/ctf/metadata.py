"""The trace's metadata: its types, environment, clock and event classes, in TSDL."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID, uuid4

from refperf.abi import Feature
from refperf.ctf.text import as_text
from refperf.errors import RefperfError
from refperf.reader import Recording

SIGNATURE = "/* CTF 1.8 */"

_KEYWORDS = re.compile(
    "align|callsite|char|clock|const|double|enum|env|event|float|floating_point|int|integer|long"
    "|short|signed|stream|string|struct|trace|typealias|typedef|unsigned|variant|void"
    "|_Bool|_Complex|_Imaginary"
)
_CLOCK_NAMES = {
    time.CLOCK_REALTIME: "realtime",
    time.CLOCK_MONOTONIC: "monotonic",
    time.CLOCK_MONOTONIC_RAW: "monotonic_raw",
    time.CLOCK_BOOTTIME: "boottime",
    time.CLOCK_TAI: "tai",
}


class Type(NamedTuple):
    declaration: str
    code: str
    """As `struct` and numpy spell it. Empty for a string."""


def _integer(code: str, bits: int, base: str = "decimal", extra: str = "") -> Type:
    signed = "true" if code.islower() else "false"
    return Type(
        f"integer {{ size = {bits}; align = 8; signed = {signed}; base = {base};{extra} }}", code
    )


S32, U32, HEX32 = _integer("i", 32), _integer("I", 32), _integer("I", 32, "hexadecimal")
S64, U64, HEX64 = _integer("q", 64), _integer("Q", 64), _integer("Q", 64, "hexadecimal")
STRING = Type("string { encoding = UTF8; }", "")
_BYTE = _integer("B", 8)
_TIMESTAMP = _integer("Q", 64, extra=" map = clock.perf_clock.value;")


class Field(NamedTuple):
    name: str
    type: Type
    length: int | str | None = None
    """Of an array: a number, or the name of the field that holds it."""


PACKET_HEADER = Field("magic", U32), Field("uuid", _BYTE, 16), Field("stream_id", U32)
PACKET_CONTEXT = (
    Field("timestamp_begin", _TIMESTAMP),
    Field("timestamp_end", _TIMESTAMP),
    Field("content_size", U64),
    Field("packet_size", U64),
    Field("events_discarded", U64),
    Field("cpu_id", U32),
)
EVENT_HEADER = Field("id", U32), Field("timestamp", _TIMESTAMP)


class EventClass(NamedTuple):
    name: bytes
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Clock:
    description: str = "perf clock"
    offset: int = 0
    """Nanoseconds to add to a timestamp."""

    @classmethod
    def time_of_day(cls, recording: Recording) -> "Clock":
        data = recording.features.get(Feature.CLOCK_DATA)
        if not data:
            raise RefperfError(
                "--tod needs clock data, and this recording has none: "
                "make one with `perf record --clockid monotonic`"
            )
        name = _CLOCK_NAMES.get(data["clockid"], "(not found)")
        return cls(name, data["wall_clock_ns"] - data["clockid_time_ns"])


def identifier(name: str, taken: set[str]) -> str:
    """A legal field name that no reader will show as one of `taken`, which it joins.

    As in perf, a keyword gets the underscore that readers drop, and a repeat gets `_dupl_N`.
    """
    base = re.sub(r"[^A-Za-z0-9_]", "_", name) if name.strip("_") else "unnamed"
    if base[0].isdigit():
        base = f"_{base}"
    chosen = f"_{base}" if _KEYWORDS.fullmatch(base) else base
    repeats = 0
    # babeltrace2 compares a name with the others both before and after it drops the underscore.
    while not taken.isdisjoint(spellings := {chosen, chosen.removeprefix("_")}):
        repeats += 1
        chosen = f"{base}_dupl_{repeats}"
    taken |= spellings
    return chosen


def render(recording: Recording, uuid: UUID, clock: Clock, classes: Iterable[EventClass]) -> str:
    environment = {
        "host": recording.features.get(Feature.HOSTNAME),
        "sysname": b"Linux",
        "release": recording.features.get(Feature.OSRELEASE),
        "version": recording.features.get(Feature.VERSION),
        "machine": recording.features.get(Feature.ARCH),
        "domain": b"kernel",
        "tracer_name": b"perf",
    }
    seconds, nanoseconds = divmod(clock.offset, 10**9)
    blocks = [
        _block(
            "trace",
            "major = 1",
            "minor = 8",
            f'uuid = "{uuid}"',
            f"byte_order = {'le' if recording.order == 'little' else 'be'}",
            _struct("packet.header", PACKET_HEADER),
        ),
        _block("env", *(f"{k} = {_literal(v)}" for k, v in environment.items() if v is not None)),
        _block(
            "clock",
            "name = perf_clock",
            f'uuid = "{uuid4()}"',
            f'description = "{clock.description}"',
            "freq = 1000000000",
            "precision = 10",
            f"offset_s = {seconds}",
            f"offset = {nanoseconds}",
            "absolute = FALSE",
        ),
        _block(
            "stream",
            "id = 0",
            _struct("event.header", EVENT_HEADER),
            _struct("packet.context", PACKET_CONTEXT),
        ),
    ]
    for id, (name, fields) in enumerate(classes):
        settings = f"id = {id}", f"name = {_literal(name)}", "stream_id = 0"
        blocks.append(_block("event", *settings, _struct("fields", fields)))
    return "\n\n".join([SIGNATURE, *blocks]) + "\n"


def _block(kind: str, *statements: str) -> str:
    return f"{kind} {{\n" + "".join(f"\t{statement};\n" for statement in statements) + "};"


def _struct(name: str, fields: Iterable[Field]) -> str:
    members = "".join(
        f"\t\t{type.declaration} {member}{'' if length is None else f'[{length}]'};\n"
        for member, type, length in fields
    )
    return f"{name} := struct {{\n{members}\t}} align(8)"


def _literal(name: bytes) -> str:
    return '"' + as_text(name).replace("\\", "\\\\").replace('"', '\\"') + '"'
