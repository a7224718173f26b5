"""The recipe of docs/kernel-developer.md, under a real `git bisect run`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from perfconform.cli import main

MANUAL = Path(__file__).parents[2] / "docs" / "kernel-developer.md"

SCENARIO = """\
format: 1
summary: A thread that exists before the recording.
rules: [namespaces.match-proc]
before:
  - process: server
record: -a --namespaces
"""
GOOD = '#!/bin/sh\nexec refperf "$@"\n'
BAD = """#!/bin/bash
for word; do [ "$word" = --namespaces ] || kept+=("$word"); done
exec refperf "${kept[@]}"
"""


class Repository:
    """A recorder whose build copies its source."""

    def __init__(self, folder):
        self.folder = folder
        self.git("init", "-q")
        (folder / "bug.yaml").write_text(SCENARIO)
        (folder / "Makefile").write_text("all:\n\tinstall source my-recorder\n")

    def git(self, *arguments, check=True):
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "GIT_CONFIG_GLOBAL": os.devnull,
        }
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.run(
            ["git", *identity, *arguments],
            cwd=self.folder,
            env=environment,
            check=check,
            capture_output=True,
            text=True,
        )

    def commit(self, subject, source):
        (self.folder / "source").unlink(missing_ok=True)
        if source:
            (self.folder / "source").write_text(source)
        self.git("add", "--all", "source", check=False)
        self.git("commit", "-q", "--allow-empty", "-m", subject)

    def bisect(self, script):
        self.git("bisect", "start", "HEAD", self.git("rev-list", "HEAD").stdout.split()[-1])
        ended = self.git("bisect", "run", "sh", "-c", script, check=False)
        return ended, self.git("bisect", "log").stdout


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def recipe(word):
    scripts = re.findall(r"git bisect run sh -c '([^']*)'", MANUAL.read_text())
    (script,) = (script for script in scripts if word in script)
    return script.replace("\n>", "\n")


@pytest.mark.root
@pytest.mark.slow
def test_the_recipe_finds_the_commit_past_one_that_does_not_build(repository):
    for subject, source in enumerate([GOOD, GOOD, None, GOOD, BAD, BAD]):
        repository.commit(f"commit {subject}", source)
    ended, log = repository.bisect(recipe("my-recorder").replace("6.12", "local"))
    assert ended.returncode == 0, ended.stderr
    assert re.search(r"# skip: .* commit 2\n", log)
    assert re.search(r"# first bad commit: .* commit 4\n", log)


@pytest.mark.root
@pytest.mark.slow
def test_the_recipe_with_compare_passes_over_a_fault_that_was_always_there(repository):
    good, bad = (source.replace("exec ", "") + "exit 7\n" for source in (GOOD, BAD))
    for subject, source in enumerate([good, good, bad]):
        repository.commit(f"commit {subject}", source)
    (repository.folder / "old").write_text(good)
    (repository.folder / "old").chmod(0o755)
    run = "--kernel local --scenario bug.yaml --recorder"
    baseline = f"perfconform run {run} ./old --out good; [ $? = 1 ] || exit 128\n"
    script = recipe("compare").replace("make olddefconfig && ", "").replace("/tmp/", "")
    script = script.replace("--kernel . --recorder refperf -k namespaces", f"{run} ./my-recorder")
    assert re.search(r"# first bad commit: .* commit 2\n", repository.bisect(baseline + script)[1])


@pytest.mark.parametrize(
    ("arguments", "verdicts"),
    [("--no-such-flag", []), ("--scenario missing.yaml", []), ("-k no-such-name", ["skip"])],
)
def test_a_run_without_an_answer_marks_no_commit_bad(repository, arguments, verdicts):
    for subject in "abc":
        repository.commit(subject, GOOD)
    ended, log = repository.bisect(f"perfconform run --bisect --kernel local {arguments}")
    assert ended.returncode != 0
    assert re.findall(r"^git bisect (good|bad|skip)", log, re.MULTILINE) == verdicts


def test_a_crash_of_the_harness_stops_the_search(monkeypatch, capsys):
    monkeypatch.setattr("perfconform.cli.compare.read_results", lambda _: 1 / 0)
    assert main(["compare", "--bisect", "old", "new"]) == 128
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_help_is_no_mistake(capsys):
    assert main(["compare", "--bisect", "--help"]) == 0
    assert "125" in capsys.readouterr().out
