"""The text of `perf report -D --header`, as lines of the adapter protocol.

Every value is one that perf decoded. The raw bytes that it also prints are not looked at.
"""

import re
from collections.abc import Callable
from typing import Any

from perfconform.readers.protocol import RECORD_NAMES, Line

RECORD_START = re.compile(r"^(?:0x[0-9a-f]+|0)(?:@\S+)? \[\w+\]: event: (\d+)$", re.MULTILINE)
SUMMARY = re.compile(r"^((?:-?\d+ ){0,2})\w+ \[\w+\]: PERF_RECORD_", re.MULTILINE)

# A pattern is a regular expression in which <name> is a number, and <name:type> one of TYPES.
_TASK = r"\(<pid>:<tid>\):\(<ppid>:<ptid>\)"
_MAP = r"<pid>/<tid>: \[<addr>\(<len>\) @ <pgoff>"
_PATH = r"<filename:text>\n+\Z"
PATTERNS = {
    "MMAP": [rf"MMAP {_MAP}\]: . {_PATH}"],
    "MMAP2": [
        rf"MMAP2 {_MAP} (?:<maj:hex>:<min:hex> <ino> <ino_generation>|\<<build_id:word>>)\]: "
        rf"<prot:rwx>. {_PATH}"
    ],
    "COMM": [r"COMM(?: exec)?: <comm:text>:<pid>/<tid>\n"],
    "FORK": [_TASK],
    "EXIT": [_TASK],
    "NAMESPACES": [r"NAMESPACES <pid>/<tid> - nr_namespaces: \d+<namespaces:links>"],
    "LOST": ["id:<id>: lost:<lost>"],
    "LOST_SAMPLES": ["lost samples :<lost>"],
    "READ": ["READ: <pid> <tid>"],
    "AUX": ["offset: <aux_offset> size: <aux_size> flags: <flags>"],
    "AUX_OUTPUT_HW_ID": ["hw_id: <hw_id>"],
    "ITRACE_START": ["pid: <pid> tid: <tid>"],
    "SWITCH_CPU_WIDE": ["pid/tid: +<next_prev_pid>/<next_prev_tid>"],
    "KSYMBOL": ["addr <addr:hex> len <len> type <ksym_type> flags <flags> name <name:line>"],
    "BPF_EVENT": ["type <type>, flags <flags>, id <id>"],
    "CGROUP": ["cgroup: <id> <path:line>"],
    "TEXT_POKE": ["POKE <addr:hex>", "Old bytes:<old_bytes:bytes>", "New bytes:<new_bytes:bytes>"],
    "CALLCHAIN_DEFERRED": [r"\): \S+ <cookie>", r"FP chain: nr:\d+<ips:words>"],
    "SAMPLE": [
        r"\(IP, <misc>\): <pid>/<tid>: <ip> period: <period> addr: <addr>",
        r"FP chain: nr:\d+<callchain:words>",
        r"branch stack: nr:\d+<branches:branches>",
        r"branch stack counters: [^\n]*<branch_counters:words>",
        r"user regs: [^\n]*<regs_user:registers>",
        r"intr regs: [^\n]*<regs_intr:registers>",
        "ustack: size <stack_size>",
        "weight: <weight>(?:,<weight2>,<weight3>)?",
        "data_src: <data_src>",
        "phys_addr: <phys_addr>",
        "data page size: <data_page_size:size>",
        "code page size: <code_page_size:size>",
        "transaction: <transaction:hex>",
        "sample_read:<read:read>",
    ],
    "features": [
        "# hostname : <hostname:line>",
        "# os release : <osrelease:line>",
        "# perf version : <version:line>",
        "# arch : <arch:line>",
        "# nrcpus online : <cpus_online>",
        "# nrcpus avail : <cpus_available>",
        "# cpudesc : <cpudesc:line>",
        "# cpuid : <cpuid:line>",
        "# total memory : <total_mem>",
    ],
}


def _words(text: str) -> list[int]:
    return [int(word, 16) for word in re.findall(r"(?:: |0x)([0-9a-f]{16})", text)]


def _links(text: str) -> list[Line]:
    links = re.findall(r": (\d+)/(\w+)", text)
    return [{"dev": int(dev), "inode": int(inode, 16)} for dev, inode in links]


def _branches(text: str) -> list[Line]:
    letters = {"mispred": "M", "predicted": "P", "abort": "A", "in_tx": "T"}
    return [
        {"from": int(source, 16), "to": int(target, 16), "cycles": int(cycles)}
        | {name: int(letter in flags) for name, letter in letters.items()}
        for source, target, cycles, flags in re.findall(r"(\w+) -> (\w+) (\d+) cycles (....)", text)
    ]


def _read(text: str) -> Line:
    times = {f"time_{name}": int(ns, 16) for name, ns in re.findall(r"time (\w+) (\w+)", text)}
    values = re.findall(r"id (\w+), value (\w+)(?:, lost (\d+))?", text)
    return times | {
        "values": [
            {"id": int(id, 16), "value": int(value, 16), "lost": int(lost or 0)}
            for id, value, lost in values
        ]
    }


def _page_size(text: str) -> int:
    return 0 if text == "N/A" else int(text[:-1]) << 10 * "BKMGT".index(text[-1])


TYPES: dict[str, tuple[str, Callable[[str], Any]]] = {
    "number": (r"0x[0-9a-f]+|-?\d+", lambda text: int(text, 16 if "x" in text else 10)),
    "hex": ("[0-9a-f]+", lambda text: int(text, 16)),
    "word": (r"\w*", str),
    "line": (r"[^\n]*", str),
    "text": (".*?", str),
    "bytes": ("(?: [0-9a-f]{2})*", lambda text: text.replace(" ", "")),
    "rwx": ("[-r][-w][-x]", lambda text: sum(1 << i for i, c in enumerate(text) if c != "-")),
    "size": (r"N/A|\d+[BKMGT]", _page_size),
    "words": (r"(?:\n\.{5} [^\n]*)*", _words),
    "registers": (r"(?:\n\.{4} [^\n]*)*", _words),
    "branches": (r"(?:\n\.{5} [^\n]*)*", _branches),
    "read": (r"(?:\n\.{4,6} [^\n]*)*", _read),
    "links": (r"[^\]]*", _links),
}
PLACEHOLDER = re.compile(r"<(\w+)(?::(\w+))?>")


class _Pattern:
    def __init__(self, pattern: str) -> None:
        self.types = {name: TYPES[type or "number"] for name, type in PLACEHOLDER.findall(pattern)}
        groups = PLACEHOLDER.sub(lambda m: f"(?P<{m[1]}>{self.types[m[1]][0]})", pattern)
        self._regex = re.compile(groups, re.DOTALL)

    def values(self, text: str) -> Line:
        found = match.groupdict() if (match := self._regex.search(text)) else {}
        return {name: self.types[name][1](s) for name, s in found.items() if s is not None}


_PATTERNS = {kind: list(map(_Pattern, patterns)) for kind, patterns in PATTERNS.items()}
FIELDS = {
    kind: tuple(name for pattern in patterns for name in pattern.types)
    for kind, patterns in _PATTERNS.items()
}
FIELDS["SAMPLE"] += ("time", "cpu")
FIELDS["counts"] = tuple(RECORD_NAMES.values())


def parse(output: bytes) -> list[Line]:
    text = output.decode(errors="replace")
    dump, _, statistics = text.partition("\nAggregated stats:")
    _, *parts = RECORD_START.split(dump)
    kinds = [RECORD_NAMES.get(int(number), "unknown") for number in parts[::2]]
    records = zip(kinds, parts[1::2], strict=True)
    return [
        _line("features", text),
        *(_record(kind, block) for kind, block in records if kind in _PATTERNS),
        {"kind": "counts"} | _counts(statistics.partition(" stats:")[0]),
    ]


def _counts(statistics: str) -> Line:
    """perf leaves HEADER_ out of the names."""
    return {
        name if name in FIELDS["counts"] else f"HEADER_{name}": int(number)
        for name, number in re.findall(r"(\w+) events: +(\d+)", statistics)
    }


def _record(kind: str, block: str) -> Line:
    summary = SUMMARY.search(block)
    if not summary:
        return {"kind": kind}
    line = _line(kind, block[summary.end() :])
    if kind == "SAMPLE" and (stamp := summary[1].split()):
        # perf prints the CPU, the time or both, unlabelled. The one that is absent is not judged.
        line |= {"cpu": int(stamp[0]), "time": int(stamp[-1])}
    return line


def _line(kind: str, text: str) -> Line:
    line: Line = {"kind": kind}
    for pattern in _PATTERNS[kind]:
        line |= pattern.values(text)
    return line
