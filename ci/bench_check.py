"""Time `perfconform check` beside `perf report --stats`, on each shape of file.

Both are timed as whole processes, in turn, with the file in the page cache. Exits 1 if a goal is
missed. The largest file needs about 1.6 GB in the temporary folder.

example: python ci/bench_check.py --shape samples-g comm
"""

import json
import sys

from bench_races import FILE, Command, Race, main, ours, said

CHECK = Command(
    ours("perfconform", "check", "--json", FILE),
    lambda run: sum(json.loads(run.output)["counts"].values()),
)
STATS = Command(["perf", "report", "--stats", "-i", FILE], said(r"TOTAL events: +(\d+)"))
RACES = [
    Race("samples-g", 10**6, CHECK, STATS, goal=3),
    Race("samples-g", 10**6, CHECK, STATS, goal=3, one_core=True, tenfold=False),
    Race("samples-g", 10**7, CHECK, STATS, goal=1.5, tenfold=False),
    *(
        Race(shape, 10**6, CHECK, STATS, goal=8)
        for shape in ("comm", "mmap2", "namespaces", "synthesized", "processes")
    ),
]

if __name__ == "__main__":
    sys.exit(main(__doc__, RACES))
