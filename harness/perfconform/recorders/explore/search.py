"""The search with one recorder on one target: run a scenario, and follow up what is new in it."""

import shlex
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count

from perfconform.agent.events import UNSUPPORTED
from perfconform.common.errors import HarnessError
from perfconform.common.text import count as counted
from perfconform.recorders.explore import known
from perfconform.recorders.explore.attempts import Attempt, Symptom
from perfconform.recorders.explore.draft import Draft
from perfconform.recorders.explore.fitting import fitted
from perfconform.recorders.explore.found import Found
from perfconform.recorders.explore.shrinking import fewer_flags, fewer_verbs, shrink
from perfconform.recorders.rules.recorder import recorder_finishes
from perfconform.recorders.runner.cases import NOT_RUN, CaseRunner
from perfconform.recorders.runner.plan import PlannedCase, runs_on
from perfconform.recorders.scenarios.flags import features_in
from perfconform.recorders.scenarios.model import Scenario
from perfconform.results.result import Outcome, Result

_CONFIRMATIONS = 3
"""How often a scenario is run again before its failure counts as chance."""

_KINDS = {
    Outcome.FAIL: "failed",
    Outcome.ERROR: "could not be carried out",
    Outcome.KNOWN_FAILURE: "showed only known failures",
    Outcome.INCONCLUSIVE: "lost records",
    Outcome.PASS: "passed",
    Outcome.SKIP: "skipped",
}
"""What is said of a case, by its worst outcome."""

_JUDGED = Outcome.PASS, Outcome.FAIL, Outcome.KNOWN_FAILURE


class _BrokeDownError(Exception):
    """The target or the recorder can run no more cases."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt


@dataclass
class _Fault:
    symptoms: set[Symptom]
    shrunk: Attempt
    known_as: str = ""
    """The reason, for a known failure. Such a one explains a symptom only beside its traits."""

    @cached_property
    def traits(self) -> frozenset[str]:
        return known.traits(self.shrunk.planned.scenario)


class Search:
    def __init__(
        self,
        runner: CaseRunner,
        kernel: str,
        recorder: str,
        found: Found,
        say: Callable[[str], None],
        ends_at_first: bool,
    ) -> None:
        self._runner, self._kernel, self._recorder = runner, kernel, recorder
        self._found, self._say, self._ends_at_first = found, say, ends_at_first
        self._faults: list[_Fault] = []
        self._by_chance: dict[Symptom, list[Result]] = {}
        self._results: list[Result] = []
        self._undecided: dict[str, Result] = {}
        """Each rule's first inconclusive result."""
        self._outcomes = Counter[tuple[str, Outcome]]()
        self._reported: set[tuple[str, Outcome, str]] = set()
        self._tally = Counter[Outcome]()
        self._serial = count(1)
        self._kept: set[str] = set()
        self._unwanted: list[PlannedCase] = []
        self._in_hand: tuple[Attempt, ...] = ()
        self._unknown_to_kernel: set[str] = set()
        self.is_over = False

    @property
    def results(self) -> list[Result]:
        """All those of the shrunk scenarios, and a few of each case that did not fail."""
        by_chance = (result for own in self._by_chance.values() for result in own)
        return [*self._results, *by_chance, *self._mostly_undecided()]

    def __str__(self) -> str:
        kinds = (f"{self._tally[o]} {words}" for o, words in _KINDS.items() if self._tally[o])
        return ": ".join(filter(None, (counted(self._tally.total(), "case"), ", ".join(kinds))))

    def explore(self, draft: Draft, name: str) -> None:
        try:
            case = self._run_fitted(draft, name)
            outcome = next((o for o in _KINDS if case.has(o)), Outcome.SKIP)
            self._tally[outcome] += 1
            self._in_hand = (case,)
            faults = [None if self.is_over else self._fault_behind(s, case) for s in case.symptoms]
            self._note(case, outcome, faults)
        except _BrokeDownError as error:
            self.is_over = True
            self._results += self._saved(error.attempt, "broke-down", "The run broke down in this.")
        except HarnessError as error:
            self.is_over = True
            planned = self._planned(draft, name)
            not_run = self._runner.not_run(planned, Outcome.ERROR, str(error))
            self._results += (replace(result, rerun="") for result in not_run)
        finally:
            self._in_hand = ()
            self._tidy()

    def _run_fitted(self, draft: Draft, name: str) -> Attempt:
        """A recorder or a kernel may show only now that it refuses a flag."""

        def lacks(scenario: Scenario) -> list[str]:
            is_elsewhere = not runs_on(scenario, self._kernel)
            planned = PlannedCase(self._kernel, self._recorder, scenario)
            unknown = self._unknown_to_kernel & features_in(scenario.record[0])
            return [*self._runner.lacks(planned), *unknown, *["another target"] * is_elsewhere]

        case = self._run(fitted(draft, lacks), name)
        while (smaller := fitted(case.draft, lacks)) != case.draft:
            self._tidy()  # or the earlier bundle would be judged again
            case = self._run(smaller, name)
        return case

    def _explanation(self, symptom: Symptom, case: Attempt) -> _Fault | None:
        own = known.traits_for_shrinking(case.planned.scenario)
        fitting = (f for f in self._faults if not f.known_as or f.traits <= own)
        explaining = (fault for fault in fitting if symptom in fault.symptoms)
        return min(explaining, key=lambda fault: bool(fault.known_as), default=None)

    def _fault_behind(self, symptom: Symptom, case: Attempt) -> _Fault | None:
        """A known failure is not the only one, if the case still fails without what that takes."""
        fault = self._explanation(symptom, case) or self._follow_up(symptom, case)
        if fault and fault.known_as:
            needed = fault.traits & known.traits_for_shrinking(case.planned.scenario)
            for draft in chain(fewer_verbs(case.draft), fewer_flags(case.draft)):
                if (scenario := draft.scenario()) and not needed <= known.traits_for_shrinking(
                    scenario
                ):
                    part = self._variation(draft, case)
                    if part and symptom in part.symptoms:
                        return self._fault_behind(symptom, part)
        return fault

    def _variation(self, draft: Draft, case: Attempt) -> Attempt | None:
        """A hang in it does not count towards giving the recorder up."""
        if not ((scenario := draft.scenario()) and runs_on(scenario, self._kernel)):
            return None
        self._runner.forget_hangs()
        attempt = self._run(draft, f"{case.planned.scenario.name}.{next(self._serial)}")
        self._runner.forget_hangs()
        return attempt

    def _known_as(self, symptom: Symptom, draft: Draft, attempt: Attempt) -> str:
        """A file is named after the first of the rules that it breaks to be followed up."""
        names = [self._found.name_for(draft, each.rule) for each in (symptom, *attempt.symptoms)]
        entries, result = self._runner.plan.known_failures, attempt.symptoms[symptom].result
        return known.by_scenario(entries, result, self._planned(draft, names[0]).scenario, names)

    def _follow_up(self, symptom: Symptom, case: Attempt) -> _Fault | None:
        best = case

        def shows(draft: Draft) -> bool:
            nonlocal best
            attempt = self._variation(draft, case)
            best = attempt if attempt and symptom in attempt.symptoms else best
            self._tidy(but=(case, best))
            return best is attempt

        earlier = (d for d in self._found.showing(symptom) if not self._known_as(symptom, d, case))
        try:
            if not any(map(shows, earlier)):  # on another kernel, say
                if not any(shows(case.draft) for _ in range(_CONFIRMATIONS)):
                    self._note_chance(symptom, case)
                    return None
                self._say(f"{case.planned.scenario.name} breaks {symptom.rule}; shrinking it")
                shrink(case.draft, shows, case.symptoms[symptom].role)
            return self._confirm(symptom, best, case)
        except (KeyboardInterrupt, _BrokeDownError):
            summary = f"{self._summary(symptom, best, case)} Shrinking was cut short."
            self._results += self._saved(best, symptom.rule, summary)
            raise
        finally:
            self._runner.forget_hangs()

    def _confirm(self, symptom: Symptom, shrunk: Attempt, case: Attempt) -> _Fault:
        """Run it once more, under the name that it is to have."""
        result = shrunk.symptoms[symptom].result
        if reason := self._known_as(symptom, shrunk.draft, shrunk):
            self._faults.append(_Fault({symptom}, shrunk, reason))
            return self._faults[-1]
        if fault := self._same_fault(symptom, shrunk):
            fault.symptoms.add(symptom)
            return fault
        name = self._found.name_for(shrunk.draft, symptom.rule)
        summary = self._summary(symptom, shrunk, case)
        self._runner.plan.scenario_files[name] = self._found.path(name)
        for _ in range(_CONFIRMATIONS):
            self._tidy(but=(case, shrunk))
            self._runner.forget_hangs()
            last = self._run(shrunk.draft, name, summary)
            if symptom in last.symptoms:
                self._found.add(name, last.draft, summary, last.kin(symptom))
                self._results += self._keep(last)
                break
        else:
            last = shrunk
            self._results += self._saved(last, symptom.rule, f"{summary} Not in every run.")
        self._faults.append(_Fault(last.kin(symptom), last))
        self._by_chance.pop(symptom, None)
        counts = not result.level.is_milder_than(self._runner.plan.level)
        self.is_over = self._ends_at_first and counts and result.outcome is Outcome.FAIL
        self._say(f"{self._found.path(name)}: {counted(len(last.draft.entries), 'step')}")
        return self._faults[-1]

    def _same_fault(self, symptom: Symptom, shrunk: Attempt) -> _Fault | None:
        """One that was met before can break one more rule in a longer case, but no stricter one."""
        kin, level = shrunk.kin(symptom), shrunk.symptoms[symptom].result.level
        causes = {s for s in kin if not shrunk.symptoms[s].result.level.is_milder_than(level)}
        for fault in (fault for fault in self._faults if not fault.known_as):
            if symptom in fault.shrunk.symptoms and fault.shrunk.draft == shrunk.draft:
                return fault
            if fault.symptoms & causes:
                return fault
        return None

    def _summary(self, symptom: Symptom, shrunk: Attempt, case: Attempt) -> str:
        result = shrunk.symptoms[symptom].result
        what = f"{result.implementation} breaks {symptom.rule}"
        if symptom.outcome is Outcome.ERROR:
            what = "This cannot be carried out"
        return f"{what}. Shrunk from {case.planned.scenario.name}."

    def _saved(self, attempt: Attempt, label: str, summary: str) -> list[Result]:
        """Write a scenario that cannot be run again."""
        name = self._found.name_for(attempt.draft, label)
        self._found.add(name, attempt.draft, summary, {*attempt.symptoms})
        self._runner.plan.scenario_files[name] = self._found.path(name)
        rerun = self._runner.plan.rerun(self._planned(attempt.draft, name))
        return [replace(result, scenario=name, rerun=rerun) for result in self._keep(attempt)]

    def _note_chance(self, symptom: Symptom, attempt: Attempt) -> None:
        if symptom not in self._by_chance:
            result, message, _ = attempt.symptoms[symptom]
            self._keep(attempt)
            reason = f"seen once, and not in {_CONFIRMATIONS} more runs: {message}"
            path = self._runner.plan.bundle_path(attempt.planned) / "scenario.yaml"
            rerun = f"{result.rerun.rpartition(' -k ')[0]} --scenario {shlex.quote(str(path))}"
            undecided = replace(result, outcome=Outcome.INCONCLUSIVE, reason=reason, rerun=rerun)
            self._by_chance[symptom] = [undecided]

    def _note(self, case: Attempt, outcome: Outcome, faults: list[_Fault | None]) -> None:
        """Thousands of cases would make millions of results. So each leaves one that says that it
        ran, and any of a kind that no earlier case had."""
        results = case.results
        self._outcomes.update((result.rule, result.outcome) for result in results)
        for result in (result for result in results if result.outcome is Outcome.INCONCLUSIVE):
            self._undecided.setdefault(result.rule, result)
        if faults and all(fault and fault.known_as for fault in faults):
            self._tally.subtract([outcome])
            self._tally[Outcome.KNOWN_FAILURE] += 1
            reasons = {s.rule: f.known_as for s, f in zip(case.symptoms, faults, strict=True) if f}
            results = [
                known.as_known(r, reasons[r.rule]) if r.rule in reasons else r for r in results
            ]
        for result in results:
            kind = result.rule, result.outcome, result.reason
            is_wanted = result.rule == recorder_finishes.id or kind not in self._reported
            if is_wanted and result.outcome in (Outcome.PASS, Outcome.KNOWN_FAILURE, Outcome.SKIP):
                self._reported.add(kind)
                self._results.append(replace(result, bundle="", rerun="", notes=()))

    def _mostly_undecided(self) -> Iterator[Result]:
        """Now and then a kernel loses records. A rule that is seldom judged has not passed."""
        for rule, result in self._undecided.items():
            lost = self._outcomes[rule, Outcome.INCONCLUSIVE]
            judged = sum(self._outcomes[rule, outcome] for outcome in _JUDGED)
            if lost > judged:
                reason = f"{result.reason}; undecided in {lost} of {counted(lost + judged, 'case')}"
                yield replace(result, reason=reason, bundle="", rerun="", notes=())

    def _planned(self, draft: Draft, name: str, summary: str = "") -> PlannedCase:
        scenario = draft.scenario(name, summary)
        assert scenario is not None
        return PlannedCase(self._kernel, self._recorder, scenario)

    def _run(self, draft: Draft, name: str, summary: str = "") -> Attempt:
        planned, entries = self._planned(draft, name, summary), self._runner.plan.known_failures
        self._unwanted.append(planned)
        results = [known.by_message(entries, r, planned.scenario) for r in self._judged(planned)]
        if (
            results
            and results[0].outcome is Outcome.ERROR
            and results[0].reason.startswith(NOT_RUN)
        ):
            raise HarnessError(results[0].reason)
        attempt = Attempt(draft, planned, results)
        if results and results[0].reason.startswith(UNSUPPORTED):
            self._unknown_to_kernel.add(results[0].reason.removeprefix(UNSUPPORTED))
        if any(result.outcome is Outcome.ERROR and not result.bundle for result in results):
            raise _BrokeDownError(attempt)
        return attempt

    def _judged(self, planned: PlannedCase) -> list[Result]:
        try:
            return self._runner.run(planned)
        except OSError as error:
            reason = str(error)
        except Exception:
            reason = f"a bug in perfconform:\n{traceback.format_exc()}"
        return self._runner.not_run(planned, Outcome.ERROR, reason)

    def _keep(self, attempt: Attempt) -> list[Result]:
        self._kept.add(attempt.planned.scenario.name)
        return attempt.results

    def _tidy(self, but: tuple[Attempt, ...] = ()) -> None:
        but += self._in_hand
        spared = self._kept | {attempt.planned.scenario.name for attempt in but}
        for planned in self._unwanted:
            if planned.scenario.name not in spared:
                self._runner.discard(planned)
        self._unwanted = [attempt.planned for attempt in but]
