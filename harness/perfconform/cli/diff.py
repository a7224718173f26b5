"""Say how two perf.data files differ in header, attributes, features and records.

What must differ between two runs is left out: pids, times, ids, addresses, file offsets, the name
of the output, and how many samples, context switches and rounds there were.

With --exact all of these count, and only where things lie in the file does not.

Exit status: 0 if they do not differ; 1 if they do; 2 if one cannot be opened or is no perf.data
file; 3 if the decompression limit was reached.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from itertools import groupby, islice

from perfconform.cli.shared import recordings, unreadable
from perfconform.common.errors import Status, UsageError
from perfconform.common.text import count, printable
from perfconform.files.diff import Difference, Outline, differences, outline
from perfconform.files.diff_exact.comparison import Comparison, Mismatch
from perfconform.files.show.reading import Reading
from perfconform.perfdata import Place

EXAMPLES = """\
perfconform diff perf.data mine.data
perfconform diff --json before.data after.data
perfconform diff --exact perf.data rewritten.data
"""

SHOWN_OF_EACH = 12
MOST_MISMATCHES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a recording, or - for standard input")
    parser.add_argument("b", metavar="B", help="the recording to compare it with")
    parser.add_argument(
        "--exact",
        action="store_true",
        help=f"compare every field of every record, and list the first {MOST_MISMATCHES} "
        "differences with their offsets",
    )
    parser.add_argument("--json", action="store_true", help="print the differences as JSON")
    recordings.add_limit(parser)


def run(args: argparse.Namespace) -> Status:
    if args.a == args.b == "-":
        raise UsageError("standard input can be read only once")
    if args.exact:
        return _exact(args)
    found = differences(*(_outline(name, args.max_decompressed) for name in (args.a, args.b)))
    if args.json:
        document = {"format": 1, "a": args.a, "b": args.b, "differences": list(map(asdict, found))}
        print(json.dumps(document))
    elif found:
        print(f"A: {printable(args.a)}", f"B: {printable(args.b)}", *_as_text(found), sep="\n")
    else:
        print("no difference, apart from what varies between runs")
    return Status.DOES_NOT_CONFORM if found else Status.CONFORMS


def _outline(name: str, limit: int | None) -> Outline:
    with unreadable.opening(name):
        result = outline(recordings.recording_named(name), limit)
    if result.damage:
        _warn_of_damage(name)
    return result


def _warn_of_damage(name: str) -> None:
    warning = f"{name} is damaged, and only what could be read is compared: see perfconform check"
    print("perfconform:", printable(warning), file=sys.stderr)


def _exact(args: argparse.Namespace) -> Status:
    with ExitStack() as stack:
        readings = []
        for name in args.a, args.b:
            with unreadable.opening(name):
                file = recordings.recording_named(name)
                reading = Reading(file, args.max_decompressed, single_pass=False)
            readings.append(stack.enter_context(closing(reading)))
        comparison = Comparison(*readings)
        with unreadable.within_limit(f"{args.a} or {args.b}"):
            found = list(islice(comparison, MOST_MISMATCHES + 1))
    more = len(found) > MOST_MISMATCHES
    del found[MOST_MISMATCHES:]
    for name, reading in zip((args.a, args.b), readings, strict=True):
        if reading.damage:
            _warn_of_damage(name)
    if args.json:
        listed = [
            vars(each) | {"a_at": _as_json(each.a_at), "b_at": _as_json(each.b_at)}
            for each in found
        ]
        print(
            json.dumps({"format": 1, "a": args.a, "b": args.b, "differences": listed, "more": more})
        )
    elif found:
        print(f"A: {printable(args.a)}", f"B: {printable(args.b)}", *_mismatches(found), sep="\n")
        if more:
            print(f"\nthere are more; these are the first {MOST_MISMATCHES}")
    else:
        print(f"no difference in attributes, features or {count(comparison.records, 'record')}")
    return Status.DOES_NOT_CONFORM if found else Status.CONFORMS


def _as_json(place: Place | None) -> dict[str, object] | None:
    return place and place._asdict()


def _mismatches(found: Sequence[Mismatch]) -> Iterator[str]:
    for part, in_part in groupby(found, lambda mismatch: mismatch.part):
        yield f"\n{part}"
        for item in in_part:
            name = f"{item.subject}: {item.detail}" if item.detail else item.subject
            if not item.a_at or not item.b_at:
                yield f"  {name}: only in {'A' if item.a_at else 'B'}, at {item.a_at or item.b_at}"
                continue
            yield f"  {name}"
            for side, value, at in ("A", item.a, item.a_at), ("B", item.b, item.b_at):
                yield f"    {side} at {at}: {'absent' if value is None else value}"


def _as_text(found: Sequence[Difference]) -> Iterator[str]:
    for part, in_part in groupby(found, lambda difference: difference.part):
        yield f"\n{part}"
        for subject, group in groupby(in_part, lambda difference: difference.subject):
            items = list(group)
            for item in items[:SHOWN_OF_EACH]:
                name = f"{subject} {item.detail}".rstrip()
                a, b = ("absent" if value is None else value for value in (item.a, item.b))
                if len(f"{a}{b}") < 40:
                    yield f"  {name}: {a} in A, {b} in B"
                else:
                    yield f"  {name}\n    A: {a}\n    B: {b}"
            if rest := items[SHOWN_OF_EACH:]:
                yield f"  {subject}: and {count(len(rest), 'more difference')}, which --json lists"
