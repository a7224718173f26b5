"""A wheel built here works outside the checkout, and judges a bundle as the checkout does."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def verdicts(out):
    results = json.loads((out / "results.json").read_text())["results"]
    return sorted((r["implementation"], r["rule"], r["outcome"], r["examined"]) for r in results)


@pytest.mark.slow
@pytest.mark.root
def test_an_installed_wheel_works_in_a_project_with_its_own_pytest_settings(tmp_path):
    pip = (sys.executable, "-m", "pip", "--quiet")
    run(tmp_path, *pip, "wheel", "--no-deps", ROOT)
    run(tmp_path, sys.executable, "-m", "venv", "--without-pip", "venv")
    run(tmp_path, *pip, "--python", "venv/bin/python", "install", *tmp_path.glob("*.whl"))
    perfconform, refperf = (tmp_path / "venv/bin" / name for name in ("perfconform", "refperf"))
    project = tmp_path / "their project"
    project.mkdir()
    (project / "conftest.py").write_text("raise SystemExit('the conftest.py of the user')")
    (project / "pytest.ini").write_text("[pytest]\naddopts = --no-such-flag\n")

    run(project, refperf, "record", "-e", "cpu-clock", "true")
    assert json.loads(run(project, perfconform, "check", "--json", "perf.data"))["findings"] == []
    run(project, perfconform, "readers", "--reader", "refperf", "-k", "big-endian")
    run(project, perfconform, "converters", "--converter", "refperf", "-k", "tracepoints")
    run(project, perfconform, "run", "-k", "census-workload")
    evidence = project / "perfconform-out/bundles/local--refperf--census-workload/evidence.json"
    assert json.loads(evidence.read_text())["sessions"][0]["argv"][0] == os.fspath(refperf)

    ours = Path(sys.executable).with_name("perfconform")
    run(project, ours, "judge", "perfconform-out/bundles", "--out", "again")
    assert verdicts(project / "again") == verdicts(project / "perfconform-out")
