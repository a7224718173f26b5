"""The GitHub Action: its files under actionlint, and its steps as a runner would run them."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "ci" / "action"
ACTION = yaml.safe_load((FOLDER / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]
EXAMPLES = sorted(ROOT.glob("ci/example-*.yml"))

SECRET = "s3cret-of-the-host"
READERS = {"command": "readers", "implementation": "refperf", "arguments": "-k samples-only-ip"}


def actionlint(workflow):
    command = ["actionlint", "-stdin-filename", ".github/workflows/ci.yml", "-"]
    return subprocess.run(command, cwd=ROOT, input=workflow, text=True, capture_output=True).stdout


@pytest.mark.parametrize(
    "path", [*ROOT.glob(".github/workflows/*"), *EXAMPLES], ids=lambda p: p.name
)
def test_a_workflow_passes_actionlint_and_gives_only_inputs_that_exist(path):
    workflow = path.read_text()
    assert actionlint(workflow) == ""
    local = workflow.replace("OWNER/perfconform/ci/action@COMMIT", "./ci/action")
    assert actionlint(local) == ""
    assert 'input "kernal" is not defined' in actionlint(local.replace("kernel: $", "kernal: $"))


def test_the_actions_own_steps_pass_actionlint():
    """It lints workflows only, so the steps are made into one."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": STEPS}
    workflow = yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})
    assert actionlint(workflow) == ""


def test_no_expression_is_written_into_a_script():
    assert [step for step in STEPS if "${{" in step.get("run", "")] == []


class Runner:
    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {
            "GITHUB_ACTION_PATH": str(FOLDER),
            "GITHUB_OUTPUT": str(folder / "outputs"),
            "GITHUB_STEP_SUMMARY": str(folder / "step-summary"),
            "RUNNER_TEMP": str(folder),
        }

    def step(self, id, inputs):
        step = next(step for step in STEPS if step.get("id") == id)
        assert step["env"] == {"PERFCONFORM_INPUTS": "${{ toJSON(inputs) }}"}
        defaults = {name: each["default"] for name, each in ACTION["inputs"].items()}
        script = step["run"].replace("$GITHUB_ACTION_PATH/../../.venv/bin/python", sys.executable)
        (self.folder / "outputs").write_text("")
        self.ended = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment | {"PERFCONFORM_INPUTS": json.dumps(defaults | inputs)},
            capture_output=True,
            text=True,
        )
        written = re.findall(r"(.+)<<(.+)\n(.*)\n\2\n", (self.folder / "outputs").read_text())
        return {name: value for name, _, value in written}

    def published(self, outputs):
        """Everything that leaves the machine."""
        files = [path for key in ("reports", "evidence") for path in Path(outputs[key]).rglob("*")]
        files.append(self.folder / "step-summary")
        texts = [path.read_text(errors="replace") for path in files if path.is_file()]
        return "".join([*texts, self.ended.stdout, self.ended.stderr])


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def test_every_output_that_a_step_reads_is_written(runner):
    written = {(id, name) for id in ("plan", "test") for name in runner.step(id, READERS)}
    read = re.findall(r"steps\.(plan|test)\.outputs\.([\w-]+)", (FOLDER / "action.yml").read_text())
    assert set(read) == written


@pytest.mark.parametrize(
    ("inputs", "name", "key"),
    [
        ({"kernel": "5.10"}, "perfconform-5.10", r"perfconform-5\.10_\d{4}-W\d\d"),
        ({"kernel": "build/bzImage"}, "perfconform-build_bzImage", ""),
        ({"kernel": "local", "name": "a:b"}, "a_b", ""),
        (READERS, "perfconform-readers", ""),
    ],
)
def test_artifact_names_and_cache_keys(runner, inputs, name, key):
    outputs = runner.step("plan", inputs)
    assert outputs["name"] == name
    assert re.fullmatch(key, outputs["cache-key"])
    assert outputs["cache-prefix"] == "".join(outputs["cache-key"].rpartition("_")[:2])


def test_with_a_lock_the_key_follows_the_file(runner):
    keys = set()
    for text in ("one", "other"):
        (runner.folder / "lock").write_text(text)
        keys.add(runner.step("plan", {"lock": "lock"})["cache-key"])
    assert len(keys) == 2


def test_in_an_outage_the_job_goes_on_and_saves_no_cache(runner):
    runner.environment["PERFCONFORM_CACHE"] = str(runner.folder / "cache")
    mirrors = [(runner.folder / name).as_uri() for name in ("first", "second")]
    assert runner.step("fetch", {"mirror": "\n".join(mirrors)}) == {"current": "false"}
    assert (runner.ended.returncode, "::warning::" in runner.ended.stdout) == (0, True)
    assert all(f"{mirror} has no kernel" in runner.ended.stderr for mirror in mirrors)
    (saving,) = (step for step in STEPS if "cache/save" in step.get("uses", ""))
    assert saving["if"] == "steps.fetch.outputs.current == 'true'"


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"command": "judge"}, "command is run, explore, readers or converters"),
        ({"kernel": "5.1"}, 'write "5.10", in quotes'),
        ({"lock": "absent"}, "there is no lock file"),
        ({"host-data": "no"}, "host-data is true or false"),
        ({"arguments": "-k 'census"}, "no closing quotation"),
    ],
)
def test_a_wrong_input_stops_the_job_before_it_fetches(runner, inputs, message):
    assert runner.step("plan", inputs) == {}
    assert runner.ended.returncode == 2
    assert message in runner.ended.stderr


def test_a_job_leaves_its_reports_and_summary(runner):
    outputs = runner.step("test", READERS)
    assert (runner.ended.returncode, outputs["status"]) == (0, "0")
    names = {path.name for path in Path(outputs["reports"]).iterdir()}
    assert names == {"results.json", "junit.xml", "summary.md", "report.html"}
    assert (runner.folder / "step-summary").read_text().startswith("# perfconform: conforms")
    assert "fields declared" in runner.ended.stdout


def test_inputs_never_reach_a_shell(runner):
    inputs = {"implementation": "$(touch made); touch made", "arguments": "-k '`touch made`'"}
    assert runner.step("test", inputs | {"kernel": "local"})["status"] != "0"
    assert not (runner.folder / "made").exists()


@pytest.mark.slow
def test_sudo_runs_the_command_and_gives_its_output_back(runner):
    sudo = runner.folder / "sudo"
    sudo.write_text('#!/bin/sh\necho "$@" >>"$0.log"\n[ "$1" = chown ] || shift\nexec "$@"\n')
    sudo.chmod(0o755)
    runner.environment["PATH"] = f"{runner.folder}:{os.environ['PATH']}"
    assert runner.step("test", READERS | {"sudo": "true"})["status"] == "0"
    command, chown = (runner.folder / "sudo.log").read_text().splitlines()
    assert "perfconform readers" in command
    assert chown.startswith(f"chown -R {os.getuid()}:")


def failing_job(runner, **inputs):
    """Its recorder says something private and gives up, which a finding then quotes."""
    recorder = runner.folder / "my recorder"
    recorder.write_text(f"#!/bin/sh\necho {SECRET} >&2\nexit 1\n")
    recorder.chmod(0o755)
    own = {"implementation": "./my recorder\n", "arguments": "-k census-process"}
    outputs = runner.step("test", own | {k.replace("_", "-"): v for k, v in inputs.items()})
    assert (runner.ended.returncode, outputs["status"]) == (1, "1"), runner.ended.stderr
    assert "recorder.finishes" in (runner.folder / "step-summary").read_text()
    return outputs


@pytest.mark.root
@pytest.mark.parametrize("wanted", [False, True])
@pytest.mark.slow
def test_host_data_is_published_only_on_request(runner, wanted):
    outputs = failing_job(runner, kernel="local", host_data=str(wanted).lower())
    assert (SECRET in runner.published(outputs)) == wanted
    assert (SECRET in runner.ended.stdout) == wanted
    assert Path(outputs["evidence"]).exists() == wanted


@pytest.mark.vm
def test_the_bundles_of_a_vm_are_published_and_can_be_judged(runner):
    outputs = failing_job(runner, kernel="6.12")
    assert SECRET in Path(outputs["reports"], "report.html").read_text()
    assert Path(outputs["evidence"], "logs", "6.12.log").exists()
    judge = [
        Path(sys.executable).with_name("perfconform"),
        "judge",
        f"{outputs['evidence']}/bundles",
    ]
    accepted = subprocess.run([*judge, "--write-known-failures", "known.yaml"], cwd=runner.folder)
    assert accepted.returncode == 0
    assert "recorder.finishes" in (runner.folder / "known.yaml").read_text()


def test_a_run_that_broke_off_publishes_only_what_is_known_to_come_from_a_vm(tmp_path):
    out, evidence = tmp_path / "out", tmp_path / "evidence"
    manifest = dict.fromkeys(("target", "implementation", "version", "scenario", "rerun"), "")
    for name, host_data in {"vm": False, "host": True, "damaged": None, ".partial": False}.items():
        (out / "bundles" / name).mkdir(parents=True)
        stored = manifest | {"format": 1, "versions": {}, "host_data": host_data}
        (out / "bundles" / name / "bundle.json").write_text(json.dumps(stored))
    (out / "bundles" / "vm" / "link").symlink_to("../host/bundle.json")
    (out / "logs").mkdir()
    for name in ("6.12.log", "local.log", "docker.log"):
        (out / "logs" / name).touch()

    publish = runpy.run_path(str(FOLDER / "publish.py"))["publish"]
    publish(out, tmp_path / "reports", evidence, with_host_data=False)
    files = {str(path.relative_to(evidence)) for path in evidence.rglob("*") if not path.is_dir()}
    assert files == {"bundles/vm/bundle.json", "logs/6.12.log"}
