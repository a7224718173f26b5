"""Write the largest file that conforms and holds no data but what FILE does.

It saves the records of a killed recorder, a cut copy, a zeroed tail, a stream with text in it or a
file with a broken feature, and lists all that it dropped or rebuilt. With --for it also rewrites
the file so that a given perf reads it. FILE is never changed.

Exit status: 0 if OUT was written; 1 if nothing can be saved, or the file cannot be carried over to
that perf; 2 if FILE cannot be opened or OUT cannot be used; 3 if the decompression limit was
reached or the disk is full.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import Any

from perfconform.cli.shared import output, recordings, unreadable
from perfconform.common.errors import Status
from perfconform.common.text import count, printable
from perfconform.common.versions import dotted
from perfconform.files.perf_versions.catalog import Target, target_named
from perfconform.files.repair.repair import CannotRepair, Repaired, repair_file
from perfconform.perfdata import RecordType

EXAMPLES = """\
perfconform repair perf.data -o saved.data
perfconform repair perf.data -o old.data --for perf-5.10
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a recording, or - for standard input")
    output.add_arguments(parser)
    parser.add_argument(
        "--for", dest="perf", metavar="PERF", help="rewrite it for this perf, such as perf-6.1"
    )
    parser.add_argument("--json", action="store_true", help="print the changes as JSON")
    recordings.add_limit(parser)


def run(args: argparse.Namespace) -> Status:
    target = None if args.perf is None else target_named(args.perf)
    source = recordings.recording_named(args.file)
    out = output.Output(args, args.file)
    repaired, problem = None, None
    try:
        with out.open() as file, unreadable.reading(args.file):
            repaired = repair_file(source, file, target, args.max_decompressed)
    except CannotRepair as error:
        problem = str(error)
        print("perfconform:", printable(f"{args.file}: {problem}"), file=sys.stderr)
    if args.json:
        print(json.dumps(_as_json(args.file, out.name, repaired, problem)), file=out.messages)
    elif repaired:
        print(*map(printable, _as_text(out.name, repaired, target)), sep="\n", file=out.messages)
    return Status.CONFORMS if repaired else Status.DOES_NOT_CONFORM


def _as_json(file: str, out: str, repaired: Repaired | None, problem: str | None) -> dict[str, Any]:
    return {
        "format": 1,
        "file": file,
        "output": out if repaired else None,
        "changes": [change._asdict() for change in repaired.changes] if repaired else [],
        "counts": repaired.result.report.counts if repaired else {},
        "readable_by": [dotted(p.release) for p in repaired.result.readers] if repaired else [],
        "error": problem,
    }


def _as_text(name: str, repaired: Repaired, target: Target | None) -> Iterator[str]:
    for change in repaired.changes:
        yield f"{change.action} {change.what}: {change.reason}"
    if not repaired.changes:
        yield "nothing needed repair"
    counts, readers = repaired.result.report.counts, repaired.result.readers
    samples = count(counts.get(RecordType.SAMPLE, 0), "sample")
    yield f"{name}: conforms, with {samples} among {count(sum(counts.values()), 'record')}"
    if readers:
        yield f"  perf {', '.join(dotted(perf.release) for perf in readers)} can read it"
    else:
        yield "  no perf of the catalog can read it: `repair --for` rewrites it for one"
    if target and not target.in_catalog:
        nearest = " and ".join(map(str, target.nearest))
        yield f"  {target} is not in the catalog, so the file was made to suit {nearest}"
