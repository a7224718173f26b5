"""The adapter protocol: what a reader declares and prints. See docs/reader-author.md."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from perfconform.common.text import printable, quoted
from perfconform.common.yamlfile import suggestion
from perfconform.perfdata import RecordType

Line = dict[str, Any]

RECORD_NAMES = {number: RecordType(number).name for number in (*range(1, 23), *range(64, 87))}
"""The types that the newest format of the protocol knows. For it, any later one is `unknown`."""

_TASK = "pid ppid tid ptid time"
_MAP = "pid tid addr len pgoff filename"
_RECORDS_WITH_TRAILER = {
    "MMAP": _MAP,
    "LOST": "id lost",
    "COMM": "pid tid comm",
    "EXIT": _TASK,
    "THROTTLE": "time id stream_id",
    "UNTHROTTLE": "time id stream_id",
    "FORK": _TASK,
    "READ": "pid tid read",
    "MMAP2": f"{_MAP} maj min ino ino_generation build_id prot flags",
    "AUX": "aux_offset aux_size flags",
    "ITRACE_START": "pid tid",
    "LOST_SAMPLES": "lost",
    "SWITCH": "",
    "SWITCH_CPU_WIDE": "next_prev_pid next_prev_tid",
    "NAMESPACES": "pid tid namespaces",
    "KSYMBOL": "addr len ksym_type flags name",
    "BPF_EVENT": "type flags id tag",
    "CGROUP": "id path",
    "TEXT_POKE": "addr old_bytes new_bytes",
    "AUX_OUTPUT_HW_ID": "hw_id",
    "CALLCHAIN_DEFERRED": "cookie ips",
}
_FIELDS = {
    "SAMPLE": """
        misc event ip pid tid time addr id stream_id cpu period read callchain raw
        branches branch_kinds branch_hw_idx branch_counters abi_user regs_user simd_user
        stack stack_size weight weight2 weight3 data_src transaction abi_intr regs_intr simd_intr
        phys_addr cgroup data_page_size code_page_size aux
    """,
    **{kind: f"misc {fields} sample_id" for kind, fields in _RECORDS_WITH_TRAILER.items()},
    "event": "index name type size config sample_period sample_type read_format flags ids",
    "build_id": "pid build_id filename",
    "features": """
        hostname osrelease version arch cpus_available cpus_online cpudesc cpuid total_mem cmdline
    """,
    "counts": " ".join([*RECORD_NAMES.values(), "unknown"]),
}
_FORMAT_1 = {kind: tuple(names.split()) for kind, names in _FIELDS.items()}

FIELDS = _FORMAT_1 | {"SAMPLE": (*_FORMAT_1["SAMPLE"], "trace")}
"""Each kind of line that tells what a file holds, and the fields that an adapter can declare."""

AMOUNTS = ("samples", "period")
PROFILE_FIELDS = {
    "by_event": ("event", "name", *AMOUNTS),
    "by_thread": ("pid", "tid", *AMOUNTS),
    "by_place": ("filename", "offset", "symbol", *AMOUNTS),
}
"""The kinds that add samples up. Lines that agree in all but their amounts are read as one."""

FORMATS = {1: _FORMAT_1, 2: FIELDS | PROFILE_FIELDS}
"""The names of each format. These never change: a new name needs a new format."""
FORMAT = max(FORMATS)

SUMMARIES = ("features", "counts")
"""The kinds that describe the whole file. Several lines of one of them are read as one."""


class Trait(StrEnum):
    """A way in which a reader differs on purpose. Since format 2."""

    NO_CONTEXT_MARKERS = "no-context-markers"
    SAMPLE_PER_COUNTER = "sample-per-counter"
    NO_PIPES = "no-pipes"
    NO_DIRECTORIES = "no-directories"
    NO_COMPRESSION = "no-compression"
    NO_OTHER_BYTE_ORDER = "no-other-byte-order"


class ProtocolError(Exception):
    """An adapter printed something that the protocol does not allow."""


@dataclass(frozen=True)
class Declaration:
    name: str
    version: str
    fields: Mapping[str, tuple[str, ...]]
    time_order: bool = False
    traits: frozenset[Trait] = frozenset()
    format: int = FORMAT

    def reads(self, record: str) -> bool:
        """Whether it must look inside records of this type to give what it declares."""
        needed = {"SAMPLE": PROFILE_FIELDS, "MMAP2": ["by_place"]}.get(record, ())
        return not self.fields.keys().isdisjoint([record, *needed])

    def left_out(self) -> list[str]:
        """What the reader is not judged on: whole kinds first, then the rest of the others."""
        known = {kind: FORMATS[self.format][kind] for kind in FIELDS}
        kinds = [kind for kind in known if kind not in self.fields]
        parts = [f"every {', '.join(kinds)} line"] if kinds else []
        kinds_lacking: dict[str, list[str]] = {}
        for kind in filter(self.fields.__contains__, known):
            if missing := [name for name in known[kind] if name not in self.fields[kind]]:
                kinds_lacking.setdefault(", ".join(missing), []).append(kind)
        parts += [f"{', '.join(kinds)}: {missing}" for missing, kinds in kinds_lacking.items()]
        return parts if self.time_order else [*parts, "time order"]


def count_fields(fields: Mapping[str, tuple[str, ...]], kinds: Collection[str]) -> int:
    return sum(len(fields.get(kind, ())) for kind in kinds)


def parse_declaration(output: bytes) -> Declaration:
    if not output.strip():
        raise ProtocolError("it printed nothing")
    declared = _object(output, "what it printed")
    format = declared.get("format")
    if format not in list(FORMATS):
        raise ProtocolError(
            f'"format" is {json.dumps(format)}, and this perfconform speaks formats 1 to {FORMAT}'
        )
    name, version = declared.get("name"), declared.get("version", "")
    time_order = declared.get("time_order", False)
    if not (name and isinstance(name, str) and isinstance(version, str)):
        raise ProtocolError('"name" and "version" must be strings, and "name" not empty')
    if not isinstance(time_order, bool):
        raise ProtocolError('"time_order" must be true or false')
    format = int(declared["format"])
    fields, traits = _fields(declared.get("fields", {}), format), _traits(declared, format)
    return Declaration(printable(name), printable(version), fields, time_order, traits, format)


def _fields(fields: Any, format: int) -> dict[str, tuple[str, ...]]:
    if not (isinstance(fields, dict) and all(isinstance(v, list) for v in fields.values())):
        raise ProtocolError('"fields" must give a list of fields for each kind of line')
    for kind, names in fields.items():
        _require_known(kind, FORMATS[FORMAT], "kind of line")
        for field in map(str, names):
            _require_known(field, FORMATS[FORMAT][kind], f"field of {kind}")
            if field not in FORMATS[format].get(kind, ()):
                raise ProtocolError(f'{field} of {kind} needs a later "format" than {format}')
        if kind in PROFILE_FIELDS and set(AMOUNTS).isdisjoint(names):
            raise ProtocolError(f'{kind} needs "samples" or "period" among its fields')
    return {kind: tuple(dict.fromkeys(names)) for kind, names in fields.items()}


def _traits(declared: Line, format: int) -> frozenset[Trait]:
    traits = declared.get("traits", [])
    if not isinstance(traits, list):
        raise ProtocolError('"traits" must be a list')
    if traits and format == 1:
        raise ProtocolError('"traits" needs a later "format" than 1')
    for trait in traits:
        _require_known(str(trait), [known.value for known in Trait], "trait")
    return frozenset(map(Trait, traits))


def parse_lines(output: bytes) -> list[Line]:
    lines = []
    for number, text in enumerate(output.splitlines(), 1):
        if text.strip():
            lines.append(_object(text, f"line {number}"))
            if not isinstance(lines[-1].get("kind"), str):
                raise ProtocolError(f'line {number} has no "kind": {quoted(text[:80])}')
    return lines


def _object(text: bytes, what: str) -> Line:
    try:
        value = json.loads(text.decode(errors="replace"))
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ProtocolError(f"{what} is not a JSON object: {quoted(text[:80])}")
    return value


def _require_known(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        raise ProtocolError(f"{quoted(name)} is not a {what}{suggestion(name, known)}")
