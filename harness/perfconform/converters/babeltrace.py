"""Reading a trace with the real babeltrace2.

Events come from its usual output, which escapes strings. Types, the clock, the environment and the
streams come from its `details` sink.
"""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from perfconform.common import process, programs
from perfconform.common.errors import HarnessError
from perfconform.common.text import printable
from perfconform.common.versions import release
from perfconform.converters.trace import Clock, Event, Trace, Value

TIMEOUT = 120
FIRST_TO_SHOW_EMPTY_STRINGS = 2, 0, 5

_EVENT = re.compile(r"\[(\d+)\] (.*?): (\{ .*|)")
_FIELD = re.compile(r'(\w+) = ("(?:\\.|[^"\\])*"|\[(?: \[\d+\] = -?\w+,?)* \]|[^ ,]+)')
_CPU = re.compile(r"\{ [^{}]*\bcpu_id = (\d+)[^{}]*\}(?:, |$)")
_CLASS = re.compile(r"^    Event class `(.*)` \(ID \d+\):\n((?:      .*\n)*)", re.MULTILINE)
_PAYLOAD = re.compile(r"^      Payload field class:.*\n((?:        .*\n)*)", re.MULTILINE)
_MEMBER = re.compile(r"^        (\w+): (.*)\n(?: +Element: (.*)\n)?", re.MULTILINE)
_PACKET = re.compile(
    r"(Stream class ID \d+, Stream ID \d+)\}\nPacket beginning:\n(?:  .*\n)*? +cpu_id: ([\d,]+)"
)
_DISCARDED = re.compile(r"^Discarded (events|packets)(?: \((.*)\))?$", re.MULTILINE)
_BACKWARDS = re.compile(r"timestamp is less than|not monotonic|[Cc]lock snapshot is (less|greater)")


class Unreadable(Exception):
    """babeltrace2 refuses the trace."""


class OutOfOrder(Unreadable):
    """It does so because time goes backwards in a stream."""


class Babeltrace:
    def __init__(self) -> None:
        program = shutil.which("babeltrace2")
        if not program:
            raise HarnessError("babeltrace2 is not on PATH; install the package of that name")
        self._program = program
        version = programs.banner([program], TIMEOUT).version
        self._repeats_strings = release(version) < FIRST_TO_SHOW_EMPTY_STRINGS

    def read(self, folder: Path) -> Trace:
        if not folder.is_dir():
            raise Unreadable("the converter made no folder")
        lines = self._output(folder, "--clock-cycles", "--no-delta", "--fields=loglevel")
        details = self._output(folder, "--component=sink.text.details")
        stream_cpus: dict[str, set[int]] = {}
        for stream, cpu in _PACKET.findall(details):
            stream_cpus.setdefault(stream, set()).add(_number(cpu))
        return Trace(
            events=[_event(line) for line in lines.split("\n") if line],
            environment=_environment(details),
            clock=_clock(details),
            classes=[(name, tuple(_types(body))) for name, body in _CLASS.findall(details)],
            stream_cpus=stream_cpus,
            repeats_strings=self._repeats_strings,
            losses=tuple(counted or kind for kind, counted in _DISCARDED.findall(details)),
        )

    def _output(self, folder: Path, *options: str) -> str:
        finished = process.run([self._program, str(folder.absolute()), *options], TIMEOUT)
        if finished.ending is process.Ending.ACCEPTED:
            return re.sub(r"\x1b\[\d*m", "", finished.stdout.decode(errors="surrogateescape"))
        said = " ".join(finished.stderr.decode(errors="replace").split())
        if _BACKWARDS.search(said):
            raise OutOfOrder("time goes backwards in a stream")
        # Its log starts with the root cause. The stack of errors after that names only components.
        cause = re.search(r" [EF] \S+ \S+ (?:\[.*?\] )?(.*?)(?: \d\d-\d\d \d\d:| ERROR: |$)", said)
        raise Unreadable(printable(cause[1][:300]) if cause else finished.detail)


def _event(line: str) -> Event:
    match = _EVENT.fullmatch(line)
    if not match:
        raise Unreadable(f"it prints an event with no time or no name: {printable(line[:200])}")
    time, name, scopes = match.groups()
    cpu = _CPU.match(scopes)
    payload = scopes[cpu.end() :] if cpu else scopes
    fields = {name: _value(value) for name, value in _FIELD.findall(payload)}
    return Event(name, int(time), int(cpu[1]) if cpu else None, fields)


def _value(shown: str) -> Value:
    if shown.startswith('"'):
        return "".join(map(_escape_utf8, re.sub(r"""\\([\\"'?])""", r"\1", shown[1:-1])))
    try:
        if shown.startswith("["):
            return tuple(map(_integer, re.findall(r"= (-?\w+)", shown)))
        return _integer(shown)
    except ValueError:
        return shown


def _integer(shown: str) -> int:
    """In whichever base the trace asks for. Octal is shown as C writes it."""
    return int(shown, 8 if re.fullmatch(r"0\d+", shown) else 0)


def _escape_utf8(char: str) -> str:
    """A converter may keep valid UTF-8 or escape it. A byte that is not UTF-8 is left to differ."""
    if char.isascii() or "\udc80" <= char <= "\udcff":
        return char
    return "".join(f"\\x{byte:02x}" for byte in char.encode())


def _types(event_class: str) -> Iterator[tuple[str, str]]:
    payload = _PAYLOAD.search(event_class)
    for name, type, element in _MEMBER.findall(payload[1] if payload else ""):
        if element:
            length = re.match(r"Static array \(Length ([\d,]+)", type)
            yield name, f"{_scalar(element)}[{_number(length[1]) if length else ''}]"
        else:
            yield name, _scalar(type)


def _scalar(type: str) -> str:
    integer = re.fullmatch(r"(S|Uns)igned integer \((\d+)-bit, Base (\d+)\)", type)
    if not integer:
        return type.lower()
    sign, bits, base = integer.groups()
    return sign[0].lower() + bits + {"10": "", "16": " hex"}.get(base, f" base {base}")


def _environment(details: str) -> dict[str, str]:
    entries = re.search(r"^    Environment \(.*\n((?:      .*\n)*)", details, re.MULTILINE)
    return dict(re.findall(r"(\w+): (.*)", entries[1])) if entries else {}


def _clock(details: str) -> Clock | None:
    labels = r"Frequency \(Hz\)", r"Offset[ a-z]* \(s\)", r"Offset[ a-z]* \(cycles\)"
    found = [re.search(rf"^      {label}: (-?[\d,]+)$", details, re.MULTILINE) for label in labels]
    if not all(found):
        return None
    frequency, seconds, cycles = (_number(match[1]) for match in found if match)
    return Clock(frequency, seconds * 10**9 + cycles * 10**9 // frequency)


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))
