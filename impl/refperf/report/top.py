"""`refperf top`."""

import argparse
import math
import os
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from refperf.errors import RefperfError
from refperf.record import config
from refperf.record import options as values
from refperf.record.control import Signals
from refperf.record.events import DEFAULT_FREQUENCY
from refperf.record.options import Options
from refperf.record.session import Session
from refperf.report.live import LiveProfile, this_machine
from refperf.report.options import new_parser, prepare_output
from refperf.report.screen import STDIN, Screen
from refperf.report.table import Layout
from refperf.symbols.symbolizer import Symbolizer

T = TypeVar("T")

_EXAMPLES = """\
  refperf top
  refperf top --stdio -p 1234 -d 1 -E 10 --sort comm,dso,sym"""
# Symbols are looked up as samples arrive, while a short-lived task's root may still be there.
_COLLECT_SECONDS = 0.1
# What we can take from all CPUs together without becoming the hottest thing on the screen.
_SAMPLES_PER_SECOND = 16_000
_RING_PAGES = "512K"
_DEFAULT_ROWS = 20
_HEADER_LINES = 3


def main(argv: list[str]) -> int:
    flags = _parser().parse_args(argv)
    prepare_output()
    signals = Signals()
    full = sys.stdout.isatty() and not flags.stdio and os.environ.get("TERM") != "dumb"
    screen = Screen(full)
    symbolizer = Symbolizer(this_machine(), screen.warn, force=flags.force, kallsyms=flags.kallsyms)
    layout = Layout(
        flags.sort,
        show_samples=flags.show_nr_samples,
        percent_limit=flags.percent_limit,
        demangle=flags.demangle,
    )
    try:
        with closing(Session(_recording_options(flags))) as session:
            profile = LiveProfile(session, symbolizer, layout)
            with screen:
                _follow(flags, profile, screen, signals)
            profile.catch_up()
            # A user who leaves the full screen has seen enough. Anyone else gets the last samples.
            if not screen.full or session.has_ended():
                print("", *_lines(flags, profile, screen), sep="\n")
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RefperfError(f"cannot profile: {error}") from None
    return 0


def _follow(
    flags: argparse.Namespace, profile: LiveProfile, screen: Screen, signals: Signals
) -> None:
    if screen.full:
        screen.show(_lines(flags, profile, screen))
    due = time.monotonic() + flags.delay
    while not (signals.received or profile.session.has_ended()):
        watched = [signals.fd, STDIN] if screen.keyboard.is_open else [signals.fd]
        ready = profile.sample(min(_COLLECT_SECONDS, due - time.monotonic()), watched)
        if signals.fd in ready:
            signals.clear_wakeup()
        keys = screen.keyboard.read().lower() if STDIN in ready else b""
        if b"q" in keys:
            return
        if b"z" in keys:
            profile.next_interval(zero=True)
        if time.monotonic() >= due:
            profile.catch_up()
            screen.show(_lines(flags, profile, screen))
            profile.next_interval(flags.zero)
            due = time.monotonic() + flags.delay


def _lines(flags: argparse.Namespace, profile: LiveProfile, screen: Screen) -> list[str]:
    rows = _DEFAULT_ROWS
    if height := screen.height:
        tables = max(1, sum(not event.is_dummy for event in profile.session.events))
        rows = max(1, (height - 1) // tables - _HEADER_LINES)
    return list(profile.lines(_describe_target(flags), flags.entries or rows, screen.full))


def _describe_target(flags: argparse.Namespace) -> str:
    for name, ids in (("target_pid", flags.pid), ("target_tid", flags.tid), ("CPU", flags.cpu)):
        if ids:
            return f"{name}: {','.join(map(str, ids))}"
    return f"all, {os.cpu_count()} CPUs"


def _recording_options(flags: argparse.Namespace) -> Options:
    options, configured = Options(), Options()
    config.load(configured)
    options.proc_map_timeout_ms = configured.proc_map_timeout_ms
    options.pids, options.tids, options.cpus = flags.pid, flags.tid, flags.cpu
    options.all_cpus = flags.all_cpus
    options.events = tuple(name for names in flags.event for name in names)
    options.frequency, options.period = flags.freq, flags.count
    cpus = len(flags.cpu) or os.cpu_count() or 1
    if not (flags.freq or flags.count) and cpus * DEFAULT_FREQUENCY > _SAMPLES_PER_SECOND:
        options.frequency = max(1, _SAMPLES_PER_SECOND // cpus)
    options.sample_cpu = True
    options.delay_ms = -1  # Sampling is ours to switch, and tracking goes on without it.
    options.namespaces = flags.namespaces
    options.ring_pages = flags.mmap_pages
    return options


def _parser() -> argparse.ArgumentParser:
    description = "Show what is running now, by object and symbol. Press q to quit."
    parser = new_parser("top", description, _EXAMPLES, sort="dso,symbol")
    add = parser.add_argument
    tasks, positive = _typed(values.task_list), _typed(lambda text: values.number(text, 1))
    add("--stdio", action="store_true", help="print one table after another, as plain text")
    add("-a", "--all-cpus", action="store_true", help="sample every CPU (the default)")
    add("-C", "--cpu", type=_typed(values.cpu_list), default=(), help="sample these CPUs: 0,2-3")
    add("-p", "--pid", type=tasks, default=(), help="sample these processes, until they exit")
    add("-t", "--tid", type=tasks, default=(), help="sample these threads, until they exit")
    add(
        "-e",
        "--event",
        type=_typed(values.event_list),
        action="append",
        default=[],
        help="the events to sample (default: cycles, or else cpu-clock)",
    )
    add_pace = parser.add_mutually_exclusive_group().add_argument
    add_pace(
        "-F",
        "--freq",
        type=_typed(values.frequency),
        metavar="HZ",
        help=f"samples a second on each CPU (default: {DEFAULT_FREQUENCY}, less on over 4 CPUs)",
    )
    add_pace(
        "-c", "--count", type=_typed(values.period), metavar="N", help="sample every Nth event"
    )
    add(
        "-m",
        "--mmap-pages",
        type=_typed(values.ring_pages),
        default=_RING_PAGES,
        metavar="SIZE",
        help=f"each CPU's buffer, in pages or with a unit (default: {_RING_PAGES})",
    )
    add("--namespaces", action="store_true", help="follow each task's namespaces")
    add(
        "-d",
        "--delay",
        type=_seconds,
        default=2,
        metavar="SECS",
        help="time between tables (default: 2)",
    )
    add("-E", "--entries", type=positive, metavar="N", help="show N rows (default: what fits)")
    add("-z", "--zero", action="store_true", help="start afresh after each table")
    add("--force", action="store_true", help="use a /tmp/perf-PID.map whoever owns it")
    return parser


def _typed(parse: Callable[[str], T]) -> Callable[[str], T]:
    """The recorder's parsers say what they expected; argparse would drop that."""

    def checked(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"expected {error}, not {text!r}") from None

    return checked


@_typed
def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise ValueError("a positive number of seconds")
