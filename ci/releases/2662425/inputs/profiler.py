"""An adapter with a profile and every trait, around `refperf script`. record.sh gives it no file
that a trait excludes, so the replay refuses those."""

import json
import subprocess
import sys
from pathlib import Path

DECLARATION = {
    "format": 2,
    "name": "profiler",
    "version": "1.0",
    "traits": [
        "no-context-markers",
        "sample-per-counter",
        "no-pipes",
        "no-directories",
        "no-compression",
        "no-other-byte-order",
    ],
    "fields": {
        "SAMPLE": ["callchain"],
        "by_event": ["name", "samples", "period"],
        "by_thread": ["pid", "tid", "samples", "period"],
        "by_place": ["filename", "symbol", "samples", "period"],
    },
}


def refperf(*arguments):
    return subprocess.check_output(["refperf", *arguments, "-i", sys.argv[1]], text=True)


def lines():
    root = Path(sys.argv[1]).with_suffix(".root")
    root.mkdir(exist_ok=True)
    fields = "pid,tid,period,event,ip,sym,dso"
    for line in refperf("script", "-G", "-F", fields, "--symfs", root).splitlines():
        task, period, event, _, symbol, file = line.split()
        pid, tid = task.split("/")
        amounts = {"samples": 1, "period": period}
        yield {"kind": "by_event", "name": event[:-1], **amounts}
        yield {"kind": "by_thread", "pid": pid, "tid": tid, **amounts}
        yield {"kind": "by_place", "filename": file[1:-1], "symbol": symbol, **amounts}
    for sample in json.loads(refperf("data", "convert", "--to-json", "/dev/stdout"))["samples"]:
        yield {"kind": "SAMPLE", "callchain": [frame["ip"] for frame in sample["callchain"]]}


for line in [DECLARATION] if sys.argv[1] == "--describe" else lines():
    print(json.dumps(line))
