"""Records: their numbers and layouts, and a writer that keeps the lines they should be read as."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from perfconform.readers.builder.blob import Blob, Values
from perfconform.readers.builder.samples import write_read, write_sample, write_trailer
from perfconform.readers.builder.tracing import tracing_data

_MAP = "pid:u32 tid:u32 addr:u64 len:u64 pgoff:u64"
_TASK = "pid:u32 ppid:u32 tid:u32 ptid:u32 time:u64"
_THROTTLE = "time:u64 id:u64 stream_id:u64"
_SCHEDSTAT = "timestamp:u64 cpu:u32 version:u16"
RECORDS = {
    "MMAP": (1, f"{_MAP} filename:text"),
    "LOST": (2, "id:u64 lost:u64"),
    "COMM": (3, "pid:u32 tid:u32 comm:text"),
    "EXIT": (4, _TASK),
    "THROTTLE": (5, _THROTTLE),
    "UNTHROTTLE": (6, _THROTTLE),
    "FORK": (7, _TASK),
    "READ": (8, "pid:u32 tid:u32"),
    "SAMPLE": (9, ""),
    "MMAP2": (
        10,
        f"{_MAP} maj:u32 min:u32 ino:u64 ino_generation:u64 prot:u32 flags:u32 filename:text",
    ),
    "AUX": (11, "aux_offset:u64 aux_size:u64 flags:u64"),
    "ITRACE_START": (12, "pid:u32 tid:u32"),
    "LOST_SAMPLES": (13, "lost:u64"),
    "SWITCH": (14, ""),
    "SWITCH_CPU_WIDE": (15, "next_prev_pid:u32 next_prev_tid:u32"),
    "NAMESPACES": (16, "pid:u32 tid:u32 #namespaces:u64 namespaces:namespace[]"),
    "KSYMBOL": (17, "addr:u64 len:u32 ksym_type:u16 flags:u16 name:text"),
    "BPF_EVENT": (18, "type:u16 flags:u16 id:u32 tag:hex8"),
    "CGROUP": (19, "id:u64 path:text"),
    "TEXT_POKE": (20, "addr:u64 #old_bytes:u16 #new_bytes:u16 old_bytes:hex new_bytes:hex"),
    "AUX_OUTPUT_HW_ID": (21, "hw_id:u64"),
    "CALLCHAIN_DEFERRED": (22, "cookie:u64 #ips:u64 ips:u64[]"),
    "HEADER_ATTR": (64, ""),
    "HEADER_EVENT_TYPE": (65, "event_id:u64 name:text64"),
    "HEADER_TRACING_DATA": (66, "#payload:u32 _:u32"),
    "HEADER_BUILD_ID": (67, "pid:u32 build_id:hex20 #build_id:u8 _:u8 _:u16 filename:text"),
    "FINISHED_ROUND": (68, ""),
    "ID_INDEX": (69, "#entries:u64 entries:id_entry[]"),
    "AUXTRACE_INFO": (70, "type:u32 _:u32 priv:u64[]"),
    "AUXTRACE": (71, "#payload:u64 offset:u64 reference:u64 idx:u32 tid:u32 cpu:u32 _:u32"),
    "AUXTRACE_ERROR": (
        72,
        "type:u32 code:u32 cpu:u32 pid:u32 tid:u32 fmt:u32 ip:u64 time:u64 msg:text64",
    ),
    "THREAD_MAP": (73, "#threads:u64 threads:thread[]"),
    "CPU_MAP": (74, "_:u16 #cpus:u16 cpus:u16[]"),
    "STAT_CONFIG": (75, "#terms:u64 terms:stat_term[]"),
    "STAT": (76, "id:u64 cpu:u32 thread:u32 value:u64 enabled:u64 running:u64"),
    "STAT_ROUND": (77, "type:u64 time:u64"),
    "EVENT_UPDATE": (78, "type:u64 id:u64 text:text"),
    "TIME_CONV": (79, "shift:u64 mult:u64 zero:u64 cycles:u64 mask:u64 has_zero:u8 is_short:u8"),
    "HEADER_FEATURE": (80, "bit:u64"),
    "COMPRESSED": (81, "data:hex"),
    "FINISHED_INIT": (82, ""),
    "COMPRESSED2": (83, "#data:u64 data:hex"),
    "BPF_METADATA": (84, "program:text512 #entries:u64 entries:bpf_entry[]"),
    "SCHEDSTAT_CPU": (85, f"{_SCHEDSTAT} _:u16 counts:u32[] times:u64[]"),
    "SCHEDSTAT_DOMAIN": (86, f"{_SCHEDSTAT} domain:u16 counts:u32[]"),
}
MMAP2_WITH_BUILD_ID = (
    f"{_MAP} #build_id:u8 _:u8 _:u16 build_id:hex20 prot:u32 flags:u32 filename:text"
)
FIRST_USER_TYPE = 64
MISC_USER, MISC_MMAP_BUILD_ID, MISC_BUILD_ID_SIZE = 2, 1 << 14, 1 << 15


def type_number(name: str | int) -> int:
    """A description gives a type that nobody knows as its number."""
    return name if isinstance(name, int) else RECORDS[name][0]


@contextmanager
def framed(blob: Blob, number: int, misc: int = 0, *, aligned: bool = True) -> Iterator[None]:
    """Put a record header before what is written here."""
    start = len(blob)
    blob.write("type:u32 misc:u16 size:u16", {"type": number, "misc": misc, "size": 0})
    with blob.scope("body"):
        yield
    if aligned:
        blob.align(start)
    blob.set("size", len(blob) - start)


def write_build_id(blob: Blob, entry: Values, number: int) -> Values:
    with framed(blob, number, entry["misc"] | MISC_BUILD_ID_SIZE):
        return {"kind": "build_id"} | blob.write(RECORDS["HEADER_BUILD_ID"][1], entry)


class RecordWriter:
    """Writes the records of one recording. The second SAMPLE is labelled `SAMPLE.2`."""

    def __init__(self, events: list[Values]) -> None:
        self.events = events
        self.lines: list[Values] = []
        self.counts: Counter[str] = Counter()

    @contextmanager
    def counted(self, blob: Blob, name: str) -> Iterator[None]:
        self.counts[name] += 1
        with blob.scope(f"{name}.{self.counts[name]}"):
            yield

    def write(self, blob: Blob, name: str | int, record: Values) -> None:
        number = type_number(name)
        with self.counted(blob, "unknown" if isinstance(name, int) else name):
            if isinstance(name, int):
                with framed(blob, number):
                    blob.write("data:hex", record)
            elif name == "HEADER_BUILD_ID":
                self.lines.append(write_build_id(blob, record, number))
            elif number < FIRST_USER_TYPE:
                self.lines.append(self._kernel_record(blob, name, record))
            else:
                payload = self._payload(blob, record)
                with framed(blob, number, aligned=name != "COMPRESSED"):
                    blob.write(RECORDS[name][1], record | {"payload": payload.hex()})
                blob.raw("payload", payload)

    def _kernel_record(self, blob: Blob, name: str, record: Values) -> Values:
        number, layout = RECORDS[name]
        index = record.get("event", 0)
        event = self.events[index]
        identity = {"id": next(iter(event["ids"]), 0)}
        misc = record.get("misc", MISC_USER if name in ("SAMPLE", "MMAP", "MMAP2") else 0)
        if "build_id" in record:
            layout, misc = MMAP2_WITH_BUILD_ID, misc | MISC_MMAP_BUILD_ID
        line = {"kind": name, "misc": misc}
        start = len(blob)
        with framed(blob, number, misc):
            if name == "SAMPLE":
                return line | {"event": index} | write_sample(blob, event, identity | record)
            line |= blob.write(layout, record)
            if name == "READ":
                line |= write_read(blob, event, record)
            blob.align(start)
            if "sample_id_all" in event["flags"]:
                defaults = {key: record.get(key, 0) for key in ("pid", "tid", "time", "cpu")}
                defaults |= identity | {"stream_id": identity["id"]}
                if trailer := write_trailer(blob, event, defaults | record.get("sample_id", {})):
                    line["sample_id"] = trailer
        return line

    def _payload(self, blob: Blob, record: Values) -> bytes:
        """What follows a record outside its size."""
        if "formats" in record:
            return tracing_data(blob.order, record["formats"])
        payload = Blob(blob.order)
        for decoy in record.get("decoys", ()):
            RecordWriter(self.events).write(payload, *next(iter(decoy.items())))
        return bytes(payload.data)
