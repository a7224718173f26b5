"""The recorder suite. `perfconform run` starts it, with every scenario, recorder and kernel."""

from collections.abc import Callable

from perfconform.recorders.runner.plan import PlannedCase
from perfconform.results.result import Outcome, Result


def test_rules_hold(
    assignment: PlannedCase, results_of: Callable[[PlannedCase], list[Result]]
) -> None:
    acceptable = (Outcome.PASS, Outcome.KNOWN_FAILURE, Outcome.SKIP)
    assert [result for result in results_of(assignment) if result.outcome not in acceptable] == []
