"""Running perf and refperf with the same flags, and reading what either prints."""

import re
import subprocess
import sys

PERF = ["perf"]
REFPERF = [sys.executable, "-m", "refperf"]
RECORDERS = {"perf": PERF, "refperf": REFPERF}


def run(tool, *arguments, check=True, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [*tool, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="backslashreplace",
        timeout=120,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def record(tool, path, *arguments):
    run(tool, "record", "-N", "--no-bpf-event", "-e", "cpu-clock", "-o", path, *arguments)
    return path


def rows(text):
    """The first percentage of each row, by the names after the figures."""
    shares = {}
    for line in text.splitlines():
        if row := re.match(r" +([\d.]+)%(?: +[\d.]+%)?  (.*)", line):
            names = tuple(re.split(r" {2,}", row[2].strip()))
            shares[names] = shares.get(names, 0) + float(row[1])
    return shares


def shares(tool, path, *flags):
    return rows(run(tool, "report", "--stdio", "-g", "none", "-i", path, *flags).stdout)


def record_lines(dump):
    """The line of each kernel record in a dump, and the namespace slots under it."""
    kernel = r"PERF_RECORD_(MMAP|LOST|COMM|EXIT|(UN)?THROTTLE|FORK|SAMPLE|AUX |ITRACE|SWITCH|NAMES"
    wanted = re.compile(rf"(-?\d+ )*\w+ \[\w+\]: {kernel}|KSYMBOL|BPF_EVENT|CGROUP)|\t\t[\[ ]\d+/")
    return [line for line in dump.split("\n") if wanted.match(line)]
