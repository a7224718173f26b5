"""If `check` passes a file, refperf reads and converts it, and babeltrace2 reads the trace."""

import io
import random
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from importlib.resources import files

import pytest
from convert_tools import raw, tracepoint
from perfdata_builder import broken, check, patched

from perfconform.results.rule import Level
from refperf.cli import main

NUMBERS = [0, 1, 2, 3, 4, 7, 8, 9, 10, 16, 64, 66, 71, 80, 81, 255, 2**15, 2**31, 2**63, 2**64 - 1]
NAMES = ["a", "_a", "__a", "___a", "a_len", "_a_len", "int", "_int", "__int", "9", "_9", "perf_ip"]
TYPES = ["int {}", "char {}[4]", "u16 {}[]", "__data_loc u32[] {}", "__rel_loc char[] {}", "{}"]


@cache
def fixtures():
    paths = sorted((files("perfconform_suites") / "reading" / "fixtures").glob("*.data"))
    valid = [path for path in paths if path.is_file() and not path.name.startswith("damage-")]
    return [path.read_bytes() for path in valid if path.stat().st_size < 20_000]


def odd_tracepoint(chance):
    fields = [
        (
            chance.choice(TYPES).format(chance.choice(NAMES)),
            chance.choice([0, 3, 4, 8, 16]),
            chance.choice([0, 1, 3, 4, 4, 4, 8]),
            chance.randrange(2),
        )
        for _ in range(chance.randint(1, 6))
    ]
    b = tracepoint(*fields, order=chance.choice("<>"))
    data = bytes(chance.choices([0, 0, 0, 0, 0, 4, 8, 65], k=chance.choice([12, 28, 28])))
    return chance.choice([b.file, b.pipe])([b.sample(1, raw=raw(data))])


def mutant(seed):
    chance = random.Random(seed)
    data = odd_tracepoint(chance) if seed % 5 == 0 else chance.choice(fixtures())
    order = "little" if data.startswith(b"PERF") else "big"
    for _ in range(chance.choice([1, 1, 2, 3])):
        width = chance.choice([1, 2, 4, 8])
        # Most of a small file is padding, where a change means nothing.
        places = [chance.randrange(len(data) // width) * width for _ in range(3)]
        at = next((at for at in places if any(data[at : at + width])), places[0])
        old = int.from_bytes(data[at : at + width], order)
        flipped = old ^ 1 << chance.randrange(8 * width)
        new = chance.choice([chance.choice(NUMBERS), flipped, old + chance.choice([-8, -1, 1, 8])])
        data = patched(data, at, (new % 256**width).to_bytes(width, order))
    return data


def passes(data):
    report = check(data)
    return not broken(report, Level.REQUIRED) and not report.incomplete


def first_refusal(data, folder):
    """What the first program to fail says, or None."""
    path, trace = str(folder / "perf.data"), str(folder / "trace")
    (folder / "perf.data").write_bytes(data)
    for command in (
        ["dump", path],
        ["report", "-D", "-i", path],
        ["report", "--symfs", str(folder), "-i", path],
        ["data", "convert", "--all", "--namespaces", "--force", "-i", path, "--to-ctf", trace],
    ):
        with (
            redirect_stdout(io.TextIOWrapper(io.BytesIO())),
            redirect_stderr(io.StringIO()) as said,
        ):
            if main(command):
                return f"{command[0]}: {said.getvalue()}"
    done = subprocess.run(["babeltrace2", trace], capture_output=True)
    return done.stderr.decode(errors="replace") if done.returncode else None


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 600), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_a_changed_file_that_check_passes_is_read_and_converted(seeds, tmp_path):
    passed = {seed: data for seed in seeds if passes(data := mutant(seed))}
    assert len(seeds) / 5 < len(passed) < len(seeds)
    refusals = {seed: first_refusal(data, tmp_path) for seed, data in passed.items()}
    assert {seed: refusal for seed, refusal in refusals.items() if refusal} == {}
