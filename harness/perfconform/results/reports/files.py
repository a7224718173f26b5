"""The files that a run leaves in its output folder."""

from collections.abc import Sequence
from pathlib import Path

from perfconform.common import atomic
from perfconform.results.reports import junit, markdown, page
from perfconform.results.result import RESULTS, Result, write_results

SUMMARY = "summary.md"
_REPORTS = {"junit.xml": junit.render, SUMMARY: markdown.render, "report.html": page.render}


def write(out: Path, results: Sequence[Result]) -> None:
    write_results(out / RESULTS, results)
    for name, render in _REPORTS.items():
        atomic.write_text(out / name, render(results))


def remove(out: Path) -> None:
    for name in (RESULTS, *_REPORTS):
        (out / name).unlink(missing_ok=True)
