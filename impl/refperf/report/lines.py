"""What follows `PERF_RECORD_NAME` in a dump. Scripts parse these lines, so they are perf's."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from mmap import MAP_SHARED, PROT_EXEC, PROT_READ, PROT_WRITE

from refperf.abi import NAMESPACE_SLOTS, Misc, RecordType
from refperf.reader import Fields
from refperf.reader.records import TYPE_NAMES
from refperf.report.integers import c_hex, signed
from refperf.text import printable

RECORD_NAMES = {type: name.removeprefix("HEADER_") for type, name in TYPE_NAMES.items()}
_SLOTS_PER_LINE = 4
_PROTECTIONS = {PROT_READ: "r", PROT_WRITE: "w", PROT_EXEC: "x"}
_AUX_FLAGS = {1: "T", 2: "O", 4: "P", 8: "C"}
_UNHANDLED = ": unhandled!"


def describe(type: int, misc: int, fields: Fields) -> str:
    form = _FORMS.get(type, "")
    return form(misc, fields) if callable(form) else _fill(form, fields)


class _Shown(dict[str, object]):
    """Fields for a template: ids are signed, names are text, and `{name@hex}` is %#x."""

    def __getitem__(self, key: str) -> object:
        name, _, as_hex = key.partition("@")
        value = super().__getitem__(name)
        if isinstance(value, bytes):
            return printable(value)
        if isinstance(value, int) and name.endswith(("pid", "tid")):
            return signed(value)
        return c_hex(value) if as_hex and isinstance(value, int) else value


def _fill(template: str, fields: Fields, **more: object) -> str:
    return template.format_map(_Shown(fields | more))


_MAP = " {pid}/{tid}: [{addr@hex}({len@hex}) @ {pgoff@hex}{identity}]: {access} {filename}"


def _mmap(misc: int, fields: Fields) -> str:
    return _fill(_MAP, fields, identity="", access="r" if misc & Misc.MMAP_DATA else "x")


def _mmap2(_: int, fields: Fields) -> str:
    if "build_id" in fields:
        identity = f" <{fields['build_id'].hex()}>"
    else:
        identity = _fill(" {maj:02x}:{min:02x} {ino} {ino_generation}", fields)
    access = "".join(
        mark if fields.get("prot", 0) & bit else "-" for bit, mark in _PROTECTIONS.items()
    )
    sharing = "s" if fields.get("flags", 0) & MAP_SHARED else "p"
    return _fill(_MAP, fields, identity=identity, access=access + sharing)


def _comm(misc: int, fields: Fields) -> str:
    return (" exec" if misc & Misc.COMM_EXEC else "") + _fill(": {comm}:{pid}/{tid}", fields)


def _namespaces(_: int, fields: Fields) -> str:
    text = _fill(" {pid}/{tid} - nr_namespaces: {nr_namespaces}\n\t\t[", fields)
    for index, link in enumerate(fields["link_info"]):
        if index:
            text += ", " if index % _SLOTS_PER_LINE else ", \n\t\t "
        name = NAMESPACE_SLOTS[index] if index < len(NAMESPACE_SLOTS) else "UNKNOWN"
        text += f"{index}/{name}: {link['dev']}/{c_hex(link['ino'])}"
    return text + "]"


def _aux(_: int, fields: Fields) -> str:
    marks = "".join(mark for bit, mark in _AUX_FLAGS.items() if fields["flags"] & bit)
    template = " offset: {aux_offset@hex} size: {aux_size@hex} flags: {flags@hex} [{marks}]"
    return _fill(template, fields, marks=marks)


def _lost_samples(_: int, fields: Fields) -> str:
    trailer = fields.get("sample_id", {})
    id = trailer.get("identifier", trailer.get("id", 2**64 - 1))
    return f": id:{id}: lost samples :{fields['lost']}"


def _switch(misc: int, fields: Fields) -> str:
    out = misc & Misc.SWITCH_OUT
    direction = ("OUT preempt" if misc & Misc.SWITCH_OUT_PREEMPT else "OUT") if out else "IN"
    text = f" {direction:11}"
    if "next_prev_pid" in fields:
        text += "  next" if out else "  prev"
        text += _fill(" pid/tid: {next_prev_pid:5}/{next_prev_tid:<5}", fields)
    return text


def _read(_: int, fields: Fields) -> str:
    values = fields["values"]
    return _fill(
        ": {pid} {tid} {event} {value}", fields, value=values.get("value", values.get("nr"))
    )


def _id_index(_: int, fields: Fields) -> str:
    return f" nr: {fields['nr']}" + "".join(
        f"\n ... id: {entry['id']}  idx: {entry['idx']}"
        f"  cpu: {signed(entry['cpu'], 64)}  tid: {signed(entry['tid'], 64)}"
        for entry in fields["entries"]
    )


def _thread_map(_: int, fields: Fields) -> str:
    pids = ", ".join(str(signed(entry["pid"] & 0xFFFF_FFFF)) for entry in fields["entries"])
    return f" nr: {fields['nr']} thread{'s' * (fields['nr'] > 1)}: {pids}"


def _cpu_map(_: int, fields: Fields) -> str:
    cpus: list[int] = []
    if "cpu" in fields:
        cpus += (-1 if cpu == 0xFFFF else cpu for cpu in fields["cpu"])
    elif "mask" in fields:
        bits = 8 * fields["long_size"]
        for index, word in enumerate(fields["mask"]):
            cpus += (index * bits + bit for bit in range(bits) if word >> bit & 1)
    elif "start_cpu" in fields:
        cpus += [-1] * fields["any_cpu"] + list(range(fields["start_cpu"], fields["end_cpu"] + 1))
    return ": " + ",".join(_runs(cpus))


def _runs(numbers: Iterable[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *others = (number for _, number in run)
        yield f"{first}-{others[-1]}" if others else str(first)


def _event_update(misc: int, fields: Fields) -> str:
    text = f"\n... id:    {fields['id']}"
    for name in fields.keys() & {"unit", "scale", "name"}:
        text += f"\n... {name + ':':6} " + _fill(f"{{{name}}}", fields)
    if "cpus" in fields:
        text += "\n... " + _cpu_map(misc, fields["cpus"]).removeprefix(": ")
    return text


_TASK = "({pid}:{tid}):({ppid}:{ptid})"
_FORMS: dict[int, str | Callable[[int, Fields], str]] = {
    RecordType.MMAP: _mmap,
    RecordType.LOST: ": id:{id}: lost:{lost}",
    RecordType.COMM: _comm,
    RecordType.EXIT: _TASK,
    RecordType.THROTTLE: _UNHANDLED,
    RecordType.UNTHROTTLE: _UNHANDLED,
    RecordType.FORK: _TASK,
    RecordType.READ: _read,
    RecordType.MMAP2: _mmap2,
    RecordType.AUX: _aux,
    RecordType.ITRACE_START: " pid: {pid} tid: {tid}",
    RecordType.LOST_SAMPLES: _lost_samples,
    RecordType.SWITCH: _switch,
    RecordType.SWITCH_CPU_WIDE: _switch,
    RecordType.NAMESPACES: _namespaces,
    RecordType.KSYMBOL: " addr {addr:x} len {len} type {ksym_type} flags {flags:#x} name {name}",
    RecordType.BPF_EVENT: " type {type}, flags {flags}, id {id}",
    RecordType.CGROUP: " cgroup: {id} {path}",
    RecordType.TEXT_POKE: " {addr:x}  old len {old_len} new len {new_len}",
    RecordType.AUX_OUTPUT_HW_ID: " hw_id: {hw_id@hex}",
    RecordType.ID_INDEX: _id_index,
    RecordType.AUXTRACE_INFO: " type: {type}",
    RecordType.AUXTRACE: (
        " size: {size@hex}  offset: {offset@hex}  ref: {reference@hex}"
        "  idx: {idx}  tid: {tid}  cpu: {cpu}"
    ),
    RecordType.THREAD_MAP: _thread_map,
    RecordType.CPU_MAP: _cpu_map,
    RecordType.EVENT_UPDATE: _event_update,
    RecordType.TIME_CONV: (
        "\n... Time Shift      {time_shift}"
        "\n... Time Multiplier {time_mult}"
        "\n... Time Zero       {time_zero}"
    ),
    RecordType.FINISHED_INIT: _UNHANDLED,
    RecordType.BPF_METADATA: " prog {prog_name}",
}
