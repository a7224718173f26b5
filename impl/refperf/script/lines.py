"""A sample as the text of `perf script`. Flame-graph tools parse it, so the spacing is perf's."""

from collections.abc import Callable, Iterator, Sequence, Set
from copy import copy
from dataclasses import dataclass
from functools import cache, lru_cache
from operator import itemgetter

from refperf.abi import EventType, Misc, RecordType
from refperf.reader import Event, Fields, Record, Recording, event_name
from refperf.reader.ordered import SampleRun, Site
from refperf.report.integers import signed
from refperf.report.replay import Frame, Replay
from refperf.script.fields import Choice, fields_of
from refperf.script.print_format import printer_of
from refperf.symbols.model import Location, Task
from refperf.text import AS_ASCII, printable

_MODE_LETTERS: dict[int, str] = {
    Misc.KERNEL: "K",
    Misc.USER: "U",
    Misc.HYPERVISOR: "H",
    Misc.GUEST_KERNEL: "G",
    Misc.GUEST_USER: "g",
}
_PAGE_FAULTS = 2, 5, 6
"""The software events whose `addr` is in the task's memory."""
_BEFORE_IP = ("trace", "addr", "data_src", "weight")
_AFTER_IP = ("brstack", "bpf-output", "phys_addr", "data_page_size", "code_page_size")
_DETAILS = frozenset(_BEFORE_IP + _AFTER_IP)

Details = Callable[[Fields], tuple[str, str]]
"""From a decoded sample to what stands before and after its ip."""
Parts = tuple[str, str, str, Details | None]
"""For one site: a template for time and period; with details, also the ip and the line's end."""
Origin = tuple[Event, int, int, int, int]
"""The start of a site: its event, mode, pid, tid and CPU."""


@dataclass(frozen=True)
class Style:
    choices: Sequence[Choice]
    nanoseconds: bool
    max_stack: int | None
    hide_chains: bool


class Lines:
    def __init__(
        self, recording: Recording, replay: Replay, style: Style, readable: Callable[[bytes], bytes]
    ) -> None:
        self._recording, self._replay, self._style = recording, replay, style
        self._readable = readable
        self._fields = cache(lambda e: frozenset(fields_of(e, recording.events, style.choices)))
        self._head, self._names = (
            lru_cache(256)(self._new_head),
            lru_cache(1 << 14)(self._new_names),
        )
        self._printer = cache(lambda event: printer_of(recording, event))
        self._name_width = max((len(printable(event_name(e))) for e in recording.events), default=0)
        shown = {name for event in recording.events for name in self._fields(event)}
        self.needs_records = recording.is_pipe or not shown.isdisjoint(_DETAILS)
        """In a pipe, an event that needs them may be yet to come."""

    def text(self, run: SampleRun) -> str:
        described = self._replay.describe(run, self._parts)
        templates = list(map(itemgetter(0), described))
        for row, (_, where, end, details) in enumerate(described if self.needs_records else ()):
            if details:
                record = Record(RecordType.SAMPLE, 0, run.records[row])
                before, after = details(self._recording.decoder.decode(record))
                templates[row] += _literal(f"{before}{where}{after}{end}")
        return "".join(templates) % tuple(run.stamps(1 if self._style.nanoseconds else 1000))

    def _parts(self, site: Site, task: Task) -> Parts:
        event = site[0]
        fields = self._fields(event)
        if not fields:
            return "%.0s%.0s%.0s", "", "", None
        with_chain = site[-1] is not None and "ip" in fields and not self._style.hide_chains
        template = self._head(site[:5], task.comm, event_name(event), with_chain)
        where = self._where(site, task, fields, with_chain) if "ip" in fields else ""
        if fields.isdisjoint(_DETAILS):
            return f"{template}{_literal(where)}\n", "", "", None
        task = copy(task)  # By the time of the details, a later sample may have ended its exec.

        def details(sample: Fields) -> tuple[str, str]:
            before, after = (
                "".join(self._detail(name, site, task, sample) for name in names if name in fields)
                for names in (_BEFORE_IP, _AFTER_IP)
            )
            return before, after

        return template, where, "\n", details

    def _new_head(self, origin: Origin, comm: bytes, name: bytes, with_chain: bool) -> str:
        """A template for all that stands before the ip."""
        fields = self._fields(origin[0])
        template = _literal("".join(self._who(origin, comm, fields, with_chain)))
        if "time" in fields:
            template += "%5d.%09d: " if self._style.nanoseconds else "%5d.%06d: "
        else:
            template += "%.0s%.0s"
        template += "%10d " if "period" in fields else "%.0s"
        if "event" in fields:
            template += _literal(f"{printable(name):>{self._name_width}}: ")
        return template

    def _who(
        self, origin: Origin, comm: bytes, fields: Set[str], with_chain: bool
    ) -> Iterator[str]:
        _, mode, pid, tid, cpu = origin
        if "comm" in fields:
            yield f"{printable(comm):>{1 if with_chain else 16}} "
        if {"pid", "tid"} <= fields:
            yield f"{signed(pid):5}/{signed(tid):<5} "
        elif "pid" in fields or "tid" in fields:
            yield f"{signed(pid if 'pid' in fields else tid):5} "
        if "cpu" in fields:
            yield f"[{signed(cpu):03}] "
        if "misc" in fields:
            yield f"{_MODE_LETTERS.get(mode, ''):6}"

    def _where(self, site: Site, task: Task, fields: Set[str], with_chain: bool) -> str:
        event, mode, _, _, _, ip, _ = site
        if with_chain or mode != Misc.KERNEL:
            return self._new_where(site, task, fields, with_chain)
        known: dict[object, str] = self._replay.about_kernel
        if (found := known.get((event, ip))) is None:
            found = known[event, ip] = self._new_where(site, task, fields, with_chain)
        return found

    def _new_where(self, site: Site, task: Task, fields: Set[str], with_chain: bool) -> str:
        event, mode, _, _, _, ip, _ = site

        def in_chain(frame: Frame) -> str:
            location = self._replay.locate(task, frame)
            return f"\t{location.address % 2**64:16x}{self._names(location, fields)}\n"

        if with_chain:
            frames = self._replay.chain(site)[: self._style.max_stack]
            return "\n" + "".join(self._replay.each_frame(task, frames, in_chain, event))
        if fields.isdisjoint(("sym", "dso")):
            return f" {ip:16x}"
        return f" {ip:16x}{self._names(self._replay.locate(task, Frame(mode, ip)), fields)}"

    def _new_names(self, location: Location, fields: Set[str]) -> str:
        text = ""
        if "sym" in fields and location.symbol:
            text = f" {printable(self._readable(location.symbol.name))}"
            text += f"+{location.into:#x}" if "symoff" in fields else ""
        elif "sym" in fields:
            text = " [unknown]"
        return f"{text} ({printable(location.path or location.dso)})" if "dso" in fields else text

    def _detail(self, name: str, site: Site, task: Task, sample: Fields) -> str:
        event = site[0]
        if name == "trace":
            return self._printer(event)(sample.get("raw", b""))
        if name == "addr":
            return f"{sample.get('addr', 0):16x}{self._data(event, task, sample.get('addr', 0))}"
        if name == "weight":
            return f"{sample.get('weight_struct', {}).get('var1_dw', sample.get('weight', 0)):16}"
        if name == "brstack":
            return "".join(map(_branch, sample.get("branch_stack", {}).get("entries", ())))
        if name == "bpf-output":
            return _bpf_output(sample.get("raw", b""))
        if name.endswith("page_size"):
            return f" {_page_size(sample.get(name, 0))}"
        return f"{sample.get(name, 0):16x}"

    def _data(self, event: Event, task: Task, address: int) -> str:
        """What a page fault touched. Only functions have names here, not variables."""
        if event.attr["type"] != EventType.SOFTWARE or event.attr["config"] not in _PAGE_FAULTS:
            return ""
        return self._names(
            self._replay.locate(task, Frame(Misc.USER, address)), self._fields(event)
        )


def _literal(text: str) -> str:
    return text.replace("%", "%%")


def _branch(branch: Fields) -> str:
    outcome = "M" if branch["mispred"] else "P" if branch["predicted"] else "-"
    flags = f"{outcome}/{'X' if branch['in_tx'] else '-'}/{'A' if branch['abort'] else '-'}"
    return f" {branch['from']:#x}/{branch['to']:#x}/{flags}/{branch['cycles']} "


def _bpf_output(raw: bytes) -> str:
    lines = [""]
    for at in range(0, len(raw), 8):
        row, title = raw[at : at + 8], "" if at else "BPF output:"
        lines.append(
            f"{title:>17} {at:04x}: {row.hex(' '):23}  {row.translate(AS_ASCII).decode():8}"
        )
    if (string := raw.rstrip(b"\0")) != raw and string.translate(AS_ASCII) == string:
        lines.append(f'{"BPF string:":>17} "{string.decode()}"')
    return "\n".join(lines) + "\n"


def _page_size(size: int) -> str:
    if not size:
        return "N/A"
    for unit in "BKM":
        if size < 1024:
            return f"{size}{unit}"
        size //= 1024
    return f"{size}G"
