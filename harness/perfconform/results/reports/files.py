"""The files that a run leaves in its output folder."""

from collections.abc import Sequence
from pathlib import Path

from perfconform.common import atomic
from perfconform.results.registry import Registry
from perfconform.results.reports import junit, markdown, page
from perfconform.results.result import RESULTS, Result, write_results

SUMMARY = "summary.md"
_JUNIT, _PAGE = "junit.xml", "report.html"


def write(out: Path, results: Sequence[Result], rules: Registry) -> None:
    write_results(out / RESULTS, results)
    atomic.write_text(out / _JUNIT, junit.render(results))
    atomic.write_text(out / SUMMARY, markdown.render(results))
    atomic.write_text(out / _PAGE, page.render(results, rules))


def remove(out: Path) -> None:
    for name in (RESULTS, _JUNIT, SUMMARY, _PAGE):
        (out / name).unlink(missing_ok=True)
