"""`perfconform run --docker`: which engine it uses, and that it leaves nothing behind."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from docker_engine import users_engine

from perfconform.agent import procfs, waiting
from perfconform.targets.docker import connection, image, private
from perfconform.targets.docker.containers import LABEL

pytestmark = [pytest.mark.docker, pytest.mark.root]

BIN = Path(sys.executable).parent
ENGINES_FOLDERS = ("/run/docker", "/run/containerd", "/var/lib/docker", "/opt/containerd")


@pytest.fixture(autouse=True)
def no_engine_answers(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/nobody.sock")


def start(folder, *arguments, **environment):
    (folder / "tmp").mkdir(exist_ok=True)
    return subprocess.Popen(
        [BIN / "perfconform", "run", *arguments],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "tmp")} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process):
    output = process.communicate(timeout=300)[0]
    assert "Traceback" not in output
    return process.returncode, output


def start_and_hold(folder):
    """Return once the containers are up, and a recorder that will never answer has started."""
    recorder = folder / "stuck"
    recorder.write_text(f'#!/bin/sh\n[ "$1" = record ] && touch {folder}/up && exec sleep 600\n')
    recorder.chmod(0o755)
    arguments = ("--docker", "-k", "containers-default", "--timeout", "300")
    process = start(folder, *arguments, "--recorder", recorder)
    waiting.until(lambda: (folder / "up").exists() or process.poll() is not None, 120)
    assert (folder / "up").exists(), finish(process)
    return process


def alive(pids):
    return [found[0] for pid in pids if (found := procfs.stat(pid, pid)) and found[1][0] != "Z"]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_private_engine_leaves_nothing(signal_number, tmp_path):
    folders = list(filter(os.path.exists, ENGINES_FOLDERS))
    process = start_and_hold(tmp_path)
    pids = procfs.descendants(process.pid)
    assert {"dockerd", "containerd", "containerd-shim", "web", "sleep"} <= set(alive(pids))
    web = next(pid for pid in pids if alive([pid]) == ["web"])
    cgroup = re.search(r"perfconform-\w+", procfs.read(f"/proc/{web}/cgroup"))[0]

    os.killpg(process.pid, signal_number)
    status, _ = finish(process)
    if signal_number == signal.SIGKILL:
        waiting.until(lambda: not alive(pids), 120)
    else:
        assert status == 130
    assert alive(pids) == []
    assert list((tmp_path / "tmp").iterdir()) == []
    assert [*Path("/sys/fs/cgroup").glob(cgroup), *Path("/sys/fs/cgroup").glob(f"*/{cgroup}")] == []
    assert str(tmp_path) not in procfs.read("/proc/mounts")
    assert list(filter(os.path.exists, ENGINES_FOLDERS)) == folders


def test_users_engine_keeps_what_is_theirs_and_nothing_else(tmp_path):
    def contents():
        containers = [(each["Id"], each["State"]) for each in api.containers(all=True)]
        networks = sorted(network["Id"] for network in api.networks())
        return containers, api.images(all=True, quiet=True), networks, api.volumes()["Volumes"]

    with users_engine(tmp_path) as api:
        # Even the label of another run is not ours.
        api.import_image_from_data(image.archive(), "theirs", "1", [f"LABEL {LABEL}=another"])
        config = api.create_host_config(mounts=image.mounts_for_actors([]), network_mode="none")
        theirs = api.create_container(
            "theirs:1", ["/bin/sleep", "600"], host_config=config, stop_signal="SIGKILL"
        )
        api.start(theirs)
        before = contents()

        status, output = finish(start(tmp_path, "--docker", "-k", "containers-attached"))
        assert status == 0, output
        assert "private" not in output
        assert contents() == before
        results = json.loads((tmp_path / "perfconform-out/results.json").read_text())["results"]
        assert {result["target"] for result in results} == {"docker"}
        assert "perf.same-records" in {result["rule"] for result in results}
        assert results[0]["rerun"] == "perfconform run --docker -k containers-attached"

        process = start_and_hold(tmp_path)
        made = [*api.containers(), *api.images()]
        assert len(made) == 4
        assert all(LABEL in each["Labels"] for each in made)
        os.killpg(process.pid, signal.SIGINT)
        assert finish(process)[0] == 130
        assert contents() == before


def test_engine_on_another_kernel_is_not_used(tmp_path, monkeypatch):
    with users_engine(tmp_path):
        assert connection.why_not_users_engine() == ""
        monkeypatch.setattr(os, "uname", lambda: os.uname_result(("", "", "1.0", "", "")))
        assert "runs on another kernel" in connection.why_not_users_engine()


def test_engine_that_does_not_start_is_exit_3(tmp_path):
    (tmp_path / "dockerd").write_text("#!/bin/sh\necho no cgroups here\nexit 1\n")
    (tmp_path / "dockerd").chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    status, output = finish(start(tmp_path, "--docker", "-k", "containers-default", PATH=path))
    assert status == 3
    assert "ended with status 1: no cgroups here" in output
    assert list((tmp_path / "tmp").iterdir()) == []


def test_without_any_engine_it_says_what_to_do(tmp_path, monkeypatch):
    assert connection.why_no_engine() == ""
    monkeypatch.setattr(private, "_search_path", lambda: str(tmp_path))
    assert re.fullmatch(
        r"no Docker engine answers at .*nobody.sock, and dockerd is not installed; .*docker\.io.*",
        connection.why_no_engine(),
    )


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["-k", "containers"], "without --docker"),
        (["--docker", "-k", "census"], "without --kernel"),
    ],
)
def test_group_on_the_wrong_target(arguments, hint, tmp_path):
    status, output = finish(start(tmp_path, *arguments))
    assert (status, hint in output) == (3, True)
