"""Say what broke and what was fixed between two runs: of two kernels, or of two builds.

Exit status: 0 nothing broke, 1 something broke, 2 a file cannot be used, 3 could not find out
(the runs have nothing in common, or NEW has an error where OLD had an answer).
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.text import Text

from perfconform.cli.shared import bisecting
from perfconform.cli.shared.all_rules import RULES
from perfconform.common.errors import Status
from perfconform.common.grouping import by
from perfconform.common.text import count, printable
from perfconform.results.comparison import Change, Comparison, Kind, Pair, compare
from perfconform.results.reports import digest, terminal
from perfconform.results.result import RESULTS, Case, Result, read_results

EXAMPLES = """\
perfconform compare before/results.json after/results.json
perfconform compare before after --json
"""

_STYLES = {
    Kind.STILL_FAILING: "dim",
    Kind.NO_LONGER_JUDGED: "magenta",
    Kind.NEWLY_JUDGED: "yellow",
    Kind.FIXED: "bold green",
    Kind.BROKE: "bold red",
}
_CONCLUSIONS = {
    Status.CONFORMS: "nothing broke",
    Status.DOES_NOT_CONFORM: "something broke",
    Status.UNDECIDED: "could not find out",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD", help=f"a {RESULTS}, or its folder")
    parser.add_argument("new", type=Path, metavar="NEW", help="likewise, of the later run")
    parser.add_argument("--json", action="store_true", help="print JSON, with every finding")
    bisecting.add_argument(parser)


def run(args: argparse.Namespace) -> Status:
    comparison = compare(_read(args.old), _read(args.new))
    if args.json:
        print(json.dumps(_as_json(comparison), indent=1))
    else:
        terminal.print_lines(_as_text(comparison))
    return comparison.status


def _read(path: Path) -> list[Result]:
    """With today's id for each rule, since an earlier release may have written it."""
    ids = {name: rule.id for name, rule in RULES.by_name.items()}
    results = read_results(path / RESULTS if path.is_dir() else path)
    return [replace(result, rule=ids.get(result.rule, result.rule)) for result in results]


def _as_text(comparison: Comparison) -> Iterator[Text]:
    for pair in comparison.pairs:
        yield Text(f"{digest.subject(pair.old)}  ->  {digest.subject(pair.new)}", "bold")
        yield from _changes(pair)
        yield Text()
    for side, cases in (("OLD", comparison.only_old), ("NEW", comparison.only_new)):
        yield from (Text(f"only in {side}, not compared: {digest.subject(c)}") for c in cases)
    compared = count(sum(pair.compared for pair in comparison.pairs), "result")
    numbers = {kind: len(comparison.of_kind(kind)) for kind in Kind}
    totals = "".join(f", {n} {kind.replace('-', ' ')}" for kind, n in numbers.items() if n)
    conclusion = _CONCLUSIONS[comparison.status], terminal.STATUS_STYLES[comparison.status]
    yield Text.assemble(conclusion, f": {compared} compared{totals}")


def _changes(pair: Pair) -> Iterator[Text]:
    for kind, style in _STYLES.items():
        results = [change.telling for change in pair.changes if change.kind is kind]
        unjudged = kind is Kind.NO_LONGER_JUDGED
        for group in by(lambda r: r.rule if r.findings else r.reason, results).values():
            if kind is Kind.BROKE:
                yield from terminal.report(kind, style, group, excerpts=True)
                continue
            scenarios = digest.some(sorted({result.scenario for result in group}))
            line = f" {digest.rules_of(group)}  in {scenarios}"
            if unjudged and not group[0].findings:
                line += f" ({group[0].outcome}, {digest.gist(group[0])})"
            yield Text.assemble((kind.upper(), style), printable(line))


def _as_json(comparison: Comparison) -> dict[str, Any]:
    pairs = [
        {"old": _subject(pair.old), "new": _subject(pair.new), "compared": pair.compared}
        for pair in comparison.pairs
    ]
    return {
        "format": 1,
        "pairs": pairs,
        "only_old": list(map(_subject, comparison.only_old)),
        "only_new": list(map(_subject, comparison.only_new)),
        **{kind.name.lower(): list(map(_change, comparison.of_kind(kind))) for kind in Kind},
    }


def _subject(case: Case) -> dict[str, str]:
    return {name: getattr(case, name) for name in ("target", "kernel", "implementation", "version")}


def _change(change: Change) -> dict[str, Any]:
    def stored(result: Result | None) -> dict[str, Any] | None:
        return None if result is None else result.to_json()

    where = {"scenario": change.telling.scenario, "rule": change.telling.rule}
    return where | {"old": stored(change.old), "new": stored(change.new)}
