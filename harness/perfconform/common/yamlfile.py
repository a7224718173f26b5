"""YAML that people type, read so that every mistake gets its file, line and cause.

Scalars stay text until the caller asks for a type, so `name: no` and `versions: 5.10` mean what
they look like.
"""

import codecs
import difflib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import yaml

from perfconform.common.errors import UsageError
from perfconform.common.shipped import SUITES
from perfconform.common.stored import refuse_newer
from perfconform.common.text import quoted

FORMAT = 1
GENERATED = "<generated>"
"""The origin of a text that this program has just made."""

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_BYTE_ORDER_MARKS = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_MOST_BYTES = 16 << 20
_MOST_REPEATED = 100_000
"""How many values a document's aliases may stand for. Each level of them multiplies the work."""


@dataclass(frozen=True)
class Value:
    """One node of a document, with the key that led to it."""

    origin: str
    node: yaml.Node
    key: str

    @property
    def place(self) -> str:
        return f"{self.origin}:{self.node.start_mark.line + 1}"

    def fail(self, cause: str) -> NoReturn:
        raise UsageError(f"{self.place}: {cause}")

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_null(self) -> bool:
        return self.node.tag == _NULL

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            self.fail(f"{self.key} takes one value; put it in quotes if it is meant as text")
        text: str = self.node.value
        if self.node.style:
            return text
        if not text:
            self.fail(f"{self.key} has no value")
        if text[0] in "\u201c\u2018":
            self.fail(f'{self.key} is in typographic quotes; use straight ones (")')
        return text.strip()

    def integer(self, least: int = 0, most: int = 2**31 - 1) -> int:
        if not re.fullmatch(r"[-+]?[0-9]{1,18}", self.text()):
            self.fail(f"{self.key} takes a whole number, not {quoted(self.text())}")
        if not least <= int(self.text()) <= most:
            self.fail(f"{self.key} takes a number from {least} to {most}, not {self.text()}")
        return int(self.text())

    def boolean(self) -> bool:
        if self.text().lower() not in _BOOLEANS:
            self.fail(f"{self.key} takes true or false, not {quoted(self.text())}")
        return _BOOLEANS[self.text().lower()]

    def choice(self, choices: Collection[str], what: str) -> str:
        if self.text() not in choices:
            self.fail(f"unknown {what} {quoted(self.text())}{suggestion(self.text(), choices)}")
        return self.text()

    def pattern(self) -> re.Pattern[str]:
        try:
            return re.compile(self.text())
        except (re.error, OverflowError, RecursionError, ValueError) as error:
            self.fail(f"{self.key} is not a regular expression: {error}")

    def each(self) -> list["Value"]:
        """The items of a list. A single value stands for a list of one."""
        if isinstance(self.node, yaml.SequenceNode):
            return [Value(self.origin, item, self.key) for item in self.node.value]
        return [] if self.is_null else [self]

    def fields(self, known: Collection[str] | None = None) -> "Fields":
        """The entries of a mapping, which may hold only the `known` keys."""
        values: dict[str, Value] = {}
        for key, value in self._entries():
            if known is not None:
                key.choice(known, "key")
            values[key.text()] = value
        return Fields(self, values)

    def _entries(self) -> Iterator[tuple["Value", "Value"]]:
        if not self.is_mapping:
            self.fail(f"{self.key} must be lines of `key: value`, with a space after the colon")
        own = [pair for pair in self.node.value if pair[0].tag != _MERGE]
        for key_node, node in self.node.value:
            if key_node.tag == _MERGE:
                for merged in reversed(Value(self.origin, node, "<<").each()):
                    yield from merged._entries()
        seen = set()
        for key_node, node in own:
            key = Value(self.origin, key_node, "a key")
            if key.text() in seen:
                key.fail(f"{quoted(key.text())} is given twice")
            seen.add(key.text())
            yield key, Value(self.origin, node, key.text())


class Fields(dict[str, Value]):
    """A mapping whose missing keys are reported at its line."""

    def __init__(self, owner: Value, values: dict[str, Value]) -> None:
        super().__init__(values)
        self.owner = owner

    def __missing__(self, key: str) -> NoReturn:
        self.owner.fail(f"{quoted(key)} is missing")

    def text(self, key: str, default: str = "") -> str:
        return self[key].text() if key in self and not self[key].is_null else default

    def boolean(self, key: str) -> bool:
        return key in self and self[key].boolean()

    def each(self, key: str) -> list[Value]:
        return self[key].each() if key in self else []


def suggestion(word: str, choices: Collection[str]) -> str:
    """The end of a message about a word that is none of the choices."""
    by_lower = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"; did you mean {quoted(by_lower[close[0]])}?"
    return f"; choose from {', '.join(choices)}" if 0 < len(choices) <= 24 else ""


def read_text(path: Path) -> str:
    """The text of a file in UTF-8 or UTF-16, with or without a byte order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot open {path}: {error.strerror}") from None
    if len(data) > _MOST_BYTES:
        raise UsageError(f"{path}:1: more than {_MOST_BYTES >> 20} MiB, too much for a YAML file")
    try:
        return data.decode(_BYTE_ORDER_MARKS.get(data[:2], "utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: this is not UTF-8; save the file as UTF-8") from None


def parse(text: str, origin: str, known: Collection[str]) -> Fields:
    """The top-level keys of a document of the current format."""
    # libyaml is ten times as fast, but its messages are poorer and deep nesting crashes it.
    is_ours = origin == GENERATED or Path(origin).is_relative_to(SUITES)
    loader = yaml.CSafeLoader if is_ours and yaml.__with_libyaml__ else yaml.SafeLoader
    try:
        nodes = [n for n in _compose(text, origin, loader) if n.tag != _NULL]
    except yaml.MarkedYAMLError as error:
        raise UsageError(_syntax_error(text, origin, error)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UsageError(f"{origin}:{line}: a control character; save it as plain text") from None
    except RecursionError:
        raise UsageError(f"{origin}:1: nested too deeply") from None
    if not nodes:
        raise UsageError(f"{origin}:1: the file is empty; it starts with `format: {FORMAT}`")
    if len(nodes) > 1:
        Value(origin, nodes[1], "").fail("a second document starts here; use one file for each")
    document = Value(origin, nodes[0], "the file")
    _check_aliases(document)
    version = document.fields().get("format")
    if version is not None:
        refuse_newer(version.place, version.integer(least=1), FORMAT)
    fields = document.fields(["format", *known])
    if version is None:
        document.fail(f"`format: {FORMAT}` is missing")
    return fields


def load(path: Path, known: Collection[str]) -> Fields:
    return parse(read_text(path), str(path), known)


def _compose(
    text: str, origin: str, kind: "type[yaml.SafeLoader | yaml.CSafeLoader]"
) -> Iterator[yaml.Node]:
    loader = kind(text)
    try:
        while loader.check_node():
            if node := loader.get_node():
                yield node
    except (ValueError, OverflowError):  # from `chr` or `int`, in PyYAML's scanner
        place = f"{origin}:{getattr(loader, 'line', 0) + 1}"
        raise UsageError(f"{place}: an escape or a number that is out of range") from None


def _check_aliases(document: Value) -> None:
    """Go through it as if its aliases were spelled out, but only so far."""
    seen, repeated, waiting = set(), 0, [(document.node, document.node)]
    while waiting:
        node, written_in = waiting.pop()
        parts = node.value if isinstance(node, yaml.CollectionNode) else []
        if isinstance(node, yaml.MappingNode):
            parts = [part for pair in parts for part in pair]
        if id(node) in seen:
            repeated += len(parts)
        else:
            seen.add(id(node))
            written_in = node
        waiting += ((part, written_in) for part in reversed(parts))
        if repeated > _MOST_REPEATED:
            Value(document.origin, written_in, "").fail(
                f"an alias here holds itself, or the aliases stand for over {_MOST_REPEATED} values"
            )


def _syntax_error(text: str, origin: str, error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    cause = error.problem or "not YAML"
    if error.context and error.context_mark and error.context_mark.line != line:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    source = "".join(text.splitlines()[line : line + 1])
    if "\t" in source:
        cause = "a tab, where YAML takes only spaces"
    elif source.startswith("```"):
        cause = "a Markdown fence, which is no part of the YAML"
    elif "\xa0" in "".join(text.splitlines()[max(line - 1, 0) : line + 1]):
        cause = "a no-break space here or just above, where YAML takes only plain spaces"
    elif re.search(r": +[*>|@`%!&{]", source):
        cause += "; put the value in quotes"
    return f"{origin}:{line + 1}: {cause}"
