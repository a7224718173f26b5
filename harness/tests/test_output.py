"""Writing OUT: nothing is overwritten unasked, and nothing is left half written."""

import argparse
import errno
import os
import signal
import stat

import pytest

from perfconform.cli.shared.output import Output
from perfconform.common.errors import HarnessError, UsageError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_text("input")
    return tmp_path


def output(name, source="in", force=False):
    return Output(argparse.Namespace(output=name, force=force), source)


def write(out):
    with out.open() as file:
        file.write(b"new")


def files(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["in", "./in", "symbolic", "hard"])
def test_the_input_is_refused_under_any_name(name):
    os.symlink("in", "symbolic")
    os.link("in", "hard")
    with pytest.raises(UsageError, match="is the input"):
        output(name, force=True)


@pytest.mark.parametrize("name", ["threads/data", "threads/new", "link/new", "hard"])
def test_no_part_of_an_input_directory_is_written(name, folder):
    (folder / "threads").mkdir()
    (folder / "threads" / "data").write_text("data")
    os.symlink("threads", "link")
    os.link("threads/data", "hard")
    with pytest.raises(UsageError, match="the input"):
        output(name, "threads", force=True)


def test_a_file_that_is_piped_in_is_the_input(monkeypatch):
    with open("in") as file:
        monkeypatch.setattr("sys.stdin", file)
        with pytest.raises(UsageError, match="is the input"):
            output("in", "-", force=True)


@pytest.mark.parametrize("name", ["", ".", "new/", "absent/out"])
def test_a_name_that_cannot_be_a_file_is_refused(name):
    with pytest.raises(UsageError, match=r"name of a file|does not exist"):
        output(name, force=True)


def test_a_file_is_replaced_only_when_asked_even_if_it_appears_meanwhile(folder):
    early = output("out")
    (folder / "out").write_text("old")
    for attempt in lambda: output("out"), lambda: write(early):
        with pytest.raises(UsageError, match="--force"):
            attempt()
    assert files(folder) == {"in": "input", "out": "old"}
    write(output("out", force=True))
    assert files(folder) == {"in": "input", "out": "new"}
    assert stat.S_IMODE(os.stat("out").st_mode) == 0o600


def fill_the_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    ("interrupt", "error"),
    [
        (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
        (lambda: signal.raise_signal(signal.SIGTERM), SystemExit),
        (fill_the_disk, HarnessError),
    ],
)
def test_an_interruption_leaves_the_old_file_and_no_other(interrupt, error, folder):
    (folder / "out").write_text("old")
    with pytest.raises(error), output("out", force=True).open() as file:
        file.write(b"half")
        interrupt()
    assert files(folder) == {"in": "input", "out": "old"}
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_named_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    write(output("pipe"))
    assert os.read(reader, 9) == b"new"
    os.close(reader)
    assert stat.S_ISFIFO(os.stat("pipe").st_mode)


def test_standard_output_gets_the_file_and_standard_error_the_messages(capsysbinary):
    out = output("-")
    write(out)
    print("done", file=out.messages)
    assert capsysbinary.readouterr() == (b"new", b"done\n")


def test_the_files_of_a_directory_are_private_too(folder):
    with output("out").directory() as partial:
        (partial / "data").write_text("data")
    assert (folder / "out" / "data").stat().st_mode & 0o777 == 0o600
