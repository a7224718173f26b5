"""Fixtures that the tests of every package share, and what keeps a test from going unrun."""

import gzip
import json
import signal
from pathlib import Path

import pytest

CORPUS = Path(__file__).resolve().parent.parent / "shared" / "corpus"
INDEX = CORPUS / "index.json"
ENTRIES = json.loads(INDEX.read_text()) if INDEX.exists() else []


def pytest_addoption(parser):
    parser.addoption(
        "--require-corpus",
        action="store_true",
        help="fail unless ../shared/corpus is there and all of its tests run, or with "
        "-m '... not slow' all that are not slow",
    )


def pytest_configure(config):
    if not config.getoption("--require-corpus"):
        return
    if not ENTRIES:
        raise pytest.UsageError(f"--require-corpus: {INDEX} is missing or empty")
    narrowed = any(config.getoption(name, None) for name in ("ignore", "ignore_glob", "lf"))
    if narrowed or config.args_source is pytest.Config.ArgsSource.ARGS:
        raise pytest.UsageError("--require-corpus needs every test file, so choose none")
    config.pluginmanager.register(CorpusRollCall("not slow" in config.getoption("markexpr")))


def pytest_sessionstart():
    """A shell starts a background job with SIGINT ignored, which tests of Ctrl-C would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    """A case of the recorder suite is no test of this project: a recorder may lack a feature."""
    report = yield
    return report if "planned_case" in item.fixturenames else fail_if_skipped(report)


def fail_if_skipped(report):
    """pytest also skips an expected failure, and a test whose list of parameters is empty."""
    if report.skipped:
        why = vars(report).pop("wasxfail") if hasattr(report, "wasxfail") else report.longrepr[2]
        report.outcome, report.longrepr = "failed", f"no test may be skipped: {why}"
    return report


def pytest_generate_tests(metafunc):
    """A test that takes `corpus_entry` runs once for each object in the corpus's index."""
    if "corpus_entry" in metafunc.fixturenames:
        metafunc.parametrize(
            "corpus_entry",
            [pytest.param(e, id=e["path"], marks=pytest.mark.corpus) for e in ENTRIES],
        )


def reads_corpus(item):
    return "corpus_entry" in item.fixturenames


def pytest_collection_modifyitems(config, items):
    if not ENTRIES:
        config.hook.pytest_deselected(items=list(filter(reads_corpus, items)))
        items[:] = [item for item in items if not reads_corpus(item)]


def pytest_terminal_summary(terminalreporter):
    if not ENTRIES:
        message = f"there is no corpus in {CORPUS}, so the tests that read it were deselected"
        terminalreporter.write_line(message, yellow=True)


class CorpusRollCall:
    """Fails the session unless each corpus test that was collected also ran."""

    def __init__(self, excuse_slow):
        self.excuse_slow = excuse_slow
        self.collected, self.ran = set(), set()

    def pytest_itemcollected(self, item):
        if reads_corpus(item) and not (self.excuse_slow and item.get_closest_marker("slow")):
            self.collected.add(item.nodeid)

    def pytest_testnodedown(self, node):
        """Under xdist only the workers collect. One that crashed has no output."""
        self.collected.update(getattr(node, "workeroutput", {}).get("corpus", ()))

    def pytest_runtest_logreport(self, report):
        if report.when == "call":
            self.ran.add(report.nodeid)

    def complaint(self):
        if not self.collected:
            return "no corpus test was collected"
        absent = len(self.collected - self.ran)
        return f"{absent} of {len(self.collected)} corpus tests did not run" if absent else ""

    def pytest_sessionfinish(self, session):
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["corpus"] = list(self.collected)
        elif self.complaint() and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        if complaint := self.complaint():
            terminalreporter.write_line(f"--require-corpus: {complaint}", red=True)


@pytest.fixture
def corpus_file(corpus_entry, tmp_path):
    """The uncompressed recording of `corpus_entry`."""
    path = tmp_path / "perf.data"
    path.write_bytes(gzip.decompress((CORPUS / corpus_entry["path"]).read_bytes()))
    yield path
    path.unlink(missing_ok=True)
