"""The manual: its commands run, its links lead somewhere, and every `--help` has an example."""

import importlib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from perfconform import cli
from perfconform.common.shipped import SUITES
from perfconform.recorders import profiles, scenario_file

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
MAY_SAY_NO = {"diff": 1, "check --for": 1, "doctor": 3}
"""The commands whose examples may end with a status that is an answer."""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def shell(script, folder):
    environment = os.environ | {"PATH": PATH, "HOME": str(folder)}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, timeout=300
    )
    assert done.returncode == 0, f"{script}\n{done.stderr.decode()}"
    return done.stdout.decode(errors="replace")


def assert_parses(line):
    command = re.search(r"(?:^|\s)perfconform (\w.*?)(?: [|>&]|$)", line)
    if command and "--help" not in line:
        arguments = shlex.split(command[1], comments=True)
        assert cli._parser(arguments[0]).parse_args(arguments).run


@pytest.mark.root
@pages_with("sh")
@pytest.mark.slow
def test_commands_run(page, tmp_path):
    shell("refperf record -q -g -e cpu-clock -- python -c 'sum(range(10**7))'", tmp_path)
    for block in blocks(page, "sh"):
        for command, status in MAY_SAY_NO.items():
            block = re.sub(
                rf"(?m)^perfconform {command}\b.*", rf"\g<0> || [ $? = {status} ]", block
            )
        shell(block, tmp_path)


@pages_with("console")
def test_commands_that_need_more_still_parse(page):
    for block in blocks(page, "console"):
        for line in re.findall(r"^\$ (.*)", block.replace("\\\n", " "), re.MULTILINE):
            assert_parses(line)


def test_the_architecture_names_the_folders_that_there_are():
    text, package = (ROOT / "docs/architecture.md").read_text(), ROOT / "harness/perfconform"
    parts = {path.name for path in package.iterdir() if path.name[0] != "_"} - {"py.typed"}
    assert set(re.findall(r"^\| \d \| `([\w.]+)/?`", text, re.MULTILINE)) == parts


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md"])
def test_the_modules_that_a_page_names_exist(page):
    paths = re.findall(r"`([a-z_-]+/[a-z_/.-]*)`", (ROOT / "docs" / page).read_text())
    tops = ROOT, ROOT / "harness/perfconform", ROOT / "harness/perfconform/targets", SUITES
    assert len(paths) > 10
    assert [
        p for p in paths if not any((t / n).exists() for t in tops for n in (p, f"{p}.py"))
    ] == []


def test_example_scenarios_and_profiles_load(tmp_path):
    examples = [block for page in PAGES for block in blocks(page, "yaml")]
    scenarios = [
        scenario_file.parse(text, "example", "example") for text in examples if "\nrecord:" in text
    ]
    assert len(scenarios) >= 2
    loaded = {}
    for text in (text for text in examples if "\ncommand:" in text):
        (tmp_path / "profile.yaml").write_text(re.sub(r"command: \S+", "command: true", text))
        recorder = profiles.profile(tmp_path / "profile.yaml")
        loaded[recorder.name] = recorder
    assert loaded["my-recorder"].features["pid"] == ("--attach", "{value}")
    assert loaded["perf-collect"].shows_ready


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_the_examples_in_help_parse(command, tmp_path):
    examples = importlib.import_module(f"perfconform.cli.{command}").EXAMPLES.splitlines()
    assert examples[0] in shell(f"perfconform {command} --help", tmp_path)
    for line in examples:
        assert_parses(line)


@pytest.mark.parametrize("command", ["", "record", "report", "top", "data convert", "dump"])
def test_refperf_help_has_an_example(command, tmp_path):
    examples = shell(f"refperf {command} --help", tmp_path).lower().partition("example")[2]
    assert f"refperf {command}" in examples
