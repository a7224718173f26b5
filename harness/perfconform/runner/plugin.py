"""The pytest plugin: one test for each assignment, and one xdist group for each kernel."""

import json
import pickle
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from perfconform import known_failures
from perfconform.results import Outcome, Result
from perfconform.runner.bench import Bench
from perfconform.runner.plan import Assignment, Plan

PLAN = pytest.StashKey[Plan]()


def _plan(config: pytest.Config) -> Plan:
    if PLAN not in config.stash:
        worker_input: dict[str, Any] = vars(config)["workerinput"]
        config.stash[PLAN] = pickle.loads(worker_input["plan"])
    return config.stash[PLAN]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["plan"] = pickle.dumps(_plan(node.config))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    plan = _plan(metafunc.config)
    tests = [
        pytest.param(
            assignment,
            id=plan.test_id(assignment),
            marks=pytest.mark.xdist_group(str(plan.kernels.index(assignment.kernel))),
        )
        for assignment in plan.assignments()
    ]
    metafunc.parametrize("assignment", tests)


@pytest.fixture(scope="session")
def bench(pytestconfig: pytest.Config) -> Iterator[Bench]:
    bench = Bench(_plan(pytestconfig))
    yield bench
    bench.close()


@pytest.fixture
def results_of(
    request: pytest.FixtureRequest, bench: Bench
) -> Callable[[Assignment], list[Result]]:
    """Run an assignment. Its results travel to the controlling process with the test's report."""

    def run(assignment: Assignment) -> list[Result]:
        try:
            results = bench.run(assignment)
        except OSError as error:
            results = bench.not_run(assignment, Outcome.ERROR, str(error))
        except Exception:
            reason = f"a bug in perfconform:\n{traceback.format_exc()}"
            results = bench.not_run(assignment, Outcome.ERROR, reason)
        request.node.user_properties += [
            ("results", json.dumps([result.to_json() for result in results])),
            ("notice", bench.take_notice()),
        ]
        known = _plan(request.config).known_failures
        return [known_failures.apply(known, result) for result in results]

    return run
