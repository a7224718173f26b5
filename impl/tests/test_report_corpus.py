"""Recordings from other machines and recorders."""

import re
import subprocess

import pytest
from report_tools import record_lines, rows

from refperf.cli import main


def report(capsys, entry, *arguments):
    status = main(["report", *map(str, arguments)])
    printed = capsys.readouterr()
    assert status == 0 or entry["oddity"], printed.err
    return printed.out


def test_the_stats_have_the_indexs_counts(corpus_entry, corpus_file, capsys):
    printed = report(capsys, corpus_entry, "--stats", "-i", corpus_file)
    counts = [int(count) for count in re.findall(r"events: +(\d+)  \(", printed)]
    expected = corpus_entry["counts"]
    assert counts == [expected[type] for type in sorted(expected, key=int)]


@pytest.mark.slow
def test_the_shares_of_each_event_add_up(corpus_entry, corpus_file, capsys):
    printed = report(capsys, corpus_entry, "--no-children", "--sort", "comm,dso", "-i", corpus_file)
    tables = printed.split("# Samples: ")[1:]
    assert bool(tables) == ("9" in corpus_entry["counts"]) or corpus_entry["oddity"]
    for table in tables:
        assert abs(sum(rows(table).values()) - 100) < 1 or "(approx.): 0\n" in table


@pytest.mark.slow
def test_the_dump_has_perfs_lines(corpus_entry, corpus_file, capsys):
    ours = report(capsys, corpus_entry, "-D", "-i", corpus_file)
    assert ours.count("]: event: ") == sum(corpus_entry["counts"].values())
    # perf is slow to dump the larger files, and they hold no other kind of record.
    if corpus_entry["evidence"] == "perf" and corpus_entry["bytes"] < 600_000:
        perf = subprocess.run(["perf", "report", "-D", "-i", corpus_file], capture_output=True)
        theirs = perf.stdout.decode(errors="backslashreplace")
        assert without_offsets(ours) == without_offsets(theirs)


def without_offsets(dump):
    """perf's offsets go astray in compressed data and after a payload in a pipe."""
    return sorted(re.sub(r"\w+ (\[\w+\]: PERF)", r"\1", line) for line in record_lines(dump))
