"""script, folded stacks, the header and JSON say what the catalog's builds of perf say."""

import json
import re
from functools import cache

import pytest
from report_tools import PERF, RECORDERS, run
from symbol_programs import build

import perfconform_images
from perfconform.converters.scenarios import FOLDER
from refperf.cli import main
from refperf.report import replay

NESTED = r"""
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#define KEEP __attribute__((noinline, optimize("O0", "no-omit-frame-pointer")))
KEEP void leaf(int n) { for (volatile int i = 0; i < n; i++); }
KEEP void recurse(int depth) { if (depth) recurse(depth - 1); else leaf(20000000); }
KEEP int main(void) {
    fork();
    for (int i = 0; i < 2; i++) { recurse(2); leaf(10000000); }
    while (wait(0) > 0);
    _exit(0);
}
"""
FLAGS = {"plain": ["--sample-cpu"], "chains": ["-g"]}
# perf and refperf choose differently among a library's aliases and stubs.
OWN_SYMBOLS = r"leaf|recurse|main"


@cache
def perf(series):
    return [str(perfconform_images.perf(series).executable)]


@pytest.fixture
def refperf(capsys):
    def refperf(*words):
        status, printed = main(list(map(str, words))), capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return refperf


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    program = build(tmp_path_factory.mktemp("script") / "nested", NESTED)

    @cache
    def recorded(recorder, flags):
        path = program.with_name(f"{recorder}-{flags}.data")
        sampling = "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "499", *FLAGS[flags]
        run(RECORDERS[recorder], "record", *sampling, "-o", path, program)
        return path

    return recorded


def own_symbols(text):
    return re.sub(rf" (?!({OWN_SYMBOLS})[+ ])\S+ (\(.*\))$", r" \2", text, flags=re.MULTILINE)


@pytest.mark.root
@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("fields", ["", "-F +pid --ns", "-F comm,tid,misc,period,ip,sym,dso -G"])
def test_lines_are_those_of_perf_6_1(recorded, refperf, recorder, flags, fields):
    words = ["script", "--no-inline", "-i", recorded(recorder, flags), *fields.split()]
    ours = own_symbols(refperf(*words))
    assert ours == own_symbols(run(perf("6.1"), *words).stdout)
    assert " leaf" in ours


@pytest.mark.root
@pytest.mark.parametrize("series", ["6.12", "7.x"])
def test_later_perfs_differ_only_in_widths_and_in_a_frames_address(recorded, refperf, series):
    def words(text):
        return re.sub(r"^\t *\w+", "", own_symbols(text), flags=re.MULTILINE).split()

    for flags in FLAGS:
        script = ["script", "--no-inline", "-i", recorded("perf", flags)]
        assert words(refperf(*script)) == words(run(perf(series), *script).stdout)


@pytest.mark.root
@pytest.mark.parametrize("series", ["6.1", "7.x"])
@pytest.mark.parametrize(
    "flags", ["-g folded", "--children -g folded,callee,period", "--no-children -g folded,0,count"]
)
def test_folded_stacks_are_perfs(recorded, refperf, series, flags):
    def stacks(text):
        """By row, from the program's outermost function on."""
        found, row = [], ""
        for line in text.splitlines():
            if line.startswith(" "):
                row = line.split()[-1]
            elif re.match(r"\d", line) and re.fullmatch(OWN_SYMBOLS, row):
                value, frames = line.split(" ", 1)
                own = [name for name in frames.split(";") if re.fullmatch(OWN_SYMBOLS, name)]
                found.append((row, value, own))
        return sorted(found)

    words = ["report", "--stdio", "-i", recorded("perf", "chains"), *flags.split()]
    ours = stacks(refperf(*words))
    assert ours == stacks(run(perf(series), *words, "--no-inline").stdout)
    assert any(frames.count("recurse") > 1 for _, _, frames in ours)


@pytest.mark.root
@pytest.mark.parametrize("series", ["6.1", "6.12", "7.x"])
@pytest.mark.parametrize("flags", FLAGS)
def test_json_is_perfs(recorded, refperf, tmp_path, series, flags):
    def document(path):
        loaded = json.loads(path.read_bytes())
        for frame in (frame for sample in loaded["samples"] for frame in sample["callchain"]):
            if not re.fullmatch(OWN_SYMBOLS, frame.get("symbol", "")):
                frame.update(symbol=None, dso=None)
        return loaded

    convert = ["data", "convert", "-i", recorded("perf", flags), "--to-json"]
    refperf(*convert, tmp_path / "ours")
    run(perf(series), *convert, tmp_path / "theirs")
    assert document(tmp_path / "ours") == document(tmp_path / "theirs")
    assert '"symbol": "leaf"' in (tmp_path / "ours").read_text()


def lacking_in(ours, perfs):
    """perf's lines that ours lacks. refperf has no `-I`, and lists no BPF or empty feature."""
    empty = r"\(null\)|: $|not available|: 0 kB"
    left_out = rf"use -I|missing features|bpf_prog_info|sub_prog|btf info|contains stat|{empty}"
    lines = set(perfs.splitlines()) - set(ours.splitlines())
    return {line for line in lines if not re.search(left_out, line)}


@pytest.mark.parametrize("name", ["callchains", "group", "zstd", "threads", "pipe"])
def test_header_is_that_of_perf_6_1(refperf, name):
    words = ["report", "-f", "--header-only", "-i", FOLDER / f"{name}.data"]
    ours, theirs = refperf(*words), run(perf("6.1"), *words).stdout
    assert "# hostname : guest" in theirs
    assert not lacking_in(ours, theirs) | lacking_in(theirs, ours)
    assert refperf("script", *words[1:2], "--header", *words[3:]).startswith(ours)


@pytest.mark.parametrize("series", ["6.1", "7.x"])
@pytest.mark.parametrize("name", ["tracepoints", "byte-arrays", "group"])
def test_tracepoints_and_groups_are_perfs(refperf, series, name):
    words = ["script", "-f", "-F", "comm,tid,time,event,trace", "-i", FOLDER / f"{name}.data"]
    assert refperf(*words).split() == run(perf(series), *words).stdout.split() != []


@pytest.mark.slow
def test_corpus(corpus_entry, corpus_file, capsys, monkeypatch, tmp_path):
    """perf names symbols of other machines by ours, and guesses the events of other recorders."""

    def refperf(*words):
        status, printed = main([*map(str, words), "-i", str(corpus_file)]), capsys.readouterr()
        assert status == 0 or corpus_entry["oddity"], printed.err
        return printed.out

    fields = "-F", "comm,pid,tid,period,ip", "-G"
    ours = refperf("script", *fields)
    assert bool(ours) == ("9" in corpus_entry["counts"]) or corpus_entry["oddity"]
    header = refperf("report", "--header-only")
    if corpus_entry["bytes"] > 600_000:
        return
    monkeypatch.setattr(replay, "_BULK_BYTES", 0 if corpus_entry["bytes"] < 2**18 else 2**40)
    assert refperf("script", *fields) == ours
    refperf("data", "convert", "--to-json", tmp_path / "ours")
    if not corpus_entry["oddity"]:
        assert len(json.loads((tmp_path / "ours").read_bytes())["samples"]) == ours.count("\n")
    if corpus_entry["evidence"] == corpus_entry["producer"] == "perf":
        theirs = run(PERF, "script", "--no-itrace", *fields, "-i", corpus_file)
        assert sorted(ours.splitlines()) == sorted(theirs.stdout.splitlines())
        assert not lacking_in(
            header, run(PERF, "report", "--header-only", "-i", corpus_file).stdout
        )
