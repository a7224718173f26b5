"""Finding out whether a recorder has a feature that it never declared or denied.

A recorder that takes perf's arguments need not know those that later scenarios use. So when it
refuses a scenario's command line, each such feature is tried alone, once.
"""

from collections.abc import Callable

from perfconform.agent.recorder import Recorder
from perfconform.common import process
from perfconform.evidence.bundle import Bundle
from perfconform.evidence.conditions import NAMES_ROLES, STAGE, Options
from perfconform.evidence.names import log_name
from perfconform.recorders.scenarios import flags
from perfconform.recorders.scenarios.model import Scenario


def refusal(bundle: Bundle) -> str:
    """How the recorder ended, if that was by itself, with an error, and without a crash."""
    for index, session in enumerate(bundle.evidence.sessions):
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

    def known_refusal(self, scenario: Scenario) -> str:
        """Why the scenario is skipped, if a feature of it has been refused."""
        for feature in self._unsure(scenario):
            if how := self._refusals.get(feature):
                line = flags.TRIALS[feature].strip()
                return f"{self._recorder.name} does not support {feature}: `{line}` gave {how}"
        return ""

    def explain_refusal(self, scenario: Scenario) -> str:
        """The same, after trying what has not been tried."""
        untried = [feature for feature in self._unsure(scenario) if feature not in self._refusals]
        if untried and not self._attempt(self._trial(scenario, "")):
            for feature in untried:
                self._refusals[feature] = self._attempt(
                    self._trial(scenario, flags.TRIALS[feature])
                )
                if self._refusals[feature]:
                    break
        return self.known_refusal(scenario)

    def _unsure(self, scenario: Scenario) -> list[str]:
        used = scenario.features & self._recorder.unsure
        return [feature for feature in flags.TRIALS if feature in used]

    def _trial(self, scenario: Scenario, line: str) -> Scenario:
        """One without steps, that chooses its tasks as the scenario does."""
        choice = [
            (feature, STAGE if feature in NAMES_ROLES else value)
            for feature, value in scenario.record[0].pairs
            if feature in ("system-wide", "cpu", "pid", "tid")
        ]
        tried = [pair for pair in flags.parse(line).pairs if pair[0] in self._recorder.features]
        record = (Options(tuple(dict.fromkeys(choice + tried))),)
        name = f"{scenario.name}~trial"
        return Scenario(name=name, summary="", text="", record=record, workload=scenario.workload)
