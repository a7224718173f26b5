"""List the rules: each one's id, level, statement and source."""

import argparse
import json
import shutil
import textwrap
from collections.abc import Iterator

from perfconform.cli.shared.all_rules import GROUPS
from perfconform.common.errors import Status, UsageError

EXAMPLES = """\
perfconform rules
perfconform rules synth.once namespaces
perfconform rules --json
"""

_JSON_FIELDS = ("id", "level", "statement", "source", "aliases")
_PURPOSES = {
    "file": "Judged from a file alone: by `perfconform check`, and on every recording of a run.",
    "recording": "Judged from a scenario's evidence, by `perfconform run` and `perfconform judge`.",
    "reader": "Judged from a reader's answers to the fixtures, by `perfconform readers`.",
    "converter": "Judged from a converter's trace, by `perfconform converters`.",
}
_INTRODUCTION = """\
# Rules

<!-- Made by `perfconform rules --markdown`. Change the rules, not this page. -->

| Level | Meaning |
| --- | --- |
| `required` | A reader gets wrong data, or none. |
| `recommended` | Harmless to a careful reader: a duplicate, dirty padding, a dialect. |
| `same-as-perf` | The format allows both, and perf does it the other way. |

Sources that are paths are in the Linux source tree, but for those in `docs/`. The
[glossary](glossary.md) has words such as chosen, followed, step and synthesized.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="RULE",
        help=f"an id, the start of one, or one of {', '.join(GROUPS)} (default: all)",
    )
    style = parser.add_mutually_exclusive_group()
    style.add_argument("--json", action="store_true", help="print JSON")
    style.add_argument("--markdown", action="store_true", help="print the whole reference page")


def run(args: argparse.Namespace) -> Status:
    if args.markdown:
        if args.names:
            raise UsageError("--markdown prints every rule, and takes no RULE")
        print(*_reference_page(), sep="\n")
        return Status.CONFORMS
    rules = [(group, rule) for group in GROUPS for rule in GROUPS[group]]
    matches = {
        name: [
            (group, rule)
            for group, rule in rules
            if name == group or rule.id.startswith(name) or name in rule.aliases
        ]
        for name in args.names or [""]
    }
    if unknown := [name for name, found in matches.items() if not found]:
        raise UsageError(f"no rule is named {unknown[0]}; `perfconform rules` lists them all")
    chosen = [entry for entry in rules if any(entry in found for found in matches.values())]
    if args.json:
        listed = [
            {key: getattr(rule, key) for key in _JSON_FIELDS} | {"group": group}
            for group, rule in chosen
        ]
        print(json.dumps({"format": 1, "rules": listed}, indent=1))
        return Status.CONFORMS
    width = min(shutil.get_terminal_size().columns, 100)
    for group, rule in chosen:
        print(f"{rule.id}  ({rule.level}, {group} rule)")
        for text in rule.statement, f"source: {rule.source}":
            print(textwrap.fill(text, width, initial_indent="    ", subsequent_indent="    "))
    return Status.CONFORMS


def _reference_page() -> Iterator[str]:
    yield _INTRODUCTION.rstrip()
    for group, rules in GROUPS.items():
        yield from ("", f"## {group.capitalize()} rules", "", _PURPOSES[group], "")
        yield "| Rule | Level | Statement | Source |"
        yield "| --- | --- | --- | --- |"
        for rule in rules:
            yield f"| `{rule.id}` | {rule.level} | {_cell(rule.statement)} | {_cell(rule.source)} |"


def _cell(text: str) -> str:
    """Statements use backticks as Markdown does. Any other markup in them is meant literally."""
    parts = text.split("`")
    parts[::2] = [part.replace("<", "&lt;").replace("*", r"\*") for part in parts[::2]]
    return "`".join(parts).replace("|", r"\|")
