"""A few annotated bytes, to show with a finding."""

from collections.abc import Iterable

from perfconform.common.text import quoted
from perfconform.perfdata.fields import Buffer, Span

ROW = 8
BEFORE, AFTER = 3, 2
"""How many fields are shown on each side of the marked one."""
ROWS_OF_MARKED = 4
LONGEST_TEXT = 48


def annotate(data: Buffer, base: int, spans: Iterable[Span], mark: int) -> tuple[str, ...]:
    """The fields around `data[mark]`, one a line. `base` is the offset shown for `data[0]`."""
    ordered = sorted((s for s in spans if s.end > s.start), key=lambda span: span.start)
    marked = max((i for i, span in enumerate(ordered) if span.start <= mark), default=0)
    lines = []
    for index in range(max(marked - BEFORE, 0), min(marked + AFTER + 1, len(ordered))):
        name, start, end, value = ordered[index]
        rows = range(start, end, ROW)
        if index == marked:
            first = max((min(mark, end - 1) - start) // ROW - 1, 0)
            rows = rows[first : first + ROWS_OF_MARKED]
        else:
            rows = rows[:1]
        for at in rows:
            stop = min(at + ROW, end)
            arrow = ">" if index == marked and at <= min(mark, end - 1) < stop else " "
            more = " .." if at == rows[-1] and stop < end else ""
            label = name if value is None else f"{name} = {show(value)}"
            shown = data[at:stop].hex(" ") + more
            lines.append(
                f"{arrow} {base + at:#08x}  {shown:26}  {label * (at == rows[0])}".rstrip()
            )
    return tuple(lines)


def show(value: object) -> str:
    """A decoded value in a few characters."""
    if isinstance(value, bytes):
        text = value[:LONGEST_TEXT]
        shown = quoted(text) if b"\0" not in text else text[: LONGEST_TEXT // 2].hex()
        return shown + "..." * (len(value) > (LONGEST_TEXT // 2 if b"\0" in text else LONGEST_TEXT))
    if isinstance(value, int):
        return hex(value) if value >= 1 << 24 else str(int(value))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {show(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join([*map(show, value[:8]), *["..."] * (len(value) > 8)]) + "]"
    return str(value)


def is_text(data: bytes) -> bool:
    """Whether these bytes look like a program's messages. Any record header has a NUL in them."""
    text = data.decode(errors="replace")
    odd = sum(not (char.isprintable() or char in "\t\n\r\x1b") for char in text)
    return len(data) >= 4 and not odd and text[:-1].count("\ufffd") == 0
