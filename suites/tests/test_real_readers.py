"""Real readers on the fixtures, and the two pages that tell of them."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import perfconform_images as images
from perfconform.cli import main
from perfconform.cli.shared import names
from perfconform.cli.shared.all_rules import RULES
from perfconform.readers import generated, judge
from perfconform.readers.adapters.find import find_reader
from perfconform.readers.fixtures import FIXTURES, load_fixtures
from perfconform.readers.protocol import FORMAT, FORMATS, Trait
from perfconform.results import known_failures
from perfconform.results.result import Case

DOCS = Path(__file__).parents[2] / "docs"
AUTHOR_PAGE = (DOCS / "reader-author.md").read_text()
COMPATIBILITY_PAGE = (DOCS / "reader-compatibility.md").read_text()
TABLE_COMMAND = re.search(r"\$ perfconform readers (.*\\\n)*.*", COMPATIBILITY_PAGE)[0]
OTHER_READERS = re.findall(r"--reader (?!refperf)(\S+)", TABLE_COMMAND)
HANGS = [entry for entry in known_failures.load_shipped(RULES) if "reader.no-hang" in entry.rules]


def run(reader, out, *chosen):
    flags = ["--out", str(out), "--timeout", "120", *(f"-k{name}" for name in chosen)]
    status = main(["readers", "--reader", reader, *flags])
    return status, json.loads((out / "results.json").read_text())["results"]


def cells(text):
    """Of the compatibility table, by the reader's name and series, and the row's label."""
    table = re.search(r"^\| +\|.*\n(\|.*\n)+", text, re.MULTILINE)[0]
    (_, *heads), _, *rows = (
        [cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines()
    )
    series = [".".join(head.split(".")[:2]) for head in heads]
    return {(name, row[0]): row[n] for row in rows for n, name in enumerate(series, 1)}


def assert_documented(output):
    """`python ci/write_reader_table.py` writes the table again."""
    assert cells(output).items() - cells(COMPATIBILITY_PAGE).items() == set()


@pytest.mark.parametrize(
    "groups",
    [
        sorted({fixture.group for fixture in load_fixtures()}),
        pytest.param(["profile", "size"], marks=pytest.mark.slow),
    ],
    ids=["stored", "generated"],
)
@pytest.mark.slow
def test_refperf_declares_and_passes_everything(groups, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(names, "is_chosen", lambda name, _: name.partition("-")[0] in groups)
    status, results = run("refperf", tmp_path)
    output = capsys.readouterr().out
    assert (status, {result["outcome"] for result in results}) == (0, {"pass"}), output
    assert "left out" not in output
    assert_documented(output)


def test_the_table_has_each_perf_of_the_catalog_and_a_column_for_each_reader():
    assert {f"perf-{series}" for series in images.SERIES} <= set(OTHER_READERS)
    assert len({name for name, _ in cells(COMPATIBILITY_PAGE)}) == len(OTHER_READERS) + 1


@pytest.mark.slow
@pytest.mark.parametrize("reader", OTHER_READERS)
def test_a_real_reader_has_exactly_its_known_failures(reader, tmp_path, capsys, monkeypatch):
    read, declaration = judge._read, find_reader(reader).describe(120)
    case = Case(
        target="local",
        kernel="",
        implementation=declaration.name,
        version=declaration.version,
        scenario="",
    )

    def read_without_a_long_hang(reader, timeout, fixture):
        """Where it is not caught in a loop, a reader is done in a twentieth of a second."""
        own = replace(case, scenario=fixture.name)
        hangs = any(e.implementation == own.implementation and own in e.cases for e in HANGS)
        return read(reader, 1.5 if hangs else timeout, fixture)

    monkeypatch.setattr(judge, "_read", read_without_a_long_hang)
    status, _ = run(reader, tmp_path)
    output = capsys.readouterr().out
    assert status == 0, output
    assert_documented(output)


def test_perf_finds_the_same_fields_in_a_tracepoint():
    perf, path = images.perf(images.SERIES[-1]).executable, FIXTURES / "values-rel-loc.data"
    command = [perf, "script", "-F", "trace:trace", "-f", "-i", path]
    printed = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    assert printed.split() == ["verb=GET", "path=/index.h", "bytes=512"]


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
def test_the_example_adapter_passes(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(generated, "NAMES", ("size-call-chains",))
    adapter = tmp_path / "adapter.py"
    adapter.write_text(re.search(r"```python\n(.*?)```", AUTHOR_PAGE, re.DOTALL)[1])
    status, _ = run(shlex.join([sys.executable, str(adapter)]), tmp_path)
    assert status == 0, capsys.readouterr().out


def test_the_protocol_page_names_every_field():
    rows = re.findall(r"^\| (`.*`) \|(.*)\|$", AUTHOR_PAGE, re.MULTILINE)
    documented = {kind: text for kinds, text in rows for kind in re.findall(r"\w+", kinds)}
    assert [trait for trait in Trait if f"| `{trait}` |" not in AUTHOR_PAGE] == []
    for kind in FORMATS[FORMAT].keys() - {"counts"}:
        named = {"misc", "sample_id", *re.findall(r"\w+", documented[kind])}
        assert set(FORMATS[FORMAT][kind]) <= named, kind
