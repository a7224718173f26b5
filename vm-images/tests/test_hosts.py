"""What a host has, or only seems to have: a perf, a mirror, a container engine, a Python."""

import json
import os
import re
import socketserver
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from debian_archive import perf_packages

from perfconform.cli import main
from perfconform.common.errors import HarnessError
from perfconform.recorders.runner import which_perf
from perfconform.recorders.runner.plan import Plan
from perfconform.targets.docker import connection
from perfconform_images import mirror as mirrors

ROOT = Path(__file__).parents[2]

BY_RELEASE = '#!/bin/sh\n[ "$(uname -r)" = {} ] || exit 2\necho perf version 1.0\n'
KNOWS_THIS_KERNEL, KNOWS_NO_KERNEL = map(BY_RELEASE.format, (os.uname().release, "none"))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a program first on PATH. No engine but a test's own is ever asked."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/engine")

    def write(name, text):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("script", "kernel", "version"),
    [
        (KNOWS_THIS_KERNEL, "local", "1.0"),
        (KNOWS_THIS_KERNEL, "bzImage", "6.12.9"),
        (KNOWS_NO_KERNEL, "local", "6.12.9"),
        ("#!/absent\n", "local", "6.12.9"),
        ("#!/bin/sh\necho perf version 1.0\n", "bzImage", "1.0"),
    ],
    ids=["wrapper here", "wrapper in a VM", "wrapper without tools", "broken", "plain script"],
)
def test_a_perf_that_cannot_run_on_the_target_is_replaced(mirror, install, script, kernel, version):
    mirror.publish("trixie", perf_packages("6.12.9"))
    install("perf", script)
    lines = []
    assert which_perf.from_path(Plan((), (), (), Path()), kernel, lines.append).version == version
    assert any("6.12.9 records in its place" in line for line in lines) == (version != "1.0")


def test_without_a_substitute_perf_is_left_out_unless_it_was_asked_for(mirror, install):
    install("perf", KNOWS_NO_KERNEL)
    assert which_perf.from_path(Plan((), (), (), Path(), True), "local", None) is None
    with pytest.raises(HarnessError, match=r"perf does not run, and perf-6\.12 could not be"):
        which_perf.from_path(Plan((), (), (), Path(), False), "local", None)


def answers(capsys):
    main(["doctor"])
    rows = (re.split("  +", line, maxsplit=2) for line in capsys.readouterr().out.splitlines())
    return {name: f"{answer} {detail}" for answer, name, detail in rows}


def test_doctor_says_yes_only_to_what_it_has_tried(mirror, install, cache, monkeypatch, capsys):
    fetching, guests = "fetch kernels and perfs", "run --kernel SERIES|PATH"
    install("perf", KNOWS_NO_KERNEL)
    install("babeltrace2", "#!/bin/sh\nexit 127\n")
    monkeypatch.setenv("PERFCONFORM_MIRROR", mirror.url.replace("//", "//me:secret@"))
    said = answers(capsys)
    assert said[fetching].startswith(f"? from {mirror.url}; cached: none")
    assert said[guests].startswith("? ")
    assert said["converters"].startswith("no ")
    assert said["run --recorder perf, locally"].startswith("no ")
    assert (mirror.requests, cache.exists()) == ([], False)

    cache.touch()
    assert answers(capsys)[fetching].startswith("no cannot write to")

    monkeypatch.delenv("PERFCONFORM_MIRROR")
    monkeypatch.setattr(mirrors, "TEMPLATES", cache)
    install("apt-get", "#!/bin/sh\n")
    said = answers(capsys)
    assert said[fetching].startswith("no no Debian mirror is known")
    assert said[guests].startswith("no no kernel is cached")


def test_a_perf_that_gives_its_version_is_not_yet_known_to_record(mirror, install, capsys):
    install("perf", KNOWS_THIS_KERNEL)
    assert not answers(capsys)["run --recorder perf, locally"].startswith("yes")


def test_doctor_offers_another_host_the_guests_that_run_there(mirror, install, monkeypatch, capsys):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    for program in ("qemu-system-aarch64", "strings"):
        install(program, "#!/bin/sh\n")
    assert re.match(r"\? .*--kernel 6\.12:arm64", answers(capsys)["run --kernel SERIES|PATH"])


class Podman(BaseHTTPRequestHandler):
    """The fields that matter of what Podman 4.3.1 answers to /version."""

    def do_GET(self):
        about = {"ApiVersion": "1.41", "KernelVersion": os.uname().release, "Version": "4.3.1"}
        about["Components"] = [{"Name": "Podman Engine"}, {"Name": "Conmon"}]
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(about).encode())


def test_podman_is_refused_by_name(install, tmp_path):
    with socketserver.UnixStreamServer(str(tmp_path / "engine"), Podman) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        reason = connection.why_not_users_engine()
        server.shutdown()
    assert reason.endswith("/engine is Podman, which is not supported")


def test_a_python_that_is_too_old_gets_the_way_to_a_newer_one(install):
    old = f"""#!{sys.executable}
import sys
sys.version_info = (3, 9, 2)
exec(sys.argv[2]) if sys.argv[1] == "-c" else print("Python 3.9.2")
"""
    environment = os.environ | {"PERFCONFORM_PYTHON": str(install("old", old))}
    command = [ROOT / "ci/setup.sh", "run"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 3
    assert re.search(r"3\.11 or later.*Python 3\.9\.2\n.*uv python install", done.stderr)
