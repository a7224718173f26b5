"""The large recordings that the benchmarks read: one function for each shape of file."""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import perfconform
from perfconform import RecordType
from perfconform.readers.builder.blob import Blob, Values
from perfconform.readers.builder.container import MAIN_FILE, Recording
from perfconform.readers.builder.records import RecordWriter

Shape = Callable[[Path, int], None]
"""Writes a file with about so many records."""

DATA_SIZE_AT = 48
BUSY = "dd if=/dev/urandom bs=64k count=3000 | cat | dd of=/dev/null bs=512"
SHORT_PROCESSES = "for n in $(seq 500); do ls / | wc; done >/dev/null"

CPUS = 8
BURST = 2500
PERIOD = 250_000
START = 10**9
USUAL = ["IP", "TID", "TIME", "CPU", "PERIOD"]
# perf converts no file that lacks these.
FEATURES: Values = {"hostname": "bench", "osrelease": "6.1.0", "version": "6.1", "arch": "x86_64"}
FEATURES |= {"event_desc": True}
ROUND: Values = {"FINISHED_ROUND": {}}
CYCLE = 1000
"""How many records of a generated file are written one by one. The rest continue their numbers."""


def record(path: Path, workload: str, *flags: str) -> Path:
    """A real recording of a shell command, which `repeated` makes large."""
    command = ["perf", "record", "-qN", "-e", "cpu-clock", *flags, "-o", str(path)]
    subprocess.run([*command, "--", "sh", "-c", workload], stderr=subprocess.DEVNULL, check=True)
    return path


def repeated(seed: Path, total: int) -> Iterator[bytes]:
    """Rounds of the seed's timed records, later each time, for it to have `total` of those."""
    with perfconform.open(seed) as recording:
        records = [
            each
            for each in recording.records()
            if each.type == RecordType.SAMPLE or (each.sample_id or {}).get("time")
        ]
        finished_round = next(recording.records(RecordType.FINISHED_ROUND)).raw
    words = np.frombuffer(b"".join(each.raw for each in records), np.uint64).copy()
    ends = np.cumsum([each.size // 8 for each in records])
    times = np.concatenate(([0], ends[:-1])) + [
        each.span("time" if each.type == RecordType.SAMPLE else "sample_id.time").start // 8
        for each in records
    ]
    step = np.ptp(words[times]) + np.uint64(10**9)
    for left in range(total - len(records), 0, -len(records)):
        words[times] += step
        yield words[: ends[min(left, len(records)) - 1]].tobytes() + finished_round


def extend(original: bytes, records: Iterable[bytes], path: Path) -> None:
    """Write a recording with more records at the end of its own."""
    path.write_bytes(original)
    with perfconform.open(path) as recording:
        header = recording.header
    table = np.frombuffer(original, np.uint64, 2 * len(header.feature_bits), header.data.end).copy()
    with open(path, "r+b") as file:
        file.seek(header.data.end)
        added = sum(map(file.write, records))
        table[::2] += np.uint64(added)
        file.write(table.tobytes() + original[header.data.end + table.nbytes :])
        file.seek(DATA_SIZE_AT)
        file.write((header.data.size + added).to_bytes(8, sys.byteorder))


def real(workload: str, flags: str, path: Path, count: int) -> None:
    seed = record(path.with_suffix(".seed"), workload, *flags.split())
    extend(seed.read_bytes(), repeated(seed, count), path)
    seed.unlink()


def event(*sample_type: str, **more: object) -> Values:
    usual = {"type": 1, "size": 128, "sample_period": PERIOD, "flags": ["sample_id_all"], "ids": []}
    usual |= {"name": "cpu-clock"}
    return usual | {"sample_type": [*USUAL, *sample_type]} | more


def built(events: list[Values], records: Iterable[bytes], path: Path) -> None:
    form = {"mode": "file", "byte_order": sys.byteorder, "word_size": 64, "features": FEATURES}
    empty = Recording(form | {"events": events, "records": []})
    extend(bytes(empty.files[MAIN_FILE].data), records, path)


def encoded(events: list[Values], records: Iterable[Values]) -> Blob:
    blob, writer = Blob(sys.byteorder), RecordWriter(events)
    for each in records:
        writer.write(blob, *next(iter(each.items())))
    return blob


def generated(
    events: list[Values], nth: Callable[[int], Values], path: Path, count: int, rounds: bool = True
) -> None:
    """Each number in record `n + CYCLE` must exceed that in record `n` by a fixed step."""
    end = [ROUND] * rounds
    first, second = (
        np.frombuffer(encoded(events, [*map(nth, range(n, n + CYCLE)), *end]).data, np.uint64)
        for n in (0, CYCLE)
    )
    cycles = (first + np.uint64(n) * (second - first) for n in range(max(count // CYCLE, 1)))
    built(events, (cycle.tobytes() for cycle in cycles), path)


def _task(n: int, each: int = 1) -> Values:
    return {"pid": 100 + n // each, "tid": 100 + n // each, "time": START + n * PERIOD}


def _comm(n: int, each: int = 1) -> Values:
    return {"COMM": _task(n, each) | {"comm": f"worker-{n % CYCLE}"}}


def _map(n: int, each: int = 20) -> Values:
    where = {"addr": 0x7F00_0000_0000 + (n % each << 20), "len": 1 << 19, "pgoff": 0x1000}
    file = {"maj": 8, "min": 1, "ino": 500 + n % 50, "ino_generation": 0, "prot": 5, "flags": 2}
    name = f"/usr/lib/x86_64-linux-gnu/lib{'name' * (n % 5)}{n % 50}.so"
    return {"MMAP2": _task(n, each) | where | file | {"filename": name}}


def _namespaces(n: int, each: int = 1) -> Values:
    """Every hundred records are in a new container."""
    slots = [{"dev": 4, "inode": 0xF000_1000 + n // 100 * 8 + slot} for slot in range(7)]
    return {"NAMESPACES": _task(n, each) | {"namespaces": slots}}


def _synthesized(n: int) -> Values:
    """Processes with a FORK, a COMM, a NAMESPACES record and seven maps, all at time 0."""
    fork = {"FORK": _task(n, 10) | {"ppid": 1, "ptid": 1, "misc": 1 << 13}}
    kinds = fork, _comm(n, 10), _namespaces(n, 10), _map(n, 10)
    ((name, fields),) = kinds[min(n % 10, 3)].items()
    return {name: fields | {"time": 0}}


def _sample(n: int, **more: object) -> Values:
    own = {"pid": 100, "tid": 100, "cpu": n % CPUS, "time": START + n * PERIOD, "period": PERIOD}
    return {"SAMPLE": own | {"ip": 0x40_0000 + n % CYCLE * 8} | more}


def _with_stack(n: int) -> Values:
    return _sample(n, callchain=[], abi_user=2, regs_user=[*range(20)], stack="ab" * 4096)


def _burst(cpu: int, number: int) -> bytes:
    """Copies of one sample, each with its own time, and random words as its ip and frames."""
    sample = encoded([event("CALLCHAIN")], [_sample(cpu, tid=100 + cpu, callchain=[])])
    head = np.frombuffer(sample.data, np.int64)
    random = np.random.default_rng([cpu, number])
    frames = random.integers(1, 28, BURST)
    lengths = len(head) + frames
    starts = np.cumsum(lengths) - lengths
    words = random.integers(0x400000, 0x800000, lengths.sum(), dtype=np.int64)
    own = {
        "size": 8 * lengths,
        "body.ip": words[starts + sample.labels["SAMPLE.1.body.ip"].start // 8],
        "body.time": START + (number * BURST + np.arange(BURST)) * PERIOD + cpu * 1000,
        "body.callchain-count": frames,
    }
    words[starts[:, None] + np.arange(len(head))] = head
    for label, values in own.items():
        place = sample.labels[f"SAMPLE.1.{label}"]
        size = place.stop - place.start
        words.view(f"u{size}")[(8 * starts + place.start) // size] = values
    return bytes(words.data)


def chains(rounds: bool, path: Path, count: int) -> None:
    """Call chains of 1 to 27 frames, on 8 CPUs. With rounds, each CPU's samples come in short
    bursts, as perf writes them. Without, the file holds all of one CPU and then all of the next.
    """
    order = [(cpu, number) for number in range(count // BURST // CPUS) for cpu in range(CPUS)]
    finished = bytes(encoded([], [ROUND]).data)
    bursts = (
        _burst(cpu, number) + finished * (rounds and cpu == CPUS - 1)
        for cpu, number in (order if rounds else sorted(order))
    )
    built([event("CALLCHAIN")], bursts, path)


_DWARF = event(
    *("CALLCHAIN", "REGS_USER", "STACK_USER"), sample_regs_user=2**20 - 1, sample_stack_user=8192
)
_EVENTS = [event("IDENTIFIER", config=n % 9, ids=[1 + n], name=f"event{n}") for n in range(1000)]

SHAPES: dict[str, Shape] = {
    "samples": partial(real, BUSY, "-F 10000"),
    "samples-g": partial(real, BUSY, "-F 10000 -g"),
    "processes": partial(real, SHORT_PROCESSES, "-F 1000 --namespaces"),
    "chains": partial(chains, True),
    "chains-by-cpu": partial(chains, False),
    "comm": partial(generated, [event()], _comm),
    "mmap2": partial(generated, [event()], _map),
    "namespaces": partial(generated, [event()], _namespaces),
    "synthesized": partial(generated, [event()], _synthesized, rounds=False),
    "dwarf": partial(generated, [_DWARF], _with_stack),
    "events": partial(generated, _EVENTS, lambda n: _sample(n, event=n * 7 % len(_EVENTS))),
}
