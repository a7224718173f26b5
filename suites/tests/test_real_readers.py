"""Real readers on the fixtures, and the two pages that tell of them."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import perfconform_images as images
from perfconform.cli import main
from perfconform.readers.adapters.perf import PerfReader
from perfconform.readers.fixtures import FIXTURES
from perfconform.readers.protocol import FIELDS

DOCS = Path(__file__).parents[2] / "docs"
AUTHOR_PAGE = (DOCS / "reader-author.md").read_text()
COMPATIBILITY_PAGE = (DOCS / "reader-compatibility.md").read_text()


def run(reader, out):
    status = main(["readers", "--reader", reader, "--out", str(out), "--timeout", "120"])
    return status, json.loads((out / "results.json").read_text())["results"]


def columns(text):
    """The columns of the compatibility table, each under its reader's name and series."""
    table = re.search(r"^\| +\|.*\n(\|.*\n)+", text, re.MULTILINE)[0]
    heads, _, *rows = (
        [cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines()
    )
    series = [".".join(head.split(".")[:2]) for head in heads]
    return dict(zip(series, zip(*rows, strict=True), strict=True))


def assert_documented(output):
    assert columns(output).items() <= columns(COMPATIBILITY_PAGE).items()


def test_refperf_declares_and_passes_everything(tmp_path, capsys):
    status, results = run("refperf", tmp_path)
    output = capsys.readouterr().out
    assert (status, {result["outcome"] for result in results}) == (0, {"pass"}), output
    assert "left out" not in output
    assert_documented(output)


@pytest.mark.slow
@pytest.mark.parametrize("series", images.SERIES)
def test_perf_has_exactly_its_known_failures(series, tmp_path, capsys, monkeypatch):
    read, endless = PerfReader.read, (FIXTURES / "damage-data-size-wraps.data").read_bytes()

    def read_without_a_long_hang(self, path, timeout):
        """perf spins on that file, or else is done with it in a twentieth of a second."""
        brief = path.is_file() and path.read_bytes() == endless
        return read(self, path, 3 if brief else timeout)

    monkeypatch.setattr(PerfReader, "read", read_without_a_long_hang)
    status, _ = run(f"perf-{series}", tmp_path)
    output = capsys.readouterr().out
    assert status == 0, output
    assert_documented(output)


@pytest.mark.slow
def test_samply_has_exactly_its_known_failures(tmp_path, capsys):
    status, _ = run("samply", tmp_path)
    output = capsys.readouterr().out
    assert status == 0, output
    assert_documented(output)


@pytest.mark.parametrize(
    ("big", "little"),
    [
        ("framing-big-endian", "records-basic"),
        ("framing-big-endian-samples", "samples-every-field"),
        ("framing-big-endian-layouts", "samples-different-layouts"),
        ("framing-32-bit-big-endian", "framing-32-bit"),
    ],
)
def test_perf_finds_the_same_attributes_in_both_byte_orders(big, little):
    """The adapter does not report attributes, so perf confirms them here."""

    def attributes(name):
        path = FIXTURES / f"{name}.data"
        command = [images.perf(images.SERIES[-1]).executable, "evlist", "-v", "-f", "-i", path]
        listing = subprocess.run(command, capture_output=True, check=True, text=True).stdout
        return re.sub(r"sample_regs_intr: \w+", "", listing)  # perf does not swap this one.

    assert attributes(big) == attributes(little)
    assert "sample_id_all: 1" in attributes(big)


@pytest.mark.slow
def test_the_example_adapter_passes(tmp_path, capsys):
    adapter = tmp_path / "adapter.py"
    adapter.write_text(re.search(r"```python\n(.*?)```", AUTHOR_PAGE, re.DOTALL)[1])
    status, _ = run(shlex.join([sys.executable, str(adapter)]), tmp_path)
    assert status == 0, capsys.readouterr().out


def test_the_protocol_page_names_every_field():
    rows = re.findall(r"^\| (`.*`) \|(.*)\|$", AUTHOR_PAGE, re.MULTILINE)
    documented = {kind: text for kinds, text in rows for kind in re.findall(r"\w+", kinds)}
    for kind in FIELDS.keys() - {"counts"}:
        named = {"misc", "sample_id", *re.findall(r"\w+", documented[kind])}
        assert set(FIELDS[kind]) <= named, kind
