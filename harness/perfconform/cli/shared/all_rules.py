"""Every rule of the suite, and the reference page that is made from them."""

from collections.abc import Iterable, Iterator
from functools import cache

from perfconform.converters import rules as converter
from perfconform.files import rules as file
from perfconform.readers import rules as reader
from perfconform.recorders import rules as recording
from perfconform.results.rule import Rule

GROUPS = {
    "file": "Judged from a file alone: by `perfconform check`, and on every recording of a run.",
    "recording": "Judged from a scenario's evidence, by `perfconform run` and `perfconform judge`.",
    "reader": "Judged from a reader's answers to the fixtures, by `perfconform readers`.",
    "converter": "Judged from a converter's trace, by `perfconform converters`.",
}
_RULES: dict[str, Iterable[Rule]] = {
    "file": file.RULES,
    "recording": recording.RULES,
    "reader": reader.RULES,
    "converter": converter.RULES,
}

_INTRODUCTION = """\
# Rules

<!-- Made by `perfconform rules --markdown`. Change the rules, not this page. -->

| Level | Meaning |
| --- | --- |
| `required` | A reader gets wrong data, or none. |
| `recommended` | Harmless to a careful reader: a duplicate, dirty padding, a dialect. |
| `same-as-perf` | The format allows both, and perf does it the other way. |

Sources that are paths are in the Linux source tree.
"""


def rules_of(group: str) -> list[Rule]:
    return list(_RULES[group])


@cache
def rules_by_id() -> dict[str, Rule]:
    return {rule.id: rule for rules in _RULES.values() for rule in rules}


def reference_page() -> str:
    return "\n".join(_page()) + "\n"


def _page() -> Iterator[str]:
    yield _INTRODUCTION.rstrip()
    for group, purpose in GROUPS.items():
        yield from ("", f"## {group.capitalize()} rules", "", purpose, "")
        yield "| Rule | Level | Statement | Source |"
        yield "| --- | --- | --- | --- |"
        for rule in rules_of(group):
            yield f"| `{rule.id}` | {rule.level} | {_cell(rule.statement)} | {_cell(rule.source)} |"


def _cell(text: str) -> str:
    """Statements use backticks as Markdown does. Any other markup in them is meant literally."""
    parts = text.split("`")
    parts[::2] = [part.replace("<", "&lt;").replace("*", r"\*") for part in parts[::2]]
    return "`".join(parts).replace("|", r"\|")
