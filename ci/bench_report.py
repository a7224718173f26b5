"""Time `refperf report --stdio` and `refperf script` beside perf's, on a million real samples.

Both are timed as whole processes, in turn, with the file in the page cache. Exits 1 if a goal is
missed. It needs about 8 GB in the temporary folder.

example: python ci/bench_report.py --shape samples
"""

import math
import sys

from bench_races import FILE, Command, Race, main, ours, said

REPORT = ("report", "--stdio", "-g", "none", "-i", FILE), said(r"Event count \(approx.\): (\d+)")
SCRIPT = ("script", "--no-inline", "-i", FILE), lambda run: run.size
RACES = [
    Race(
        shape,
        records,
        Command(ours("refperf", *words), amount),
        Command(["perf", *words], amount),
        goal,
    )
    for words, amount in (REPORT, SCRIPT)
    # Records about tasks have no goal beside perf, only those for growth and memory.
    for shape, records, goal in (
        ("samples", 10**6, 1.5),
        ("samples-g", 10**6, 1.5),
        ("processes", 10**5, math.inf),
    )
]

if __name__ == "__main__":
    sys.exit(main(__doc__, RACES))
