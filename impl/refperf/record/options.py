"""What the user asked for: the settings of a recording, and parsers for their values."""

import os

from refperf.record.system import PAGE_SIZE, sysctl

_CLOCKS = {
    **dict.fromkeys(("realtime", "real"), 0),
    **dict.fromkeys(("monotonic", "mono"), 1),
    **dict.fromkeys(("monotonic_raw", "raw"), 4),
    **dict.fromkeys(("boottime", "boot"), 7),
    "tai": 11,
}
_BYTES = {"B": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_STACK_SIZE_MAX = 0xFFF8


class Switching:
    """What starts a new file, besides SIGUSR2. A size or a time of 0 does not."""

    def __init__(self, size: int = 0, seconds: int = 0) -> None:
        self.size, self.seconds = size, seconds


class Options:
    """The defaults are perf's. The configuration files change them first, then the flags."""

    workload: tuple[str, ...] = ()
    all_cpus = False
    cpus: tuple[int, ...] = ()
    pids: tuple[int, ...] = ()
    tids: tuple[int, ...] = ()
    no_inherit = False

    events: tuple[str, ...] = ()  # An item is an event, a pattern of tracepoints, or a group.
    latest_items = range(0)  # those of the last -e so far
    filters: tuple[tuple[range, str], ...] = ()  # each with the items that it is for
    cgroups: tuple[tuple[int, tuple[str, ...]], ...] = ()  # each -G, and how many items precede it
    frequency: int | None = None
    period: int | None = None
    clock: int | None = None

    call_graph = False
    call_graph_mode = "fp"
    max_stack = 0  # as many frames as the kernel allows
    stack_size = 8192
    user_call_chains = False
    kernel_call_chains = False
    user_registers = 0
    interrupt_registers = 0
    data = False
    physical_addresses = False
    data_page_size = False
    code_page_size = False
    weight = False
    transaction = False
    raw_samples = False
    running_time = False
    sample_cpu = False
    sample_identifier = False
    sample_period: bool | None = None  # only where it varies

    namespaces = False
    switch_events = False
    all_cgroups = False
    skip_bpf = False
    build_id_mmap = False
    ring_pages: int | None = None
    delay_ms = 0  # negative: until told to enable
    control: str | None = None

    output = "perf.data"
    directory = False
    switching: Switching | None = None
    overwrite = False
    compression_level = 0
    skip_build_ids = False
    quiet = False
    help = False

    synthesize = frozenset({"task", "mmap", "cgroup"})
    tail_synthesis = False
    synthesis_workers: int | None = None
    proc_map_timeout_ms = 500
    guestmount: str | None = None
    guest = False
    host = False


# Each parser raises ValueError with what it expected.


def number(text: str, least: int = 0, most: int = (1 << 31) - 1) -> int:
    digits = text.removeprefix("-")
    if not (digits.isascii() and digits.isdigit() and least <= int(text) <= most):
        raise ValueError(f"a whole number from {least} to {most}")
    return int(text)


def period(text: str) -> int:
    return number(text, 1, (1 << 63) - 1)


def frequency(text: str) -> int:
    return sysctl("perf_event_max_sample_rate", 100_000) if text == "max" else number(text, 1)


def delay(text: str) -> int:
    return number(text, -1)


def workers(text: str) -> int:
    return max(1, number(text, 0, 4096))


def compression_level(text: str) -> int:
    return number(text, 0, 22)


def task_list(text: str) -> tuple[int, ...]:
    try:
        return tuple(number(word.strip(), 1) for word in text.split(","))
    except ValueError:
        raise ValueError("ids separated by commas, such as 1200,1305") from None


def cpu_list(text: str) -> tuple[int, ...]:
    cpus: set[int] = set()
    try:
        for word in text.split(","):
            first, dash, last = word.strip().partition("-")
            start = number(first, 0, 0xFFFF)
            cpus.update(range(start, number(last if dash else first, start, 0xFFFF) + 1))
    except ValueError:
        raise ValueError("a list of CPUs, such as 0,2-3") from None
    return tuple(sorted(cpus))


def event_list(text: str) -> tuple[str, ...]:
    """Cut at the commas that are outside {groups}, /terms/ and 'quotes'."""
    items = [""]
    closers: list[str] = []
    for position, mark in enumerate(text):
        if closers[-1:] == [mark]:
            closers.pop()
        elif closers[-1:] == ["'"]:
            pass
        elif mark in "{}'" or opens_terms(text, position):
            closers.append({"{": "}", "}": "never"}.get(mark, mark))
        elif mark == "," and not closers:
            items.append("")
            continue
        items[-1] += mark
    if closers:
        raise ValueError("events whose braces, slashes and quotes come in pairs")
    return tuple(item.strip() for item in items)


def opens_terms(text: str, position: int) -> bool:
    """A slash before a digit gives a breakpoint's length instead."""
    return text[position] == "/" and not text[position + 1 : position + 2].isdigit()


def cgroup_list(text: str) -> tuple[str, ...]:
    """An empty name leaves its event without a cgroup."""
    return tuple(text.split(","))


def clock(text: str) -> int:
    try:
        name = text.lower().removeprefix("clock_")
        return _CLOCKS[name] if name in _CLOCKS else number(text)
    except ValueError:
        raise ValueError("monotonic, monotonic_raw, realtime, boottime, tai, or a number") from None


def registers(text: str) -> int:
    from refperf.record.registers import mask

    return mask(text, os.uname().machine)


def ring_pages(text: str) -> int:
    """A count of pages or a size, rounded up to a power of two as the kernel requires."""
    unit = _BYTES.get(text[-1:].upper())
    try:
        size = number(text[:-1], 1) * unit if unit else number(text, 1) * PAGE_SIZE
    except ValueError:
        raise ValueError("a number of pages, or a size such as 512K") from None
    return 1 << ((size - 1) // PAGE_SIZE).bit_length()


def switching(text: str) -> Switching:
    try:
        if text == "signal":
            return Switching()
        if text[-1:] in _SECONDS:
            return Switching(seconds=number(text[:-1], 1) * _SECONDS[text[-1]])
        return Switching(size=number(text[:-1], 1) * _BYTES[text[-1:]])
    except (KeyError, ValueError):
        raise ValueError("signal, a size such as 100M, or a time such as 30s") from None


def thread_layout(text: str) -> bool:
    if text != "cpu":
        raise ValueError("cpu, for one file for each CPU")
    return True


def synthesis_kinds(text: str) -> frozenset[str]:
    # Maps mean nothing without their tasks.
    kinds = {"no": "", "none": "", "cgroup": "cgroup", "task": "task", "mmap": "task mmap"}
    kinds["all"] = "task mmap cgroup"
    try:
        return frozenset(kind for word in text.lower().split(",") for kind in kinds[word].split())
    except KeyError:
        raise ValueError("no, all, task, mmap or cgroup") from None


def stack_size(text: str) -> int:
    size = number(text, 1, _STACK_SIZE_MAX)
    return size + -size % 8


def call_graph(text: str) -> dict[str, object]:
    """The settings that fp[,DEPTH] or dwarf[,SIZE] stands for."""
    try:
        match [word.strip() for word in text.split(",")]:
            case ["fp" | "dwarf" as mode]:
                return {"call_graph_mode": mode}
            case ["fp", depth]:
                return {"call_graph_mode": "fp", "max_stack": number(depth, 0, 0xFFFF)}
            case ["dwarf", size]:
                return {"call_graph_mode": "dwarf", "stack_size": stack_size(size)}
    except ValueError:
        pass
    raise ValueError(f"fp[,DEPTH] or dwarf[,SIZE], with a size of 1 to {_STACK_SIZE_MAX} bytes")


def path(text: str) -> str:
    if not text:
        raise ValueError("a path")
    return text
