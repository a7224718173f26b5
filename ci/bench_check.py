"""Time `perfconform check` beside `perf report --stats`, on millions of samples with call chains.

perf records a short workload, and its samples are repeated, later each time, up to each size. Both
tools are timed as whole processes, in turn, with the file in the page cache; the best round counts.
The same samples are also piped into `perfconform check -`, for the memory that takes.

Exits 1 if a goal is missed. The largest file needs about 1.6 GB in the temporary folder.

example: python ci/bench_check.py --samples 1000000
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import perfconform
from perfconform import RecordType

GOALS = {1_000_000: 3.0, 10_000_000: 2.0}
"""How many times as long as perf a check may take."""
MOST_MEGABYTES = 300

CHECK = [sys.executable, "-c", "import sys, perfconform.cli as c; sys.exit(c.main())", "check"]
WORKLOAD = ["sh", "-c", "dd if=/dev/urandom bs=64k count=3000 | cat | dd of=/dev/null bs=512"]
DATA_SIZE_AT = 48


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--samples", type=int, nargs="+", default=list(GOALS))
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # An installed package has its bytecode. The first round writes it, here.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        seeds = record(folder / "seed.data", pipe=False), record(folder / "seed.pipe", pipe=True)
        print("   samples       MB   perf s  check s  ratio  goal  check MB  piped s  piped MB")
        met = [compare(*seeds, samples, args.rounds) for samples in args.samples]
    return 0 if all(met) else 1


def compare(seed: Path, piped_seed: Path, samples: int, rounds: int) -> bool:
    path = seed.with_name("large.data")
    write_file(seed, samples, path)
    perf, check = [], []
    for _ in range(rounds):
        perf.append(timed(["perf", "report", "--stats", "-i", str(path)]))
        check.append(timed([*CHECK, "--json", str(path)]))
    piped = timed([*CHECK, "--json", "-"], stream(piped_seed, samples))
    for run in *check, piped:
        if (counted := json.loads(run.output)["counts"]["9"]) != samples:
            raise SystemExit(f"check counted {counted} samples of {samples}")
    if not any(
        b"SAMPLE" in line and b" %d" % samples in line for line in perf[0].output.splitlines()
    ):
        raise SystemExit(f"perf did not count {samples} samples")

    ours, theirs = min(check).seconds, min(perf).seconds
    megabytes, goal = max(run.megabytes for run in check), GOALS.get(samples, float("inf"))
    size = path.stat().st_size / 1e6
    print(f"{samples:10} {size:8.0f} {theirs:8.2f} {ours:8.2f} {ours / theirs:6.2f}", end=" ")
    print(f"{goal:5} {megabytes:9.0f} {piped.seconds:8.2f} {piped.megabytes:9.0f}", flush=True)
    path.unlink()
    return ours <= goal * theirs and max(megabytes, piped.megabytes) < MOST_MEGABYTES


def record(path: Path, *, pipe: bool) -> Path:
    command = ["perf", "record", "-qgN", "-e", "cpu-clock", "-F", "10000"]
    with open(path if pipe else os.devnull, "wb") as output:
        command += ["-o", "-" if pipe else str(path), "--", *WORKLOAD]
        subprocess.run(command, stdout=output, stderr=subprocess.DEVNULL, check=True)
    return path


def more_samples(seed: Path, total: int) -> Iterator[bytes]:
    """The rounds to append to the seed for it to have `total` samples."""
    with perfconform.open(seed) as recording:
        samples = list(recording.records(RecordType.SAMPLE))
        finished_round = next(recording.records(RecordType.FINISHED_ROUND)).raw
    words = np.frombuffer(b"".join(sample.raw for sample in samples), np.uint64).copy()
    ends = np.cumsum([sample.size // 8 for sample in samples])
    times = np.concatenate(([0], ends[:-1])) + samples[0].span("time").start // 8
    step = np.ptp(words[times]) + np.uint64(10**9)
    for left in range(total - len(samples), 0, -len(samples)):
        words[times] += step
        yield words[: ends[min(left, len(samples)) - 1]].tobytes() + finished_round


def stream(seed: Path, total: int) -> Iterator[bytes]:
    yield seed.read_bytes()
    yield from more_samples(seed, total)


def write_file(seed: Path, total: int, path: Path) -> None:
    with perfconform.open(seed) as recording:
        header = recording.header
    original = seed.read_bytes()
    table = np.frombuffer(original, np.uint64, 2 * len(header.feature_bits), header.data.end).copy()
    with open(path, "wb") as file:
        file.write(original[: header.data.end])
        added = sum(map(file.write, more_samples(seed, total)))
        table[::2] += np.uint64(added)
        file.write(table.tobytes() + original[header.data.end + table.nbytes :])
        file.seek(DATA_SIZE_AT)
        file.write((header.data.size + added).to_bytes(8, sys.byteorder))


def timed(command: list[str], input: Iterable[bytes] = ()) -> Run:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output) as process:
            assert process.stdin
            with process.stdin:
                process.stdin.writelines(input)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        output.seek(0)
        if status:
            raise SystemExit(f"{command} failed:\n{output.read().decode()}")
        return Run(seconds, usage.ru_maxrss * 1024 / 1e6, output.read())


if __name__ == "__main__":
    sys.exit(main())
