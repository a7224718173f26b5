"""Make a copy of a recording that is safe to publish, and say what it still holds.

Only what is known to be safe is kept. Names and build ids get stand-ins, equal for equal ones;
kernel addresses are moved; all else becomes zeros. The records stay, and so does any damage, so
that the copy shows the same fault. FILE may be in file or pipe mode, a directory, or - for
standard input.

Exit status: 0 if OUT was written; 1 if FILE is not a recording; 2 if FILE or OUT cannot be used; 3
if the decompression limit was reached or the disk is full.
"""

import argparse
import sys
from collections.abc import Iterator
from textwrap import fill

from perfconform.cli.shared import output, recordings, unreadable
from perfconform.common.errors import Status
from perfconform.common.text import printable, quoted
from perfconform.files.scrub import Scrubbed, scrub
from perfconform.perfdata import FormatError

EXAMPLES = """\
perfconform scrub perf.data -o public.data
perfconform scrub perf.data -o - | xz > public.data.xz
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a recording")
    output.add_arguments(parser)
    recordings.add_limit(parser)


def run(args: argparse.Namespace) -> Status:
    out, source = output.Output(args, args.file), recordings.recording_named(args.file)
    try:
        with out.open() as file, unreadable.reading(args.file):
            scrubbed = scrub(source, file, max_decompressed=args.max_decompressed)
    except FormatError as damage:
        problem = f"{unreadable.why_no_recording(args.file, damage)}; nothing was written"
        print("perfconform:", printable(problem), file=sys.stderr)
        return Status.DOES_NOT_CONFORM
    print(f"{printable(out.name)}: a scrubbed copy of {printable(args.file)}", file=out.messages)
    print(*_as_text(scrubbed), sep="\n", file=out.messages)
    return Status.CONFORMS


def _as_text(scrubbed: Scrubbed) -> Iterator[str]:
    yield "\nkept:"
    yield _item("the type and size of each record and feature, and the counts in them")
    for owner, fields in sorted(scrubbed.fields.items()):
        names = dict.fromkeys(field.partition(".")[0] or "its value" for field in fields)
        yield _item(f"{owner}: {', '.join(names)}")
    yield _item("where present, lists of CPUs, and the id and field layout of each tracepoint")
    if scrubbed.texts:
        yield _item(f"these strings: {' '.join(map(quoted, scrubbed.texts))}")
    yield "changed:"
    yield _item("every other name, path and build id has a stand-in, the same for equal ones")
    yield _item(
        "kernel addresses are moved, each with its mapping; user addresses are as they were"
    )
    yield _item("an address in no mapping is blanked, unless it is a user sample's own ip")
    if scrubbed.had_dates:
        yield _item("times of day are moved back to just after boot")
    if scrubbed.was_directory:
        yield _item("the whole records of the directory's files are joined in one file")
    elif scrubbed.damaged:
        yield _item("what could not be read is filler, so the copy is damaged in the same way")
    yield "zeroed:"
    yield _item(
        "all else, such as raw data, stacks, registers, AUX and BPF data, padding and anything "
        "unknown"
    )


def _item(text: str) -> str:
    return fill(text, 100, initial_indent="  ", subsequent_indent="    ")
