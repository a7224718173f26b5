"""`perfconform show`."""

import gzip
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from perfdata_builder import SLEEP, Builder, event

from perfconform.cli import main
from perfconform.files.check import check_file
from perfconform.readers.fixtures import FIXTURES

b = Builder()
DAMAGED = sorted(FIXTURES.glob("damage-*.data"))
ESCAPES = "\x1b[2J\x07\r\x9b"

FORMAT = """name: tick
ID: 300
format:
\tfield:char comm[8];\toffset:0;\tsize:8;\tsigned:0;
\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:1;
\tfield:int delta;\toffset:12;\tsize:4;\tsigned:1;
\tfield:u16 ports[2];\toffset:16;\tsize:4;\tsigned:0;
\tfield:__rel_loc char[] note;\toffset:20;\tsize:4;\tsigned:1;
\tfield:long beyond;\toffset:400;\tsize:8;\tsigned:1;
"""


@pytest.fixture
def show(tmp_path, capsys):
    def show(file, *options, status=0):
        if isinstance(file, bytes):
            (tmp_path / "perf.data").write_bytes(file)
            file = tmp_path / "perf.data"
        ended = main(["show", str(file), *map(str, options)])
        out, err = capsys.readouterr()
        assert status in (ended, None), err
        assert (out + err).replace("\n", "").isprintable()
        return json.loads(out) if "--json" in options and not ended else out + err

    return show


def marked(text):
    return [line for line in text.splitlines() if line.startswith(">")]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_the_overview(show, order, mode):
    text = show(Builder(order).file(mode=mode, features={"build_id": None}))
    assert f"{mode} mode" in text and "IP|TID|TIME|CALLCHAIN|CPU|IDENTIFIER" in text
    assert "11-12" in text and '"perf" "record"' in text and "2  SAMPLE" in text


def test_the_overview_as_json(show):
    document = show(gzip.compress(b.file()), "--json")
    assert document["format"] == 1 and document["damage"] == []
    assert document["attributes"][0]["names"]["type"] == "SOFTWARE"
    assert document["features"]["build_id"]["value"][0]["build_id"] == SLEEP["build_id"]
    assert document["counts"]["SAMPLE"] == 2


def test_records_by_type(show):
    data = b.file()
    comm, mmap = show(data, "--type", "mmap2", "--type", "PERF_RECORD_COMM").splitlines()
    assert comm.startswith(f"{data.index(b.comm()):#08x}  COMM") and 'comm="sleep"' in comm
    assert "misc=USER" in mmap and "addr=0x400000" in mmap and "prot=READ|EXEC" in mmap
    later = show(data, "--type", "all", "--at", data.index(b.init()), "--json")["records"]
    assert [record["type"] for record in later] == [82, 9, 9, 68]


@pytest.mark.parametrize("order", "<>")
def test_tracepoint_fields(show, order):
    plain = Builder(order)
    raw = b"tick\0\0\0\0" + plain.pack("IiHHI", 3 << 16 | 24, -5, 80, 443, 1 << 16 | 3) + b"/x\0!"
    traced = plain.with_events(event("IDENTIFIER RAW", type=2, config=300))
    sample = traced.record("SAMPLE", raw=raw.hex())
    data = traced.file([sample], features={"tracing_data": {"sched": [FORMAT]}})
    assert show(data, "--type", "sample", "--json")["records"][0]["tracepoint"] == {
        "name": "sched:tick",
        "fields": {"comm": "tick", "path": "/x", "delta": -5, "ports": [80, 443], "note": "!"},
    }
    assert 'path="/x" delta=-5 ports=[80 443]' in show(data, "--type", "sample")
    (line,) = marked(show(data, "--at", data.index(raw) + 13))
    assert line.endswith("sched:tick.delta = -5")


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_every_offset_of_a_file_is_marked(show, mode):
    data = b.file([b.comm(), b.auxtrace(b"trace..." * 3)], mode=mode)
    for offset in range(0, len(data), 13):
        (line,) = marked(show(data, "--at", offset))
        _, start, *words = line.split()
        assert words[offset - int(start, 16)] == f"{data[offset]:02x}"
    assert "has nothing at" in show(data, "--at", len(data), status=2)


def test_a_place_inside_a_compressed_record(show):
    container = b.compressed(b.comm() + b.mmap2())
    data = b.file([container])
    at = data.index(container)
    assert f"{at:#08x}:{len(b.comm()):#06x}  MMAP2" in show(data, "--at", hex(at))
    (line,) = marked(show(data, "--at", f"{at}:{len(b.comm()) + 16}"))
    assert line.endswith("addr = 0x400000")


def test_a_place_in_a_directory(show):
    directory = FIXTURES / "framing-directory.data"
    (part,) = show(directory, "--at", "data.1:0", "--json")["parts"]
    assert (part["part"], part["file"], part["offset"]) == ("record", "data.1", 0)
    assert "no directory with a file data.9" in show(directory, "--at", "data.9:0", status=2)


@pytest.mark.parametrize("path", DAMAGED, ids=lambda path: path.stem)
def test_the_offset_of_each_finding_shows_its_damage(show, path):
    findings = list(check_file(path).findings)
    assert findings
    for _, finding in findings:
        text = show(path, "--at", finding.offset)
        assert marked(text) or "DAMAGED" in text


def test_a_damaged_record_keeps_the_fields_before_the_damage(show):
    text = show(b.file([b.sample(nr=40)])[:-3], "--type", "sample")
    assert "ip=0x401000" in text and "DAMAGED: callchain has a count of 40" in text
    assert "is damaged: section.bounds" in text


def test_names_cannot_act_on_a_terminal(show):
    named = b.with_events(event(name=ESCAPES))
    data = named.file(
        [b.comm(ESCAPES), b.sample()], features={"hostname": ESCAPES, "event_desc": True}
    )
    for options in [], ["--type", "all"], ["--at", data.index(b.comm(ESCAPES))]:
        assert r"\x1b[2J\x07\r\x9b" in show(data, *options)
        assert show(data, *options, "--json")["format"] == 1


@pytest.mark.parametrize(
    "name", ["records-features", "records-pipe-metadata", "samples-tracepoint"]
)
def test_mutated_files(show, name):
    chance = random.Random(name)
    for _ in range(6):
        data = bytearray((FIXTURES / f"{name}.data").read_bytes())
        places = chance.sample(range(len(data)), 6)
        for at in places:
            data[at] = chance.choice(b"\0\x1b\x9b\xff")
        for options in [], ["--json"], ["--type", "all"], ["--at", places[0]]:
            assert show(bytes(data), *options, status=None)


def test_a_terminal_gets_folded_lines(show, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "60")
    lines = show(b.file([b.mmap2("/a b/c d")]), "--type", "all").splitlines()
    assert len(lines) > 1 and max(map(len, lines)) <= 60
    assert any('filename="/a b/c d"' in line for line in lines)


def test_wrong_input(show, tmp_path, capsys):
    assert "not a perf.data file" in show(b"hello, world\n", status=2)
    assert "cannot open" in show(tmp_path / "absent", status=2)
    bomb = b.file([b.compressed(b.round() * 1000)])
    assert "--max-decompressed" in show(bomb, "--max-decompressed", 100, status=3)
    with pytest.raises(SystemExit):
        show(b.file(), "--type", "sampel")
    assert 'did you mean "SAMPLE"' in capsys.readouterr().err


def test_it_is_quiet_when_its_reader_leaves():
    command = f"{Path(sys.executable).with_name('perfconform')} show - --type all | head -1"
    data = b.pipe([b.sample()] * 5000)
    done = subprocess.run(command, shell=True, input=data, capture_output=True)
    assert b"HEADER_ATTR" in done.stdout and done.stderr == b""


@pytest.mark.slow
def test_the_corpus(show, corpus_entry, corpus_file):
    assert sum(show(corpus_file, "--json")["counts"].values()) == sum(
        corpus_entry["counts"].values()
    )
