"""The recorder suite: one test for each kernel, recorder and scenario.

`perfconform run` starts it, and so can you: pytest --pyargs perfconform_suites --perfconform=FLAGS
"""

import pytest

from perfconform.cli.pytest_option import plan_of
from perfconform.recorders.runner import plugin
from perfconform.results.faults import faults_of
from perfconform.results.reports import digest
from perfconform.results.result import Outcome, Result

case_runner, case_results = plugin.case_runner, plugin.case_results


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "planned_case" in metafunc.fixturenames:
        plugin.parametrize(metafunc, plan_of)


def test_recorder_conforms(case_results: list[Result]) -> None:
    counted = [result for result in case_results if not result.advisory]
    reports = [
        [f"FAULT {digest.fault_headline(fault)}", *digest.fault_report(fault)]
        for fault in faults_of(counted)
    ] + [
        [f"{each[0].outcome.upper()} {digest.headline(*each)}", *digest.bug_report(each)]
        for each in digest.causes(counted, digest.OTHER_PROBLEMS)
    ]
    if reports:
        pytest.fail("\n".join(map("\n  ".join, reports)), pytrace=False)
    if known := [result for result in case_results if result.outcome is Outcome.KNOWN_FAILURE]:
        pytest.xfail(digest.gist(known[0]))
    if all(result.outcome is Outcome.SKIP for result in case_results):
        pytest.skip(digest.gist(case_results[0]) if case_results else "there is no perf on PATH")
