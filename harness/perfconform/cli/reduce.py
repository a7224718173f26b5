"""Cut a perf.data file down to the least that still breaks a rule, or makes a command exit 0.

In COMMAND, {} stands for the file to try, and exit status 0 means that it still shows the fault.
No cut is kept that breaks another rule. Ctrl-C ends the search, and writes the best file so far.

Exit status: 0 if OUT was written; 2 if the command line is wrong, or FILE cannot be opened or does
not show the fault; 3 if the decompression limit was reached; 130 after Ctrl-C.
"""

import argparse
import re
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from perfconform.cli.shared import amounts, output, recordings, unreadable
from perfconform.common import scratch
from perfconform.common.errors import Status, UsageError
from perfconform.common.process import interrupt_on_termination
from perfconform.common.text import count, printable, quoted
from perfconform.common.yamlfile import suggestion
from perfconform.files.reduce.faults import PLACEHOLDER, Absent, BrokenRule, Command, Fault
from perfconform.files.reduce.search import Reduction
from perfconform.files.reduce.splices import MAIN, Files, size_of, write_into
from perfconform.files.rules import RULES

EXAMPLES = """\
perfconform reduce perf.data -o small.data --rule sample.layout
perfconform reduce perf.data -o small.data -- ./still-crashes.sh {}
"""

TIMEOUT = 60
SECONDS_BETWEEN_LINES = {"terminal": 0.1, "log": 5}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE -o OUT [options] (--rule RULE | -- COMMAND...)"
    parser.add_argument("file", metavar="FILE", help="a recording, or - for standard input")
    output.add_arguments(parser)
    parser.add_argument("--rule", help="keep the first finding of this rule, as `check` names it")
    parser.add_argument(
        "--timeout",
        type=amounts.seconds,
        default=TIMEOUT,
        metavar="SECONDS",
        help=f"end each try of COMMAND after this long, and count it as a no (default: {TIMEOUT})",
    )
    recordings.add_limit(parser)
    # With "*", argparse would take it to be empty as soon as it has seen FILE.
    command = parser.add_argument("command", nargs=argparse.PARSER, metavar="COMMAND", help="")
    command.required, command.help = False, "exits 0 as long as the file {} shows the fault"


def run(args: argparse.Namespace) -> Status:
    fault = _fault(args)
    scratch.remove_leftovers()
    out = output.Output(args, args.file)
    with unreadable.opening(args.file):
        files = _read(args.file)
    with (
        unreadable.within_limit(args.file),
        interrupt_on_termination(),
        scratch.folder() as folder,
    ):
        progress = _Progress()
        reduction = Reduction(fault, folder, args.max_decompressed, progress.show)
        try:
            reduction.start(files, as_directory=args.file != "-" and Path(args.file).is_dir())
        except Absent as absent:
            raise UsageError(f"{args.file} {absent}") from None
        size = size_of(files)
        del files
        try:
            reduction.run()
        except KeyboardInterrupt:
            progress.clear()
            _finish(out, reduction, fault, size)
            raise
        finally:
            progress.clear()
    _finish(out, reduction, fault, size)
    return Status.CONFORMS


def _fault(args: argparse.Namespace) -> Fault:
    words = args.command or []
    words = words[1:] if words[:1] == ["--"] else words
    if bool(args.rule) == bool(words):
        raise UsageError("say what to keep: either --rule RULE, or -- and a command")
    if words:
        if not any(PLACEHOLDER in word for word in words):
            raise UsageError(f"the command needs {PLACEHOLDER}, which stands for the file to try")
        return Command(words, args.timeout, args.max_decompressed)
    if args.rule not in RULES.by_name:
        hint = suggestion(args.rule, RULES.by_name) or "; perfconform check names those it breaks"
        raise UsageError(f"{quoted(args.rule)} is not a rule about files{hint}")
    return BrokenRule(RULES.by_name[args.rule].id, args.max_decompressed)


def _read(name: str) -> Files:
    file = recordings.recording_named(name)
    if not isinstance(file, str):
        return {MAIN: file.read()}
    if not Path(file).is_dir():
        return {MAIN: Path(file).read_bytes()}
    others = (p.name for p in Path(file).iterdir() if re.fullmatch(r"data\.[0-9]+", p.name))
    names = MAIN, *sorted(others, key=lambda each: (len(each), each))
    return {each: Path(file, each).read_bytes() for each in names}


def _finish(out: output.Output, reduction: Reduction, fault: Fault, size: int) -> None:
    best, survey = reduction.best, reduction.survey
    if reduction.is_directory:
        with out.directory() as folder:
            write_into(folder, best)
    else:
        with out.open() as file:
            file.write(best[MAIN])
    lines = [f"{printable(out.name)}: {count(size_of(best), 'byte')}, from {size}"]
    if survey.header:
        parts = [count(survey.record_count, "record")]
        if survey.header.mode == "file":
            parts.append(count(len(survey.attributes), "attribute"))
            parts.append(count(len(survey.header.feature_bits), "feature"))
        lines[0] += f"; {', '.join(parts)}"
    if isinstance(fault, BrokenRule):
        lines.append(f"  {fault.rule} at {fault.finding.offset or 0:#x}: {fault.finding.message}")
    if isinstance(fault, Command) and fault.timeouts:
        lines.append(f"  {fault.timeouts} of the tries timed out, and counted as a no")
    print(*lines, sep="\n", file=out.messages)


class _Progress:
    """One line that changes on a terminal, and a new line now and then anywhere else."""

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty()
        self._due = 0.0

    def show(self, reduction: Reduction) -> None:
        if time.monotonic() < self._due:
            return
        self._due = (
            time.monotonic() + SECONDS_BETWEEN_LINES["terminal" if self._in_place else "log"]
        )
        line = (
            f"try {reduction.tries + 1}: {count(size_of(reduction.best), 'byte')}, "
            f"{count(reduction.survey.record_count, 'record')}; cutting {reduction.doing}"
        )
        if self._in_place:
            self._write(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K")
        else:
            self._write(f"{line}\n")

    def clear(self) -> None:
        if self._in_place:
            self._write("\r\x1b[K")

    def _write(self, text: str) -> None:
        with suppress(OSError):  # After a hangup, the best file must still be written.
            print(text, end="", file=sys.stderr, flush=True)
