"""A tracepoint's `format` file, written anew with the same fields under other names."""

import re

from perfconform.files.scrub.names import Names
from perfconform.perfdata.tracing import EventField, event_format

_COMMON_FIELDS = re.compile(
    rb"common_(type|flags|preempt_count|pid|lock_depth|padding)|timestamp|commit|overwrite|data"
)
"""Those of every event, and of the header of a page of events."""
_C_TYPE = re.compile(
    rb"((__data_loc|__rel_loc|const|unsigned|signed|char|short|int|long|void|bool|pid_t|size_t"
    rb"|local_t|(__)?[su](8|16|32|64))\b|\[\]|[ *])+"
)
_LOCATION = re.compile(rb"__(data|rel)_loc ")
_LENGTH = re.compile(rb"\[\d{0,5}\]$")
_END = b'\nprint fmt: %b""'


def scrub_format(text: bytes, names: Names) -> bytes:
    """As long as `text`. What is missing from that is missing from this too."""
    format = event_format(b"", text)
    lines = [b"name: %b\n" % names.stand_in(format.name)] if format.name is not None else []
    lines += [b"ID: %d\n" % format.id] if format.id is not None else []
    lines += [b"format:\n"] * (b"\nformat:" in text)
    fields = [_line(field, names, b"signed:" in text) for field in format.fields]
    common = sum(field.name.startswith(b"common_") for field in format.fields)
    # An empty line divides the common fields from the event's own.
    lines += [*fields[:common], b"\n" * bool(common), *fields[common:]]
    end = _END % b"" if b"print fmt:" in text else b""
    while lines and len(b"".join(lines)) + len(end) > len(text):
        lines.pop()
    start = b"".join(lines)
    room = len(text) - len(start) - len(end)
    return start + _END % (b" " * room) if end and room >= 0 else start.ljust(len(text), b"\n")


def _line(field: EventField, names: Names, with_sign: bool) -> bytes:
    is_array = field.declaration.endswith(b"]")
    declared = field.declaration.rpartition(b"[")[0] if is_array else field.declaration
    type = declared.removesuffix(field.name)
    length = match[0] if (match := _LENGTH.search(field.declaration)) else None
    if not _C_TYPE.fullmatch(type) or (is_array and not length):
        if location := _LOCATION.match(type):
            type, length = location[0] + b"u8[] ", None
        elif not is_array and field.size in (1, 2, 4, 8):
            type = b"%b%d " % (b"s" if field.signed else b"u", 8 * field.size)
        else:
            type, length = b"u8 ", b"[%d]" % field.size
    name = field.name if _COMMON_FIELDS.fullmatch(field.name) else names.stand_in(field.name)
    line = b"\tfield:%b%b%b;" % (type, name, length or b"")
    line += b"\toffset:%d;\tsize:%d;" % (field.offset, field.size)
    return line + (b"\tsigned:%d;\n" % field.signed if with_sign else b"\n")
