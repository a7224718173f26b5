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
                recorder = _Recorder(options, session, writer, signals, control)
                recorder.run()
            _summarize(options, writer, recorder.wakeups)
            status = session.workload.status if session.workload else None
    except OSError as error:
        raise RefperfError(f"cannot record: {error}") from None
    signals.pass_on()
    return status or 0


class _Recorder:
    def __init__(
        self,
        options: Options,
        session: Session,
        writer: Writer,
        signals: Signals,
        control: Control | None,
    ) -> None:
        self._delay_ms = options.delay_ms
        self._session = session
        self._writer = writer
        self._signals = signals
        self._control = control
        self._told_to_stop = False
        self.wakeups = 0

    def run(self) -> None:
        session, writer = self._session, self._writer
        # A signal does not cut the scan short: half a census would mislead.
        with closing(session.synthesize()) as synthesized:
            for records in synthesized:
                writer.write_synthesized(records)
        if not self._signals.received:
            session.start()
            self._follow()
        session.stop()
        writer.write_pass(session.drain() + session.lost_samples())
        writer.finish_round()

    def _follow(self) -> None:
        session, signals, control = self._session, self._signals, self._control
        if self._delay_ms:
            note("Events disabled")
        enable_at = time.monotonic() + self._delay_ms / 1000 if self._delay_ms > 0 else float("inf")
        while not (signals.received or self._told_to_stop or session.has_ended()):
            watched = [signals.fd, control.fd] if control and control.is_open else [signals.fd]
            ready = session.wait(min(_DRAIN_SECONDS, enable_at - time.monotonic()), watched)
            if records := session.drain():
                self.wakeups += 1
            self._writer.write_pass(records)
            if time.monotonic() >= enable_at:
                self._obey("enable")
                enable_at = float("inf")
            if signals.fd in ready:
                signals.clear_wakeup()
            if control and control.fd in ready:
                for command in control.read():
                    self._obey(command)
                    control.acknowledge()

    def _obey(self, command: str) -> None:
        match command.split():
            case ["enable" | "disable" as verb]:
                self._session.set_sampling(verb == "enable")
                note(f"Events {verb}d")
            case ["enable" | "disable" as verb, name]:
                if self._session.set_sampling(verb == "enable", name):
                    note(f"Event {name} {verb}d")
                else:
                    warn(f"--control: there is no event {name!r}")
            case ["evlist", *_]:
                for event in self._session.events:
                    note(event.name)
            case ["stop"]:
                self._told_to_stop = True
            case ["ping"]:
                pass
            case _:
                warn(f"--control: unknown command {command!r}")


def _settle_options(argv: list[str]) -> Options:
    options = Options()
    config.load(options)
    flags.parse(argv, options)
    set_quiet(options.quiet)
    if options.call_graph and options.call_graph_mode != "fp":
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
