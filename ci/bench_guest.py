"""Time a guest's boot, and repeated starts of Python, refperf and perf in it, beside the host's.

Each command runs once to fill the caches, then ROUNDS times; the median counts. The host's column
needs permission to record system-wide. Exits 1 if a command takes a guest longer than its budget.

example: python ci/bench_guest.py 5.10 7.x
"""

import argparse
import compileall
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import perfconform_images as images
import refperf
from perfconform.vm import VirtualMachine

BUDGET_SECONDS = 3.0
ROUNDS = 5
RECORD = "record -a -B -N --no-bpf-event -e cpu-clock -o perf.data true"

TIMER = f"""
import json, statistics, subprocess, sys, tempfile, time

def seconds(command, folder):
    start = time.monotonic()
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return time.monotonic() - start

with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, open("times.json", "w") as out:
    commands = json.loads(sys.argv[1])
    runs = [[seconds(command, folder) for _ in range({ROUNDS} + 1)] for command in commands]
    json.dump([statistics.median(times[1:]) for times in runs], out)
"""


def measure(series: str, folder: Path) -> bool:
    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "refperf record": [str(Path(sys.executable).with_name("refperf")), *shlex.split(RECORD)],
        "perf record": [str(images.perf(series).executable), *shlex.split(RECORD)],
    }
    timer = [sys.executable, "-c", TIMER, json.dumps(list(commands.values()))]
    subprocess.run(timer, cwd=folder, check=True)
    on_host = json.loads((folder / "times.json").read_text())

    kernel = images.kernel(series)
    start = time.monotonic()
    with VirtualMachine(kernel, timer, shared=folder, console_log=folder / "console.log") as vm:
        print(f"{kernel.release}, {vm.accelerator}: boot {time.monotonic() - start:.1f} s")
        if vm.wait(600):
            sys.exit(vm.console_log.read_text(errors="replace"))
    in_guest = json.loads((folder / "times.json").read_text())
    for name, guest, host in zip(commands, in_guest, on_host, strict=True):
        print(f"  {name:<16} guest {guest:.2f} s   host {host:.2f} s")
    return bool(max(in_guest) <= BUDGET_SECONDS)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("series", nargs="*", default=images.SERIES, help="default: all")
    chosen = parser.parse_args().series
    compileall.compile_dir(Path(refperf.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        within_budget = [measure(series, Path(folder)) for series in chosen]
    return 0 if all(within_budget) else 1


if __name__ == "__main__":
    sys.exit(main())
