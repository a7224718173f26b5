"""The top conftest.py, in a project of its own: no test goes unrun without a word."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]

TESTS = """
def test_plain(): pass
def test_real(corpus_file): assert corpus_file.read_bytes() == b"recording"
"""
SKIPS = """
import pytest

@pytest.fixture
def tool(): pytest.skip("in a fixture")

def test_fixture(tool): pass
def test_body(): pytest.skip("in the body")
def test_import(): pytest.importorskip("no_such_module")

@pytest.mark.skipif(True, reason="by a mark")
def test_mark(): pass

@pytest.mark.xfail(reason="expected")
def test_expected_failure(): assert False

@pytest.mark.parametrize("nothing", [])
def test_no_parameters(nothing): pass
"""

alone_and_in_parallel = pytest.mark.parametrize("workers", ["-n0", "-n2"])


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    shutil.copy(ROOT / "conftest.py", folder)
    (folder / "pytest.ini").write_text("[pytest]\nmarkers = corpus\n")
    (folder / "test_it.py").write_text(TESTS)
    return folder


@pytest.fixture
def index(tmp_path):
    corpus = tmp_path / "shared" / "corpus"
    corpus.mkdir(parents=True)
    for name in "one", "two":
        (corpus / name).write_bytes(gzip.compress(b"recording"))
    (corpus / "index.json").write_text(json.dumps([{"path": "one"}, {"path": "two"}]))
    return corpus / "index.json"


def run(project, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "xdist.plugin", *arguments],
        cwd=project,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
        timeout=120,
    )
    return done.returncode, done.stdout + done.stderr


@alone_and_in_parallel
def test_every_kind_of_skip_fails(project, workers):
    (project / "test_it.py").write_text(SKIPS)
    status, output = run(project, workers)
    assert status == 1
    assert output.splitlines()[-1].startswith("3 failed, 3 errors in"), output
    assert "no test may be skipped: Skipped: by a mark" in output


def test_a_module_that_skips_itself_fails(project):
    (project / "test_more.py").write_text("import pytest\npytest.importorskip('no_such_module')")
    status, output = run(project)
    assert (status, "no test may be skipped" in output) == (pytest.ExitCode.INTERRUPTED, True)


@alone_and_in_parallel
def test_without_a_corpus_the_rest_runs_and_the_summary_says_so(project, workers):
    status, output = run(project, workers)
    assert status == 0, output
    assert "the tests that read it were deselected\n1 passed" in output


def test_a_required_corpus_must_be_there(project):
    status, output = run(project, "--require-corpus")
    assert (status, "is missing or empty" in output) == (pytest.ExitCode.USAGE_ERROR, True)


def test_a_required_corpus_must_hold_something(project, index):
    index.write_text("[]")
    assert run(project, "--require-corpus")[0] == pytest.ExitCode.USAGE_ERROR


@alone_and_in_parallel
def test_a_required_corpus_is_read_whole(project, index, workers):
    status, output = run(project, "--require-corpus", workers, "-k", "not plain")
    assert (status, "2 passed" in output, "corpus" in output) == (0, True, False), output


@alone_and_in_parallel
def test_one_corpus_test_left_out_fails_the_run(project, index, workers):
    status, output = run(project, "--require-corpus", workers, "-k", "not two")
    assert (status, "1 of 2 corpus tests did not run" in output) == (1, True), output


def test_a_slow_corpus_test_is_excused_only_where_all_slow_tests_are(project, index):
    slow = "import pytest\n@pytest.mark.slow\ndef test_long(corpus_file): pass"
    (project / "test_more.py").write_text(slow)
    assert run(project, "--require-corpus", "-m", "not slow")[0] == 0
    status, output = run(project, "--require-corpus", "-k", "not long")
    assert (status, "2 of 4 corpus tests did not run" in output) == (1, True), output


def test_a_required_corpus_needs_a_test_that_reads_it(project, index):
    (project / "test_it.py").write_text("def test_plain(): pass")
    status, output = run(project, "--require-corpus")
    assert (status, "no corpus test was collected" in output) == (1, True)


@pytest.mark.parametrize("choice", ["test_it.py", "--ignore=test_it.py"])
def test_files_that_are_not_collected_cannot_be_vouched_for(project, index, choice):
    status, output = run(project, "--require-corpus", choice)
    assert (status, "needs every test file" in output) == (pytest.ExitCode.USAGE_ERROR, True)
