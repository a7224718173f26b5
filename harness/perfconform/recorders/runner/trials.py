"""Finding out whether a recorder has a feature that it never declared or denied.

A recorder that takes perf's arguments need not know those that later scenarios use. So when it
refuses a scenario's command line, each such feature is tried alone, once.
"""

import shlex
from collections.abc import Callable, Iterable

from perfconform.agent.recorder import Recorder
from perfconform.common import process
from perfconform.evidence.bundle import Bundle
from perfconform.evidence.conditions import NAMES_ROLES, PASSED, STAGE, Options
from perfconform.evidence.names import log_name
from perfconform.recorders.allowances import wanted_sysctl
from perfconform.recorders.scenarios import flags, spelling
from perfconform.recorders.scenarios.model import Scenario


def refusal(bundle: Bundle) -> str:
    """How the recorder ended, if that was by itself, with an error, and without a crash."""
    for index, session in enumerate(() if wanted_sysctl(bundle) else bundle.evidence.sessions):
        log = bundle.file(log_name(index))
        errors = log.read_bytes() if log else b""
        if session.status and not session.stopped_by and process.is_refusal(session.status, errors):
            return f"exit status {session.status}{process.first_words(errors)}"
    return ""


class Trials:
    """One recorder's, on one target."""

    def __init__(self, recorder: Recorder, attempt: Callable[[Scenario], str]) -> None:
        """`attempt` runs a scenario, and gives its `refusal`."""
        self._recorder, self._attempt = recorder, attempt
        self._refusals: dict[str, str] = {}
        """By line of flags. Empty for one that it took."""

    def refused(self, scenario: Scenario) -> dict[str, str]:
        """The scenario's features that it is known to refuse, each with a reason for the user."""
        name = self._recorder.name
        return {
            feature: f"{name} does not support {feature}: `{line}` gave {how}"
            for feature, line in self._lines(scenario).items()
            if (how := self._refusals.get(line))
        }

    def explain_refusal(self, scenario: Scenario) -> bool:
        """Try what has not been tried. Tells whether that showed more to be refused."""
        untried = {
            f: line for f, line in self._lines(scenario).items() if line not in self._refusals
        }
        if not untried or self._attempt(self._trial(scenario, ())):
            return False
        for feature, line in untried.items():
            passed = [(PASSED, word) for word in shlex.split(line)]
            pairs = passed if feature == PASSED else spelling.parse(line).pairs
            self._refusals[line] = self._attempt(self._trial(scenario, pairs))
            if self._refusals[line]:
                return True
        return False

    def _lines(self, scenario: Scenario) -> dict[str, str]:
        used = scenario.features & self._recorder.unsure
        lines = {feature: line.strip() for feature, line in flags.TRIALS.items() if feature in used}
        passed = [word for feature, word in scenario.record[0].pairs if feature == PASSED]
        return lines | ({PASSED: shlex.join(passed)} if passed else {})

    def _trial(self, scenario: Scenario, pairs: Iterable[tuple[str, str]]) -> Scenario:
        """One without steps, that chooses its tasks as the scenario does."""
        choice = [
            (feature, STAGE if feature in NAMES_ROLES else value)
            for feature, value in scenario.record[0].pairs
            if feature in ("system-wide", "cpu", "pid", "tid")
        ]
        usable = (PASSED, *self._recorder.features)
        tried = [pair for pair in pairs if pair[0] in usable and pair not in choice]
        record = (Options((*choice, *tried)),)
        name = f"{scenario.name}~trial"
        return Scenario(name=name, summary="", text="", record=record, workload=scenario.workload)
