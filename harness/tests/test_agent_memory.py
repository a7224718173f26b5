"""What the agent remembers of /proc, to spare an emulated guest, must be what it would read."""

import mmap
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace

import pytest

from perfconform.agent import build_ids, linux, procfs, snapshots
from perfconform.agent.snapshots import Snapshots
from perfconform.evidence.schema import Task


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    monkeypatch.setattr(build_ids, "_MAPPED", {})
    monkeypatch.setattr(procfs, "_LINES", {})
    monkeypatch.setattr(procfs, "_MAPS", {})
    yield
    snapshots.remember_kernel_threads([])


@pytest.mark.root
def test_only_build_ids_of_pythons_file_system_outlast_a_case(tmp_path):
    (tmp_path / "kept").write_text('{"cut sho\n')
    kept, python = build_ids.Kept(str(tmp_path / "kept")), os.path.realpath(sys.executable)
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as copy, open(python, "rb") as original:
        shutil.copyfileobj(original, copy)
        copy.flush()
        with mmap.mmap(copy.fileno(), 0), kept.adding():
            found = {m.path: m.build_id for m in procfs.maps(os.getpid(), with_data=True)}
    assert found[copy.name] == found[python] != ""
    build_ids._MAPPED.clear()
    kept.recall()
    lasting = {key.split(" ", 2)[2]: id for key, id in build_ids._MAPPED.items()}
    assert lasting[python] == found[python] and copy.name not in lasting


def test_code_maps_are_those_of_all_maps_that_can_run(tmp_path):
    (tmp_path / "a r-xp b").write_bytes(b"data")
    with (tmp_path / "a r-xp b").open("r+b") as file, mmap.mmap(file.fileno(), 0):
        everything = list(procfs.maps(os.getpid(), with_data=True))
        code = list(procfs.maps(os.getpid(), with_data=False))
    assert file.name in {m.path for m in everything}
    assert code == [m for m in everything if "x" in m.permissions] != []


def tasks_of(pid):
    taken = Snapshots()
    taken.take("live", [pid], False)
    return taken.as_json()["tasks"]


@pytest.mark.parametrize("is_at_rest", [False, True])
def test_an_actor_is_read_again_unless_it_is_at_rest(monkeypatch, is_at_rest):
    pid, taken = os.getpid(), Snapshots()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as actor:
        pids = [pid, actor.pid]
        taken.take("before", pids, False)
        monkeypatch.setattr(procfs, "task", lambda pid, tid: Task(pid, tid, 0, "anew", 0, 0, ()))
        taken.take("live", pids, False, is_at_rest)
    seen = taken.as_json()
    names = {t.tid: t.name for t in (seen["tasks"][at] for at in seen["taken"]["live"].tasks)}
    assert names[actor.pid] == ("cat" if is_at_rest else "anew")


def test_an_actor_that_was_killed_at_rest_is_a_zombie():
    taken = Snapshots()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as actor:
        taken.take("before", [actor.pid], False)
        actor.kill()
        os.waitid(os.P_PID, actor.pid, os.WEXITED | os.WNOWAIT)
        taken.take("live", [actor.pid], False, is_at_rest=True)
    assert [task.zombie for task in taken.as_json()["tasks"]] == [False, True]


@pytest.fixture
def as_kernel_threads(monkeypatch):
    """Every task passes for one."""
    monkeypatch.setattr(procfs, "_PF_KTHREAD", -1)
    monkeypatch.setattr(procfs, "_namespace", lambda folder, slot: (4, 1))


def test_a_remembered_kernel_thread_is_renamed_or_calls_exec(as_kernel_threads, monkeypatch):
    pid = os.getpid()
    snapshots.remember_kernel_threads([pid])
    known = procfs.task(pid, pid)
    assert tasks_of(pid) == [known]
    linux.set_name("kworker/0:1")
    try:
        assert tasks_of(pid) == [replace(known, name="kworker/0:1")]
        monkeypatch.setattr(procfs, "_PF_KTHREAD", 0)
        assert replace(known, name="kworker/0:1", kernel=False) in tasks_of(pid)
    finally:
        linux.set_name(known.name)


def test_a_remembered_kernel_thread_ends(as_kernel_threads):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as thread:
        snapshots.remember_kernel_threads([thread.pid])
        assert thread.pid in snapshots._KERNEL_THREADS
    assert tasks_of(thread.pid) == []
    files = len(os.listdir("/proc/self/fd"))
    snapshots.remember_kernel_threads([])
    assert len(os.listdir("/proc/self/fd")) == files - 1
