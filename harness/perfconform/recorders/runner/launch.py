"""Starting pytest on the installed suite, out of reach of the user's own pytest settings."""

import json
import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from typing import Any

import pytest

from perfconform.common.errors import HarnessError, UsageError
from perfconform.common.text import count
from perfconform.recorders.runner import plugin, transfer
from perfconform.recorders.runner.plan import Plan, PlannedCase, label
from perfconform.recorders.runner.progress import Progress
from perfconform.results.result import Result

# No path of this machine is among them, since a worker elsewhere gets the same ones.
_ARGUMENTS = (
    *("--pyargs", "perfconform_suites.test_recorders"),
    *(f"--config-file={os.devnull}", "--noconftest", "--disable-plugin-autoload"),
    *("-pxdist.plugin", f"-p{plugin.__name__}", "-pno:cacheprovider", "-pno:faulthandler"),
    *("--import-mode=importlib", "--assert=plain", "--capture=no", "--tb=native", "--color=no"),
    *("--quiet", "--max-worker-restart=0"),
)


class Collector:
    """Lives in the controlling process: shows progress and gathers every worker's results."""

    def __init__(self, plan: Plan, progress: Progress) -> None:
        self.problems: list[str] = []
        self.interrupted = False
        self._plan, self._progress = plan, progress
        self._assignments = {plan.test_id(each): each for each in plan.assignments()}
        self._results: dict[str, list[Result]] = {}
        self._remaining: Counter[str] = Counter()
        self._began: dict[str, float] = {}

    @property
    def results(self) -> list[Result]:
        """In the plan's order, whichever worker finished first."""
        return [result for id in self._assignments for result in self._results.get(id, ())]

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[plugin.PLAN] = self._plan

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._expect([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._expect(ids)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.problems += [report.longreprtext] if report.failed else []

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error is not None:
            cause = str(error).strip().splitlines()[-1]
            self.problems.append(f"{node.gateway.spec.ssh or node.gateway.id}: {cause}")

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = not self.problems or self.problems[0].endswith("keyboard-interrupt")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        assignment = self._assignment(nodeid)
        if assignment.kernel not in self._began:
            self._began[assignment.kernel] = time.monotonic()
            self._say(assignment, f"starting {count(self._remaining[assignment.kernel], 'case')}")
        self._progress.begin(_test_id(nodeid).replace(":", "  "))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        properties: dict[str, Any] = dict(report.user_properties)
        if "results" not in properties:
            self.problems += [report.longreprtext] if report.failed else []
        elif report.when == "call":
            assignment, stored = self._assignment(report.nodeid), json.loads(properties["results"])
            self._results[_test_id(report.nodeid)] = [Result.from_json(each) for each in stored]
            if "parcel" in properties:
                transfer.unpack(self._plan, assignment, properties["parcel"])
            self._progress.advance()
            if properties["notice"]:
                self._say(assignment, properties["notice"])
            self._remaining[assignment.kernel] -= 1
            if not self._remaining[assignment.kernel]:
                seconds = time.monotonic() - self._began[assignment.kernel]
                self._say(assignment, f"ended after {seconds:.0f} s")

    def _expect(self, nodeids: Sequence[str]) -> None:
        if not self._remaining:
            self._remaining.update(self._assignment(nodeid).kernel for nodeid in nodeids)
            self._progress.expect(len(nodeids))

    def _assignment(self, nodeid: str) -> PlannedCase:
        return self._assignments[_test_id(nodeid)]

    def _say(self, assignment: PlannedCase, line: str) -> None:
        self._progress.say(f"{label(assignment.kernel, self._plan.kernels)}: {line}")


def _test_id(nodeid: str) -> str:
    return nodeid.rpartition("[")[2].partition("]")[0]


def launch(collector: Collector, expression: str, workers: Sequence[str]) -> None:
    """Run the suite on xdist's workers, such as `popen` or `ssh=HOST`, or with none, right here.

    Raises KeyboardInterrupt if it was interrupted.
    """
    spread = ["--dist=loadgroup", *(f"--tx={worker}" for worker in workers)] if workers else []
    _pytest(expression, spread, collector)
    if collector.interrupted:
        raise KeyboardInterrupt
    if collector.problems:
        raise HarnessError(f"a worker failed: {collector.problems[0]}")


def selected(plan: Plan, expression: str) -> list[PlannedCase]:
    """The assignments that `-k` leaves."""

    class Listener:
        def pytest_configure(self, config: pytest.Config) -> None:
            config.stash[plugin.PLAN] = plan

        def pytest_collection_finish(self, session: pytest.Session) -> None:
            ids.update(_test_id(item.nodeid) for item in session.items)

    ids: set[str] = set()
    _pytest(expression, ["--collect-only"], Listener())
    return [each for each in plan.assignments() if plan.test_id(each) in ids]


def _pytest(expression: str, arguments: list[str], listener: object) -> None:
    output = StringIO()
    with _without_pytest_settings(), redirect_stdout(output), redirect_stderr(output):
        status = pytest.main([*_ARGUMENTS, f"-k {expression}", *arguments], plugins=[listener])
    text = output.getvalue()
    if status == pytest.ExitCode.USAGE_ERROR:
        errors = [line for line in text.splitlines() if line.startswith("ERROR: ")]
        raise UsageError("\n".join(errors).removeprefix("ERROR: ") or text)
    if status == pytest.ExitCode.INTERNAL_ERROR:
        cause = text.strip().splitlines()[-1].removeprefix("INTERNALERROR> ")
        raise HarnessError(f"pytest or one of its workers could not start, or broke down: {cause}")


@contextmanager
def _without_pytest_settings() -> Iterator[None]:
    saved = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PYTEST_")}
    try:
        yield
    finally:
        os.environ.update(saved)
