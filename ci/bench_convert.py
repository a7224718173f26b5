"""Time `refperf data convert` beside `perf data convert` on generated recordings.

The samples have call chains of 1 to 27 frames, on 8 CPUs. With rounds, each CPU's samples come in
short bursts, as perf writes them. Without, the file holds all of one CPU and then all of the next,
so that nothing can be written until the whole file has been read.

Exits 1 if a goal is missed. It needs about 5 GB of temporary disk space.

    .venv/bin/python ci/bench_convert.py
"""

import argparse
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

MIN_SPEEDUP = 5
MAX_MEGABYTES = 300
MAX_SLOWDOWN = 1.5
"""Of the time for each sample, when there are ten times as many."""

CPUS = 8
BURST = 2500
SAMPLE_TYPE = 0b1_1010_0111  # IP, TID, TIME, CALLCHAIN, CPU, PERIOD
FINISHED_ROUND = struct.pack("<IHH", 68, 0, 8)
# perf converts no file that lacks these: HOSTNAME, OSRELEASE, VERSION and ARCH.
FEATURES = {3: b"bench", 4: b"6.1.0", 5: b"6.1", 6: b"x86_64"}


class Run(NamedTuple):
    seconds: float
    megabytes: float


def burst(cpu: int, number: int) -> bytes:
    random = np.random.default_rng([cpu, number])
    frames = random.integers(1, 28, BURST)
    lengths = 7 + frames
    starts = np.cumsum(lengths) - lengths
    words = random.integers(0x400000, 0x800000, lengths.sum(), dtype="<i8")
    words[starts] = 9 | 2 << 32 | 8 * lengths << 48
    words[starts + 2] = (100 + cpu) << 32 | 100
    words[starts + 3] = 10**9 + (number * BURST + np.arange(BURST)) * 250_000 + cpu * 1000
    words[starts + 4] = cpu
    words[starts + 5] = 250_000
    words[starts + 6] = frames
    return bytes(words.data)


def generate(path: Path, samples: int, rounds: bool) -> None:
    attr = struct.pack("<IIQQQ32x16x", 1, 64, 0, 250_000, SAMPLE_TYPE)
    data_offset = 104 + len(attr)
    order = [(cpu, number) for number in range(samples // BURST // CPUS) for cpu in range(CPUS)]
    with path.open("wb") as file:
        file.seek(data_offset)
        for cpu, number in order if rounds else sorted(order):
            file.write(burst(cpu, number))
            if rounds and cpu == CPUS - 1:
                file.write(FINISHED_ROUND)
        data_end = file.tell()
        sections = [struct.pack("<I64s", 64, text) for text in FEATURES.values()]
        for index, section in enumerate(sections):
            offset = data_end + 16 * len(sections) + index * len(section)
            file.write(struct.pack("<QQ", offset, len(section)))
        file.writelines(sections)
        file.seek(0)
        layout = 104, len(attr), 104, len(attr), data_offset, data_end - data_offset, 0, 0
        bits = sum(1 << bit for bit in FEATURES)
        file.write(struct.pack("<8s9Q24x", b"PERFILE2", *layout, bits) + attr)


def measure(tool: str, recording: Path, samples: int) -> Run:
    trace = recording.with_name("trace")
    command = [tool, "data", "convert", "--to-ctf", str(trace), "-i", str(recording)]
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stderr=log).pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        said = log.read()
    if status or not re.search(rf"\({samples} samples\)", said):
        sys.exit(f"{tool} did not convert {samples} samples:\n{said}")
    shutil.rmtree(trace)
    return Run(seconds, usage.ru_maxrss / 1024)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--samples", type=int, default=1_000_000, help="in the smaller recording")
    parser.add_argument("--perf", default="perf", help="a perf that was built with --to-ctf")
    args = parser.parse_args()
    if not shutil.which(args.perf):
        parser.error(f"{args.perf} is not installed")
    refperf = str(Path(sys.executable).with_name("refperf"))
    small = max(args.samples // (BURST * CPUS), 1) * BURST * CPUS
    missed = []
    print(f"{'rounds':8}{'samples':>10}  {'tool':8}{'seconds':>8}{'peak MB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "perf.data")
        for rounds in "yes", "no":
            runs = []
            for samples, tools in (small, [args.perf, refperf]), (10 * small, [refperf]):
                generate(recording, samples, rounds == "yes")
                for tool in tools:
                    runs.append(run := measure(tool, recording, samples))
                    figures = f"{run.seconds:8.2f}{run.megabytes:9.0f}"
                    print(f"{rounds:8}{samples:10}  {Path(tool).name:8}{figures}", flush=True)
            theirs, ours, large = runs
            speedup, growth = theirs.seconds / ours.seconds, large.seconds / ours.seconds
            print(
                f"  {speedup:.1f} times as fast as perf; 10 times the samples: {growth:.1f} times"
            )
            goals = {
                "speed": speedup >= MIN_SPEEDUP,
                "linear time": growth <= 10 * MAX_SLOWDOWN,
                "memory": max(ours.megabytes, large.megabytes) < MAX_MEGABYTES,
            }
            missed += [f"{goal} (rounds: {rounds})" for goal, met in goals.items() if not met]
    print("missed: " + ", ".join(missed) if missed else "every goal is met")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
