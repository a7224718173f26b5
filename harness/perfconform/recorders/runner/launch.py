"""Starting pytest on the installed suite, out of reach of the user's own pytest settings."""

import json
import os
import pickle
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib import metadata
from io import StringIO
from typing import Any

import msgspec
import pytest

from perfconform.common import room
from perfconform.common.errors import HarnessError, UsageError
from perfconform.common.text import count
from perfconform.recorders.runner import plugin, transfer
from perfconform.recorders.runner.plan import Plan, PlannedCase
from perfconform.recorders.runner.progress import Progress
from perfconform.results import known_failures
from perfconform.results.result import FAILING, UNDECIDED, Result

# No path of this machine is among them, since a worker elsewhere gets the same ones.
_ARGUMENTS = (
    *("--pyargs", "perfconform_suites.test_recorders"),
    *(f"--config-file={os.devnull}", "--noconftest", "--disable-plugin-autoload"),
    *("-pxdist.plugin", "-pno:cacheprovider", "-pno:faulthandler"),
    *("--import-mode=importlib", "--assert=plain", "--capture=no", "--tb=native", "--color=no"),
    *("--quiet", "--max-worker-restart=0"),
)


class Collector:
    """Lives in the controlling process: shows progress and gathers every worker's results."""

    def __init__(self, plan: Plan, progress: Progress) -> None:
        self.problems: list[str] = []
        self.interrupted = False
        self._plan, self._progress = plan, progress
        self._cases = {plan.test_id(each): each for each in plan.cases()}
        self._results: dict[str, list[Result]] = {}
        self._remaining: Counter[str] = Counter()
        self._began: dict[str, float] = {}

    @property
    def results(self) -> list[Result]:
        """In the plan's order, whichever worker finished first."""
        return [result for id in self._cases for result in self._results.get(id, ())]

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[plugin.PLAN] = self._plan

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["perfconform"] = {
            "version": metadata.version("perfconform"),
            "plan": pickle.dumps(self._plan),
            "folder": os.getcwd(),
            "remote": not node.gateway.spec.popen,
        }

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
        planned = self._planned(nodeid)
        if planned.kernel not in self._began:
            self._began[planned.kernel] = time.monotonic()
            self._say(planned, f"starting {count(self._remaining[planned.kernel], 'case')}")
        self._progress.begin(_test_id(nodeid).replace("--", "  "))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        properties: dict[str, Any] = dict(report.user_properties)
        results: list[Result] = []
        if report.when == "call":
            planned = self._planned(report.nodeid)
            results = msgspec.convert(json.loads(properties["results"]), list[Result])
            self._results[_test_id(report.nodeid)] = results
            if "files" in properties:
                with room.writing_to(self._plan.out):
                    transfer.unpack(self._plan, planned, properties["files"])
            self._progress.advance()
            if properties["notice"]:
                self._say(planned, properties["notice"])
            self._remaining[planned.kernel] -= 1
            if not self._remaining[planned.kernel]:
                seconds = time.monotonic() - self._began[planned.kernel]
                self._say(planned, f"ended after {seconds:.0f} s")
        outcomes = {known_failures.apply(self._plan.known_failures, r).outcome for r in results}
        if report.failed and outcomes.isdisjoint(FAILING + UNDECIDED):
            self.problems.append(report.longreprtext)  # no result would tell of it

    def _expect(self, nodeids: Sequence[str]) -> None:
        if not self._remaining:
            self._remaining.update(self._planned(nodeid).kernel for nodeid in nodeids)
            self._progress.expect(len(nodeids))

    def _planned(self, nodeid: str) -> PlannedCase:
        return self._cases[_test_id(nodeid)]

    def _say(self, planned: PlannedCase, line: str) -> None:
        self._progress.say(f"{self._plan.kernel_labels[planned.kernel]}: {line}")


def _test_id(nodeid: str) -> str:
    return nodeid.rpartition("[")[2].partition("]")[0]


def launch(collector: Collector, workers: Sequence[str]) -> None:
    """Run the suite on xdist's workers, such as `popen` or `ssh=HOST`, or with none, right here.

    Raises KeyboardInterrupt if it was interrupted.
    """
    spread = ["--dist=loadgroup", *(f"--tx={worker}" for worker in workers)] if workers else []
    output = StringIO()
    with _without_pytest_settings(), redirect_stdout(output), redirect_stderr(output):
        status = pytest.main([*_ARGUMENTS, *spread], plugins=[collector])
    text = output.getvalue()
    if status == pytest.ExitCode.USAGE_ERROR:
        errors = [line for line in text.splitlines() if line.startswith("ERROR: ")]
        raise UsageError("\n".join(errors).removeprefix("ERROR: ") or text)
    if status == pytest.ExitCode.INTERNAL_ERROR:
        cause = text.strip().splitlines()[-1].removeprefix("INTERNALERROR> ")
        raise HarnessError(f"pytest or one of its workers could not start, or broke down: {cause}")
    if collector.interrupted:
        raise KeyboardInterrupt
    if collector.problems:
        raise HarnessError(f"a test or its worker failed: {collector.problems[0]}")


@contextmanager
def _without_pytest_settings() -> Iterator[None]:
    saved = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PYTEST_")}
    try:
        yield
    finally:
        os.environ.update(saved)
