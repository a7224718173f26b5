"""`refperf report`."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from refperf.abi import SampleType
from refperf.errors import RefperfError, warn
from refperf.reader import Damage, Incomplete, Recording, event_name
from refperf.reader.source import add_input_flag, default_input
from refperf.report.dump import Dump
from refperf.report.machine import origin_of
from refperf.report.options import new_parser, prepare_output
from refperf.report.order import in_time_order
from refperf.report.profile import Profile
from refperf.report.stats import Stats
from refperf.report.table import Layout, Table
from refperf.symbols.symbolizer import Symbolizer
from refperf.text import printable

_EXAMPLES = """\
  refperf report --sort dso,sym -n
  refperf report -D | grep -A2 PERF_RECORD_NAMESPACES"""


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    prepare_output()
    path = options.input or default_input()
    try:
        recording = Recording(path)
    except Damage as error:
        raise RefperfError(f"{path}: {error}") from None
    try:
        if options.dump_raw_trace:
            _dump(recording)
        elif options.stats:
            _stats(recording)
        else:
            _overhead(recording, options)
    except Incomplete as error:
        warn(f"{path}: {error}")
    except Damage as error:
        raise RefperfError(f"{path}: {error}") from None
    return 0


def _parser() -> argparse.ArgumentParser:
    description = "Show the overhead by command, object and symbol, or the records, of a recording."
    parser = new_parser("report", description, _EXAMPLES, sort="comm,dso,symbol")
    add = parser.add_argument
    add_input_flag(parser)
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
    add("-g", "--call-graph", choices=["none"], help="accepted; call graphs are never drawn")
    add("-f", "--force", action="store_true", help="use a /tmp/perf-PID.map whoever owns it")
    add("--symfs", type=_directory, metavar="DIR", help="look for binaries below DIR alone")
    return parser


def _directory(path: str) -> str:
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"{path!r} is not a directory")
    return path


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
    symbolizer = Symbolizer(
        origin_of(recording),
        (lambda _: None) if options.quiet else warn,
        force=options.force,
        kallsyms=options.kallsyms,
        symfs=options.symfs,
    )
    has_chains = any(event.attr["sample_type"] & SampleType.CALLCHAIN for event in recording.events)
    layout = Layout(
        options.sort,
        children=options.children and has_chains,
        show_samples=options.show_nr_samples,
        separator=options.field_separator,
        percent_limit=options.percent_limit,
        demangle=options.demangle,
    )
    profile = Profile(recording.decoder, symbolizer, layout.columns, layout.children)
    with _even_if_damaged(_tables(recording, profile, layout, options.quiet)):
        for decoded in in_time_order(recording.records(), recording.decoder):
            profile.add(decoded)


def _tables(recording: Recording, profile: Profile, layout: Layout, quiet: bool) -> Iterator[str]:
    if profile.lost_records:
        warn(f"{profile.lost_records} records were lost while recording; shares may be off")
    if left_out := recording.left_out():
        warn(left_out)
    if not profile.histograms:
        warn("the recording has no samples")
    if not quiet:
        yield from (f"# Total Lost Samples: {profile.lost_samples}", "#")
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
