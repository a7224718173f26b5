"""Print a perf.data file's header, attributes and features, what lies at an offset, or records.

A damaged file is shown as far as it can be read, and the damage is named.

Exit status: 0 if it was shown, damaged or not; 2 if it cannot be opened or is no perf.data file,
or if nothing lies at the offset; 3 if the decompression limit was reached.
"""

import argparse
import json
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

from perfconform.cli.shared import recordings, unreadable
from perfconform.common.errors import Status, UsageError
from perfconform.common.text import printable, quoted
from perfconform.files.show import annotated, document, text
from perfconform.files.show.reading import Inside, Part, Reading
from perfconform.perfdata import DecompressionLimitError, FormatError, Place, RecordType
from perfconform.perfdata.constants import type_name

EXAMPLES = """\
perfconform show perf.data
perfconform show perf.data --at 0x108
perfconform show perf.data --type mmap2 --type comm
perfconform show perf.data --type all --json
"""

_NUMBER = "(0x[0-9a-f]{1,20}|[0-9]{1,24})"
_PLACE = re.compile(rf"(?:data(\.[0-9]{{1,9}})?:)?{_NUMBER}(?::{_NUMBER})?", re.IGNORECASE)
_EVERY_TYPE = -1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a recording, or - for standard input")
    parser.add_argument(
        "--at",
        type=_place,
        metavar="OFFSET",
        help="every field of what lies there. OFFSET:INNER is a place inside a compressed record, "
        "and data.N:OFFSET one in a file of a directory. With --type, start the list there",
    )
    parser.add_argument(
        "--type",
        dest="types",
        type=_type,
        action="append",
        default=[],
        metavar="NAME",
        help="list the records of a type: a name such as mmap2, a number, or all. May be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    recordings.add_limit(parser)


def run(args: argparse.Namespace) -> Status:
    one_place = args.at and not args.types
    with unreadable.opening(args.file):
        try:
            file = recordings.recording_named(args.file)
            reading = Reading(file, args.max_decompressed, single_pass=not one_place)
        except FormatError as damage:
            if one_place and args.at.offset == damage.offset:
                return _without_header(args, damage)
            raise
    with closing(reading), unreadable.within_limit(args.file):
        (_at if one_place else _records if args.types else _overview)(reading, args)
    return Status.CONFORMS


def _without_header(args: argparse.Namespace, damage: FormatError) -> Status:
    if args.json:
        _print_json(args, [damage], parts=iter(()))
    else:
        _print(chain(text.damage_lines(damage), damage.excerpt))
    return Status.CONFORMS


def _overview(reading: Reading, args: argparse.Namespace) -> None:
    counts, stopped = Counter[int](), None
    try:
        reading.count(counts)
    except DecompressionLimitError as error:
        stopped = error
    if args.json:
        _print_json(
            args,
            reading.damage,
            header=document.of_part(reading, reading.store.header),
            attributes=_objects(reading, reading.walk.events.attributes),
            features={n: document.of_part(reading, f) for n, f in reading.walk.features.items()},
            counts={type_name(type): number for type, number in sorted(counts.items())},
        )
    else:
        _print(text.overview(reading, counts, _width()))
        for damage in reading.damage:
            _print(["", *text.damage_lines(damage)])
    if stopped:
        raise stopped


def _records(reading: Reading, args: argparse.Namespace) -> None:
    records = reading.records(None if _EVERY_TYPE in args.types else set(args.types), args.at)
    if args.json:
        _print_json(args, reading.damage, records=_objects(reading, records))
        return
    width = _width()
    _print(line for record in records for line in text.record_lines(reading, record, width))
    sys.stdout.flush()
    for damage in reading.damage:
        print(f"perfconform: {printable(args.file)} is damaged: {damage}", file=sys.stderr)


def _at(reading: Reading, args: argparse.Namespace) -> None:
    at: Place = args.at
    if at.file and at.file not in (path.name for path in reading.store.thread_files.values()):
        raise UsageError(f"{args.file} is no directory with a file {at.file}")
    rest = reading.parts_at(at)
    first = next(rest, None)
    if first is None and not any(damage.offset == at.offset for damage in reading.damage):
        why = (
            "no compressed record has it" if at.inner_offset is not None else "it ends before that"
        )
        raise UsageError(f"{args.file} has nothing at {at}: {why}")
    parts = chain([first] if first else [], rest)
    if args.json:
        _print_json(args, reading.damage, parts=_objects(reading, parts))
        return
    previous: Part | None = None
    for part in parts:
        if isinstance(part, Inside) and not isinstance(previous, Inside):
            _print(["", "the records that end in it:"])
        elif previous and not isinstance(part, Inside):
            _print([""])
        _print(annotated.lines(reading, part, at, _width()))
        previous = part
    for damage in reading.damage:
        if damage.offset == at.offset:
            _print(text.damage_lines(damage))


def _objects(reading: Reading, parts: Iterable[Part]) -> Iterator[object]:
    return (document.of_part(reading, part) for part in parts)


def _width() -> int | None:
    """Lines are folded for a terminal, and left whole for grep."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def _print(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def _print_json(args: argparse.Namespace, damage: list[FormatError], **members: object) -> None:
    """An iterator is printed as it goes, an item a line. `damage` may grow until then."""
    write = sys.stdout.write
    write(f'{{"format": 1, "file": {json.dumps(args.file)}')
    for name, value in (members | {"damage": map(document.of_damage, damage)}).items():
        write(f',\n"{name}": ')
        if isinstance(value, Iterator):
            write("[")
            for index, item in enumerate(value):
                write(f"{',' if index else ''}\n{json.dumps(item)}")
            write("]")
        else:
            write(json.dumps(value))
    write("}\n")


def _place(word: str) -> Place:
    match = _PLACE.fullmatch(word)
    if not match:
        raise argparse.ArgumentTypeError(
            f"{quoted(word)} is not an offset such as 264, 0x108, 0x108:0x40 or data.1:0x108"
        )
    file, offset, inner = match.groups()
    return Place(_number(offset), _number(inner) if inner else None, file and f"data{file}")


def _number(word: str) -> int:
    return int(word, 16 if "x" in word.lower() else 10)


def _type(word: str) -> int:
    name = word.upper().replace("-", "_").removeprefix("PERF_RECORD_")
    if name == "ALL":
        return _EVERY_TYPE
    if name in RecordType.__members__:
        return RecordType[name]
    if number := re.fullmatch("(?:TYPE_)?([0-9]{1,10})", name):
        return int(number[1])
    from perfconform.common.yamlfile import suggestion  # It brings in YAML, which is slow to load.

    hint = suggestion(name, RecordType.__members__) or "; without --type, a file's types are listed"
    raise argparse.ArgumentTypeError(f"{quoted(word)} is not a record type{hint}")
