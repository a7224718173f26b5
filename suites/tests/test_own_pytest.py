"""The recorder suite under pytest: a user's own, and the one inside `perfconform run`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from perfconform.common.shipped import SUITES

pytestmark = pytest.mark.root

BIN = Path(sys.executable).parent


def execute(folder, *command, **environment):
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def own_pytest(folder, flags, *arguments):
    arguments = arguments or ("--pyargs", "perfconform_suites")
    where = f"--basetemp={folder}/tmp", "--junitxml=junit.xml", "-pno:cacheprovider"
    return execute(folder, BIN / "pytest", *arguments, *where, f"--perfconform={flags}")


def outcomes(folder):
    return {
        test.get("name").partition("[")[2][:-1]: " ".join(
            f"{e.tag} {e.get('type', '')}" for e in test
        ).strip()
        for test in ElementTree.parse(folder / "junit.xml").iter("testcase")
    }


@pytest.mark.slow
def test_each_case_passes_fails_or_is_skipped_by_itself(tmp_path):
    (tmp_path / "broken").write_text("#!/bin/sh\nkill -SEGV $$\n")
    (tmp_path / "broken").chmod(0o755)
    recorders = "--recorder refperf --recorder perf --recorder ./broken"
    status, output = own_pytest(
        tmp_path, f"--kernel local {recorders} -k names-empty -k kernel-modules"
    )
    assert status == 1, output
    assert outcomes(tmp_path) == {
        "local--refperf--names-empty": "",
        "local--perf--names-empty": "skipped pytest.xfail",
        "local--broken--names-empty": "failure",
        "local--refperf--kernel-modules": "skipped pytest.skip",
        "local--perf--kernel-modules": "skipped pytest.skip",
        "local--broken--kernel-modules": "skipped pytest.skip",
    }
    assert "the recorder crashed with SIGSEGV" in output
    evidence = output.partition("evidence: ")[2].split()[0]
    assert Path(evidence, "bundle.json").exists()


@pytest.mark.slow
def test_a_users_test_file_may_import_the_suite(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "from perfconform_suites.test_recorders import *\n\ndef test_other():\n    assert True\n"
    )
    status, output = own_pytest(tmp_path, "--recorder refperf -k names-empty", "test_mine.py")
    assert (status, "2 passed" in output) == (0, True), output


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--bisect", "unrecognized arguments"), ("--recorder ./none", "no recorder")],
)
def test_a_mistake_in_the_option_gets_its_cause(flags, cause, tmp_path):
    status, output = own_pytest(tmp_path, flags)
    assert (status, cause in output, "Traceback" in output) == (2, True, False), output


def test_a_test_that_fails_for_no_result_fails_the_run(tmp_path):
    copy = shutil.copytree(SUITES, tmp_path / SUITES.name, ignore=shutil.ignore_patterns("*.data"))
    with (copy / "test_recorders.py").open("a") as module:
        module.write("    assert False, 'planted'\n")
    command = BIN / "perfconform", "run", "--recorder", "refperf", "-k", "names-empty"
    status, output = execute(tmp_path, *command, PYTHONPATH=str(tmp_path))
    assert (status, "planted" in output) == (3, True), output


@pytest.mark.slow
def test_level_decides_whether_a_milder_rule_fails_the_test(tmp_path):
    (tmp_path / "swallows").write_text(f'#!/bin/sh\n"{BIN}/refperf" "$@"\nexit 0\n')
    (tmp_path / "swallows").chmod(0o755)
    flags = "--kernel local --recorder ./swallows -k file-workload-ends"
    assert own_pytest(tmp_path, flags)[0] == 1
    assert own_pytest(tmp_path, f"{flags} --level recommended")[0] == 0
