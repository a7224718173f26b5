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
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perfconform.readers.builder.blob import Blob, Values
from perfconform.readers.builder.container import MAIN_FILE, Recording
from perfconform.readers.builder.records import RecordWriter

MIN_SPEEDUP = 5
MAX_MEGABYTES = 300
MAX_SLOWDOWN = 1.5
"""Of the time for each sample, when there are ten times as many."""

CPUS = 8
BURST = 2500
PERIOD = 250_000
EVENT = {
    "type": 1,
    "size": 64,
    "sample_period": PERIOD,
    "sample_type": ["IP", "TID", "TIME", "CPU", "PERIOD", "CALLCHAIN"],
    "flags": [],
    "ids": [],
}
# perf converts no file that lacks these.
FEATURES = {"hostname": "bench", "osrelease": "6.1.0", "version": "6.1", "arch": "x86_64"}


class Run(NamedTuple):
    seconds: float
    megabytes: float


def record(name: str, fields: Values) -> Blob:
    blob = Blob("little")
    RecordWriter([EVENT]).write(blob, name, fields)
    return blob


def burst(cpu: int, number: int) -> bytes:
    """Copies of one sample, each with its own time, and random words as its ip and frames."""
    same = {"pid": 100, "tid": 100 + cpu, "cpu": cpu, "period": PERIOD}
    sample = record("SAMPLE", same | {"ip": 0, "time": 0, "callchain": []})
    head = np.frombuffer(sample.data, "<i8")
    random = np.random.default_rng([cpu, number])
    frames = random.integers(1, 28, BURST)
    lengths = len(head) + frames
    starts = np.cumsum(lengths) - lengths
    words = random.integers(0x400000, 0x800000, lengths.sum(), dtype="<i8")
    own = {
        "size": 8 * lengths,
        "body.ip": words[starts + sample.labels["SAMPLE.1.body.ip"].start // 8],
        "body.time": 10**9 + (number * BURST + np.arange(BURST)) * PERIOD + cpu * 1000,
        "body.callchain-count": frames,
    }
    words[starts[:, None] + np.arange(len(head))] = head
    for label, values in own.items():
        place = sample.labels[f"SAMPLE.1.{label}"]
        size = place.stop - place.start
        words.view(f"<u{size}")[(8 * starts + place.start) // size] = values
    return bytes(words.data)


def generate(path: Path, samples: int, rounds: bool) -> None:
    """Build a file without records, and write the bursts into its data section."""
    form = {"mode": "file", "byte_order": "little", "word_size": 64}
    empty = Recording(form | {"events": [EVENT], "features": FEATURES, "records": []})
    blob = empty.files[MAIN_FILE]
    data_offset = blob.labels["data"].start
    order = [(cpu, number) for number in range(samples // BURST // CPUS) for cpu in range(CPUS)]
    with path.open("wb") as file:
        file.seek(data_offset)
        for cpu, number in order if rounds else sorted(order):
            file.write(burst(cpu, number))
            if rounds and cpu == CPUS - 1:
                file.write(record("FINISHED_ROUND", {}).data)
        data_size = file.tell() - data_offset
        blob.set("header.data.size", data_size)
        for name in FEATURES:
            blob.set(f"table.{name}.offset", blob.labels[f"feature.{name}"].start + data_size)
        file.write(blob.data[data_offset:])
        file.seek(0)
        file.write(blob.data[:data_offset])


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
