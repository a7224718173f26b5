"""Time `perfconform repair` and `perfconform scrub` beside `perfconform check`, on a 1 GB file.

The file holds real samples with call chains, repeated. `scrub` and `repair --for`
get it whole, and `repair` gets it as a killed recorder would have left it. Each command is timed as
a whole process, in turn, with the file in the page cache; the best round counts.

Exits 1 if a goal is missed. It needs twice the file's size in the temporary folder.

example: python ci/bench_rewrite.py --megabytes 100 --cpu-time
"""

import argparse
import json
import sys
from pathlib import Path

from bench_races import MOST_MEGABYTES, Run, ours, scratch_folder, timed
from bench_recordings import BUSY, DATA_SIZE_AT, extend, record, repeated

import perfconform
from perfconform import RecordType

GOAL = 10
"""How many times as long as a check a command may take."""


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--cpu-time", action="store_true", help="count CPU time, which a busy machine changes less"
    )
    args = parser.parse_args()
    runs: dict[str, list[Run]] = {}
    with scratch_folder() as folder:
        seed, path = record(folder / "seed.data", BUSY, "-F10000", "-g"), folder / "large.data"
        extend(seed.read_bytes(), repeated(seed, samples_in(args.megabytes, seed)), path)
        samples = count_samples(path)
        print(f"{samples} samples, {path.stat().st_size / 1e6:.0f} MB")

        def measure(label: str, *command: str) -> None:
            runs.setdefault(label, []).append(run(command, path, samples, args.cpu_time))

        for _ in range(args.rounds):
            measure("check", "check")
            measure("scrub", "scrub")
            measure("repair --for", "repair", "--for", "perf-5.10")
        leave_unfinished(path)
        for _ in range(args.rounds):
            measure("repair", "repair")

    print("command        seconds  ratio  goal    MB  goal")
    met = True
    for label, rounds in runs.items():
        seconds, megabytes = min(rounds).seconds, max(run.megabytes for run in rounds)
        ratio = seconds / min(runs["check"]).seconds
        print(
            f"{label:14} {seconds:7.2f} {ratio:6.2f} {GOAL:5} {megabytes:5.0f} {MOST_MEGABYTES:5}"
        )
        met &= ratio <= GOAL and megabytes < MOST_MEGABYTES
    return 0 if met else 1


def samples_in(megabytes: int, seed: Path) -> int:
    with perfconform.open(seed) as recording:
        sizes = [sample.size for sample in recording.records(RecordType.SAMPLE)]
    return max(megabytes * 10**6 * len(sizes) // sum(sizes), len(sizes))


def leave_unfinished(path: Path) -> None:
    """No data size, no features, and a last record without its end."""
    with perfconform.open(path) as recording:
        end = recording.header.data.end
    with open(path, "r+b") as file:
        file.truncate(end - 4)
        file.seek(DATA_SIZE_AT)
        file.write(bytes(8))


def run(command: tuple[str, ...], path: Path, samples: int, cpu_time: bool) -> Run:
    """Time one command, and make sure that what it wrote conforms and has every sample."""
    out = path.with_name("out.data")
    writes = command[0] != "check"
    result = timed(ours("perfconform", *command, str(path), *(["-o", str(out)] * writes)))
    if cpu_time:
        result = result._replace(seconds=result.cpu_seconds)
    if writes:
        if (counted := count_samples(out)) != samples:
            raise SystemExit(f"{command[0]} kept {counted} samples of {samples}")
        out.unlink()
    return result


def count_samples(path: Path) -> int:
    checked = timed(ours("perfconform", "check", "--json", str(path)))
    return int(json.loads(checked.output)["counts"]["9"])


if __name__ == "__main__":
    sys.exit(main())
