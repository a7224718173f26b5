"""A path inside a container leads to a regular file of that container, or nowhere."""

import os
import socket

import pytest

from refperf.symbols.root import Root


@pytest.fixture
def jail(tmp_path):
    (tmp_path / "jail/tmp").mkdir(parents=True)
    (tmp_path / "jail/file").write_text("inside")
    (tmp_path / "file").write_text("outside")
    return tmp_path / "jail"


def read(root, path):
    if file := Root(os.fsencode(root)).open(os.fsencode(path)):
        with file:
            return file.read()
    return None


@pytest.mark.parametrize("target", ["/file", "../file", "../../file", "/../../tmp/.././file"])
def test_a_symlink_is_resolved_from_the_containers_root(jail, target):
    (jail / "tmp/link").symlink_to(target)
    assert read(jail, "/tmp/link") == b"inside"


def test_a_symlinked_folder_is_too(jail):
    (jail / "tmp/up").symlink_to("../..")
    assert read(jail, "/tmp/up/file") == b"inside"
    assert read(jail, "/tmp/up/../../file") == b"inside"


def test_a_path_of_the_host_leads_nowhere(jail):
    (jail / "link").symlink_to(jail.parent / "file")
    assert (jail / "link").read_text() == "outside"
    assert read(jail, "/link") is None


def test_a_magic_link_is_not_followed_out(jail):
    with open(jail.parent / "file") as outside:
        for path in (f"fd/{outside.fileno()}", f"root{jail.parent}/file"):
            assert os.path.samefile(f"/proc/self/{path}", outside.name)
            assert read("/proc/self", path) is None


def test_a_loop_of_symlinks_ends(jail):
    (jail / "loop").symlink_to("/loop")
    assert read(jail, "/loop") is None


def test_only_a_regular_file_is_opened(jail, monkeypatch):
    os.mkfifo(jail / "fifo")
    monkeypatch.chdir(jail)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    for path in ("/fifo", "/socket", "/tmp", "/", "/file/below", "/nul\0"):
        assert read(jail, path) is None
    assert read("/dev", "/zero") is None


def test_no_descriptor_is_left_open(jail):
    (jail / "loop").symlink_to("loop")
    before = os.listdir("/proc/self/fd")
    for path in ("/tmp/../file", "/tmp/missing", "/loop", "/tmp"):
        read(jail, path)
    assert os.listdir("/proc/self/fd") == before
