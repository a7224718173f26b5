"""The maps of the kernel and its modules, for the host and for guests."""

import re
from collections.abc import Iterator, Sequence

from perfconform.evidence.schema import KernelImage, Module
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.constants import BUILD_ID_MAX, MISC_CPUMODE_MASK, MISC_MMAP_BUILD_ID
from perfconform.recorders.rules.base import (
    PERF_RECORD,
    PERFS_READER,
    PERFS_SYNTHESIS,
    compare,
    misplaced,
    outside,
    show,
    uapi,
    wrong_field,
)
from perfconform.recorders.rules.run import GUEST_KERNEL, KERNEL, Run, Who
from perfconform.results.rule import Check, Level, Policy, rule

_STARTS, _ENDS = ("_text", "_stext"), ("_etext", "_edata", "_end")
_KERNEL_MAP_READER = f"{PERFS_READER}, machine__process_kernel_mmap_event"
_END = 1 << 64
_IMAGE_NAME = re.compile(rb"\[(?:guest\.)?kernel\.kallsyms(?:\.\d+)?\](\w*)")
_MODULE_NAME = re.compile(rb"\[([\w-]+)\]|.*/([\w-]+)\.ko(?:\.\w+)?")
_NOT_A_MODULE = re.compile(rb"__entry_SYSCALL_64_trampoline|bpf_.*")
_IMAGE_FILE = re.compile(rb"(?:.*/)?vmlinu[xz][^/]*")

KERNEL_NAME = "the kernel"


def kernel_part(path: bytes) -> str:
    """KERNEL_NAME or a module's name, if the path is one that recorders give to either."""
    if _IMAGE_NAME.fullmatch(path) or _IMAGE_FILE.fullmatch(path):
        return KERNEL_NAME
    named = None if path.startswith(b"[vdso") else _MODULE_NAME.fullmatch(path)
    return (named[1] or named[2]).decode().replace("-", "_") if named else ""


def _records(run: Run, image: KernelImage) -> list[Record]:
    if image.pid < 0:
        return [r for r in run.kernel_maps if r.misc & MISC_CPUMODE_MASK != GUEST_KERNEL]
    return [r for r in run.kernel_maps if r.misc & MISC_CPUMODE_MASK == GUEST_KERNEL]


def _owner(record: Record, image: KernelImage) -> dict[str, list[int]]:
    mode = KERNEL if image.pid < 0 else GUEST_KERNEL
    return {"pid": [image.pid], "header.misc": [mode | record.misc & MISC_MMAP_BUILD_ID]}


def shows_kernel(run: Run) -> bool:
    """Whether the recorder can know the kernel's addresses, and has a use for them."""
    events = run.options.events
    user_only = bool(events) and not any(event.counts_in(kernel=True) for event in events)
    return not (run.evidence.kernel_hidden or user_only)


def _image_checks(run: Run, image: KernelImage, who: Who) -> Iterator[Check]:
    symbols = image.symbols
    records = [r for r in _records(run, image) if _IMAGE_NAME.fullmatch(r["filename"])]
    records = [r for r in records if r["pid"] == image.pid] or records
    if not records and _is_needed(run, symbols.get("_stext", 0), symbols.get("_etext", _END)):
        yield who.finding(f"{who} has no map record", "MMAP")
    for record in records:
        anchor = record["filename"].rpartition(b"]")[2].decode()
        if anchor not in symbols and (anchor or record["pgoff"]):
            name = show("filename", record["filename"])
            yield wrong_field(record, who, "filename", name, "a name that ends in _text or _stext")
            continue
        # A reader moves the symbols so that the one named lies at pgoff, unless that is 0.
        place = {"addr": _known(image, _STARTS), "pgoff": [symbols.get(anchor, 0), 0]}
        least = min(_known(image, _ENDS), default=record["addr"] + 1) - record["addr"]
        lengths = range(least, _END - record["addr"] + 1) or None
        yield compare(record, who, _owner(record, image) | place) or outside(
            record, who, "len", lengths, "from the end of its text to the end of memory"
        )


def _known(image: KernelImage, names: Sequence[str]) -> list[int]:
    return [image.symbols[name] for name in names if name in image.symbols]


def _is_needed(run: Run, start: int, end: int) -> bool:
    """A lazy recorder needs a map once a sample lies in it."""
    samples = run.of_type(RecordType.SAMPLE) if run.is_lazy else None
    return samples is None or any(start <= s.fields.get("ip", -1) < end for s in samples)


def _module_checks(run: Run, image: KernelImage, who: Who) -> Iterator[Check]:
    remaining = {module.name: module for module in image.modules}
    for record in _records(run, image):
        if _IMAGE_NAME.fullmatch(record["filename"]) or _NOT_A_MODULE.fullmatch(record["filename"]):
            continue
        name = kernel_part(record["filename"])
        if module := remaining.pop(name, None):
            yield _module_check(record, image, module)
        elif image.pid < 0 or record["pid"] == image.pid:
            name = show("filename", record["filename"])
            yield misplaced(
                record, who, f"{who}: the {record} names {name}, which is no further module"
            )
    yield from (
        who.finding(f"{who}: its module {name} has no map record", "MMAP")
        for name, module in remaining.items()
        if _is_needed(run, module.address, module.address + module.size)
    )


def _module_check(record: Record, image: KernelImage, module: Module) -> Check:
    # A module's parts need not lie together, so a map may stop where the next module starts.
    following = min((m.address for m in image.modules if m.address > module.address), default=_END)
    least, most = sorted(end - record["addr"] for end in (module.address + module.size, following))
    lengths = range(least, most + 1)
    who = Who(f"module {module.name}")
    place = {"addr": [module.text or module.address], "pgoff": [0]}
    return compare(record, who, _owner(record, image) | place) or outside(
        record, who, "len", lengths, "its size, or the room up to the next module"
    )


@rule("kernel.spelling", Level.SAME_AS_PERF, source=PERFS_SYNTHESIS)
def kernel_spelling(run: Run) -> Iterator[Check]:
    """The kernel's map has thread id 0, ends with its text or image, and gives in `pgoff` the
    address of the symbol named."""
    image = run.evidence.kernel
    for record in _records(run, image) if shows_kernel(run) and "_etext" in image.symbols else ():
        if named := _IMAGE_NAME.fullmatch(record["filename"]):
            lengths = [end - record["addr"] for end in _known(image, _ENDS)]
            anchors = _known(image, [named[1].decode()]) or _known(image, _STARTS)
            yield compare(record, Who("the kernel"), {"tid": [0], "len": lengths, "pgoff": anchors})


@rule(
    "kernel.map",
    Level.REQUIRED,
    source=f"{_KERNEL_MAP_READER}; proc_kallsyms(5)",
    policy=Policy.NEEDS_SYNTHESIS,
)
def kernel_map(run: Run) -> Iterator[Check]:
    """The kernel's map covers its text, and `pgoff` is 0 or the address of the symbol named."""
    if shows_kernel(run) and "_etext" in run.evidence.kernel.symbols:
        yield from _image_checks(run, run.evidence.kernel, Who("the kernel"))


@rule(
    "kernel.modules",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, --synth; proc_modules(5)",
    policy=Policy.NEEDS_SYNTHESIS,
)
def kernel_modules(run: Run) -> Iterator[Check]:
    """Each loaded module has one map that covers it, with the name and address that /proc/modules
    gives. On s390x the map starts at the module's `.text` instead."""
    if shows_kernel(run):
        yield from _module_checks(run, run.evidence.kernel, Who("the kernel"))


@rule(
    "kernel.build-ids",
    Level.REQUIRED,
    source=uapi(f"PERF_RECORD_MISC_MMAP_BUILD_ID; {PERF_RECORD}, --buildid-mmap"),
    needs=("buildid-mmap",),
)
def kernel_build_ids(run: Run) -> Iterator[Check]:
    """The map of the kernel or of a module carries no build id but its own, and under
    `--buildid-mmap` does carry that."""
    ids = build_ids_of(run.evidence.kernel)
    for record in _records(run, run.evidence.kernel):
        name = kernel_part(record["filename"])
        who = Who(name if name == KERNEL_NAME else f"module {name}")
        if not ids.get(name):
            continue
        if "build_id" in record.fields:
            yield compare(record, who, {"build_id": [ids[name][: 2 * BUILD_ID_MAX]]})
        elif "buildid-mmap" in run.options:
            yield misplaced(record, who, f"{who}: the {record} has no build id")


def build_ids_of(image: KernelImage) -> dict[str, str]:
    """By `kernel_part`."""
    return {KERNEL_NAME: image.build_id} | {m.name: m.build_id for m in image.modules}


@rule("kernel.hidden", Level.REQUIRED, source="proc_sys_kernel(5), kptr_restrict")
def kernel_hidden(run: Run) -> Iterator[Check]:
    """Where /proc/kallsyms hides addresses, no map gives any: they would be leaked or made up."""
    if run.evidence.kernel_hidden:
        for record in _records(run, run.evidence.kernel):
            yield compare(record, Who("the hidden kernel"), {"addr": [0], "pgoff": [0]})
        yield None


@rule("kernel.guest", Level.REQUIRED, source=f"perf-kvm(1), --guestmount; {_KERNEL_MAP_READER}")
def kernel_guest(run: Run) -> Iterator[Check]:
    """A guest's kernel and modules have maps in the guest's cpumode, under its process id."""
    for guest in run.evidence.guests:
        who = Who(f"the guest of process {guest.pid}")
        yield from _image_checks(run, guest, who)
        yield from _module_checks(run, guest, who)
