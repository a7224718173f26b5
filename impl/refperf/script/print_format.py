"""A tracepoint's sample as the kernel would print it, by the `print fmt` in its format.

That is a printf call in C. Each argument is compiled to a function of the sample's raw data. A
format that uses more of C than this module knows is shown as `name=value` pairs.
"""

import ipaddress
import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from refperf.abi import Feature
from refperf.reader import Event, Recording
from refperf.reader.layout import ByteOrder
from refperf.reader.tracing import TraceField, Tracepoint
from refperf.script.payload import as_text, own_fields, value_of
from refperf.text import printable

Term = Callable[[bytes], Any]

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\'[^\'\\]\'|\w+|->|<<|>>|[<>=!]=|&&|\|\||\S', re.DOTALL)
_CONVERSION = re.compile(
    r"%([-+ #0]*)(\d{0,3}|\*)(?:\.(\d{0,3}|\*))?(hh|h|ll|l|L|z|Z|t|j)?(p[A-Za-z0-9]*|.)", re.DOTALL
)
_TYPE = re.compile(
    r"(struct \w+ |(const|unsigned|signed|void|char|short|int|long|bool|\w+_t|_*[us]\d+) )+(\* )*"
)
_ESCAPES = {"n": "\n", "t": "\t"}
_WORD = 2**64
_BINARY: list[dict[str, Callable[[Any, Any], Any]]] = [
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: (a << b % 64) % _WORD, ">>": lambda a, b: a >> b % 64},
    {"+": operator.add, "-": operator.sub},
    {
        "*": lambda a, b: int(a) * int(b) % _WORD,
        "/": operator.floordiv,
        "%": lambda a, b: int(a) % b,
    },
]
"""By precedence, the weakest first."""
_UNARY: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": operator.not_,
}
_CANNOT = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError
"""What comes of a format that is beyond this module, or of a sample that does not fit it."""


def printer_of(recording: Recording, event: Event) -> Callable[[bytes], str]:
    if (point := recording.tracepoint(event)) is None:
        return lambda raw: ""
    printers = [partial(_pairs, point, recording.order)]
    with suppress(*_CANNOT):
        template, *arguments = _Parser(point, recording.order).arguments()
        long_bits = 8 * recording.features[Feature.TRACING_DATA].long_size
        printers.insert(0, partial(_printf, template(b""), arguments, long_bits))

    def show(raw: bytes) -> str:
        for printer in printers:
            with suppress(*_CANNOT):
                return printable(printer(raw).removesuffix("\n"))
        return "[the sample is shorter than its format]"

    return show


def _pairs(point: Tracepoint, order: ByteOrder, raw: bytes) -> str:
    return " ".join(f"{f.name}={as_text(f, value_of(f, raw, order))}" for f in own_fields(point))


def _printf(template: str, arguments: Sequence[Term], long_bits: int, raw: bytes) -> str:
    values = [argument(raw) for argument in reversed(arguments)]

    def convert(match: re.Match[str]) -> str:
        flags, width, precision, length, kind = match.groups()
        if kind == "%":
            return "%"
        width, precision = (str(values.pop() % 1000) if n == "*" else n for n in (width, precision))
        size = width + ("" if precision is None else f".{precision}")
        value = values.pop()
        if kind in "sc" or kind[0] == "p":
            text = _pointer(kind, value) if kind[0] == "p" else _string(value, kind)
            return f"%{flags}{size}s" % text
        bits = {None: 32, "h": 16, "hh": 8, "ll": 64, "L": 64}.get(length, long_bits)
        value %= 1 << bits
        if kind in "di":
            value -= value >> bits - 1 << bits
        number: str = f"%{flags if value else flags.replace('#', '')}{size}{kind}" % value
        return number.replace("0o", "0")

    return _CONVERSION.sub(convert, template)


def _string(value: Any, kind: str) -> str:
    if isinstance(value, bytes):
        return value.partition(b"\0")[0].decode(errors="surrogateescape")
    if isinstance(value, int):  # for %s, an address in the kernel
        return chr(value & 0xFF) if kind == "c" else f"{value % _WORD:x}"
    return str(value)


def _pointer(kind: str, value: Any) -> str:
    if isinstance(value, int):
        return f"{value % _WORD:#x}" if value else "(nil)"
    if kind == "pI4":
        return str(ipaddress.IPv4Address(value[:4]))
    if kind == "pI6c":
        address = ipaddress.IPv6Address(value[:16])
        return f"::ffff:{address.ipv4_mapped}" if address.ipv4_mapped else str(address)
    return {"pM": lambda: str(value[:6].hex(":")), "pI6": lambda: str(value[:16].hex(":", 2))}[
        kind
    ]()


def _flags(value: int, separator: str, *names: list[Any]) -> str:
    left, shown = value % _WORD, []
    for mask, name in (pair for pair in names if pair and pair[1]):
        if mask > 0 and left & mask == mask:
            shown.append(name)
            left &= ~mask
    return separator.join([*shown, hex(left)] if left else shown)


def _symbolic(value: int, *names: list[Any]) -> str:
    found = (pair[1] for pair in names if pair and pair[1] and (pair[0] - value) % _WORD == 0)
    return next(found, hex(value % _WORD))


class _Parser:
    def __init__(self, point: Tracepoint, order: ByteOrder) -> None:
        self._fields = {field.name: field for field in point.fields}
        self._order = order
        self._tokens = ["", *reversed(_TOKEN.findall(point.print_format))]
        self._functions: dict[str, Callable[..., Any]] = {
            "__print_flags": _flags,
            "__print_flags_u64": _flags,
            "__print_symbolic": _symbolic,
            "__print_symbolic_u64": _symbolic,
            "__print_hex": lambda data, size: data[:size].hex(" "),
            "__print_hex_str": lambda data, size: data[:size].hex(),
            "__print_array": self._array,
            "__builtin_expect": lambda value, _: value,
        }

    def arguments(self, end: str = "") -> list[Term]:
        terms = []
        while not self._accept(end):
            terms.append(self._conditional())
            if self._tokens[-1] != end:
                self._expect(",")
        return terms

    def _accept(self, token: str) -> bool:
        return self._tokens[-1] == token and self._tokens.pop() == token

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise ValueError(token)

    def _conditional(self) -> Term:
        condition = self._binary(0)
        if not self._accept("?"):
            return condition
        then = self._conditional()
        self._expect(":")
        otherwise = self._conditional()
        return lambda raw: then(raw) if condition(raw) else otherwise(raw)

    def _binary(self, level: int) -> Term:
        if level == len(_BINARY):
            return self._unary()
        term = self._binary(level + 1)
        while self._tokens[-1] in _BINARY[level]:
            term = _call(_BINARY[level][self._tokens.pop()], term, self._binary(level + 1))
        return term

    def _unary(self) -> Term:
        token = self._tokens.pop()
        if token in _UNARY:
            return _call(_UNARY[token], self._unary())
        if token == "{":
            return _call(lambda *values: values, *self.arguments("}"))
        if token == "(":
            return self._in_parentheses()
        if token.startswith('"'):
            while self._tokens[-1].startswith('"'):
                token = token[:-1] + self._tokens.pop()[1:]
            text = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
            return lambda raw: text
        if token == "REC":
            return self._field()
        if self._accept("("):
            return self._function(token)
        number = ord(token[1]) if token.startswith("'") else _integer(token)
        return lambda raw: number

    def _in_parentheses(self) -> Term:
        inside = self._tokens[: -self._tokens[::-1].index(")") - 1 : -1]
        if inside == ["REC"]:
            del self._tokens[-2:]
            return self._field()
        if _TYPE.fullmatch("".join(f"{token} " for token in inside)):
            del self._tokens[-len(inside) - 1 :]
            return _call(partial(_cast, " ".join(inside)), self._unary())
        term = self._conditional()
        self._expect(")")
        return term

    def _field(self) -> Term:
        self._expect("->")
        field = self._fields[self._tokens.pop()]
        whole = self._reader(field)
        if not self._accept("["):
            return whole
        index, size = self._conditional(), _element_size(field)
        self._expect("]")
        return _call(
            lambda data, at: int.from_bytes(data[at * size :][:size], self._order), whole, index
        )

    def _reader(self, field: TraceField) -> Term:
        return partial(value_of, field, order=self._order)

    def _function(self, name: str) -> Term:
        if not re.fullmatch(r"__get_(rel_)?(str|dynamic_array(_len)?)", name):
            return _call(self._functions[name], *self.arguments(")"))
        data = self._reader(self._fields[self._tokens.pop()])
        self._expect(")")
        return _call(len, data) if name.endswith("_len") else data

    def _array(self, data: bytes, count: int, size: int) -> str:
        starts = range(0, min(count * size, len(data)), size)
        items = (hex(int.from_bytes(data[at : at + size], self._order)) for at in starts)
        return f"{{{','.join(items)}}}"


def _element_size(field: TraceField) -> int:
    """A kprobe's array has no length in its brackets, and a type such as `s16`."""
    if field.dimension:
        return field.size // int(field.dimension)
    return int(field.type.lstrip("usx")) // 8


def _call(function: Callable[..., Any], *terms: Term) -> Term:
    return lambda raw: function(*[term(raw) for term in terms])


def _integer(token: str) -> int:
    digits = token.rstrip("uUlL")
    return int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)


def _cast(type: str, value: Any) -> Any:
    sizes = {r"char|8": 8, r"short|16": 16, r"long|64": 64, r"\bint|32|unsigned$": 32}
    bits = next((bits for name, bits in sizes.items() if re.search(name, type)), 64)
    if not isinstance(value, int) or "*" in type or bits == 64:
        return value
    value %= 1 << bits
    return value if re.match(r"_*u", type) else value - (value >> bits - 1 << bits)
