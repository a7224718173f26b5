"""List the rules: each one's id, level, statement and source."""

import argparse
import json
import shutil
import textwrap
from dataclasses import asdict

from perfconform.cli.shared.all_rules import GROUPS, reference_page, rules_of
from perfconform.common.errors import Status, UsageError

EXAMPLES = """\
perfconform rules
perfconform rules synth.once namespaces
perfconform rules --json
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
        print(reference_page(), end="")
        return Status.CONFORMS
    rules = [(group, rule) for group in GROUPS for rule in rules_of(group)]
    matches = {
        name: [(group, rule) for group, rule in rules if name == group or rule.id.startswith(name)]
        for name in args.names or [""]
    }
    if unknown := [name for name, found in matches.items() if not found]:
        raise UsageError(f"no rule is named {unknown[0]}; `perfconform rules` lists them all")
    chosen = [entry for entry in rules if any(entry in found for found in matches.values())]
    if args.json:
        listed = [{**asdict(rule), "group": group} for group, rule in chosen]
        print(json.dumps({"format": 1, "rules": listed}, indent=1))
        return Status.CONFORMS
    width = min(shutil.get_terminal_size().columns, 100)
    for group, rule in chosen:
        print(f"{rule.id}  ({rule.level}, {group} rule)")
        for text in rule.statement, f"source: {rule.source}":
            print(textwrap.fill(text, width, initial_indent="    ", subsequent_indent="    "))
    return Status.CONFORMS
