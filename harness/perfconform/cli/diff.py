"""Say how two perf.data files differ in header, attributes, features and records.

What must differ between two runs is left out: pids, times, ids, addresses, file offsets, the name
of the output, and how many samples, context switches and rounds there were.

Exit status: 0 if they do not differ; 1 if they do; 2 if one cannot be opened or is no perf.data
file; 3 if the decompression limit was reached.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby

from perfconform.cli.shared import recordings
from perfconform.common.errors import HarnessError, Status, UsageError
from perfconform.common.text import count, printable
from perfconform.files.diff import Difference, Outline, differences, outline
from perfconform.perfdata import DecompressionLimitError, FormatError

EXAMPLES = """\
perfconform diff perf.data mine.data
perfconform diff --json before.data after.data
"""

SHOWN_OF_EACH = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a recording, or - for standard input")
    parser.add_argument("b", metavar="B", help="the recording to compare it with")
    parser.add_argument("--json", action="store_true", help="print every difference, as JSON")
    recordings.add_limit(parser)


def run(args: argparse.Namespace) -> Status:
    if args.a == args.b == "-":
        raise UsageError("standard input can be read only once")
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
    try:
        result = outline(recordings.recording_named(name), limit)
    except OSError as error:
        raise UsageError(recordings.why_unreadable(name, error)) from None
    except FormatError as error:
        cause = f"; {error.cause}" if error.cause else ""
        raise UsageError(f"{name}: {error.message}{cause}") from None
    except DecompressionLimitError as error:
        raise HarnessError(f"{name}: {error}; {recordings.RAISE_THE_LIMIT}") from None
    if result.damage:
        warning = (
            f"{name} is damaged, and only what could be read is compared: see perfconform check"
        )
        print("perfconform:", printable(warning), file=sys.stderr)
    return result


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
