"""Time `refperf record` beside `perf record`, with the same flags, and count what each loses.

The scan is timed over a crowd of parked processes, with one worker and with one for each CPU.
Build ids and BPF records are off: they cost perf up to a second that has nothing to do with it.

Exits 1 if a goal is missed. It needs root, perf on PATH, and room for 21,000 more threads.

    .venv/bin/python ci/bench_record.py
"""

import argparse
import compileall
import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from perfconform import perfdata
from perfconform.perfdata import RecordType

MAX_SHARE = 0.8
MAX_GROWTH = 12
"""Of the time, when there are ten times as many threads."""

PROCESSES = 1000
THREADS = 20
CPUS = len(os.sched_getaffinity(0))
COMMON = ["record", "-q", "-a", "-e", "cpu-clock", "-B", "-N", "--no-bpf-event"]
# Through map(), each level of the recursion is a C frame too, which makes the call chains long.
BUSY = """
import os, time
def spin(depth):
    return sum(map(spin, [depth - 1])) if depth else sum(range(100_000))
for _ in range({cpus}):
    if os.fork() == 0:
        while time.process_time() < {seconds}:
            spin(20)
        os._exit(0)
for _ in range({cpus}):
    os.wait()
"""


@contextmanager
def crowd(processes: int) -> Iterator[None]:
    libc = ctypes.CDLL(None)
    small_stack = ctypes.create_string_buffer(128)
    libc.pthread_attr_init(small_stack)
    libc.pthread_attr_setstacksize(small_stack, ctypes.c_size_t(1 << 17))
    ready, report = os.pipe()
    pids = []
    try:
        for _ in range(processes):
            if pid := os.fork():
                pids.append(pid)
                if os.read(ready, 1) != b"\0":
                    sys.exit("cannot start that many threads")
                continue
            thread = ctypes.byref(ctypes.c_ulong())
            errors = [
                libc.pthread_create(thread, small_stack, libc.pause, None)
                for _ in range(THREADS - 1)
            ]
            os.write(report, bytes([any(errors)]))
            libc.pause()
            os._exit(0)
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        for pid in pids:
            os.waitpid(pid, 0)


def time_scans(tools: dict[str, str], processes: int, runs: int, output: Path) -> dict[str, float]:
    """Each tool's best time. They take turns, so that a busy moment falls on both."""
    times: dict[tuple[str, int], list[float]] = {}
    with crowd(processes):
        for _ in range(runs):
            for workers in sorted({1, CPUS}):
                for name, tool in tools.items():
                    flags = [
                        "--namespaces",
                        f"--num-thread-synthesize={workers}",
                        "-o",
                        str(output),
                    ]
                    start = time.perf_counter()
                    subprocess.run([tool, *COMMON, *flags, "--", "true"], check=True)
                    times.setdefault((name, workers), []).append(time.perf_counter() - start)
                    with perfdata.open(output) as recording:
                        described = sum(1 for _ in recording.records(RecordType.NAMESPACES))
                    if described < processes * THREADS:
                        sys.exit(f"{name} described only {described} threads")
                    output.unlink()
    for (name, workers), seconds in times.items():
        print(f"{processes * THREADS:6} threads  {name:8} {workers} workers  {min(seconds):.3f} s")
    return {name: min(min(s) for (n, _), s in times.items() if n == name) for name in tools}


def count_lost(name: str, tool: str, seconds: float, output: Path) -> int:
    """Only LOST counts: some kernels put the ticks that a fast clock skips in LOST_SAMPLES."""
    busy = [sys.executable, "-c", BUSY.format(cpus=CPUS, seconds=seconds)]
    subprocess.run([tool, *COMMON, "-g", "-F", "20000", "-o", output, "--", *busy], check=True)
    with perfdata.open(output) as recording:
        samples = sum(1 for _ in recording.records(RecordType.SAMPLE))
        overflowed, by_counters = (
            sum(record["lost"] for record in recording.records(kind))
            for kind in (RecordType.LOST, RecordType.LOST_SAMPLES)
        )
    megabytes = output.stat().st_size / 1e6
    print(
        f"20 kHz on {CPUS} CPUs  {name:8} {samples} samples, {megabytes:.0f} MB, "
        f"{overflowed} in LOST, {by_counters} in LOST_SAMPLES"
    )
    output.unlink()
    return overflowed


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--perf", default="perf", help="the perf to compare with")
    parser.add_argument("--runs", type=int, default=5, help="runs of each scan; the best counts")
    parser.add_argument("--seconds", type=float, default=5, help="how long to sample")
    args = parser.parse_args()
    tools = {"perf": args.perf, "refperf": str(Path(sys.executable).with_name("refperf"))}
    compileall.compile_dir(str(files("refperf")), quiet=1)  # as installing a wheel does
    print(subprocess.check_output([args.perf, "--version"], text=True), end="")

    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "perf.data")
        small = time_scans(tools, PROCESSES // 10, args.runs, output)
        large = time_scans(tools, PROCESSES, args.runs, output)
        lost = {name: count_lost(name, tool, args.seconds, output) for name, tool in tools.items()}

    share = large["refperf"] / large["perf"]
    growth = large["refperf"] / small["refperf"]
    goals = {
        f"{share:.2f} of perf's best time, at most {MAX_SHARE}": share <= MAX_SHARE,
        f"{growth:.1f} times as long for 10 times the threads, at most {MAX_GROWTH}": (
            growth <= MAX_GROWTH
        ),
        "nothing lost where perf loses nothing": not lost["refperf"] or bool(lost["perf"]),
    }
    for goal, met in goals.items():
        print("met:   " if met else "MISSED:", goal)
    return 0 if all(goals.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
