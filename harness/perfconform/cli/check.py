"""Say what is wrong with perf.data files. This needs no root, VM or perf.

Each FILE may be in file or pipe mode, a directory, or - for standard input.

Exit status: 0 if all conform; 1 if a required rule is broken, or with --strict any rule; 2 if a
file cannot be opened; 3 if the decompression limit was reached before any such finding.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from perfconform.cli.shared import recordings
from perfconform.common.errors import Status, UsageError
from perfconform.common.text import count, printable
from perfconform.files.check import FileReport, check_file
from perfconform.perfdata.constants import type_name
from perfconform.results.rule import Finding, Level, Rule

EXAMPLES = """\
perfconform check perf.data
perfconform check --json --strict *.data
zcat perf.data.gz | perfconform check -
"""

WORST_FIRST = Status.USAGE, Status.DOES_NOT_CONFORM, Status.UNDECIDED, Status.CONFORMS
TYPES_SHOWN = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a recording")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each file")
    parser.add_argument("--strict", action="store_true", help="fail on recommended rules too")
    recordings.add_limit(parser)


def run(args: argparse.Namespace) -> Status:
    if args.files.count("-") > 1:
        raise UsageError("standard input can be read only once")
    return min((_check(name, args) for name in args.files), key=WORST_FIRST.index)


def _check(name: str, args: argparse.Namespace) -> Status:
    try:
        report = check_file(
            recordings.recording_named(name), max_decompressed=args.max_decompressed
        )
    except OSError as error:
        report, status, problem = (
            FileReport({}, ()),
            Status.USAGE,
            recordings.why_unreadable(name, error),
        )
    else:
        status = _status(report, args.strict)
        problem = (
            f"{name}: {report.incomplete}; {recordings.RAISE_THE_LIMIT}"
            if report.incomplete
            else ""
        )
    if args.json:
        print(json.dumps(_as_json(name, report, problem)), flush=True)
    elif status != Status.USAGE:
        print(*_as_text(printable(name), report, status), sep="\n", flush=True)
    if problem:
        print("perfconform:", printable(problem), file=sys.stderr)
    return status


def _status(report: FileReport, strict: bool) -> Status:
    if any(strict or rule.level == Level.REQUIRED for rule, _ in report.findings):
        return Status.DOES_NOT_CONFORM
    return Status.UNDECIDED if report.incomplete else Status.CONFORMS


def _in_order(report: FileReport) -> list[tuple[Rule[Any], Finding]]:
    """Required first, then as they lie in the file: the first is often the cause of the rest."""
    return sorted(report.findings, key=lambda f: (f[0].level != Level.REQUIRED, f[1].offset or 0))


def _as_json(name: str, report: FileReport, problem: str) -> dict[str, Any]:
    return {
        "file": name,
        "counts": report.counts,
        "findings": [
            {"rule": rule.id, "level": rule.level, **asdict(finding)}
            for rule, finding in _in_order(report)
        ],
        "examined": {verdict.rule.id: verdict.examined for verdict in report.verdicts},
        "error": problem or None,
    }


def _as_text(name: str, report: FileReport, status: Status) -> Iterator[str]:
    if summary := report.summary:
        facts = (
            f"{summary.mode} mode",
            f"{summary.byte_order}-endian",
            summary.producer,
            summary.arch,
        )
        yield f"{name}: {', '.join(filter(None, facts))}, {count(summary.events, 'event')}"
        yield f"  {_counts(report)}"
        if summary.part_of_directory:
            yield "  its samples are in the data.N files beside it: check the whole directory"
        if summary.not_judged:
            yield f"  unknown to this reader, and passed over: {'; '.join(summary.not_judged)}"
    findings = _in_order(report)
    explained = set()
    for rule, finding in findings:
        yield ""
        yield from _finding(rule, finding, with_excerpt=rule not in explained)
        explained.add(rule)
    if findings:
        yield ""
    levels = [rule.level for rule, _ in findings]
    totals = [count(levels.count(level), f"{level} finding") for level in Level if level in levels]
    verdict = {Status.CONFORMS: "conforms", Status.UNDECIDED: "not read to its end"}
    yield f"{name}: {verdict.get(status, 'does not conform')}" + (
        f" ({', '.join(totals)})" if totals else ""
    )


def _counts(report: FileReport) -> str:
    commonest = sorted(report.counts.items(), key=lambda item: -item[1])
    parts = [f"{number} {type_name(type)}" for type, number in commonest[:TYPES_SHOWN]]
    parts += ["..."] * (len(commonest) > TYPES_SHOWN)
    return count(sum(report.counts.values()), "record") + ": " * bool(parts) + ", ".join(parts)


def _finding(rule: Rule[Any], finding: Finding, with_excerpt: bool) -> Iterator[str]:
    yield f"{rule.level.upper()} {rule.id} at {finding.offset or 0:#x}"
    yield f"  {finding.message}"
    if finding.repeats:
        yield f"  and {finding.repeats} more like it"
    yield f"  expected: {finding.expected}"
    yield f"  actual:   {finding.actual}"
    if finding.cause:
        yield f"  cause:    {finding.cause}"
    if with_excerpt:
        yield from (f"  {line}" for line in finding.excerpt)
