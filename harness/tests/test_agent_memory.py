"""What the agent remembers of /proc, to spare an emulated guest, must be what it would read."""

import json
import mmap
import os
import shutil
import sys
import tempfile
from dataclasses import replace

import pytest

from perfconform.agent import build_ids, procfs


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    monkeypatch.setattr(build_ids, "_MAPPED", {})
    monkeypatch.setattr(procfs, "_MAPPINGS", {})
    monkeypatch.setattr(procfs, "_KERNEL_THREADS", {})


@pytest.mark.root
def test_only_build_ids_of_pythons_file_system_outlast_a_case(tmp_path):
    kept, python = tmp_path / "kept", os.path.realpath(sys.executable)
    kept.write_text('{"cut sho')
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as copy, open(python, "rb") as original:
        shutil.copyfileobj(original, copy)
        copy.flush()
        with mmap.mmap(copy.fileno(), 0), build_ids.kept_in(str(kept)):
            found = {m.path: m.build_id for m in procfs.maps(os.getpid(), with_data=True)}
    assert found[copy.name] == found[python] != ""
    lasting = {key.split(" ", 2)[2]: id for key, id in json.loads(kept.read_text()).items()}
    assert lasting[python] == found[python] and copy.name not in lasting


def test_a_remembered_kernel_thread_is_renamed_or_replaced(monkeypatch):
    pid = os.getpid()
    now, started = procfs.task(pid, pid), procfs.stat(pid, pid)[1][19]
    earlier = replace(now, kernel=True, ppid=2, name="kworker/0:1")
    procfs._KERNEL_THREADS[pid] = started, earlier
    assert now in procfs.snapshot([pid], False).tasks  # as after an exec
    monkeypatch.setattr(procfs, "_PF_KTHREAD", -1)  # this process passes for one
    assert procfs.snapshot([pid], False).tasks == (replace(earlier, name=now.name),)
    procfs._KERNEL_THREADS[pid] = "0", earlier
    assert procfs._known_kernel_thread(pid) is None
