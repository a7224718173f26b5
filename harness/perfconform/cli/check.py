"""Say what is wrong with perf.data files. This needs no root, VM or perf.

Each FILE may be in file or pipe mode, a directory, or - for standard input.

Exit status: 0 if all conform; 1 if a required rule is broken, or with --strict any rule; 2 if a
file cannot be opened; 3 if the decompression limit was reached before any such finding.

With --for the status says whether that perf can read the files, conforming or not: 0 if it can, 1
if it cannot, and 3 if that is not known, as for some files and a perf outside the catalog.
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
from perfconform.common.versions import dotted
from perfconform.files.check import FileReport
from perfconform.files.perf_versions.answer import Answer, Examination
from perfconform.files.perf_versions.catalog import PERFS, Perf, Target, target_named
from perfconform.perfdata.constants import RecordType, type_name
from perfconform.results.rule import Finding, Level, Rule

EXAMPLES = """\
perfconform check perf.data
perfconform check --json --strict *.data
perfconform check --for perf-6.1 perf.data
zcat perf.data.gz | perfconform check -
"""

WORST_FIRST = Status.USAGE, Status.DOES_NOT_CONFORM, Status.UNDECIDED, Status.CONFORMS
FOR_STATUS = {True: Status.CONFORMS, False: Status.DOES_NOT_CONFORM, None: Status.UNDECIDED}
TYPES_SHOWN = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a recording")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each file")
    parser.add_argument("--strict", action="store_true", help="fail on recommended rules too")
    parser.add_argument(
        "--for",
        dest="perf",
        metavar="PERF",
        help="say whether this perf, such as perf-6.1, can read the files, and if not, why",
    )
    recordings.add_limit(parser)


def run(args: argparse.Namespace) -> Status:
    if args.files.count("-") > 1:
        raise UsageError("standard input can be read only once")
    target = None if args.perf is None else target_named(args.perf)
    return min((_check(name, target, args) for name in args.files), key=WORST_FIRST.index)


def _check(name: str, target: Target | None, args: argparse.Namespace) -> Status:
    readers: list[Perf] = []
    answer = None
    try:
        examination = Examination(recordings.recording_named(name), args.max_decompressed)
    except OSError as error:
        report, status, problem = (
            FileReport({}, ()),
            Status.USAGE,
            recordings.why_unreadable(name, error),
        )
    else:
        report, readers = examination.report, examination.readers
        answer = examination.answer(target) if target else None
        status = _status(report, args.strict)
        problem = (
            f"{name}: {report.incomplete}; {recordings.RAISE_THE_LIMIT}"
            if report.incomplete
            else ""
        )
    if args.json:
        line = _as_json(name, report, problem) | _readers_as_json(readers, target, answer)
        print(json.dumps(line), flush=True)
    elif status != Status.USAGE:
        lines = [*_as_text(printable(name), report, readers, status)]
        if target and answer:
            lines += _answer_as_text(printable(name), target, answer)
        print(*lines, sep="\n", flush=True)
    if problem:
        print("perfconform:", printable(problem), file=sys.stderr)
    if answer and not (args.strict and status == Status.DOES_NOT_CONFORM):
        return FOR_STATUS[answer.readable]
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


def _readers_as_json(
    readers: list[Perf], target: Target | None, answer: Answer | None
) -> dict[str, Any]:
    versions = [dotted(perf.release) for perf in readers]
    line: dict[str, Any] = {"oldest_perf": next(iter(versions), None), "readable_by": versions}
    if target and answer:
        line["for"] = {
            "perf": dotted(target.release),
            "readable": answer.readable,
            "obstacles": [
                {"perf": dotted(perf.release), **obstacle._asdict()}
                for perf, obstacle in answer.obstacles
            ],
            "misread": answer.misread,
        }
    return line


def _readers(readers: list[Perf]) -> str:
    if not readers:
        return "no perf of the catalog can read it"
    newer = [str(p) for p in PERFS if p.release > readers[0].release and p not in readers]
    return f"the oldest perf of the catalog that can read it is {dotted(readers[0].release)}" + (
        f" ({' and '.join(newer)} cannot)" if newer else ""
    )


def _answer_as_text(name: str, target: Target, answer: Answer) -> Iterator[str]:
    yield {
        True: f"{name}: {target} can read it",
        False: f"{name}: {target} cannot read it",
        None: f"{name}: it is not known whether {target} can read it",
    }[answer.readable]
    if not target.in_catalog:
        nearest = " and ".join(map(str, target.nearest))
        yield f"  {target} is not in the catalog, so this goes by {nearest}"
    for perf, obstacle in answer.obstacles:
        yield f"  {'' if target.in_catalog else f'{perf}: '}{obstacle.reason}"
    if answer.misread and answer.readable:
        names = ", ".join(answer.misread)
        yield f"  it does not know {names}, and may show wrong values for later fields of a sample"
    if answer.obstacles:
        version = dotted(target.release)
        yield f"  `perfconform repair --for perf-{version}` rewrites it, as far as that can be done"


def _as_text(name: str, report: FileReport, readers: list[Perf], status: Status) -> Iterator[str]:
    if summary := report.summary:
        facts = (
            f"{summary.mode} mode",
            f"{summary.byte_order}-endian",
            summary.compression and f"{summary.compression}-compressed",
            summary.producer,
            summary.arch,
        )
        yield f"{name}: {', '.join(filter(None, facts))}, {count(summary.events, 'event')}"
        yield f"  {_counts(report)}"
        if summary.part_of_directory:
            yield "  its samples are in the data.N files beside it: check the whole directory"
        if summary.not_judged:
            yield f"  unknown to this reader, and passed over: {'; '.join(summary.not_judged)}"
        if not report.incomplete:
            yield f"  {_readers(readers)}"
    findings = _in_order(report)
    explained = set()
    for rule, finding in findings:
        yield ""
        yield from _finding(rule, finding, with_excerpt=rule not in explained)
        explained.add(rule)
    if findings:
        yield ""
    levels = [rule.level for rule, _ in findings]
    if Level.REQUIRED in levels and RecordType.SAMPLE in report.counts:
        yield "`perfconform repair FILE -o OUT` saves what can be saved."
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
