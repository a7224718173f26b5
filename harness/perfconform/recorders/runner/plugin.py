"""The pytest plugin: one test for each assignment, and one xdist group for each kernel."""

import json
import os
import pickle
import signal
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import pytest

from perfconform.recorders.runner import transfer
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan, PlannedCase
from perfconform.results import known_failures
from perfconform.results.result import Outcome, Result

PLAN = pytest.StashKey[Plan]()


def _worker_input(config: pytest.Config) -> dict[str, Any]:
    return getattr(config, "workerinput", {})


def _plan(config: pytest.Config) -> Plan:
    if PLAN not in config.stash:
        theirs, ours = _worker_input(config)["version"], metadata.version("perfconform")
        if theirs != ours:
            pytest.fail(f"the worker has perfconform {ours}, not {theirs}", pytrace=False)
        config.stash[PLAN] = pickle.loads(_worker_input(config)["plan"])
    return config.stash[PLAN]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput |= {
        "version": metadata.version("perfconform"),
        "plan": pickle.dumps(_plan(node.config)),
        "folder": os.getcwd(),
        "remote": not node.gateway.spec.popen,
    }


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
def plan(pytestconfig: pytest.Config) -> Iterator[Plan]:
    """On another machine, evidence goes to a temporary folder, and from there into the reports."""
    worker = _worker_input(pytestconfig)
    with suppress(KeyError, OSError):
        os.chdir(worker["folder"])  # where the user's relative paths mean the same, if anywhere
    if not worker.get("remote"):
        yield _plan(pytestconfig)
        return
    with tempfile.TemporaryDirectory(prefix="perfconform-") as folder:
        yield replace(_plan(pytestconfig), out=Path(folder))


@pytest.fixture(scope="session")
def bench(plan: Plan) -> Iterator[CaseRunner]:
    # xdist ends a worker with SIGINT, which a job in a shell's background would ignore.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with closing(CaseRunner(plan)) as bench:
        yield bench


@pytest.fixture
def results_of(
    request: pytest.FixtureRequest, plan: Plan, bench: CaseRunner
) -> Callable[[PlannedCase], list[Result]]:
    """Run an assignment. Its results travel to the controlling process with the test's report."""

    def run(assignment: PlannedCase) -> list[Result]:
        try:
            results = bench.run(assignment)
        except OSError as error:
            results = bench.not_run(assignment, Outcome.ERROR, str(error))
        except Exception:
            reason = f"a bug in perfconform:\n{traceback.format_exc()}"
            results = bench.not_run(assignment, Outcome.ERROR, reason)
        properties = request.node.user_properties
        if plan.out != (home := _plan(request.config).out):
            properties.append(("parcel", transfer.pack(plan, assignment)))
            results = [
                replace(r, reason=r.reason.replace(str(plan.out), str(home))) for r in results
            ]
        properties.append(("results", json.dumps([result.to_json() for result in results])))
        properties.append(("notice", bench.take_notice()))
        return [known_failures.apply(plan.known_failures, result) for result in results]

    return run
