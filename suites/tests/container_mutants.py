"""Wrappers around refperf that each get one thing wrong about containers or their symbols."""

import os
import struct
import subprocess
import sys
from pathlib import Path

from mutants import REFPERF, File

from perfconform.evidence.conditions import SLOTS
from perfconform.perfdata import RecordType as T


def _tid(file, name):
    """Of the actor with this name on our stage. Another run on this machine may have one too."""
    namesakes = (r["tid"] for r in file.records if r.type == T.COMM and r["comm"] == name)
    return next(tid for tid in namesakes if os.getcwdb() in _command_line(tid))


def _command_line(tid):
    try:
        return Path(f"/proc/{tid}/cmdline").read_bytes()
    except OSError:
        return b""


def _about(file, tid, *types):
    return [record for record in file.records if record.type in types and record["tid"] == tid]


def hosts_namespaces(name, slots=SLOTS):
    def spoil(file):
        for record in _about(file, _tid(file, name), T.NAMESPACES):
            for slot in slots:
                own, at = os.stat(f"/proc/self/ns/{slot}"), f"link_info[{SLOTS.index(slot)}]"
                data = file.bytes[id(record)]
                struct.pack_into("<QQ", data, record.span(at).start, own.st_dev, own.st_ino)

    return spoil


def thread_dropped(file):
    for record in _about(file, _tid(file, b"worker-2"), T.FORK, T.COMM, T.NAMESPACES):
        file.records.remove(record)


def thread_invented(file):
    record = _about(file, _tid(file, b"worker-2"), T.COMM)[0]
    ghost = record.raw[:12] + struct.pack("<I", 2**22 + 1) + record.raw[16:]
    file.insert(file.records.index(record), ghost)


def arrival_missed(file):
    for record in _about(file, _tid(file, b"web"), T.FORK):
        file.records.remove(record)


def _half_read(file, tid):
    """As any recorder writes it for a task that exits between two of its /proc links."""
    record = _about(file, tid, T.NAMESPACES)[0]
    span = record.span("link_info[6]")
    file.bytes[id(record)][span.start : span.stop] = bytes(len(span))
    file.insert(file.records.index(record), file.bytes[id(record)])


def id_reused(file):
    """As if the container's id had belonged to another task when the recording began."""
    record, tid = _about(file, 1, T.COMM)[0], _tid(file, b"web")
    earlier = record.raw[:8] + struct.pack("<II", tid, tid) + record.raw[16:]
    file.insert(file.records.index(record), earlier)


SPOILERS = {
    "hosts-namespaces": hosts_namespaces(b"worker-2"),
    "hosts-net-for-newcomer": hosts_namespaces(b"web", ["net"]),
    "thread-dropped": thread_dropped,
    "thread-invented": thread_invented,
    "arrival-missed": arrival_missed,
    "container-half-read": lambda file: _half_read(file, _tid(file, b"web")),
    "bystanders-id-reused": id_reused,
    "bystander-half-read": lambda file: _half_read(file, 1),
}

FILTERS = {
    "outside-symbols": '"$R" "$@" | sed s/_inside/_outside/',
    "outside-symbols-in-top": (
        '[ "$1" = top ] || exec "$R" "$@"; "$R" "$@" | sed s/_inside/_outside/'
    ),
    "bare-addresses": '"$R" "$@" | sed "s/[a-z]*_jitted/0x7f00/"',
    "shares-swapped": '"$R" "$@" | sed "s/hot_/was_/; s/warm_/hot_/; s/was_/warm_/"',
    "always-forced": 'exec "$R" "$@" --force',
    "never-forced": 'for a; do shift; [ "$a" = --force ] || set -- "$@" "$a"; done; exec "$R" "$@"',
    "silent": 'exec "$R" "$@" 2>/dev/null',
    "crash": "echo out of cheese >&2; exit 7",
    "held-back": 'all=$("$R" "$@"); echo "$all"',
}
"""What a shell does with the arguments of `report` and `top`. $R is refperf."""


def write_wrapper(path):
    """The wrapper is the mutant that its file is named after, or else changes nothing."""
    record = f"'{sys.executable}' '{__file__}' '{path.name}'" if path.name in SPOILERS else '"$R"'
    show = FILTERS.get(path.name, 'exec "$R" "$@"')
    path.write_text(
        f'#!/bin/sh\nR=\'{REFPERF}\'\n[ "$1" = record ] && exec {record} "$@"\n{show}\n'
    )
    path.chmod(0o755)
    return str(path)


def main(name, *words):
    status = subprocess.run([REFPERF, *words]).returncode
    file = File(words[words.index("-o") + 1])
    SPOILERS[name](file)
    file.save()
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main(*sys.argv[1:])
