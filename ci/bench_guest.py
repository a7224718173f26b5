"""Say where each guest's time went, from the bundles of a run that had one guest for each kernel.

A recorder's own time is that in which the agent waits for it, and that for which a scenario has it
record, such as a second of `work`. Exits 1 if this and the boot are less than three quarters of a
guest's time.

example: make matrix && python ci/bench_guest.py perfconform-out
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from perfconform.evidence.bundle import bundles_in, open_bundle
from perfconform.evidence.conditions import WORKLOAD
from perfconform.evidence.schema import Evidence

LEAST_SHARE = 0.75
TIMED = ("spin", "work", "sleep", "page-in")
"""The steps that last as long as the scenario says, however fast the agent is."""


def parts_of(cases: Sequence[Evidence]) -> dict[str, int]:
    """In nanoseconds. A guest's monotonic clock starts when it boots."""
    acts = [act for case in cases for act in case.acts]
    # A workload starts, and `top` is watched, while the agent waits for the recorder.
    steps = [a for a in acts if a.phase != "watched" and a.verb != "control" and a.role != WORKLOAD]
    timed = sum(a.ended - a.began for a in steps if a.phase == "during" and a.verb in TIMED)
    parts = {
        "boot": min(act.began for act in acts),
        "awaiting recorders": sum(case.recorder_time for case in cases),
        "timed recording": timed,
        "other steps": sum(act.ended - act.began for act in steps) - timed,
    }
    end = max(case.sampling.ended.get("monotonic", 0) for case in cases)
    return parts | {"the rest": end - sum(parts.values())}


def overlap(cases: Sequence[Evidence]) -> bool:
    spans = sorted((case.acts[0].began, case.acts[-1].ended) for case in cases if case.acts)
    return any(start < end for (_, end), (start, _) in pairwise(spans))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, help="the run's output folder")
    guests = defaultdict(list)
    for bundle in map(open_bundle, bundles_in(parser.parse_args().out / "bundles")):
        if not bundle.manifest.host_data:
            guests[bundle.manifest.target].append(bundle.evidence)
    if not guests:
        parser.error("that folder has no bundle from a VM")
    shares = []
    for target, cases in guests.items():
        if overlap(cases):
            parser.error(f"the cases of {target} ran in several guests")
        parts = parts_of(cases)
        awaited, total = parts["boot"] + parts["awaiting recorders"], sum(parts.values())
        shares.append((awaited + parts["timed recording"]) / total)
        times = ", ".join(f"{name} {time / 1e9:.0f} s" for name, time in parts.items())
        print(f"{target}: {len(cases)} cases; {times}")
        print(
            f"  boot and recorders {shares[-1]:.0%}; without timed recording {awaited / total:.0%}"
        )
    return 0 if min(shares) >= LEAST_SHARE else 1


if __name__ == "__main__":
    sys.exit(main())
