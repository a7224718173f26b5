"""`size-*`: more of something than a fixed buffer holds, or a 16-bit count, or a double."""

from collections.abc import Iterator

from perfconform.readers.builder.blob import Values

PID, START = 4100, 5_000_000_000
CONTEXT_USER = 2**64 - 512
KERNEL_TEXT = 0xFFFFFFFF81000000
LARGEST_RECORD = 0xFFF8
LONGEST_PATH = 4087
"""The kernel writes //toolong for a longer one."""
RECORDS_IN_A_ROUND = 1000
PLAIN = ["IP", "TID", "TIME"]
USUAL = [*PLAIN, "ID", "CPU", "PERIOD"]
ROUND: Values = {"FINISHED_ROUND": None}
COMM = {"COMM": {"pid": PID, "tid": PID, "comm": "server", "time": START}}
ZSTD = {"version": 0, "type": 1, "level": 1, "ratio": 4, "mmap_len": 528384}


def call_chains() -> Values:
    """Call chains of 128, 1,100 and 8,000 frames. kernel.perf_event_max_stack can be raised."""
    chains = ([CONTEXT_USER, *range(0x401000, 0x401000 + 8 * n, 8)] for n in (128, 1100, 8000))
    samples = [_sample(n, ip=0x401000, callchain=chain) for n, chain in enumerate(chains)]
    return {"attr": {"sample_max_stack": 8000}, "records": [COMM, *samples, ROUND]}


def branch_stacks() -> Values:
    """Branch stacks of 33, 300 and 2,700 entries, and one of a loop in the kernel."""
    stacks = [
        [{"from": 0x401000 + 16 * n, "to": 0x411000 + 16 * n, "predicted": 1} for n in range(depth)]
        for depth in (33, 300, 2700)
    ]
    stacks.append([{"from": KERNEL_TEXT + 0x141, "to": KERNEL_TEXT + 0x123, "predicted": 1}] * 16)
    return {
        "attr": {
            "sample_type": [*USUAL, "BRANCH_STACK"],
            "branch_sample_type": ["USER", "KERNEL", "ANY"],
        },
        "features": {"branch_stack": True},
        "records": [COMM, *(_sample(n, branches=stack) for n, stack in enumerate(stacks)), ROUND],
    }


def paths() -> Values:
    """Paths of 300 and 4,087 bytes, the longest that the kernel writes, in maps and build ids."""
    names = [_path(300), _path(LONGEST_PATH)]
    # A build id may end in a zero byte, which is no padding.
    entries = [
        {"misc": 2, "pid": 2**32 - 1, "build_id": f"{n + 1:02x}" * 19 + "00", "filename": name}
        for n, name in enumerate(names)
    ]
    cgroup = {"id": 3517, "path": _path(4000), "pid": PID, "tid": PID, "time": START + 9}
    old_map = {"MMAP": _map(2, _path(LONGEST_PATH - 1))["MMAP2"]}
    maps = [*(_map(n, name) for n, name in enumerate(names)), old_map]
    samples = [_sample(n, ip=_address(n) + 0x234) for n in range(len(maps))]
    return {
        "attr": {"sample_type": USUAL},
        "features": {"build_id": entries},
        "records": [COMM, *maps, {"CGROUP": cgroup}, *samples, ROUND],
    }


def event_names() -> Values:
    """Two event names of 300 bytes that differ only at their ends, and one of 5,000."""
    names = [
        f"software/config=0,name={'n' * n}{end}/" for n, end in ((275, 1), (275, 2), (4975, 3))
    ]
    return _sampled([{"name": name, "ids": [71 + n]} for n, name in enumerate(names)])


def events() -> Values:
    """300 events, each with two ids and a sample for each."""
    return _sampled(
        [{"name": f"event-{n}", "ids": [1000 + 2 * n, 1001 + 2 * n]} for n in range(300)]
    )


def events_pipe() -> Values:
    """300 events in a pipe."""
    return events() | {"mode": "pipe"}


def ids() -> Values:
    """Two events with 5,000 ids each, as for many threads. The samples have the last ids."""
    names = "cpu-clock", "task-clock"
    return _sampled(
        [
            {"name": name, "config": n, "ids": list(range(1000 + n, 11000, 2))}
            for n, name in enumerate(names)
        ]
    )


def group() -> Values:
    """A group of 130 counters, all of which the leader's samples read."""
    members = [{"name": f"event-{n}", "ids": [1000 + n], "sample_period": 0} for n in range(130)]
    members[0]["sample_period"] = 250000
    reads = (
        {"values": [{"id": 1000 + n, "value": turn * (n + 7)} for n in range(len(members))]}
        for turn in (1, 3)
    )
    return {
        "attr": {"sample_type": [*USUAL, "READ"], "read_format": ["ID", "GROUP"]},
        "events": members,
        "features": {"group_desc": [{"name": "{anon_group}", "leader": 0, "members": 130}]},
        "records": [COMM, *(_sample(n, read=read) for n, read in enumerate(reads)), ROUND],
    }


def command_line() -> Values:
    """A command line of 1,100 words, one of which has 5,000 bytes."""
    words = ["perf", "record", "--", "/opt/demo/server", "w" * 5000]
    return {"features": {"cmdline": words + [f"file-{n}" for n in range(1100 - len(words))]}}


def samples() -> Values:
    """66,000 samples in 2 MB, which is more than 16 bits can count."""
    return {"attr": {"sample_type": PLAIN}, "records": list(_in_rounds(66_000))}


def compressed() -> Values:
    """5,000 samples, in COMPRESSED records that each unpack to more than 64 KiB."""
    return {
        "attr": {"sample_type": USUAL},
        "features": {"compressed": ZSTD},
        "compression": {"record": "COMPRESSED", "flush_every": 140_000},
        "records": [COMM, *map(_sample, range(5000)), ROUND],
    }


def tasks() -> Values:
    """1,100 processes, each with a name, a map and a sample, and one with 1,100 maps."""
    records: list[Values] = [COMM, *(_map(n, f"/opt/demo/lib{n}.so") for n in range(1100))]
    later = []
    for n in range(1100):
        task = {"pid": 5000 + n, "tid": 5000 + n, "time": START + 2000 + n}
        records.append({"COMM": task | {"comm": f"child-{n}"}})
        records.append({"MMAP2": _map(0, f"/opt/demo/child-{n}")["MMAP2"] | task})
        later.append(_sample(n, pid=task["pid"], tid=task["tid"], ip=_address(0) + 0x234))
    return {"attr": {"sample_type": USUAL}, "records": [*records, *later, ROUND]}


def largest_stack() -> Values:
    """Samples of 65,528 bytes, the most that a record can have, whose user stacks are full."""
    room = LARGEST_RECORD - 80
    registers = {"abi_user": 2, "regs_user": [0x7FFD11220040, 0x7FFD11220000, 0x401000]}
    return {
        "attr": {
            "sample_type": [*PLAIN, "REGS_USER", "STACK_USER"],
            "sample_regs_user": 0x1C0,
            "sample_stack_user": room,
        },
        "records": [COMM, *(_sample(n, stack=_bytes(room, n), **registers) for n in (0, 1)), ROUND],
    }


def largest_raw() -> Values:
    """Samples of 65,528 bytes, nearly all of which are the raw data of a BPF program."""
    raws = (_bytes(LARGEST_RECORD - 36, n) for n in (0, 1))
    return {
        "attr": {"sample_type": [*PLAIN, "RAW"], "config": 10, "sample_period": 1},
        "events": [{"name": "bpf-output", "ids": [71, 72]}],
        "records": [COMM, *(_sample(n, raw=raw) for n, raw in enumerate(raws)), ROUND],
    }


def late_times() -> Values:
    """Times past 2^53, as with -k realtime. They are 1 ns apart, which a double cannot tell."""
    times = (1_700_000_000_123_456_789 + n for n in (2, 0, 1))
    late = [_sample(n, time=time, cpu=n % 2, id=71 + n % 2) for n, time in enumerate(times)]
    return {"attr": {"sample_type": USUAL}, "records": [COMM, *late, ROUND]}


def _sample(number: int, **fields: object) -> Values:
    time, ip = START + 250_000 * (number + 1), 0x401000 + number % 0x20000
    usual = {"ip": ip, "pid": PID, "tid": PID, "time": time, "cpu": 0, "period": 250_001 + number}
    return {"SAMPLE": usual | fields}


def _in_rounds(count: int) -> Iterator[Values]:
    yield COMM
    for number in range(count):
        yield _sample(number)
        if (number + 1) % RECORDS_IN_A_ROUND == 0:
            yield ROUND


def _sampled(described: list[Values]) -> Values:
    """These events, with a sample for each of their last two ids."""
    owners = [(index, id) for index, event in enumerate(described) for id in event["ids"][-2:]]
    each = [_sample(n, event=index, id=id) for n, (index, id) in enumerate(owners)]
    return {"attr": {"sample_type": USUAL}, "events": described, "records": [COMM, *each, ROUND]}


def _address(number: int) -> int:
    return 0x7F0000000000 + 0x10000 * number


def _map(number: int, filename: str) -> Values:
    where = {"addr": _address(number), "len": 0x2000, "pgoff": 0x1000, "prot": 5, "flags": 2}
    file = {"maj": 254, "min": 3, "ino": 1000 + number, "ino_generation": 1, "filename": filename}
    return {"MMAP2": {"pid": PID, "tid": PID, "time": START + 1 + number} | where | file}


def _path(length: int) -> str:
    end = f"/lib{length}.so"
    return ("/opt" + "/folder-of-a-deep-tree" * length)[: length - len(end) - 1] + "x" + end


def _bytes(length: int, seed: int) -> str:
    return bytes((seed + n) % 251 for n in range(length)).hex()


ALL = (
    call_chains,
    branch_stacks,
    paths,
    event_names,
    events,
    events_pipe,
    ids,
    group,
    command_line,
    samples,
    compressed,
    tasks,
    largest_stack,
    largest_raw,
    late_times,
)
