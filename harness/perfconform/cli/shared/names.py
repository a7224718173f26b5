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
    def has(word: str) -> bool:
        return fnmatchcase(name.lower(), f"*{word.lower()}*")

    words = re.findall(r"[()]|[^\s()]+", expression)
    if len(words) < 2:  # alone, `not` or `or` is a word like any other
        return has("".join(words))
    # Python evaluates it. Each of the user's words has become True or False by then.
    formula = " ".join(w if w in ("and", "or", "not", "(", ")") else str(has(w)) for w in words)
    if not re.search(r"\( \)|(True|False|\)) \(", formula):  # a tuple, or a call
        with suppress(SyntaxError, RecursionError, MemoryError):
            return bool(eval(formula))
    raise UsageError(f"-k {quoted(expression)} is not words joined by and, or, not and parentheses")
