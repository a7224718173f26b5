"""A file of known failures: reading it, and writing it again with its comments."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from textwrap import indent

import yaml

from perfconform.common import atomic, shipped, yamlfile
from perfconform.common.text import quoted
from perfconform.common.versions import Release, dotted, series
from perfconform.common.yamlfile import Fields, Value
from perfconform.results import selection
from perfconform.results.known_failures.entry import ANY, KnownFailure, Sign
from perfconform.results.registry import Registry
from perfconform.results.selection import Selection

_TOP_KEYS = ("written_on", "written_for", "tried_versions", "known_failures")
_KEYS: tuple[str, ...] = ("implementation", *selection.KEYS, "rule", "message", "reason", "cause")
_KEYS += ("elsewhere", "intermittent")
_USUAL_ARCHITECTURE = "x86_64"
_HEADING = (
    "# Failures that perfconform expects. One that starts to pass fails the run.",
    "# --write-known-failures updates this file, and keeps your reasons and comments.",
)


@dataclass(frozen=True)
class Listing:
    entries: tuple[KnownFailure, ...] = ()
    written_on: frozenset[Release] = frozenset()
    """The kernel series of the runs that wrote it. This tells a fix from a kernel left out."""
    heading: tuple[str, ...] = _HEADING
    footer: tuple[str, ...] = ()
    written_for: frozenset[str] = frozenset()
    """Likewise the architectures."""


def load(path: Path, rules: Registry) -> list[KnownFailure]:
    return list(_listing(yamlfile.load(path, _TOP_KEYS), rules).entries)


def load_shipped(rules: Registry) -> list[KnownFailure]:
    return [entry for path in shipped.files("known_failures") for entry in load(path, rules)]


def open_for_update(path: Path, rules: Registry) -> Listing:
    """A file that is absent or blank is a new one."""
    text = re.sub(r"\r\n?", "\n", yamlfile.read_text(path)) if path.exists() else ""
    if not text.strip():
        return Listing()
    document = yamlfile.parse(text, str(path), _TOP_KEYS)
    starts = [value.node.start_mark.index for value in document.each("known_failures")]
    comments: dict[int | None, tuple[str, ...]] = defaultdict(tuple)
    for index, comment in _comments(text):
        comments[None if index is None else bisect_right(starts, index)] += (comment,)
    listing = _listing(document, rules)
    entries = (replace(e, comments=comments.pop(n, ())) for n, e in _numbered(document, rules))
    return replace(listing, entries=tuple(entries), heading=comments[0], footer=comments[None])


def save(path: Path, listing: Listing) -> None:
    lines = [*listing.heading, f"format: {yamlfile.FORMAT}"]
    if listing.written_on:
        lines.append(f"written_on: {[dotted(each) for each in sorted(listing.written_on)]}")
    if listing.written_for - {_USUAL_ARCHITECTURE}:
        lines.append(f"written_for: {json.dumps(sorted(listing.written_for))}")
    if tried := next((e.tried_versions for e in listing.entries if e.tried_versions), None):
        lines.append(f"tried_versions: {[dotted(each) for each in tried]}")
    lines.append("known_failures:" if listing.entries else "known_failures: []")
    for entry in listing.entries:
        lines.append(indent("\n".join([*entry.comments, _as_yaml(entry)]), "  "))
    atomic.write_text(path.resolve(), "\n".join([*lines, *listing.footer]).rstrip("\n") + "\n")


def _listing(document: Fields, rules: Registry) -> Listing:
    entries = tuple(entry for _, entry in _numbered(document, rules))
    kernels = frozenset(map(_series, document.each("written_on")))
    named = frozenset(value.text() for value in document.each("written_for"))
    usual = frozenset([_USUAL_ARCHITECTURE] if kernels else [])
    return Listing(entries, kernels, written_for=named or usual)


def _series(value: Value) -> Release:
    return series(value.text()) or value.fail(
        f'{value.key} takes series such as "6.12", not {quoted(value.text())}'
    )


def _numbered(document: Fields, rules: Registry) -> Iterator[tuple[int, KnownFailure]]:
    """An item of the file is an entry for each implementation that it names."""
    tried = tuple(sorted(map(_series, document.each("tried_versions"))))
    for number, value in enumerate(document.each("known_failures"), 1):
        fields = value.fields(_KEYS)
        named = fields["implementation"]
        for name in named.each() or named.fail("implementation has no value"):
            yield number, replace(_entry(name.text(), fields, rules), tried_versions=tried)


def _entry(implementation: str, fields: Fields, rules: Registry) -> KnownFailure:
    named = fields["rule"].each() or fields["rule"].fail("rule has no value")
    if fields.boolean("intermittent") and "message" not in fields:
        fields["intermittent"].fail(
            "an intermittent failure needs a message, or it hides any other"
        )
    return KnownFailure(
        implementation=implementation,
        cases=Selection.read(fields),
        rules=tuple(_rule(name, rules) for name in named),
        message=fields["message"].pattern() if "message" in fields else None,
        reason=fields["reason"].text().strip() or fields["reason"].fail("reason is empty"),
        cause=fields["cause"].text().strip() if "cause" in fields else "",
        elsewhere=tuple(_sign(value, rules) for value in fields.each("elsewhere")),
        intermittent=fields.boolean("intermittent"),
    )


def _sign(value: Value, rules: Registry) -> Sign:
    fields = value.fields(("message", "rule", "given"))
    named = tuple(ANY if n.text() == ANY else _rule(n, rules) for n in fields.each("rule"))
    return Sign(fields["message"].pattern(), named, tuple(v.text() for v in fields.each("given")))


def _rule(value: Value, rules: Registry) -> str:
    name = value.text()
    if name not in rules.by_name:
        hint = yamlfile.suggestion(name, rules.by_name)
        value.fail(f"unknown rule {quoted(name)}{hint or '; `perfconform rules` lists them'}")
    return rules.by_name[name].id


def _comments(text: str) -> Iterator[tuple[int | None, str]]:
    """Each comment, with where the scalar starts that it is about. None at the end of the file."""
    scalars = [
        (token.start_mark.index, token.end_mark.index)
        for token in yaml.scan(text, yaml.SafeLoader)
        if isinstance(token, yaml.ScalarToken)
    ]
    for (previous, end), (following, _) in pairwise([(0, 0), *scalars, (None, None)]):
        for comment in re.finditer(r"#.*", text[end:following]):
            before = text[: (end or 0) + comment.start()].rpartition("\n")[2]
            yield previous if before.strip(" -") else following, comment[0].rstrip()


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _as_yaml(entry: KnownFailure) -> str:
    fields: dict[str, Sequence[object]] = {
        "implementation": [entry.implementation],
        "versions": entry.cases.versions,
        "kernel": entry.cases.kernels,
        "architecture": entry.cases.architectures,
        "target": entry.cases.targets,
        "rule": entry.rules,
        "scenario": entry.cases.scenarios,
        "message": [entry.message.pattern] if entry.message else [],
        "reason": [entry.reason],
        "cause": [entry.cause] if entry.cause else [],
    }
    written: dict[str, object] = {
        key: str(items[0]) if len(items) == 1 else list(map(str, items))
        for key, items in fields.items()
        if items
    }
    if entry.intermittent:
        written["intermittent"] = True
    if entry.elsewhere:
        written["elsewhere"] = [
            {"message": sign.message.pattern, "rule": [*sign.rules], "given": [*sign.given]}
            for sign in entry.elsewhere
        ]
    return yaml.dump([written], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=90)
