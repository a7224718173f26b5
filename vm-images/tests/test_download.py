"""Mirrors that fail, and processes that die or race, leave the cache whole."""

import base64
import os
import signal
import subprocess
import sys
import time

import pytest
from debian_archive import cut, stall, trickle, whole

import perfconform_images as images
from perfconform_images import download

FETCH = "import perfconform_images as i; print(i.kernel('6.12', progress=print).release)"


def start_fetch():
    return subprocess.Popen(
        [sys.executable, "-uc", FETCH],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def leftovers(cache):
    return [name for name in os.listdir(cache / "kernel") if not name.endswith(".lock")]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (cut, r"cut after \d+ of \d+ bytes"),
        (stall, "stalled for 2 s"),
        (trickle, "too slow"),
        (lambda handler, content: whole(handler, content + b"more"), "longer than it should be"),
        (lambda handler, _: handler.send_error(503), "HTTP 503"),
        (lambda handler, _: None, "connection was cut"),
    ],
)
def test_a_failed_download_is_named_and_leaves_nothing(mirror, cache, monkeypatch, fault, message):
    monkeypatch.setattr(download, "STALL_SECONDS", 2)
    mirror.faults[".deb"] = fault
    with pytest.raises(images.ImageError, match=rf"download of \S+\.deb failed: .*{message}"):
        images.kernel("6.12")
    assert leftovers(cache) == []


def test_a_download_that_is_cut_once_is_tried_again(mirror):
    answers = iter([cut, whole])
    mirror.faults[".deb"] = lambda *arguments: next(answers)(*arguments)
    assert images.kernel("6.12").release == "6.12.9-amd64"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing(mirror, cache, number):
    mirror.faults[".deb"] = stall
    with start_fetch() as process:
        assert mirror.stalling.wait(60)
        assert leftovers(cache) == [".6.12.partial"]
        process.send_signal(number)
    deadline = time.monotonic() + 30
    while leftovers(cache) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert leftovers(cache) == []
    mirror.faults.clear()
    assert images.kernel("6.12").release == "6.12.9-amd64"


def test_two_processes_download_once(mirror):
    mirror.faults[".deb"] = stall
    with start_fetch() as first:
        assert mirror.stalling.wait(60)
        with start_fetch() as second:
            assert "waiting for another process" in second.stdout.readline()
            mirror.released.set()
            for process in (first, second):
                assert process.stdout.read().endswith("6.12.9-amd64\n")
    assert sum(path.endswith(".deb") for path in mirror.requests) == 1


def test_a_password_is_sent_but_never_shown(mirror):
    sent = []

    def refuse(handler, _):
        sent.append(handler.headers["Authorization"])
        handler.send_error(403)

    mirror.faults[".deb"] = refuse
    lines = []
    with pytest.raises(images.ImageError, match="HTTP 403") as error:
        images.kernel(
            "6.12", mirror=mirror.url.replace("//", "//me:secret@"), progress=lines.append
        )
    assert sent == ["Basic " + base64.b64encode(b"me:secret").decode()]
    assert "secret" not in f"{error.value}{lines}"


def test_a_folder_can_be_the_mirror(mirror, tmp_path):
    assert images.kernel("6.12", mirror=mirror.copy_to(tmp_path)).release == "6.12.9-amd64"
    assert mirror.requests == []
