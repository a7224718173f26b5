"""One case from start to end, inside the namespaces made for it."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from perfconform.agent import (
    AgentError,
    cgroups,
    clocks,
    docker,
    events,
    hardware,
    kernel,
    kernel_frames,
    linux,
    procfs,
)
from perfconform.agent.actors import Actors
from perfconform.agent.allowance import Allowance
from perfconform.agent.hold import ScanHold
from perfconform.agent.job import Job
from perfconform.agent.machines import codes
from perfconform.agent.session import LiveSession, RecorderGoneError
from perfconform.agent.snapshots import Snapshots
from perfconform.agent.steps.base import perform
from perfconform.agent.steps.maps import hot_functions
from perfconform.agent.views import Viewer
from perfconform.evidence.conditions import NAMES_ROLES, STAGE, WORKLOAD, Options
from perfconform.evidence.events import with_addresses
from perfconform.evidence.hardware import Hardware
from perfconform.evidence.names import recording_name
from perfconform.evidence.schema import Act, Container, Evidence, KernelImage, View
from perfconform.evidence.series import Readings, Sampling, Tracing

PS = ["ps", "axH", "o", "pid,tid,stat,comm"]

_SETTINGS = {
    "PERF_CONFIG_NOSYSTEM": "1",
    # glibc fills fresh memory with 0x87, so a field that is never set is wrong every time.
    "MALLOC_PERTURB_": "120",
}


class Case:
    def __init__(self, job: Job, evidence: Evidence, snapshots: Snapshots, container: str) -> None:
        """`container` is the id of the one that this runs in."""
        self._job, self._evidence, self._container = job, evidence, container
        self._conditions, self._snapshots = job.conditions, snapshots
        self._workdir = evidence.stage
        self._actors = Actors(job, self._workdir)
        self._actors.steer = self._steer
        self._seen: dict[str, Any] = {}
        """Fields of the evidence."""
        self._hardware: list[Hardware] = []
        self._guests: list[KernelImage] = []
        self._sessions: list[LiveSession] = []

    def run(self) -> Evidence:
        conditions = self._conditions
        for options in conditions.record:
            events.require(options)
            if conditions.has_series:
                events.require_call_chain(options)
        tracing = events.tracing(event for options in conditions.record for event in options.events)
        if self._uses_cgroups:
            cgroups.mount()
        perform(self._actors, "before")
        tmpfs = f"{self._workdir}/out" if self._job.bystanders else self._workdir
        self._allowance = Allowance(tmpfs, self._job.max_output)
        self._sessions = [self._session(*numbered) for numbered in enumerate(conditions.record)]
        self._note(kernel_hidden=kernel.hides_addresses(conditions))
        self._survey()
        self._snapshot("before")
        if self._job.with_ps:
            self._run_ps()
        began, viewing = self._read_clocks(), 0
        try:
            with suppress(RecorderGoneError):
                self._record()
                self._note(sampling=self._sampling(began, tracing))
                shown = time.monotonic_ns()
                self._note(views=tuple(self._show()))
                viewing = time.monotonic_ns() - shown
        finally:
            self._allowance.enforce()  # without room, a step fails too, and says less
        self._survey()
        summaries = (session.summary() for session in self._sessions)
        return replace(
            self._evidence,
            **self._seen,
            hardware=tuple(self._hardware),
            guests=tuple(self._guests),
            programs=tuple(self._actors.programs.values()),
            acts=tuple(self._actors.acts),
            functions=tuple(self._actors.functions),
            sessions=tuple(summary for summary in summaries if summary),
            recorder_time=viewing + sum(s.awaited for s in self._sessions),
        )

    @property
    def _uses_cgroups(self) -> bool:
        asks = any("cgroup" in own or "all-cgroups" in own for own in self._conditions.record)
        return self._job.in_vm and (asks or self._conditions.joins_cgroups)

    def _read_clocks(self) -> Readings:
        return clocks.read_posix() | self._actors.perf_clock()

    def _sampling(self, began: Readings, tracing: Tracing) -> Sampling:
        return Sampling(
            began,
            self._read_clocks(),
            clocks.are_coarse(),
            kernel.sampling_limit("max_stack"),
            kernel.sampling_limit("max_sample_rate"),
            tracing,
            cgroups.ids() if self._uses_cgroups else {},
            kernel_frames.of_page_fault() if any(act.series for act in self._actors.acts) else (),
        )

    def _steer(self, command: str) -> None:
        for session in self._sessions:
            if command == "switch-output":
                session.switch_output()
            else:
                session.send(command)

    def _note(self, **seen: Any) -> None:
        self._seen |= seen

    def _survey(self) -> None:
        if self._job.with_survey and (now := hardware.survey()) not in self._hardware:
            self._hardware.append(now)

    def _snapshot(self, name: str, is_at_rest: bool = False) -> None:
        with_data = any(options.allows_data_maps for options in self._conditions.record)
        self._snapshots.take(name, self._processes(), with_data, is_at_rest)

    def _processes(self) -> list[int]:
        """All that there are, unless some have nothing to do with the scenario."""
        if not self._job.bystanders:
            return procfs.ids("/proc")
        living = {act.task.pid for act in self._actors.acts if act.role not in self._actors.exited}
        return sorted(set(procfs.descendants(os.getpid(), *living)))

    def _containers(self) -> Iterator[Container]:
        if self._container:
            yield docker.describe(self._job.engine_socket, self._container, STAGE, from_inside=True)
        for role, id in self._actors.containers.items():
            if role not in self._actors.exited:
                yield docker.describe(self._job.engine_socket, id, role)

    def _show(self) -> Iterator[View]:
        conditions, actors, recorder = self._conditions, self._actors, self._job.recorder
        for tool in (tool for tool in conditions.show if tool in recorder.features):
            viewer = Viewer(self._workdir, self._environment(), self._job.timeout, self._allowance)
            recording = f"{self._workdir}/out/{recording_name(0)}"
            pids = dict.fromkeys(actors.task(f.role).pid for f in hot_functions(actors))
            argv = recorder.tool_argv(tool, recording, pids, conditions.force)
            yield viewer.report(argv) if tool == "report" else viewer.top(argv, actors)

    def _run_ps(self) -> None:
        try:
            ps = subprocess.Popen(PS, stdout=subprocess.PIPE)
        except FileNotFoundError:
            raise AgentError("ps is not installed; it is in the package procps") from None
        header, *rows = map(os.fsdecode, ps.communicate()[0].splitlines(keepends=True))
        if self._job.bystanders:
            pids = {ps.pid, *self._processes()}
            rows = [row for row in rows if int(row.split()[0]) in pids]
        self._note(ps="".join([header, *rows]), ps_pid=ps.pid)

    def _session(self, index: int, options: Options) -> LiveSession:
        resolved = Options(tuple((f, self._resolve(f, value)) for f, value in options.pairs))
        session = LiveSession(index, self._workdir, resolved, self._job.timeout, self._allowance)
        if self._job.with_control:
            session.add_control()
        if self._conditions.unprivileged:
            session.permitted = kernel.permits_nobody(options)
        return session

    def _resolve(self, feature: str, value: str) -> str:
        """What the recorder is given for roles, and for values that depend on the machine."""
        if (feature, value) == ("frequency", "max"):
            return str(kernel.sampling_limit("max_sample_rate"))
        if feature == "mmap-pages" and not value.isdecimal():
            size = int(value[:-1]) * 1024 ** "BKMG".index(value[-1])
            return str(-(-size // os.sysconf("SC_PAGESIZE")))
        if feature == "event":
            return with_addresses(value)
        if feature in ("user-regs", "intr-regs") and (code := codes.CODES.get(os.uname().machine)):
            own = code.registers.for_x86
            return "" if own is None else ",".join(own.get(name, name) for name in value.split(","))
        if feature not in NAMES_ROLES:
            return value
        tasks = [self._actors.task(role) for role in value.split(",")]
        if feature == "guestmount":
            self._guests += [kernel.write_guest(f"{self._workdir}/guests", t.pid) for t in tasks]
            return f"{self._workdir}/guests"
        return ",".join(str(task.pid if feature == "pid" else task.tid) for task in tasks)

    def _environment(self) -> dict[str, str]:
        """The user's environment, with a home that holds nothing but the scenario's config."""
        home = f"{self._workdir}/home"
        os.makedirs(home, exist_ok=True)
        if self._conditions.perfconfig is not None:
            with open(f"{home}/.perfconfig", "w", errors="replace") as file:
                file.write(self._conditions.perfconfig)
                owner = linux.NOBODY - 1 if self._conditions.foreign_perfconfig else 0
                os.fchown(file.fileno(), owner, owner)
        inherited = {k: v for k, v in self._job.environment.items() if k[:11] != "PERF_CONFIG"}
        return inherited | _SETTINGS | {"HOME": home, "TMPDIR": home}

    def _record(self) -> None:
        conditions, actors, first = self._conditions, self._actors, self._sessions[0]
        for session in self._sessions:
            self._start(session)
        self._snapshot("live", is_at_rest=not self._job.orders["held"])
        if self._job.with_survey:
            pids = [summary.pid for each in self._sessions if (summary := each.summary())]
            self._note(commands=tuple(procfs.commands(*pids)))
        if self._job.orders["paused"]:
            first.pause()
            perform(actors, "paused")
            first.resume()
        perform(actors, "during")
        self._note(containers=tuple(self._containers()))
        # A recorder that is stopped by a signal outlives a workload that only showed it ready.
        usual = () if conditions.workload else self._job.recorder.stop_signals
        if name := conditions.stop or next(iter(usual), ""):
            self._stop(signal.Signals[name], asking_first=False)
        elif self._job.with_workload:
            self._end_workload()
            first.wait_for_end("when its workload did")
        else:
            takes_stop = not self._job.recorder.ignores_stop
            self._stop(signal.SIGINT, asking_first=self._job.with_control and takes_stop)

    def _stop(self, stop: signal.Signals, asking_first: bool) -> None:
        for session in self._sessions:
            if not (asking_first and session.ask_to_stop()):
                session.stop(stop)
        for session in self._sessions:
            session.wait_for_end("when it was told to stop" if asking_first else f"on {stop.name}")

    def _start(self, session: LiveSession) -> None:
        """Start a recorder, and return once it has scanned /proc and is recording."""
        conditions, actors = self._conditions, self._actors
        hold = ScanHold(map(actors.task, conditions.hold), actors.files.folder())
        began = time.monotonic_ns()
        session.start(
            self._job.recorder, self._workload(), self._environment(), conditions.unprivileged
        )
        signs = session.signs_of_readiness(self._job.recorder)
        by_control = self._job.with_control and not self._job.with_workload
        if self._job.with_workload:
            signs["start its workload"] = actors.replies
        elif by_control:
            signs["answer on its --control pipe"] = session.answers
            session.ask_for_answer()
        try:
            for what, sign in signs.items() if conditions.hold else ():
                session.wait_for(sign, what, unless=hold.is_reached)
            self._note(scan_held=(is_held := hold.is_reached()))
            hold.uncover()
            if is_held:
                perform(actors, "held")
        finally:
            hold.release()
        for what, sign in signs.items():
            session.wait_for(sign, what)
        if self._job.with_workload:
            actors.greet_workload(began)
        elif by_control:
            session.take_answer()
        session.ready = time.monotonic_ns()
        if not is_held:
            perform(actors, "held", phase="during")

    def _workload(self) -> list[str]:
        if not self._job.with_workload:
            return []
        if not self._conditions.workload_starts:
            return [f"{self._workdir}/no-such-workload"]
        performers = {order.performer for own in self._job.orders.values() for order in own}
        self._actors.expect(WORKLOAD)
        return self._actors.program(WORKLOAD, WORKLOAD, takes_steps=WORKLOAD in performers)

    def _end_workload(self) -> None:
        task, began = self._actors.task(WORKLOAD), time.monotonic_ns()
        self._actors.dismiss(WORKLOAD, self._conditions.workload_status)
        ended = time.monotonic_ns()
        self._actors.acts.append(Act("exit", WORKLOAD, WORKLOAD, "during", task, began, ended))
