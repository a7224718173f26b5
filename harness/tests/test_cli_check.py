"""`perfconform check` and `perfconform rules`, as a user runs them."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from perfdata_builder import ZSTD, Builder

from perfconform.cli import main
from perfconform.cli.shared.all_rules import GROUPS
from perfconform.perfdata import compression

b = Builder()
REFERENCE = Path(__file__).parents[2] / "docs" / "rules.md"
COMMAND = [sys.executable, "-c", "import sys, perfconform.cli as c; sys.exit(c.main())"]


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """Write the keyword arguments as files, run a command, and give its status and output."""
    monkeypatch.chdir(tmp_path)

    def run(*argv, **files):
        for name, data in files.items():
            (tmp_path / name).write_bytes(data)
        return main(argv), *capsys.readouterr()

    return run


def test_a_good_file(run):
    status, out, err = run("check", "--strict", "good", good=b.file())
    assert (status, err) == (0, "")
    assert "9 records: 2 SAMPLE" in out and out.endswith("good: conforms\n")


def test_a_finding_has_its_rule_offset_values_and_bytes(run):
    status, out, _ = run("check", "bad", bad=b.file([b.sample(nr=3)] * 3))
    assert status == 1
    for text in "REQUIRED sample.layout at 0x108", "and 2 more", "at most 2", "callchain.nr = 3":
        assert text in out


def test_only_strict_fails_on_a_recommended_rule(run):
    data = b.file([b.comm(), b.comm()])
    assert run("check", "f", f=data)[0] == 0
    assert run("check", "--strict", "f")[0] == 1


def test_json_has_one_line_for_each_file(run):
    status, out, _ = run("check", "--json", "a", "gone", "c", a=b.file([b.sample()]), c=b"")
    first, second, third = map(json.loads, out.splitlines())
    assert status == 2
    assert (first["file"], first["counts"], first["findings"]) == ("a", {"9": 1}, [])
    assert first["examined"]["sample.layout"] == 1
    assert "No such file" in second["error"]
    finding = third["findings"][0]
    assert (finding["rule"], finding["level"], finding["offset"]) == ("header.magic", "required", 0)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(gzip.compress(b.file())), "compressed twice"),
        (b"sleep 1234 [000] cpu-clock:\n", "text"),
        (b"", "empty"),
        (b"\x7fELF" + bytes(60), "ELF"),
        (b"warning\n" + b.pipe(), "8 other bytes"),
        (bytes(4096), "zeros"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(run, data, cause):
    status, out, _ = run("check", "f", f=data)
    assert status == 1 and cause in out


def test_what_was_not_judged_is_said(run):
    _, out, _ = run("check", "data", data=b.file([b.frame(99)], features={"dir_format": 1}))
    assert "the whole directory" in out and "passed over: record types 99" in out


def test_what_cannot_be_opened(run):
    assert run("check", "gone") == (
        2,
        "",
        "perfconform: cannot open gone: No such file or directory\n",
    )
    status, _, err = run("check", ".")
    assert status == 2 and "no `data` file" in err


def test_text_from_the_file_cannot_reach_the_terminal(run):
    escape = "\x1b[2J\x07"
    data = b.file([b.comm(escape)] * 2, features={"version": escape})
    _, out, _ = run("check", "\x1b", **{"\x1b": data})
    assert "\x1b" not in out and out.count(r"\x1b[2J") >= 2


@pytest.mark.parametrize("data", [b.pipe(), b.file()], ids=["pipe", "file"])
def test_standard_input(data):
    done = subprocess.run([*COMMAND, "check", "--json", "-"], input=data, capture_output=True)
    assert done.returncode == 0 and json.loads(done.stdout)["counts"]["9"] == 2


def test_the_decompression_limit_and_its_flag(run, monkeypatch):
    monkeypatch.setattr(compression, "FREE_BYTES", 1 << 20)
    bomb = b.file(
        [b.compressed(b.sample() * 100_000)], features={"compressed": ZSTD | {"mmap_len": 8 << 20}}
    )
    status, _, err = run("check", "f", f=bomb)
    assert status == 3 and "--max-decompressed" in err
    status, out, _ = run("check", "--max-decompressed", "1G", "f")
    assert status == 0 and "100000 SAMPLE" in out


def test_rules_lists_every_group(run):
    status, out, _ = run("rules", "--json")
    rules = json.loads(out)["rules"]
    assert status == 0 and {rule["group"] for rule in rules} == set(GROUPS)
    assert len({rule["id"] for rule in rules}) == len(rules)
    assert all(rule["statement"] and rule["source"] for rule in rules)


def test_rules_by_name(run):
    assert run("rules", "synth.once")[1].startswith("synth.once  (recommended, file rule)\n")
    assert run("rules", "nonesuch")[0] == 2


def test_the_rule_reference_is_current(run):
    assert REFERENCE.read_text() == run("rules", "--markdown")[1], (
        "perfconform rules --markdown > docs/rules.md"
    )
