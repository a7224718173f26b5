"""Carrying out assignments: one target at a time, started once, and a bundle for each case."""

import shutil
from collections import Counter
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path

from perfconform.common.errors import HarnessError, UsageError
from perfconform.evidence import bundle
from perfconform.evidence.bundle import Bundle, Manifest
from perfconform.recorders.judge import judge, not_judged
from perfconform.recorders.runner.plan import Plan, PlannedCase, is_perf, label
from perfconform.recorders.runner.resolve import Resolved, lineup
from perfconform.results.result import Case, Outcome, Result

_HANGS_TOLERATED = 2
"""After this many hangs in a row, a recorder's other scenarios are not waited for."""


class CaseRunner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._running = ExitStack()
        self._kernel = ""
        self._lineup: Resolved | None = None
        self._breakdown = ""
        self._collected: set[Path] = set()
        self._hangs: Counter[str] = Counter()

    def close(self) -> None:
        self._running.close()

    def take_notice(self) -> str:
        """What the current target has to tell the user, once."""
        if self._lineup is None:
            return ""
        notice, self._lineup.target.notice = self._lineup.target.notice, ""
        return notice

    def run(self, assignment: PlannedCase) -> list[Result]:
        self._move_to(assignment.kernel)
        if self._lineup and assignment.recorder not in self._lineup.recorders:
            return []
        try:
            if reason := self._why_skipped(assignment):
                return self.not_run(assignment, Outcome.SKIP, reason)
            own = self._bundle(assignment)
        except HarnessError as error:
            return self.not_run(assignment, Outcome.ERROR, str(error))
        return judge(own, self._plan.out, self._reference(assignment))

    def not_run(self, assignment: PlannedCase, outcome: Outcome, reason: str) -> list[Result]:
        recorder = self._lineup.recorders.get(assignment.recorder) if self._lineup else None
        case = Case(
            target=label(assignment.kernel, self._plan.kernels),
            kernel=self._lineup.target.release if self._lineup else "",
            implementation=recorder.name if recorder else Path(assignment.recorder).name,
            version=recorder.version if recorder else "",
            scenario=assignment.scenario.name,
            rerun=self._plan.rerun(assignment),
        )
        return not_judged(case, assignment.scenario, outcome, reason)

    def _move_to(self, kernel: str) -> None:
        if kernel == self._kernel:
            return
        self.close()
        self._kernel, self._lineup, self._breakdown = kernel, None, ""
        self._hangs.clear()
        try:
            self._lineup = lineup(self._plan, kernel)
            self._running.enter_context(self._lineup.target)
        except (HarnessError, UsageError) as error:
            self._breakdown = str(error)

    def _ready(self) -> Resolved:
        """A target that broke down is not started again: its console log is the evidence."""
        if self._breakdown or self._lineup is None:
            raise HarnessError(self._breakdown)
        return self._lineup

    def _why_skipped(self, assignment: PlannedCase) -> str:
        ready = self._ready()
        recorder = ready.recorders[assignment.recorder]
        if assignment.scenario.needs_vm and not ready.target.in_vm:
            return "it sets a sysctl or loads a module, which is done only in a VM"
        if missing := recorder.missing(assignment.scenario):
            return f"{recorder.name} does not support: {', '.join(missing)}"
        return ""

    def _reference(self, assignment: PlannedCase) -> Bundle | None:
        perf = self._plan.reference
        if perf is None or is_perf(assignment.recorder) or perf not in self._ready().recorders:
            return None
        counterpart = PlannedCase(assignment.kernel, perf, assignment.scenario)
        try:
            return None if self._why_skipped(counterpart) else self._bundle(counterpart)
        except HarnessError:
            return None  # perf's own assignment reports it

    def _bundle(self, assignment: PlannedCase) -> Bundle:
        path = self._plan.bundle_path(assignment)
        if path in self._collected:
            return bundle.open_bundle(path)
        if self._hangs[assignment.recorder] >= _HANGS_TOLERATED:
            raise HarnessError(
                f"not run: the recorder hung in {_HANGS_TOLERATED} scenarios in a row"
            )
        self._collect(assignment, path)
        self._collected.add(path)
        collected = bundle.open_bundle(path)
        hung = any(session.status is None for session in collected.evidence.sessions)
        self._hangs[assignment.recorder] = self._hangs[assignment.recorder] + 1 if hung else 0
        return collected

    def _collect(self, assignment: PlannedCase, path: Path) -> None:
        ready = self._ready()
        recorder = ready.recorders[assignment.recorder]
        versions = {"perfconform": metadata.version("perfconform"), "recorder": recorder.origin}
        manifest = Manifest(
            target=label(assignment.kernel, self._plan.kernels),
            implementation=recorder.name,
            version=recorder.version,
            scenario=assignment.scenario.name,
            rerun=self._plan.rerun(assignment),
            host_data=not ready.target.in_vm,
            versions={k: v for k, v in (versions | ready.target.versions).items() if v},
        )
        partial = path.with_name(f".{path.name}.partial")
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(partial, ignore_errors=True)
        try:
            ready.target.collect(assignment.scenario, recorder, partial, self._plan.patience)
            bundle.seal(partial, manifest, assignment.scenario)
            shutil.rmtree(path, ignore_errors=True)
            partial.rename(path)
        except HarnessError as error:
            self._breakdown = f"during {assignment.scenario.name} with {recorder.name}: {error}"
            self.close()
            raise HarnessError(self._breakdown) from None
        finally:
            shutil.rmtree(partial, ignore_errors=True)
