"""`refperf record`: from the command line to the closing summary."""

import os
import select
import sys
import time
from collections.abc import Callable
from contextlib import closing

from refperf.errors import RefperfError, UsageError, note, set_quiet, tell, warn
from refperf.record import config, flags
from refperf.record.control import Control, Signals
from refperf.record.options import Options
from refperf.record.output import PipeOutput, StalledError, is_pipe
from refperf.record.parts import Parts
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
    signals = Signals(on_stop=pipe.stop_waiting if pipe else None)
    if options.switching:
        signals.allow_switching()
    try:
        # The events open first, so that a refusal leaves the previous recording where it is.
        with closing(Session(options)) as session:
            command_line = [os.path.abspath(sys.argv[0]), "record", *argv]
            recording = _Recording(options, session, signals, control)
            recording.run(lambda: Writer(options, session, command_line, pipe))
            status = session.workload.status if session.workload else None
    except StalledError as error:
        if select.select([], [2], [], 0)[1]:  # Standard error may lead to the same reader.
            tell(f"refperf: {error}")
        status = error.exit_status
    except OSError as error:
        raise RefperfError(f"cannot record: {error}") from None
    signals.pass_on()
    return status or 0


class _Recording:
    def __init__(
        self, options: Options, session: Session, signals: Signals, control: Control | None
    ) -> None:
        self._options, self._session = options, session
        self._signals, self._control = signals, control
        self._parts = Parts(options.output, options.switching) if options.switching else None
        self._has_started = self._told_to_stop = False
        self._enable_at = float("inf")
        self._wakeups = 0

    def run(self, new_writer: Callable[[], Writer]) -> None:
        """Write one file, or under --switch-output one after another."""
        goes_on = True
        while goes_on:
            with closing(new_writer()) as writer:
                goes_on = self._fill(writer)
            path = self._parts.name_finished() if self._parts else self._options.output
            if goes_on:
                note(f"[ perf record: Dump {path} ]")
            _summarize(path, writer, self._wakeups, is_last=not goes_on)

    def _fill(self, writer: Writer) -> bool:
        """Returns whether another file follows."""
        options, session = self._options, self._session
        if not self._has_started:
            session.track()
        writer.write_synthesized(session.describe_counters())
        if not options.tail_synthesis:
            self._describe_tasks(writer)
        goes_on = False
        if not self._signals.received:
            self._start()
            goes_on = self._follow(writer)
        if not goes_on:
            session.stop()
        writer.write_pass(session.drain_by_cpu(), b"" if goes_on else session.lost_samples())
        if options.tail_synthesis:
            self._describe_tasks(writer)
        writer.finish_round()
        return goes_on

    def _describe_tasks(self, writer: Writer) -> None:
        """A signal does not cut the scan short: half a census would mislead."""
        with closing(self._session.describe_tasks()) as synthesized:
            for records in synthesized:
                writer.write_synthesized(records)

    def _start(self) -> None:
        if self._has_started:
            return
        self._has_started = True
        self._session.start()
        if delay_ms := self._options.delay_ms:
            note("Events disabled")
            self._enable_at = time.monotonic() + delay_ms / 1000 if delay_ms > 0 else float("inf")

    def _follow(self, writer: Writer) -> bool:
        """Until the recording ends, or this file does. Returns whether it was only the file."""
        session, signals, control = self._session, self._signals, self._control
        while not (signals.received or self._told_to_stop or session.has_ended()):
            watched = [signals.fd, control.fd] if control and control.is_open else [signals.fd]
            ready = session.wait(min(_DRAIN_SECONDS, self._enable_at - time.monotonic()), watched)
            size = writer.size
            if not self._options.overwrite:
                records = session.drain_by_cpu()
                self._wakeups += any(records.values())
                writer.write_pass(records)
            if time.monotonic() >= self._enable_at:
                _obey("enable", session)
                self._enable_at = float("inf")
            if signals.fd in ready:
                signals.clear_wakeup()
            if control and control.fd in ready:
                for command in control.read():
                    self._told_to_stop |= command == "stop"
                    _obey(command, session)
                    control.acknowledge()
            # Synthesized records alone fill no file, or each would be full at once.
            grown_to = writer.size if writer.size > size else 0
            if self._parts and (signals.asked_to_switch or self._parts.is_due(grown_to)):
                signals.asked_to_switch = False
                return not self._told_to_stop
        return False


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
    options.tail_synthesis |= options.overwrite
    if options.directory and options.switching:
        raise UsageError("--threads and --switch-output cannot be used together")
    if (options.directory or options.switching) and is_pipe(options.output):
        flag = "--threads" if options.directory else "--switch-output"
        raise UsageError(f"{flag} writes several files, so it cannot write to a pipe")
    if options.overwrite and options.switching and options.switching.size:
        raise UsageError("under --overwrite no file grows: give --switch-output a time, or nothing")
    if options.call_graph and options.call_graph_mode == "dwarf":
        options.data = True  # An unwinder reads tables from maps that are not executable.
    elif options.call_graph and options.call_graph_mode != "fp":
        warn(f"-g records frame pointers, not the configured {options.call_graph_mode!r}")
    return options


def _summarize(path: str, writer: Writer, wakeups: int, is_last: bool) -> None:
    if writer.tally.lost:
        warn(
            f"lost {writer.tally.lost} records; if a ring buffer was too small, "
            "give a larger -m, or sample less often"
        )
    if not is_last:
        return
    summary = f"{_megabytes(writer.size)} {path} ({writer.tally.samples} samples)"
    if writer.compressor and writer.compressor.original_size:
        original = _megabytes(writer.compressor.original_size)
        summary += f", compressed (original {original}, ratio is {writer.compressor.ratio:.3f})"
    note(f"[ perf record: Woken up {max(wakeups, 1)} times to write data ]")
    note(f"[ perf record: Captured and wrote {summary} ]")


def _megabytes(size: int) -> str:
    return f"{size / (1 << 20):.3f} MB"
