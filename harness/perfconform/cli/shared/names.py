"""`-k`: choosing scenarios and fixtures by name, alike in every command."""

import argparse
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from perfconform.common.errors import UsageError
from perfconform.common.text import quoted


def add_argument(parser: argparse.ArgumentParser, noun: str) -> None:
    parser.add_argument(
        "-k",
        dest="expressions",
        action="append",
        default=[],
        metavar="EXPR",
        help=f"only the {noun}s with this text in their names. * matches anything, and words "
        "combine as in pytest: 'maps and not huge'. May be repeated",
    )


def is_chosen(name: str, expressions: Sequence[str]) -> bool:
    return not expressions or True in [_matches(name, each) for each in expressions]


def none_chosen(noun: str, expressions: Sequence[str]) -> str:
    return f"no {noun} has {' or '.join(map(quoted, expressions))} in its name"


def _matches(name: str, expression: str) -> bool:
    words = re.findall(r"[()]|[^\s()]+", expression)

    def take(word: str) -> bool:
        return words[:1] == [word] and bool(words.pop(0))

    def either() -> bool:
        first = both()
        return either() | first if take("or") else first

    def both() -> bool:
        first = one()
        return both() & first if take("and") else first

    def one() -> bool:
        if take("not"):
            return not one()
        if take("("):
            inner = either()
            if take(")"):
                return inner
        elif words and words[0] not in ("and", "or", ")"):
            return has(words.pop(0))
        raise SyntaxError

    def has(word: str) -> bool:
        return fnmatchcase(name.lower(), f"*{word.lower()}*")

    if len(words) < 2:  # alone, `not` or `or` is a word like any other
        return has("".join(words))
    with suppress(SyntaxError, RecursionError):
        matches = either()
        if not words:
            return matches
    raise UsageError(f"-k {quoted(expression)} is not words joined by and, or, not and parentheses")
