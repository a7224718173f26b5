"""The command line of `refperf data convert`."""

import argparse
import os
import sqlite3

from refperf.ctf.convert import Summary, convert
from refperf.ctf.destination import staged_file, staged_trace
from refperf.ctf.progress import progress_bar
from refperf.errors import RefperfError, UsageError, failing_as, note, warn
from refperf.reader import Damage, Recording
from refperf.reader.source import STANDARD_INPUT, add_input_flag, default_input

EXAMPLES = """\
examples:
  refperf data convert --to-ctf trace && babeltrace2 trace
  refperf data convert --to-json samples.json
  refperf record -o - -- make | refperf data convert -i - --all --to-ctf trace
"""


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    if args.namespaces and not args.all:
        raise UsageError("--namespaces adds to --all: give both")
    if args.to_ctf == "":
        raise UsageError("--to-ctf needs the name of a folder")
    if args.to_json == "":
        raise UsageError("--to-json needs the name of a file")
    if args.to_json and (args.all or args.tod):
        raise UsageError(
            "--all and --tod go with --to-ctf: JSON has only samples, at their own times"
        )
    source = default_input() if args.input is None else args.input
    if not args.force:
        _check_owner(source)
    try:
        with failing_as(f"cannot write {args.to_ctf or args.to_json}"):
            (_to_ctf if args.to_ctf else _to_json)(source, args)
    except Damage as damage:
        raise RefperfError(f"{source}: {damage}") from None
    except sqlite3.OperationalError as error:
        raise RefperfError(f"cannot store deferred call chains: {error}") from None
    return 0


def _to_ctf(source: str, args: argparse.Namespace) -> None:
    with staged_trace(args.to_ctf, replace=args.force) as folder:
        recording = Recording(source)
        with progress_bar() as progress:
            summary = convert(
                recording, folder, progress, all=args.all, namespaces=args.namespaces, tod=args.tod
            )
    _conclude(source, f"CTF data '{args.to_ctf}'", summary)


def _to_json(source: str, args: argparse.Namespace) -> None:
    # Only JSON has symbols, and their modules would show in the time of a short CTF conversion.
    from refperf.report.machine import origin_of
    from refperf.report.replay import Replay
    from refperf.script.to_json import write_json
    from refperf.symbols.demangle import Demangler
    from refperf.symbols.symbolizer import Symbolizer

    with staged_file(args.to_json, source, replace=args.force) as file, Demangler() as readable:
        recording = Recording(source)
        replay = Replay(Symbolizer(origin_of(recording), warn, force=args.force), recording.order)
        written = write_json(recording, replay, readable, file)
    summary = Summary(written.samples, record_bytes=written.size, warnings=written.warnings)
    _conclude(source, f"JSON data '{args.to_json}'", summary)


def _parser() -> argparse.ArgumentParser:
    formatter = argparse.RawDescriptionHelpFormatter
    data = argparse.ArgumentParser("refperf data", epilog=EXAMPLES, formatter_class=formatter)
    parser = data.add_subparsers(required=True, metavar="convert").add_parser(
        "convert",
        help="convert perf.data to CTF or JSON",
        description="Convert perf.data to a CTF 1.8 trace or to JSON, with perf's names.",
        epilog=EXAMPLES,
        formatter_class=formatter,
    )
    add = parser.add_argument
    add_output = parser.add_mutually_exclusive_group(required=True).add_argument
    add_output("--to-ctf", metavar="DIR", help="the folder to write the trace in")
    add_output("--to-json", metavar="FILE", help="the file to write the samples in, with symbols")
    add_input_flag(parser)
    add("--all", action="store_true", help="also convert COMM, FORK, EXIT, MMAP and MMAP2 records")
    add("--namespaces", action="store_true", help="with --all, also convert NAMESPACES records")
    add("--tod", action="store_true", help="show times as time of day (record with -k)")
    add(
        "-f",
        "--force",
        action="store_true",
        help="replace a trace in DIR or FILE, and read a file that another user owns",
    )
    return data


def _check_owner(path: str) -> None:
    is_file = path != STANDARD_INPUT and os.path.isfile(path)
    if is_file and os.stat(path).st_uid not in (0, os.geteuid()):
        raise RefperfError(f"{path} is not owned by you or root: use --force to read it")


def _conclude(source: str, output: str, summary: Summary) -> None:
    for warning in summary.warnings:
        warn(f"{source}: {warning}")
    counts = f"{summary.samples} samples"
    if summary.non_samples:
        counts += f", {summary.non_samples} non-samples"
    for line in (
        f"Converted '{source}' into {output}",
        f"Converted and wrote {summary.record_bytes / 2**20:.3f} MB ({counts})",
    ):
        note(f"[ perf data convert: {line} ]")
