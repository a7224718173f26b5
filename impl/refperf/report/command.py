"""`refperf report`."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from refperf.abi import SampleType
from refperf.errors import RefperfError, warn
from refperf.reader import Damage, Recording, event_name
from refperf.report.dump import Dump
from refperf.report.folded import FOLDED_SYNTAX, parse_call_graph
from refperf.report.header import header_lines
from refperf.report.options import (
    add_recording_flags,
    new_parser,
    opened,
    prepare_output,
    symbolizer_for,
)
from refperf.report.order import in_time_order
from refperf.report.profile import Profile
from refperf.report.replay import Replay, in_order
from refperf.report.stats import Stats
from refperf.report.table import Layout, Table
from refperf.text import printable

_EXAMPLES = """\
  refperf report --sort dso,sym -n
  refperf report --no-children -g folded,0,caller,count
  refperf report -D | grep -A2 PERF_RECORD_NAMESPACES"""


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    prepare_output()
    with opened(options.input) as recording:
        if options.header or options.header_only:
            _print(header_lines(recording))
        if options.header_only:
            return 0
        if options.dump_raw_trace:
            _dump(recording)
        elif options.stats:
            _stats(recording)
        else:
            _overhead(recording, options)
    return 0


def _parser() -> argparse.ArgumentParser:
    description = "Show the overhead by command, object and symbol, or the records, of a recording."
    parser = new_parser("report", description, _EXAMPLES, sort="comm,dso,symbol")
    add = parser.add_argument
    add_recording_flags(parser)
    add("--stdio", action="store_true", help="print plain text, as report always does")
    add("-D", "--dump-raw-trace", action="store_true", help="print every record")
    add("--stats", action="store_true", help="count the records of each type")
    add("-q", "--quiet", action="store_true", help="leave out headers and warnings about symbols")
    add("-t", "--field-separator", metavar="SEP", help="put SEP between columns")
    add(
        "--children",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="where there are call chains, add a column that includes callees",
    )
    add(
        "-g",
        "--call-graph",
        type=parse_call_graph,
        metavar="{none,folded}",
        help=f"whether to list each row's call chains: {FOLDED_SYNTAX}",
    )
    return parser


def _print(lines: Iterable[str]) -> None:
    sys.stdout.write("\n".join(lines) + "\n")


@contextmanager
def _even_if_damaged(summary: Iterator[str]) -> Iterator[None]:
    """Print a summary, which is computed lazily, of whatever the block manages to read."""
    try:
        yield
    except Damage:
        _print(summary)
        raise
    _print(summary)


def _dump(recording: Recording) -> None:
    dump, stats = Dump(recording), Stats(recording)
    with _even_if_damaged(stats.lines()):
        for decoded in in_time_order(recording.records(), recording.decoder):
            _print(dump.lines(decoded))
            stats.add(decoded.record)


def _stats(recording: Recording) -> None:
    stats = Stats(recording)
    with _even_if_damaged(stats.lines()):
        for block in recording.blocks():
            stats.add_block(block)


def _overhead(recording: Recording, options: argparse.Namespace) -> None:
    has_chains = any(event.attr["sample_type"] & SampleType.CALLCHAIN for event in recording.events)
    if options.call_graph and not has_chains:
        raise RefperfError(f"{recording.path} has no call chains to fold; record it with -g")
    layout = Layout(
        options.sort,
        children=options.children and has_chains,
        show_samples=options.show_nr_samples,
        separator=options.field_separator,
        percent_limit=options.percent_limit,
        demangle=options.demangle,
        folded=options.call_graph,
    )
    replay = Replay(symbolizer_for(recording, options, options.quiet), recording.order)
    profile = Profile(replay, layout.columns, layout.children, layout.folded)
    with _even_if_damaged(_tables(recording, profile, layout, options.quiet)):
        for each in in_order(recording):
            profile.add(each)


def _tables(recording: Recording, profile: Profile, layout: Layout, quiet: bool) -> Iterator[str]:
    if profile.replay.lost_records:
        warn(f"{profile.replay.lost_records} records were lost while recording; shares may be off")
    if left_out := recording.left_out():
        warn(left_out)
    if not profile.histograms:
        warn("the recording has no samples")
    if not quiet:
        yield from (f"# Total Lost Samples: {profile.replay.lost_samples}", "#")
    for event in recording.events:
        if histogram := profile.histograms.get(event):
            table = Table(histogram, layout)
            if not quiet:
                name = printable(event_name(event))
                yield f"# Samples: {_rounded(histogram.samples)} of event '{name}'"
                yield from (f"# Event count (approx.): {histogram.period}", "#", *table.header())
            yield from (*table.rows(), "", "")


def _rounded(count: int) -> str:
    for unit in " KM":
        if count <= 1000:
            return f"{count}{unit}"
        count //= 1000
    return f"{count}G"
