"""How top starts, refreshes and ends."""

import os
import pty
import signal
import subprocess
import termios

import pytest
from report_tools import REFPERF, rows
from symbol_programs import spinner

from refperf.report.profile import Histogram, Row

pytestmark = pytest.mark.root


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return spinner(tmp_path_factory.mktemp("top") / "program", "busy")


@pytest.fixture
def busy(program):
    with subprocess.Popen([program], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


@pytest.fixture
def start_top():
    started = []

    def start(*flags, **streams):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **streams}
        command = [*REFPERF, "top", "-d", "0.2", *map(str, flags)]
        started.append(subprocess.Popen(command, text=True, **streams))
        return started[-1]

    yield start
    for top in started:
        with top:
            top.kill()


def read_until(top, wanted):
    return next(line for line in top.stdout if wanted in line)


@pytest.mark.parametrize("ending", ["q", "SIGINT", "SIGTERM", "exit"])
def test_it_refreshes_until_it_is_ended(busy, start_top, ending):
    top = start_top("--stdio", "-p", busy.pid, "-E", 1)
    for _ in range(2):
        assert list(rows(read_until(top, "busy_hot"))) == [("program", "[.] busy_hot")]
    if ending == "exit":
        busy.kill()
    elif ending == "q":
        print("q", file=top.stdin, flush=True)
    else:
        top.send_signal(signal.Signals[ending])
    rest = top.stdout.read()
    assert top.wait() == 0
    assert "\x1b" not in rest
    assert all(len(rows(table)) <= 1 for table in rest.split("PerfTop:"))


def test_the_whole_system_includes_a_task_born_later(program, start_top):
    top = start_top("--sort", "comm,sym", "-E", 50, stdin=subprocess.DEVNULL)
    read_until(top, "PerfTop:")
    with subprocess.Popen([program], stdout=subprocess.DEVNULL) as late:
        try:
            assert list(rows(read_until(top, "busy_hot"))) == [("program", "[.] busy_hot")]
        finally:
            late.kill()


def test_a_terminal_is_drawn_on_and_given_back(busy, start_top, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, terminal = pty.openpty()
    modes = termios.tcgetattr(terminal)
    top = start_top("-p", busy.pid, stdin=terminal, stdout=terminal)
    drawn = b""
    while b"busy_hot" not in drawn:
        drawn += os.read(ours, 4096)
    os.write(ours, b"q")
    while not drawn.endswith(b"\x1b[?1049l"):
        drawn += os.read(ours, 4096)
    assert top.wait() == 0
    assert drawn.startswith(b"\x1b[?1049h")
    assert termios.tcgetattr(terminal) == modes
    os.close(ours)
    os.close(terminal)


def test_old_rows_fade_away():
    histogram = Histogram(81, 801, {"hot": Row(80, 800), "cold": Row(1, 1)})
    histogram.decay()
    assert [(key, row.period) for key, row in histogram.rows.items()] == [("hot", 700)]
    assert histogram.period == 700
