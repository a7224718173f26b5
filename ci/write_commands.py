"""Write docs/commands.md from the commands' own help."""

import argparse
import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from perfconform import cli

PAGE = Path(__file__).resolve().parents[1] / "docs/commands.md"
INTRODUCTION = """\
# Commands

<!-- Made by `python ci/write_commands.py`. Change the commands' help, not this page. -->

`perfconform COMMAND --help` prints the same. refperf's flags are on its own pages:
[record](refperf-record.md), [report and top](refperf-report.md), [script](refperf-script.md) and
[data convert](refperf-convert.md).

## Exit statuses

| Status | Meaning |
| --- | --- |
| 0 | It conforms. |
| 1 | It does not: a `fail` or an `unexpected-pass`. |
| 2 | Wrong usage, or a file that cannot be used. |
| 3 | The harness could not find out: nothing failed, but there is an `error` or an \
`inconclusive`, or nothing ran. Also a full disk, or a bug in perfconform. |
| 130 | It was interrupted, by Ctrl-C, SIGTERM or SIGHUP. |
| 141 | The reader of standard output has gone. |

The words are those of the [outcomes](results.md#outcomes). A command that gives no such verdict
says below what its own statuses mean. For [`git bisect run`](kernel-developer.md#bisect),
`--bisect` turns 3 into 125, and 2 into 128. A bug in perfconform then gives 128 too.
"""


def _plain(text: str) -> str:
    """Help text is no Markdown."""
    return re.sub(r"([*|<\[]|(?<!\w)_|_(?!\w))", r"\\\1", text)


def _spelling(action: argparse.Action) -> str:
    choices = "{" + ",".join(map(str, action.choices)) + "}" if action.choices else ""
    value = "" if action.nargs == 0 else str(action.metavar or choices or action.dest.upper())
    dots = "..." * (action.nargs in ("+", "*"))
    return f"{', '.join(action.option_strings)} {value}{dots}".strip()


def _section(name: str, first_use: dict[str, str]) -> Iterator[str]:
    """`first_use` has the command under which each row stands, so that it stands once."""
    module, parser = (
        import_module(f"{cli.__name__}.{name}"),
        argparse.ArgumentParser(add_help=False),
    )
    module.add_arguments(parser)
    yield f"## {name}\n\n{_plain(inspect.cleandoc(module.__doc__ or ''))}\n"
    rows, shared = [], defaultdict(list)
    for action in (each for each in parser._actions if each.help != argparse.SUPPRESS):
        row = f"| `{_spelling(action)}` | {_plain((action.help or '') % vars(action))} |"
        if action.option_strings and (owner := first_use.setdefault(row, name)) != name:
            shared[owner].append(f"`{action.option_strings[0]}`")
        else:
            rows.append(row)
    rows += (f"| {', '.join(own)} | as for [{to}](#{to}) |" for to, own in shared.items())
    if rows:
        yield "\n".join(["| Argument | Meaning |", "| --- | --- |", *rows, ""])
    examples = "".join(f"$ {line}\n" for line in module.EXAMPLES.splitlines())
    yield f"```console\n{examples}```\n"


def page() -> str:
    index = (f"| [`{name}`](#{name}) | {summary} |" for name, summary in cli.COMMANDS.items())
    first_use: dict[str, str] = {}
    sections = (line for name in cli.COMMANDS for line in _section(name, first_use))
    heading = "## Overview\n\n| Command | Job |\n| --- | --- |"
    return "\n".join([INTRODUCTION, heading, *index, "", *sections])


if __name__ == "__main__":
    PAGE.write_text(page())
