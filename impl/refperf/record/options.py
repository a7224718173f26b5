"""What the user asked for: the settings of a recording, and parsers for their values."""

from refperf.record.system import PAGE_SIZE, sysctl


class Options:
    """The defaults are perf's. The configuration files change them first, then the flags."""

    workload: tuple[str, ...] = ()
    all_cpus = False
    cpus: tuple[int, ...] = ()
    pids: tuple[int, ...] = ()
    tids: tuple[int, ...] = ()

    events: tuple[str, ...] = ()
    frequency: int | None = None
    period: int | None = None
    call_graph = False
    call_graph_mode = "fp"
    data = False
    sample_cpu = False
    ring_pages: int | None = None
    namespaces = False
    build_id_mmap = False
    delay_ms = 0  # negative: until told to enable
    control: str | None = None

    output = "perf.data"
    compression_level = 0
    skip_build_ids = False
    quiet = False
    help = False

    synthesize = frozenset({"task", "mmap"})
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
    if any(mark in text for mark in "{}/"):
        raise ValueError("plain event names (groups and PMU terms are not supported)")
    return tuple(word.strip() for word in text.split(","))


def ring_pages(text: str) -> int:
    """A count of pages or a size, rounded up to a power of two as the kernel requires."""
    unit = {"B": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}.get(text[-1:].upper())
    try:
        size = number(text[:-1], 1) * unit if unit else number(text, 1) * PAGE_SIZE
    except ValueError:
        raise ValueError("a number of pages, or a size such as 512K") from None
    return 1 << ((size - 1) // PAGE_SIZE).bit_length()


def synthesis_kinds(text: str) -> frozenset[str]:
    # Maps mean nothing without their tasks. CGROUP records go with a flag that refperf lacks.
    kinds = {"no": "", "none": "", "cgroup": "", "task": "task", "mmap": "task mmap"}
    kinds["all"] = kinds["mmap"]
    try:
        return frozenset(kind for word in text.lower().split(",") for kind in kinds[word].split())
    except KeyError:
        raise ValueError("no, all, task, mmap or cgroup") from None


def frame_pointers(text: str) -> str:
    if text != "fp":
        raise ValueError("fp, the only kind of call chain that refperf records")
    return text


def path(text: str) -> str:
    if not text:
        raise ValueError("a path")
    return text
