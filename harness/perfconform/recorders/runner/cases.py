"""Running cases: one target at a time, started once, and a bundle for each case."""

import shutil
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from importlib import metadata
from itertools import dropwhile
from pathlib import Path

from perfconform.agent.job import Job
from perfconform.common import room, written
from perfconform.common.errors import HarnessError, UsageError
from perfconform.evidence import bundle
from perfconform.evidence.bundle import Bundle, Manifest
from perfconform.recorders.judge import judge, not_judged
from perfconform.recorders.runner.fitting import Fit, fit
from perfconform.recorders.runner.jobs import job_for
from perfconform.recorders.runner.plan import Plan, PlannedCase, is_perf
from perfconform.recorders.runner.resolve import Resolved, resolve
from perfconform.recorders.runner.trials import Trials, refusal
from perfconform.recorders.scenarios import flags
from perfconform.recorders.scenarios.model import Scenario
from perfconform.results.result import Case, Outcome, Result

NOT_RUN = "not run: "
"""How the reason starts, once a recorder has been given up."""

_ONLY_IN_A_VM = "it sets a sysctl, loads a module or makes a cgroup, which is done only in a VM"

_HANGS_TOLERATED = 2
"""After this many hangs in a row, a recorder's other scenarios are not waited for."""


class CaseRunner:
    def __init__(self, plan: Plan, in_order: bool = False) -> None:
        """`in_order` promises all cases of a target in the plan's order. It then works ahead."""
        self.plan, self._in_order = plan, in_order
        self._running = ExitStack()
        self._place = "", 0
        self._resolved: Resolved | None = None
        self._breakdown = ""
        self._collected: set[Path] = set()
        self._hangs: Counter[str] = Counter()
        self._trials: dict[str, Trials] = {}

    def close(self) -> None:
        self._running.close()

    def take_notice(self) -> str:
        """What the current target has to tell the user, once."""
        if self._resolved is None:
            return ""
        notice, self._resolved.target.notice = self._resolved.target.notice, ""
        return notice

    def run(self, planned: PlannedCase) -> list[Result]:
        self._move_to(planned)
        if self._resolved and planned.recorder not in self._resolved.recorders:
            return []
        try:
            own = self._fitted_bundle(planned)
        except HarnessError as error:
            return self.not_run(planned, Outcome.ERROR, str(error))
        if own is None:
            missing = self._fit(planned).missing
            reason = "; ".join(dict.fromkeys(missing.values()))
            return self.not_run(planned, Outcome.SKIP, reason, tuple(map(flags.title, missing)))
        return judge(own, self.plan.out, self._reference(planned))

    def lacks(self, planned: PlannedCase) -> list[str]:
        """What is known to keep a case from running. Raises HarnessError without a target."""
        self._move_to(planned)
        return list(self._target_lacks(planned) | self._fit_to_recorder(planned).missing)

    def discard(self, planned: PlannedCase) -> None:
        """Remove a case's bundle, so that it is recorded anew if it is run again."""
        self._collected.discard(self.plan.bundle_path(planned))
        shutil.rmtree(self.plan.bundle_path(planned), ignore_errors=True)

    def forget_hangs(self) -> None:
        self._hangs.clear()

    def not_run(
        self, planned: PlannedCase, outcome: Outcome, reason: str, lacks: tuple[str, ...] = ()
    ) -> list[Result]:
        recorder = self._resolved.recorders.get(planned.recorder) if self._resolved else None
        case = Case(
            target=self.plan.kernel_labels[planned.kernel],
            kernel=self._resolved.target.release if self._resolved else "",
            implementation=recorder.name if recorder else Path(planned.recorder).name,
            version=recorder.version if recorder else "",
            scenario=planned.scenario.name,
            rerun=self.plan.rerun(planned),
            lacks=lacks,
        )
        return not_judged(case, planned.scenario, outcome, reason)

    def _move_to(self, planned: PlannedCase) -> None:
        kernel, guest = planned.kernel, self.plan.guest(planned)
        if (kernel, guest) == self._place:
            return
        self.close()
        self._place, self._resolved, self._breakdown = (kernel, guest), None, ""
        self._hangs.clear()
        self._trials.clear()
        try:
            self._resolved = resolve(self.plan, kernel, guest=guest)
            self._running.enter_context(self._resolved.target)
        except (HarnessError, UsageError) as error:
            self._breakdown = str(error)

    def _ready(self) -> Resolved:
        """A target that broke down is not started again: its console log is the evidence."""
        if self._breakdown or self._resolved is None:
            raise HarnessError(self._breakdown)
        return self._resolved

    def _fit(self, planned: PlannedCase) -> Fit:
        missing = self._target_lacks(planned)
        return Fit(missing, {}) if missing else self._fit_to_recorder(planned)

    def _target_lacks(self, planned: PlannedCase) -> dict[str, str]:
        lacks_vm = not self._ready().target.in_vm and planned.scenario.needs_vm
        return {"a VM": _ONLY_IN_A_VM} if lacks_vm else {}

    def _fit_to_recorder(self, planned: PlannedCase) -> Fit:
        recorder, scenario = self._ready().recorders[planned.recorder], planned.scenario
        return fit(scenario, recorder, self._trials_of(planned).refused(scenario))

    def _fitted_bundle(self, planned: PlannedCase) -> Bundle | None:
        """Recorded again for as long as it turns out to refuse flags. None if it needs those."""
        while not self._fit(planned).missing:
            own = self._bundle(planned)
            if not (refusal(own) and self._trials_of(planned).explain_refusal(planned.scenario)):
                return own
            self.discard(planned)
        return None

    def _trials_of(self, planned: PlannedCase) -> Trials:
        trials = Trials(self._ready().recorders[planned.recorder], partial(self._try, planned))
        return self._trials.setdefault(planned.recorder, trials)

    def _try(self, planned: PlannedCase, trial: Scenario) -> str:
        attempt = replace(planned, scenario=trial)
        if self._fit(attempt).missing:
            return ""
        tried = self._bundle(attempt)
        try:
            return refusal(tried)
        finally:
            self.discard(attempt)

    def _counterpart(self, planned: PlannedCase) -> PlannedCase | None:
        perf = self.plan.reference
        if perf is None or is_perf(planned.recorder) or perf not in self._ready().recorders:
            return None
        return replace(planned, recorder=perf)

    def _reference(self, planned: PlannedCase) -> Bundle | None:
        try:
            counterpart = self._counterpart(planned)
            return self._fitted_bundle(counterpart) if counterpart else None
        except HarnessError:
            return None  # perf's own case reports it

    def _bundle(self, planned: PlannedCase) -> Bundle:
        path = self.plan.bundle_path(planned)
        if path in self._collected:
            return bundle.open_bundle(path)
        if self._hangs[planned.recorder] >= _HANGS_TOLERATED:
            raise HarnessError(
                f"{NOT_RUN}the recorder hung in {_HANGS_TOLERATED} scenarios in a row"
            )
        self._collect(planned, path)
        self._collected.add(path)
        collected = bundle.open_bundle(path)
        hung = any(session.status is None for session in collected.evidence.sessions)
        self._hangs[planned.recorder] = self._hangs[planned.recorder] + 1 if hung else 0
        return collected

    def _begin_next(self, last: PlannedCase) -> None:
        """Have the target go straight on to the next case, while this one is judged."""

        def is_recorded(case: PlannedCase) -> bool:
            return (
                (case.kernel, self.plan.guest(case)) == self._place
                and case.recorder in self._ready().recorders
                and self._hangs[case.recorder] < _HANGS_TOLERATED
                and not self._fit(case).missing
            )

        later = dropwhile(lambda case: case.scenario is not last.scenario, self.plan.cases())
        for own in filter(is_recorded, later):
            for case in filter(None, (own, self._counterpart(own))):
                is_new = case != last and self.plan.bundle_path(case) not in self._collected
                if is_new and is_recorded(case):
                    with suppress(HarnessError):  # it is tried again when its turn comes
                        self._ready().target.begin(self._job(case))
                    return

    def _job(self, planned: PlannedCase) -> Job:
        ready, plan = self._ready(), self.plan
        recorder, dropped = ready.recorders[planned.recorder], self._fit(planned).dropped
        return job_for(
            planned.scenario, recorder, dropped, ready.target, plan.timeout, plan.max_output
        )

    def _collect(self, planned: PlannedCase, path: Path) -> None:
        ready = self._ready()
        recorder = ready.recorders[planned.recorder]
        versions = {"perfconform": metadata.version("perfconform"), "recorder": recorder.origin}
        manifest = Manifest(
            target=self.plan.kernel_labels[planned.kernel],
            implementation=recorder.name,
            version=recorder.version,
            scenario=planned.scenario.name,
            rerun=self.plan.rerun(planned),
            host_data=not ready.target.in_vm,
            versions={k: v for k, v in (versions | ready.target.versions).items() if v},
            dropped=self._fit(planned).dropped,
            waived=recorder.waived,
        )
        unfinished = bundle.partial_path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(unfinished, ignore_errors=True)
        try:
            with room.writing_to(self.plan.out):
                ready.target.begin(job := self._job(planned))
                if (
                    self._in_order
                    and ready.target.works_ahead
                    and not self._hangs[planned.recorder]
                ):
                    self._begin_next(planned)
                ready.target.collect(job, unfinished)
                bundle.seal(unfinished, manifest, planned.scenario.text)
                written.make_way(path)
                unfinished.rename(path)
        except HarnessError as error:
            self._breakdown = f"during {planned.scenario.name} with {recorder.name}: {error}"
            self.close()
            raise HarnessError(self._breakdown) from None
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
