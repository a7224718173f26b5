"""Starting, steering and stopping one recorder."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from perfconform.agent import AgentError, linux, procfs, waiting
from perfconform.agent.actors import make_pipe, readable
from perfconform.agent.allowance import Allowance
from perfconform.agent.recorder import Recorder
from perfconform.evidence.conditions import Options
from perfconform.evidence.names import log_name, parts_of, recording_name
from perfconform.evidence.schema import Session

Sign = int | Callable[[], bool]
"""What is awaited: a file that becomes readable, or else a condition."""

_ANSWER_SECONDS = 1
"""A recorder may read `stop` and say nothing. One that is merely slow gets SIGINT as well."""


class RecorderGoneError(Exception):
    """The recorder ended or hung before it did what was awaited. Its `Session` says which."""


def start_program(argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(argv, start_new_session=True, **options)
    except OSError as error:
        raise AgentError(f"cannot start {argv[0]}: {error.strerror}") from None


def _states(pids: Sequence[int]) -> list[str]:
    """Of their threads, as ps spells them."""
    tasks = [(pid, tid) for pid in pids for tid in procfs.ids(f"/proc/{pid}/task")]
    return [found[1][0] for task in tasks if (found := procfs.stat(*task))]


class LiveSession:
    def __init__(
        self, index: int, workdir: str, options: Options, timeout: float, allowance: Allowance
    ) -> None:
        self._index, self._workdir, self._options, self._timeout = index, workdir, options, timeout
        self._allowance = allowance
        self._trouble, self._stopped_by = "", 0
        self._argv: list[str] = []
        self._design: tuple[str, ...] = ()
        self._process: subprocess.Popen[bytes] | None = None
        self._drain: subprocess.Popen[bytes] | None = None
        self.permitted = True
        self.started = self.ready = self.awaited = 0

    def add_control(self) -> None:
        commands, answers = (f"{self._workdir}/{name}-{self._index}" for name in ("control", "ack"))
        self._commands, self.answers = make_pipe(commands), make_pipe(answers)
        self._options = Options((*self._options.pairs, ("control", f"fifo:{commands},{answers}")))

    def start(
        self,
        recorder: Recorder,
        workload: Sequence[str],
        environment: Mapping[str, str],
        unprivileged: bool,
    ) -> None:
        path = f"{self._workdir}/out/{recording_name(self._index)}"
        piped = "pipe" in self._options
        self._argv = recorder.argv(self._options, "-" if piped else path, workload)
        self._design = recorder.design
        self.started = time.monotonic_ns()
        with open(f"{self._workdir}/out/{log_name(self._index)}", "wb") as log:
            self._process = start_program(
                self._argv,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                env=environment,
                preexec_fn=linux.become_nobody if unprivileged else None,
            )
        self._end = linux.pidfd_open(self._process.pid)
        self.awaited += time.monotonic_ns() - self.started  # its exec
        if piped:
            with open(path, "wb") as file:
                self._drain = subprocess.Popen(["cat"], stdin=self._process.stdout, stdout=file)

    def ask_for_answer(self) -> None:
        """Send the one control command that every perf knows, and that changes nothing here."""
        os.write(self._commands, b"enable\n")

    def send(self, command: str) -> None:
        os.write(self._commands, f"{command}\n".encode())
        self.take_answer()

    def switch_output(self) -> None:
        """Return once it has finished one file, and described the tasks in the next."""

        def finished() -> set[str]:
            parts = parts_of(self._index, os.listdir(f"{self._workdir}/out"))
            return set(parts) - {recording_name(self._index)}

        before = finished()
        self._signal(signal.SIGUSR2, outermost=True)
        self.wait_for(lambda: finished() > before, "start a new file on SIGUSR2")
        self.send("enable")

    def take_answer(self) -> None:
        self.wait_for(self.answers, "answer on its --control pipe")
        os.read(self.answers, 64)

    def signs_of_readiness(self, recorder: Recorder) -> dict[str, Sign]:
        """Those that its profile gives, each under the words for what is awaited."""
        if recorder.ready_line:
            return {f"print /{recorder.ready_line}/": partial(self._printed, recorder.ready_line)}
        return {"open its events": self._rests_with_events} if recorder.ready_with_events else {}

    def _printed(self, pattern: str) -> bool:
        log = procfs.read(f"{self._workdir}/out/{log_name(self._index)}")
        return re.search(pattern, log, re.MULTILINE) is not None

    def _rests_with_events(self) -> bool:
        """Events are opened one by one, and then enabled. All that is over once it sleeps."""
        pids = procfs.samplers(self._process.pid) if self._process else []
        return bool(pids) and set(_states(pids)) == {"S"}

    def wait_for(self, sign: Sign, what: str, unless: Callable[[], bool] | None = None) -> None:
        condition = partial(readable, sign) if isinstance(sign, int) else sign
        is_met = False

        def is_over() -> bool:
            nonlocal is_met
            has_ended = self._has_ended()  # asked first: it may do what is awaited, and then end
            self._allowance.enforce()
            is_met = condition() or bool(unless and unless())
            return is_met or has_ended

        files = (sign, self._end) if isinstance(sign, int) and not unless else ()
        self._await(is_over, self._timeout, files)
        if not is_met:
            within = "" if self._has_ended() else f" within {self._timeout:.0f} s"
            self._trouble = f"{what}{within}"
            raise RecorderGoneError

    def _await(
        self, is_over: Callable[[], bool], seconds: float, files: Sequence[int] = ()
    ) -> bool:
        """The wait counts as the recorder's own time."""
        began = time.monotonic_ns()
        in_time = waiting.until(is_over, seconds, files)
        self.awaited += time.monotonic_ns() - began
        return in_time

    def pause(self) -> None:
        pids = self._signal(signal.SIGSTOP)
        self.wait_for(lambda: set(_states(pids)) <= set("TtZ"), "stop on SIGSTOP")

    def resume(self) -> None:
        """Continue the recorder, and return once it has been round its loop and drained."""
        self._signal(signal.SIGCONT)
        for _ in range(3):
            self.send("enable")

    def ask_to_stop(self) -> bool:
        """Whether it takes `stop`, which unlike a signal leaves a wrapper script a status of 0."""
        os.write(self._commands, b"stop\n")
        self._await(lambda: not readable(self._commands) or self._has_ended(), self._timeout)
        files = self.answers, self._end
        return self._await(lambda: any(map(readable, files)), _ANSWER_SECONDS, files)

    def stop(self, signal_number: int) -> None:
        self._stopped_by = signal_number
        self._signal(signal_number, outermost=True)

    def wait_for_end(self, after: str) -> None:
        self.wait_for(self._end, f"end {after}")
        if self._drain is not None:
            waiting.until(lambda: self._drain is None or self._drain.poll() is not None, 5)

    def _has_ended(self) -> bool:
        return self._process is None or self._process.poll() is not None

    def _signal(self, number: int, outermost: bool = False) -> list[int]:
        """Signal the processes that hold the events, and so spare a wrapper script around them."""
        if self._process is None or self._has_ended():
            return []
        pids = procfs.samplers(self._process.pid) or [self._process.pid]
        for pid in pids[:1] if outermost else pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        return pids

    def summary(self) -> Session | None:
        if self._process is None:
            return None
        return Session(
            tuple(self._argv),
            self._options.pairs,
            self._process.pid,
            self._process.poll(),
            self._stopped_by,
            self._trouble,
            self.permitted,
            self.started,
            self.ready,
            design=self._design,
        )
