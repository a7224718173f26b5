"""report and top, run outside a container that has another binary at one of our paths."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from report_tools import PERF, RECORDERS, REFPERF, record, rows, run, shares
from symbol_programs import JIT, build, spinner

from refperf.cli import main

pytestmark = [pytest.mark.root, pytest.mark.slow]

ENTER = {
    "pivot_root": 'mount --bind "$0" "$0" && cd "$0" && pivot_root . old && exec "$@"',
    "overlay": 'mount -t overlay none -o "lowerdir=$0:$0.empty" "$0" && cd "$0"'
    ' && pivot_root . old && exec "$@"',
    "chroot": 'exec chroot "$0" "$@"',
}
NOBODY = 65534


class Container:
    def __init__(self, folder):
        self.root = folder / "root"
        self.app = spinner(folder / "app", "outside", "-static")
        self.inside = spinner(self.root / self.app.relative_to("/"), "inside", "-static")
        for name in ("tmp", "old"):
            (self.root / name).mkdir(exist_ok=True)
        (folder / "root.empty").mkdir()
        build(self.root / "jit", JIT, "-static")

    def command(self, *program, enter="pivot_root"):
        unshare = ["unshare", "--mount", "--pid", "--kill-child"]
        return [*unshare, "sh", "-c", ENTER[enter], self.root, *program]

    @contextmanager
    def running(self, program, enter="pivot_root"):
        command = self.command(program, enter=enter)
        with subprocess.Popen(command, stdout=subprocess.PIPE) as unshare:
            try:
                assert unshare.stdout.readline() == b"ready\n"
                yield int(Path(f"/proc/{unshare.pid}/task/{unshare.pid}/children").read_text())
            finally:
                unshare.kill()
                unshare.stdout.read()  # The end comes when the program has gone too.


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return Container(tmp_path_factory.mktemp("container"))


@pytest.fixture
def container(template, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (template.root / "tmp/perf-1.map").unlink(missing_ok=True)
    return template


def sample(pid, *flags, recorder=PERF):
    return record(recorder, "perf.data", *flags, "-p", pid, "--", "sleep", "0.3")


def symbols(path, *flags, tool=REFPERF):
    found = shares(tool, path, "--sort", "sym", *flags)
    return {name.removeprefix("[.] "): share for (name,), share in found.items()}


def hottest(path, *flags):
    return next(iter(symbols(path, *flags)))


def top(pid, *flags):
    """The rows of the first table that has any."""
    command = [*REFPERF, "top", "--stdio", "-p", str(pid), "-d", "0.3", "--sort", "sym", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as top:
        first = next(filter(None, map(rows, top.stdout)))
        top.communicate("q")
    assert top.returncode == 0
    return next(iter(first))[0].removeprefix("[.] ")


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("enter", ENTER)
def test_the_binary_inside_is_used(container, recorder, enter):
    with container.running(container.app, enter) as pid:
        path = sample(pid, recorder=RECORDERS[recorder])
        ours = symbols(path)
        assert ours["inside_hot"] > ours["inside_cool"]
        if enter != "chroot":
            assert ours["inside_hot"] == pytest.approx(
                symbols(path, tool=PERF)["inside_hot"], abs=1
            )


@pytest.mark.parametrize("flags", [["-B"], ["-B", "--namespaces"], ["--buildid-mmap"]])
def test_whatever_the_recording_knows_of_it(container, flags):
    with container.running(container.app) as pid:
        path = sample(pid, *flags)
        assert hottest(path) == "inside_hot"
    assert hottest(path).startswith("0x")
    assert hottest(path, "--symfs", container.root) == "inside_hot"


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("flags", [[], ["--namespaces"]])
def test_a_container_that_has_gone_never_gets_the_outside_names(container, recorder, flags):
    command = container.command(container.app, "30")
    path = record(RECORDERS[recorder], "perf.data", *flags, "--", *command)
    found = symbols(path)
    assert not [name for name in found if name.startswith("outside")]
    assert next(iter(found)).startswith("0x")


def test_a_task_that_has_gone_from_a_container_that_has_not(container):
    with container.running("/jit") as pid:
        join = ["nsenter", "--mount", "--root", "--target", pid, container.app, "30"]
        assert hottest(record(PERF, "perf.data", "-B", "--namespaces", *join)) == "inside_hot"


def test_a_binary_replaced_by_a_symlink_while_it_runs(container):
    copy = Path(shutil.copy(container.inside, container.root / "copy"))
    with container.running("/copy") as pid:
        path = sample(pid, "-B")
        copy.unlink()
        copy.symlink_to(container.app)
        assert hottest(path) == "inside_hot"


def test_a_perf_map_is_found_under_the_inner_pid(container, request):
    with container.running("/jit") as pid:
        decoy = Path(f"/tmp/perf-{pid}.map")
        request.addfinalizer(decoy.unlink)
        decoy.write_text((container.root / "tmp/perf-1.map").read_text().replace("Jit", "Outside"))
        path = sample(pid)
        first = next(iter(shares(REFPERF, path)))
        assert first == ("jit", f"[JIT] tid {pid}", "[.] Jit::compiled method")
        assert top(pid) == "Jit::compiled method"
    assert hottest(path).startswith("0x")


def test_a_map_of_another_user_needs_force(container):
    with container.running("/jit") as pid:
        os.chown(container.root / "tmp/perf-1.map", NOBODY, NOBODY)
        path = sample(pid)
        refused = run(REFPERF, "report", "-i", path)
        assert "Jit::" not in refused.stdout
        assert refused.stderr.count("/tmp/perf-1.map") == 1
        assert "not owned by the current user or root" in refused.stderr
        assert top(pid).startswith("0x")
        assert hottest(path, "--force") == top(pid, "--force") == "Jit::compiled method"


def test_a_map_that_leads_out_or_would_block_is_not_read(container, tmp_path):
    with container.running("/jit") as pid:
        path, perf_map = sample(pid), container.root / "tmp/perf-1.map"
        outside = shutil.move(perf_map, tmp_path / "outside.map")
        for target in (outside, "../" * 20 + str(outside)):
            perf_map.symlink_to(target)
            assert hottest(path).startswith("0x")
            perf_map.unlink()
        os.mkfifo(perf_map)
        assert hottest(path).startswith("0x")


@pytest.mark.parametrize("enter", ENTER)
def test_it_takes_no_capability_to_enter_a_namespace_or_open_map_files(container, enter):
    weak = ["setpriv", "--bounding-set=-sys_admin,-sys_chroot,-checkpoint_restore", *REFPERF]
    with container.running(container.app, enter) as pid:
        assert "inside_hot" in symbols(sample(pid, "-B"), tool=weak)


def test_other_threads_of_ours_are_no_obstacle(container, capsys):
    with container.running(container.app) as pid, ThreadPoolExecutor() as pool:
        assert pool.submit(main, ["report", "-i", sample(pid)]).result() == 0
    assert "inside_hot" in capsys.readouterr().out


def test_top_uses_the_binary_inside(container):
    with container.running(container.app) as pid:
        assert top(pid) in ("inside_hot", "inside_cool")
