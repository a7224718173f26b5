"""`refperf script`."""

import argparse
import sys

from refperf.errors import warn
from refperf.reader.ordered import Decoded
from refperf.report.header import header_lines
from refperf.report.options import (
    add_recording_flags,
    opened,
    prepare_output,
    symbolizer_for,
    symbols_parser,
)
from refperf.report.replay import Replay, in_order
from refperf.script.fields import FIELDS, parse_choice
from refperf.script.lines import Lines, Style
from refperf.symbols.demangle import Demangler

_EXAMPLES = """\
  refperf script | stackcollapse-perf.pl | flamegraph.pl > flames.svg
  refperf script -F comm,pid,tid,time,ip,sym --ns
  refperf script -F +pid > for-the-firefox-profiler.txt"""
_SAMPLES_AT_ONCE = 2048


def main(argv: list[str]) -> int:
    flags = _parser().parse_args(_with_removals_attached(argv))
    prepare_output()
    with opened(flags.input) as recording, Demangler(flags.demangle) as readable:
        if flags.header or flags.header_only:
            print(*header_lines(recording), sep="\n")
        if flags.header_only:
            return 0
        replay = Replay(symbolizer_for(recording, flags), recording.order)
        style = Style(flags.fields, flags.ns, flags.max_stack, flags.hide_call_graph)
        lines = Lines(recording, replay, style, readable)
        try:
            for each in in_order(recording, lines.needs_records):
                if isinstance(each, Decoded):
                    replay.apply(each)
                    continue
                for first in range(0, len(each.times), _SAMPLES_AT_ONCE):
                    sys.stdout.write(lines.text(each.part(first, first + _SAMPLES_AT_ONCE)))
        finally:
            if replay.lost_records:
                warn(f"{replay.lost_records} records were lost while recording")
            if left_out := recording.left_out():
                warn(left_out)
    return 0


def _with_removals_attached(argv: list[str]) -> list[str]:
    """argparse would take the value of `-F -cpu` for a flag."""
    words = iter(argv)
    return [f"--fields={next(words, '')}" if w in ("-F", "--fields") else w for w in words]


def _depth(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"expected a number of frames, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    description = "Print each sample of a recording in time order, with its call chain."
    parser = symbols_parser("script", description, _EXAMPLES)
    add = parser.add_argument
    add_recording_flags(parser)
    add(
        "-F",
        "--fields",
        type=parse_choice,
        action="append",
        default=[],
        metavar="[TYPE:]FIELDS",
        help=f"what to print, or with + and - what to add and leave out: {', '.join(FIELDS)}",
    )
    add("--ns", action="store_true", help="show times to the nanosecond")
    add("-G", "--hide-call-graph", action="store_true", help="leave out call chains")
    add("--max-stack", type=_depth, metavar="N", help="show at most N frames (default: all)")
    add("--no-inline", action="store_true", help="accepted; inlined functions are never shown")
    return parser
