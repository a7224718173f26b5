"""Timing one of our commands beside perf's on the same files, and holding it to its goals."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench_recordings import SHAPES

MOST_MEGABYTES = 300
MOST_GROWTH = 12
"""How many times as long ten times the records may take."""
FILE, OUT = "FILE", "OUT"
"""In a command, these stand for the recording and for a path to write to."""
_KEPT_OUTPUT = 1 << 20


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str
    """The start of what it printed."""
    size: int
    """How many bytes it printed."""


class Command(NamedTuple):
    words: Sequence[str]
    amount: Callable[[Run], int]
    """How much work it says it did. Two commands are compared only if they did about the same."""


class Race(NamedTuple):
    shape: str
    records: int
    ours: Command
    perf: Command
    goal: float
    """How many times as long as perf's ours may take."""
    one_core: bool = False
    tenfold: bool = True
    """Whether ours is also timed on ten times the records."""


def ours(program: str, *words: str) -> list[str]:
    return [str(Path(sys.executable).with_name(program)), *words]


def said(pattern: str) -> Callable[[Run], int]:
    """The sum of the numbers that a pattern finds in a command's output."""
    return lambda run: sum(map(int, re.findall(pattern, run.output)))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        # An installed package has its bytecode. The first round writes it, here.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{name}/bytecode"
        yield Path(name)


def timed(command: Sequence[str], one_core: bool = False) -> Run:
    pin = partial(os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))]) if one_core else None
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=output, preexec_fn=pin) as process:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        size = output.seek(0, os.SEEK_END)
        output.seek(0)
        text = output.read(_KEPT_OUTPUT).decode(errors="replace")
    if status:
        raise SystemExit(f"{command} failed:\n{text}")
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, text, size)


def main(description: str | None, races: Sequence[Race]) -> int:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--shape", nargs="+", choices=sorted({race.shape for race in races}))
    parser.add_argument("--rounds", type=int, default=3, help="the best one counts")
    parser.add_argument("--no-tenfold", action="store_true", help="leave out the larger files")
    parser.add_argument(
        "--cpu-time", action="store_true", help="count CPU time, which a busy machine changes less"
    )
    args = parser.parse_args()
    print(f"{'command':24}{'shape':14}  records  perf s  ours s  ratio  goal  tenfold   MB")
    with scratch_folder() as folder:
        chosen = [race for race in races if not args.shape or race.shape in args.shape]
        met = [_run(race, folder / "perf.data", args) for race in chosen]
    return 0 if all(met) else 1


def _run(race: Race, path: Path, args: argparse.Namespace) -> bool:
    def once(command: Command) -> Run:
        out = path.with_name("out")
        words = [{FILE: str(path), OUT: str(out)}.get(word, word) for word in command.words]
        run = timed(words, one_core=race.one_core)
        shutil.rmtree(out, ignore_errors=True)
        return run._replace(seconds=run.cpu_seconds) if args.cpu_time else run

    SHAPES[race.shape](path, race.records)
    rounds = [(once(race.perf), once(race.ours)) for _ in range(args.rounds)]
    theirs, best = map(min, zip(*rounds, strict=True))
    done, due = race.ours.amount(best), race.perf.amount(theirs)
    if not due or abs(done - due) > due / 100:
        raise SystemExit(f"{race.ours.words} did {done} of what perf did {due} of")
    megabytes, growth = best.megabytes, 0.0
    if race.tenfold and not args.no_tenfold:
        SHAPES[race.shape](path, 10 * race.records)
        large = once(race.ours)
        for _ in range(args.rounds - 1):  # the best round counts here too, but these are long
            if large.seconds > MOST_GROWTH * best.seconds:
                large = min(large, once(race.ours))
        megabytes, growth = max(megabytes, large.megabytes), large.seconds / best.seconds

    ratio = best.seconds / theirs.seconds
    met = ratio <= race.goal and growth <= MOST_GROWTH and megabytes < MOST_MEGABYTES
    name = race.ours.words[1] + ", one core" * race.one_core
    print(
        f"{name:24}{race.shape:14}{race.records:9}{theirs.seconds:8.2f}{best.seconds:8.2f}"
        f"{ratio:7.2f}{race.goal:6}{f'{growth:.1f}' if growth else '':>9}{megabytes:5.0f}"
        f"{'' if met else '  missed'}",
        flush=True,
    )
    return met
