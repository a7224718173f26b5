"""The files that a run leaves in its output folder."""

from collections.abc import Sequence
from pathlib import Path

from perfconform.common import atomic
from perfconform.results.faults import faults_of
from perfconform.results.registry import Registry
from perfconform.results.reports import junit, markdown, page
from perfconform.results.result import RESULTS, Result, results_text

SUMMARY = "summary.md"
_JUNIT, _PAGE = "junit.xml", "report.html"
NAMES = RESULTS, _JUNIT, SUMMARY, _PAGE


def write(out: Path, results: Sequence[Result], rules: Registry) -> None:
    """All of them, or none."""
    texts = {
        RESULTS: results_text(results, [fault.to_json() for fault in faults_of(results)]),
        _JUNIT: junit.render(results),
        SUMMARY: markdown.render(results),
        _PAGE: page.render(results, rules),
    }
    atomic.write_all({out / name: text for name, text in texts.items()})


def remove(out: Path) -> None:
    for name in NAMES:
        (out / name).unlink(missing_ok=True)
