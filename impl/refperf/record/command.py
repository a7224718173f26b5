"""`refperf record`: from the command line to the closing summary."""

import os
import sys
import time
from contextlib import closing

from refperf.errors import RefperfError, note, set_quiet, warn
from refperf.record import config, flags
from refperf.record.control import Control, Signals
from refperf.record.options import Options
from refperf.record.output import PipeOutput, is_pipe
from refperf.record.session import Session
from refperf.record.writer import Writer

# Rings are emptied this often even when quiet, so that a pipe's reader stays up to date and
# build ids are read while their processes live.
_DRAIN_SECONDS = 0.1


def main(argv: list[str]) -> int:
    options = _settle_options(argv)
    if options.help:
        print(flags.usage())
        return 0
    control = Control(options.control) if options.control is not None else None
    # A FIFO's reader may never come, so we wait for it while a signal can still end us.
    pipe = PipeOutput(options.output) if is_pipe(options.output) else None
    signals = Signals()
    try:
        # The events open first, so that a refusal leaves the previous recording where it is.
        with closing(Session(options)) as session:
            command_line = [os.path.abspath(sys.argv[0]), "record", *argv]
            with closing(Writer(options, session, command_line, pipe)) as writer:
                wakeups = _record(options, session, writer, signals, control)
            _summarize(options, writer, wakeups)
            status = session.workload.status if session.workload else None
    except OSError as error:
        raise RefperfError(f"cannot record: {error}") from None
    signals.pass_on()
    return status or 0


def _record(
    options: Options, session: Session, writer: Writer, signals: Signals, control: Control | None
) -> int:
    """Returns how often it woke up to write."""
    # A signal does not cut the scan short: half a census would mislead.
    with closing(session.synthesize()) as synthesized:
        for records in synthesized:
            writer.write_synthesized(records)
    wakeups = 0
    if not signals.received:
        session.start()
        wakeups = _follow(options.delay_ms, session, writer, signals, control)
    session.stop()
    writer.write_pass(session.drain() + session.lost_samples())
    writer.finish_round()
    return wakeups


def _follow(
    delay_ms: int, session: Session, writer: Writer, signals: Signals, control: Control | None
) -> int:
    if delay_ms:
        note("Events disabled")
    enable_at = time.monotonic() + delay_ms / 1000 if delay_ms > 0 else float("inf")
    wakeups, told_to_stop = 0, False
    while not (signals.received or told_to_stop or session.has_ended()):
        watched = [signals.fd, control.fd] if control and control.is_open else [signals.fd]
        ready = session.wait(min(_DRAIN_SECONDS, enable_at - time.monotonic()), watched)
        if records := session.drain():
            wakeups += 1
        writer.write_pass(records)
        if time.monotonic() >= enable_at:
            _obey("enable", session)
            enable_at = float("inf")
        if signals.fd in ready:
            signals.clear_wakeup()
        if control and control.fd in ready:
            for command in control.read():
                told_to_stop |= command == "stop"
                _obey(command, session)
                control.acknowledge()
    return wakeups


def _obey(command: str, session: Session) -> None:
    match command.split():
        case ["enable" | "disable" as verb]:
            session.set_sampling(verb == "enable")
            note(f"Events {verb}d")
        case ["enable" | "disable" as verb, name]:
            if session.set_sampling(verb == "enable", name):
                note(f"Event {name} {verb}d")
            else:
                warn(f"--control: there is no event {name!r}")
        case ["evlist", *_]:
            for event in session.events:
                note(event.name)
        case ["ping" | "stop"]:
            pass  # Neither asks anything of the session.
        case _:
            warn(f"--control: unknown command {command!r}")


def _settle_options(argv: list[str]) -> Options:
    options = Options()
    config.load(options)
    flags.parse(argv, options)
    set_quiet(options.quiet)
    if options.call_graph and options.call_graph_mode == "dwarf":
        options.data = True  # An unwinder reads tables from maps that are not executable.
    elif options.call_graph and options.call_graph_mode != "fp":
        warn(f"-g records frame pointers, not the configured {options.call_graph_mode!r}")
    return options


def _summarize(options: Options, writer: Writer, wakeups: int) -> None:
    if writer.tally.lost:
        warn(
            f"lost {writer.tally.lost} records; if a ring buffer was too small, "
            "give a larger -m, or sample less often"
        )
    summary = f"{_megabytes(writer.output.size)} {options.output} ({writer.tally.samples} samples)"
    if writer.compressor and writer.compressor.original_size:
        original = _megabytes(writer.compressor.original_size)
        summary += f", compressed (original {original}, ratio is {writer.compressor.ratio:.3f})"
    note(f"[ perf record: Woken up {max(wakeups, 1)} times to write data ]")
    note(f"[ perf record: Captured and wrote {summary} ]")


def _megabytes(size: int) -> str:
    return f"{size / (1 << 20):.3f} MB"
