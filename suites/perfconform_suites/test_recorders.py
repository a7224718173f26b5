"""The recorder suite. `perfconform run` starts it, with every scenario, recorder and kernel."""

from collections.abc import Callable

from perfconform.results import Outcome, Result
from perfconform.runner.plan import Assignment


def test_rules_hold(
    assignment: Assignment, results_of: Callable[[Assignment], list[Result]]
) -> None:
    acceptable = (Outcome.PASS, Outcome.KNOWN_FAILURE, Outcome.SKIP)
    assert [result for result in results_of(assignment) if result.outcome not in acceptable] == []
