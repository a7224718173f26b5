"""refperf with a fault that only two or three particular steps of one task bring out.

No shipped scenario has those steps, so it takes `explore` to find one.
`python planted.py NAME record ...` is the recorder, and `python planted.py` lists the names.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from refperf import abi, cli
from refperf.abi import RecordType, SampleType
from refperf.record.records import Encoder, boundaries
from refperf.record.session import Session

EXEC_BIT = 1 << 13
NEVER_CALLED_EXEC = 0x40  # among the flags in /proc/PID/stat


def lose(record):
    return b""


def flip(offset, mask):
    return lambda record: record[:offset] + bytes([record[offset] ^ mask]) + record[offset + 1 :]


class Fault(NamedTuple):
    steps: str
    """What one task does, in this order. `namespaces` is unshare or setns."""
    spoil: Callable[[bytes], bytes] | None = None
    """What becomes of the kernel's record of the last. Without it, the fault is in the scan."""

    def is_in(self, history):
        rest = iter(history)
        return all(step in rest for step in self.steps.split())


FAULTS = {
    "name-after-exec": Fault("exec rename", lose),
    "second-exec": Fault("exec exec", flip(5, EXEC_BIT >> 8)),
    "exec-after-namespaces": Fault("namespaces exec", lose),
    "thread-after-map": Fault("map thread", lose),
    "exit-after-name-and-map": Fault("rename map exit", lose),
    "child-after-two-namespaces": Fault("namespaces namespaces process", flip(12, 0x40)),  # ppid
    "map-after-child-and-exec": Fault("process exec map", lose),
    "offset-after-name-and-namespaces": Fault("rename namespaces map", flip(34, 0x10)),  # pgoff
    "namespaces-after-map-and-exec": Fault("map exec namespaces", lose),
    "scanned-thread-after-exec": Fault("exec thread"),
}


def step_of(record, newborn):
    """The thread and the step that a record of the kernel's stands for, if any."""
    type, misc, _ = abi.HEADER.unpack_from(record)
    body = record[abi.HEADER.size :]
    if type in (RecordType.FORK, RecordType.EXIT):
        pid, _, tid, parent, _ = abi.FORK.unpack_from(body)
        if type == RecordType.EXIT:
            return tid, "exit"
        newborn.add(tid)
        return parent, "process" if pid == tid else "thread"
    tid = abi.COMM.unpack_from(body)[1]
    if type == RecordType.MMAP2:
        return tid, "map" if b"/files/" in body and tid not in newborn else None
    if type == RecordType.NAMESPACES:
        return tid, None if tid in newborn else "namespaces"
    if body[abi.COMM.size :].startswith(b"workload\0"):
        return tid, None
    if tid in newborn:  # an actor's first name is part of its birth
        newborn.remove(tid)
        return tid, None
    return tid, "exec" if misc & EXEC_BIT else "rename"


def plant_in_rings(fault):
    drain, histories, newborn = Session.drain_by_cpu, defaultdict(list), set()
    types = [RecordType[name] for name in ("FORK", "EXIT", "COMM", "NAMESPACES", "MMAP2")]

    def spoilt(session):
        after_time = session.events[0].sample_type & (SampleType.CPU | SampleType.IDENTIFIER)
        time_at = -8 * (1 + after_time.bit_count())
        rings = {
            cpu: [data[start:end] for start, end in pairwise([0, *boundaries(data)])]
            for cpu, data in drain(session).items()
        }
        places = sorted(
            (abi.U64.unpack_from(record, time_at)[0], cpu, index)
            for cpu, records in rings.items()
            for index, record in enumerate(records)
            if abi.HEADER.unpack_from(record)[0] in types
        )
        for _, cpu, index in places:
            tid, step = step_of(rings[cpu][index], newborn)
            histories[tid].append(step)
            if step == fault.steps.split()[-1] and is_new(fault, histories[tid]):
                rings[cpu][index] = fault.spoil(rings[cpu][index])
        return {cpu: b"".join(records) for cpu, records in rings.items()}

    Session.drain_by_cpu = spoilt


def is_new(fault, history):
    return fault.is_in(history) and not fault.is_in(history[:-1])


def plant_in_scan():
    """The threads of a process that has called exec get its leader's name."""
    comm = Encoder.comm

    def spoilt(encoder, pid, tid, name):
        start, _, rest = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")
        has_called_exec = tid != pid and not int(rest.split()[6]) & NEVER_CALLED_EXEC
        return comm(encoder, pid, tid, start.partition(b"(")[2] if has_called_exec else name)

    Encoder.comm = spoilt


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(*FAULTS, sep="\n")
    else:
        fault = FAULTS[sys.argv[1]]
        plant_in_rings(fault) if fault.spoil else plant_in_scan()
        sys.exit(cli.main(sys.argv[2:]))
