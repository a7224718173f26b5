"""Time `refperf data convert --all` beside `perf data convert --all`, on each shape of file.

Both are timed as whole processes, in turn, with the file in the page cache. The perf on PATH must
have been built with --to-ctf. Exits 1 if a goal is missed. It needs about 5 GB in the temporary
folder.

example: python ci/bench_convert.py --shape chains mmap2 --rounds 1
"""

import sys

from bench_races import FILE, OUT, Command, Race, Run, main, ours, said


def events(run: Run) -> int:
    """One more than it wrote, since neither writes any for NAMESPACES records."""
    return 1 + said(r"(\d+) (?:non-)?samples")(run)


WORDS = "data", "convert", "--all", "--to-ctf", OUT, "-i", FILE
OURS, PERF = Command(ours("refperf", *WORDS), events), Command(["perf", *WORDS], events)
RACES = [
    *(Race(shape, 10**6, OURS, PERF, goal=0.1) for shape in ("chains", "chains-by-cpu")),
    *(
        Race(shape, 10**6, OURS, PERF, goal=0.5)
        for shape in ("comm", "mmap2", "namespaces", "synthesized", "processes")
    ),
    Race("dwarf", 20_000, OURS, PERF, goal=1),
    Race("dwarf", 200_000, OURS, PERF, goal=1, tenfold=False),
    Race("events", 10**6, OURS, PERF, goal=1),
]

if __name__ == "__main__":
    sys.exit(main(__doc__, RACES))
