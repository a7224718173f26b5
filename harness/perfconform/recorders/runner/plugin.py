"""The suite's pytest fixtures: one test for each case, and one xdist group for each target.

`perfconform run` hands them its plan. In a user's own pytest, the plan comes from an option.
"""

import json
import os
import pickle
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from importlib import metadata
from typing import Any

import pytest

from perfconform.common import scratch
from perfconform.recorders.runner import transfer
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan, PlannedCase
from perfconform.results import known_failures
from perfconform.results.result import Outcome, Result, at_level

PLAN = pytest.StashKey[Plan]()
"""That of `perfconform run`."""
_USERS_PLAN = pytest.StashKey[Plan]()


def _worker_input(config: pytest.Config) -> dict[str, Any]:
    sent: dict[str, Any] = getattr(config, "workerinput", {}).get("perfconform", {})
    return sent


def parametrize(metafunc: pytest.Metafunc, users_plan: Callable[[pytest.Config], Plan]) -> None:
    config = metafunc.config
    if sent := _worker_input(config):
        if sent["version"] != (ours := metadata.version("perfconform")):
            pytest.fail(f"the worker has perfconform {ours}, not {sent['version']}", pytrace=False)
        config.stash[PLAN] = pickle.loads(sent["plan"])
    if (plan := config.stash.get(PLAN, None) or config.stash.get(_USERS_PLAN, None)) is None:
        plan = config.stash[_USERS_PLAN] = users_plan(config)
    config.addinivalue_line("markers", "xdist_group: known also without pytest-xdist")
    groups = {target: pytest.mark.xdist_group(str(n)) for n, target in enumerate(plan.targets())}
    tests = [
        pytest.param(case, id=plan.test_id(case), marks=groups[case.kernel, plan.guest(case)])
        for case in plan.cases()
    ]
    metafunc.parametrize("planned_case", tests)


@pytest.fixture(scope="session")
def case_runner(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[CaseRunner]:
    # xdist ends a worker with SIGINT, which a job in a shell's background would ignore.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sent = _worker_input(pytestconfig)
    with suppress(KeyError, OSError):
        os.chdir(sent["folder"])  # where the user's relative paths mean the same, if anywhere
    with ExitStack() as undo:
        if (plan := pytestconfig.stash.get(PLAN, None)) is None:
            plan = replace(
                pytestconfig.stash[_USERS_PLAN], out=tmp_path_factory.mktemp("perfconform")
            )
        elif sent.get("remote"):  # the evidence goes back inside the test reports
            scratch.remove_leftovers()
            plan = replace(plan, out=undo.enter_context(scratch.folder()))
        yield undo.enter_context(closing(CaseRunner(plan, in_order=PLAN in pytestconfig.stash)))


@pytest.fixture
def case_results(
    request: pytest.FixtureRequest, planned_case: PlannedCase, case_runner: CaseRunner
) -> list[Result]:
    """Run a case. For `perfconform run`, its results also travel with the test's report."""
    plan, properties = case_runner.plan, request.node.user_properties
    try:
        results = case_runner.run(planned_case)
    except OSError as error:
        results = case_runner.not_run(planned_case, Outcome.ERROR, str(error))
    except Exception:
        reason = f"a bug in perfconform:\n{traceback.format_exc()}"
        results = case_runner.not_run(planned_case, Outcome.ERROR, reason)
    if PLAN in request.config.stash:
        if plan.out != (home := request.config.stash[PLAN].out):
            properties.append(("files", transfer.pack(plan, planned_case)))
            results = [
                replace(r, reason=r.reason.replace(str(plan.out), str(home))) for r in results
            ]
        properties.append(("results", json.dumps([result.to_json() for result in results])))
        properties.append(("notice", case_runner.take_notice()))
    located = (replace(r, bundle=r.bundle and str(plan.out / r.bundle)) for r in results)
    return [known_failures.apply(plan.known_failures, at_level(plan.level, r)) for r in located]
