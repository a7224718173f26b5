"""`perfconform run --tx ssh=...`, against an sshd of the test's own on loopback."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from perfconform.agent import waiting
from perfconform.common.errors import HarnessError
from perfconform.evidence import bundle
from perfconform.recorders import scenario_file
from perfconform.recorders.runner import transfer
from perfconform.recorders.runner.plan import Plan, PlannedCase

PERFCONFORM = Path(sys.executable).with_name("perfconform")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def client_config(folder, port):
    path = folder / f"ssh_config_{port}"
    path.write_text(
        f"Host worker\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user\n"
        f"UserKnownHostsFile {folder}/known\nStrictHostKeyChecking accept-new\n"
        "BatchMode yes\nLogLevel ERROR\n"
    )
    return path


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    """A function that gives the `--tx` of a worker."""
    folder, port = tmp_path_factory.mktemp("sshd"), free_port()
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", folder / key], check=True)
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile {folder}/pid\n"
        f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nPasswordAuthentication no\n"
        f"UsePAM yes\nSetEnv PERFCONFORM_CACHE={cache_folder()}\n"
    )
    Path("/run/sshd").mkdir(exist_ok=True)
    with subprocess.Popen(["/usr/sbin/sshd", "-Df", folder / "sshd_config"]) as sshd:
        assert waiting.until((folder / "pid").exists, 30)

        def spec(python=sys.executable, port=port):
            config = client_config(folder, port)
            return f"--tx=ssh=worker//ssh_config={config}//python={python}//chdir={folder}/work"

        yield spec
        sshd.terminate()


def cache_folder():
    listing = subprocess.run([PERFCONFORM, "kernels", "--json"], capture_output=True, check=True)
    return json.loads(listing.stdout)["cache"]


def run(folder, *arguments):
    command = [PERFCONFORM, "run", "-k", "census-workload", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.root
@pytest.mark.vm
def test_each_worker_takes_a_kernel_and_the_evidence_comes_back(worker, tmp_path):
    kernels = ("--kernel", "local", "--kernel", "6.12")
    status, output = run(tmp_path, worker(), worker(), *kernels, "--recorder", "refperf")
    assert status == 0, output
    out = tmp_path / "perfconform-out"
    results = json.loads((out / "results.json").read_text())["results"]
    bundles = {result["target"]: bundle.open_bundle(out / result["bundle"]) for result in results}
    assert bundles["6.12"].evidence.machine.release.startswith("6.12.")
    assert bundles["local"].file("perf.data")
    assert (out / "logs/6.12.log").stat().st_size


@pytest.mark.root
@pytest.mark.parametrize(
    "fault", [{"port": free_port()}, {"python": "/bin/false"}], ids=["port", "python"]
)
def test_a_worker_that_cannot_start_exits_3(fault, worker, tmp_path):
    status, output = run(tmp_path, worker(**fault))
    assert (status, "Traceback" in output, "worker" in output) == (3, False, True), output


def test_a_worker_cannot_write_outside_the_output_folder(tmp_path):
    plan = Plan(kernels=("local",), recorders=("refperf",), scenarios=(), out=tmp_path / "out")
    assignment = PlannedCase(
        "local", "refperf", scenario_file.parse("format: 1\nrecord: -a", "", "x")
    )
    with pytest.raises(HarnessError, match="no bundle holds"):
        transfer.unpack(plan, assignment, ({"../../../escaped": b""}, b""))
    assert list(tmp_path.iterdir()) == []
