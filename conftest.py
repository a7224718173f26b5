"""Fixtures that the tests of every package share."""

import gzip
import json
import signal
from pathlib import Path

import pytest

CORPUS = Path(__file__).resolve().parent.parent / "shared" / "corpus"


def pytest_addoption(parser):
    parser.addoption(
        "--require-corpus",
        action="store_true",
        help="fail if ../shared/corpus is there and its tests did not run",
    )


def pytest_sessionstart():
    """A shell starts a background job with SIGINT ignored, which tests of Ctrl-C would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionfinish(session):
    if session.config.getoption("--require-corpus") and CORPUS.exists():
        reporter = session.config.pluginmanager.get_plugin("terminalreporter")
        passed, skipped = (
            [report for report in reporter.stats.get(outcome, []) if "corpus" in report.keywords]
            for outcome in ("passed", "skipped")
        )
        if skipped or not passed:
            reporter.write_line("\nthe corpus is there, but its tests did not all run", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_generate_tests(metafunc):
    """A test that takes `corpus_entry` runs once for each object in the corpus's index."""
    if "corpus_entry" in metafunc.fixturenames:
        index = CORPUS / "index.json"
        entries = json.loads(index.read_text()) if index.exists() else []
        metafunc.parametrize(
            "corpus_entry",
            [pytest.param(e, id=e["path"], marks=pytest.mark.corpus) for e in entries],
        )


@pytest.fixture
def corpus_file(corpus_entry, tmp_path):
    """The uncompressed recording of `corpus_entry`."""
    path = tmp_path / "perf.data"
    path.write_bytes(gzip.decompress((CORPUS / corpus_entry["path"]).read_bytes()))
    yield path
    path.unlink(missing_ok=True)
