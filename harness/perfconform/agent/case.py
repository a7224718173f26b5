"""Playing one scenario from start to end, inside the namespaces made for it."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from perfconform.agent import StagingError, engine, kernel, linux, procfs
from perfconform.agent.actors import Cast
from perfconform.agent.hold import ScanHold
from perfconform.agent.job import Job
from perfconform.agent.session import LiveSession, RecorderGoneError, recording_name
from perfconform.agent.views import Viewer
from perfconform.evidence.schema import Act, Container, Evidence, KernelImage, Snapshot, View
from perfconform.recorders.scenarios import model
from perfconform.recorders.scenarios.flags import NAMES_ROLES, Options
from perfconform.recorders.scenarios.model import STAGE, WORKLOAD

PS = ["ps", "axH", "o", "pid,tid,stat,comm"]

_BURST_MILLISECONDS = 25

_SETTINGS = {
    "PERF_CONFIG_NOSYSTEM": "1",
    # glibc fills fresh memory with 0x87, so a field that is never set is wrong every time.
    "MALLOC_PERTURB_": "120",
}


class Play:
    def __init__(self, job: Job, evidence: Evidence, container: str = "") -> None:
        """`container` is the id of the one that this runs in."""
        self._job, self._evidence, self._container = job, evidence, container
        self._scenario = job.scenario.as_staged(bool(job.engine_socket))
        self._stage = evidence.stage
        self._cast = Cast(self._stage, job.patience, job.in_vm, job.engine_socket)
        self._guests: list[KernelImage] = []
        self._sessions: list[LiveSession] = []
        self._with_workload = bool(job.scenario.workload) or "control" not in job.recorder.features

    def run(self) -> Evidence:
        scenario = self._scenario
        for options in scenario.record:
            kernel.require_features(options)
        self._cast.perform(scenario.before, "before")
        self._sessions = [self._session(*numbered) for numbered in enumerate(scenario.record)]
        self._note(kernel_hidden=kernel.hides_addresses(scenario.unprivileged))
        self._note(before=self._snapshot())
        if scenario.needs_engine or any(rule.startswith("census.") for rule in scenario.rules):
            self._run_ps()
        with suppress(RecorderGoneError):
            self._record()
            self._note(views=tuple(self._show()))
        summaries = (session.summary() for session in self._sessions)
        return replace(
            self._evidence,
            guests=tuple(self._guests),
            acts=tuple(self._cast.acts),
            functions=tuple(self._cast.functions),
            sessions=tuple(summary for summary in summaries if summary),
        )

    def _note(self, **seen: object) -> None:
        self._evidence = replace(self._evidence, **seen)  # type: ignore[arg-type]

    def _snapshot(self) -> Snapshot:
        with_data = any("data" in options for options in self._scenario.record)
        return procfs.snapshot(self._processes(), with_data)

    def _processes(self) -> list[int]:
        """All that there are, unless some have nothing to do with the scenario."""
        if not self._job.bystanders:
            return procfs.ids("/proc")
        exited = {act.role for act in self._cast.acts if act.verb == "exit"}
        actors = {act.task.pid for act in self._cast.acts if act.role not in exited}
        return sorted(set(procfs.descendants(os.getpid(), *actors)))

    def _containers(self) -> Iterator[Container]:
        if self._container:
            yield engine.describe(self._job.engine_socket, self._container, STAGE, from_inside=True)
        steps = self._scenario.steps
        for step in steps:
            if isinstance(step, model.Container) and model.Exit(step.role) not in steps:
                yield self._cast.containers.describe(step.role)

    def _show(self) -> Iterator[View]:
        scenario, cast, recorder = self._scenario, self._cast, self._job.recorder
        roles = dict.fromkeys(code.role for code in scenario.code)

        def keep_busy() -> None:
            for role in roles:
                cast.spin(role, _BURST_MILLISECONDS)

        for tool in (tool for tool in scenario.show if tool in recorder.features):
            viewer = Viewer(self._stage, self._environment(), self._job.patience)
            recording = f"{self._stage}/out/{recording_name(0)}"
            pids = dict.fromkeys(cast.task(role).pid for role in roles)
            argv = recorder.tool_argv(tool, recording, pids, scenario.force)
            if tool == "report":
                yield viewer.report(argv)
            else:
                yield viewer.top(argv, keep_busy, [code.functions[0] for code in scenario.code])

    def _run_ps(self) -> None:
        try:
            ps = subprocess.Popen(PS, stdout=subprocess.PIPE)
        except FileNotFoundError:
            raise StagingError("ps is not installed; it is in the package procps") from None
        header, *rows = map(os.fsdecode, ps.communicate()[0].splitlines(keepends=True))
        if self._job.bystanders:
            pids = {ps.pid, *self._processes()}
            rows = [row for row in rows if int(row.split()[0]) in pids]
        self._note(ps="".join([header, *rows]), ps_pid=ps.pid)

    def _session(self, index: int, options: Options) -> LiveSession:
        pairs = self._job.recorder.with_defaults(options, self._scenario).pairs
        resolved = Options(tuple((f, self._resolve(f, value)) for f, value in pairs))
        session = LiveSession(index, self._stage, resolved, self._job.patience)
        if self._scenario.needs_control or not self._with_workload:
            session.add_control()
        if self._scenario.unprivileged:
            session.permitted = kernel.permits_nobody(options)
        return session

    def _resolve(self, feature: str, value: str) -> str:
        """Replace roles by what the recorder is to be given."""
        if feature not in NAMES_ROLES:
            return value
        tasks = [self._cast.task(role) for role in value.split(",")]
        if feature == "guestmount":
            self._guests += [kernel.write_guest(f"{self._stage}/guests", t.pid) for t in tasks]
            return f"{self._stage}/guests"
        return ",".join(str(task.pid if feature == "pid" else task.tid) for task in tasks)

    def _environment(self) -> dict[str, str]:
        """The user's environment, with a home that holds nothing but the scenario's config."""
        home = f"{self._stage}/home"
        os.makedirs(home, exist_ok=True)
        if self._scenario.perfconfig is not None:
            with open(f"{home}/.perfconfig", "w", errors="replace") as file:
                file.write(self._scenario.perfconfig)
                owner = linux.NOBODY - 1 if self._scenario.foreign_perfconfig else 0
                os.fchown(file.fileno(), owner, owner)
        inherited = {k: v for k, v in self._job.environment.items() if k[:11] != "PERF_CONFIG"}
        return inherited | _SETTINGS | {"HOME": home, "TMPDIR": home}

    def _record(self) -> None:
        scenario, cast, first = self._scenario, self._cast, self._sessions[0]
        for session in self._sessions:
            self._start(session)
        self._note(live=self._snapshot())
        if scenario.paused:
            first.pause()
            cast.perform(scenario.paused, "paused")
            first.resume()
        cast.perform(scenario.during, "during")
        self._note(containers=tuple(self._containers()))
        if self._with_workload and not scenario.stop:
            self._end_workload()
            first.wait_for_end("when its workload did")
            return
        stop = signal.Signals[scenario.stop or "SIGINT"]
        for session in self._sessions:
            if scenario.stop or not session.ask_to_stop():
                session.stop(stop)
        for session in self._sessions:
            session.wait_for_end(f"on {stop.name}" if scenario.stop else "when it was told to stop")

    def _start(self, session: LiveSession) -> None:
        """Start a recorder, and return once it has scanned /proc and is recording."""
        scenario, cast = self._scenario, self._cast
        hold = ScanHold(map(cast.task, scenario.hold), cast.props.folder())
        began = time.monotonic_ns()
        session.start(
            self._job.recorder, self._workload(), self._environment(), scenario.unprivileged
        )
        if self._with_workload:
            is_ready, what = cast.has_reply, "start its workload"
        else:
            is_ready, what = session.has_answered, "answer on its --control pipe"
            session.ask_for_answer()
        try:
            session.wait_for(lambda: is_ready() or hold.is_reached(), what)
            self._note(scan_held=hold.is_reached())
            hold.uncover()
            if self._evidence.scan_held:
                cast.perform(scenario.held, "held")
        finally:
            hold.release()
        session.wait_for(is_ready, what)
        if self._with_workload:
            cast.greet_workload(began)
        else:
            session.take_answer()
        if not self._evidence.scan_held:
            cast.perform(scenario.held, "during")

    def _workload(self) -> list[str]:
        if not self._with_workload:
            return []
        if not self._scenario.workload_starts:
            return [f"{self._stage}/no-such-workload"]
        return self._cast.workload_command(
            takes_steps=any(step.performer == WORKLOAD for step in self._scenario.steps)
        )

    def _end_workload(self) -> None:
        task, began = self._cast.task(WORKLOAD), time.monotonic_ns()
        self._cast.dismiss(WORKLOAD, self._scenario.workload_status)
        ended = time.monotonic_ns()
        self._cast.acts.append(Act("exit", WORKLOAD, WORKLOAD, "during", task, began, ended))
