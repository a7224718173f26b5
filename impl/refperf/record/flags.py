"""The command line of `refperf record`: perf's flags, in a table, parsed as perf parses them."""

from collections.abc import Callable

from refperf.errors import UsageError
from refperf.record import options as values
from refperf.record.options import Options


class Flag:
    """`spelling` is as in --help. A flag without `parse` is a switch, which `--no-` turns off."""

    def __init__(
        self,
        spelling: str,
        setting: str | None,
        summary: str,
        parse: Callable[[str], object] | None = None,
        implied: str | None = None,
    ) -> None:
        self.spelling = spelling
        self.names = [w.rstrip(",").partition("[")[0] for w in spelling.split() if w[0] == "-"]
        self.setting = setting
        self.summary = summary
        self.parse = parse
        self.implied = implied  # the value when none is joined to the flag


# fmt: off
FLAGS = {
    "target (the default is the workload or, without one, all CPUs)": [
        Flag("-a, --all-cpus", "all_cpus", "every task on every CPU"),
        Flag("-C, --cpu LIST", "cpus", "every task on these CPUs, such as 0,2-3", values.cpu_list),
        Flag("-p, --pid LIST", "pids", "these processes and what they start", values.task_list),
        Flag("-t, --tid LIST", "tids", "these threads alone", values.task_list),
        Flag("-i, --no-inherit", "no_inherit", "leave out the threads and processes that start"),
        Flag("-G, --cgroup LIST", "cgroups", "with -a or -C, a cgroup for each event before it",
             values.cgroup_list),
    ],
    "events": [
        Flag("-e, --event LIST", "events", "such as cpu-clock:u,sched:sched_switch (cycles)",
             values.event_list),
        Flag("--filter EXPRESSION", "filters", "for the tracepoints of the -e before it", str),
        Flag("-F, --freq HZ", "frequency", "samples a second, or max (4000)", values.frequency),
        Flag("-c, --count N", "period", "one sample every N events", values.period),
        Flag("-k, --clockid CLOCK", "clock", "take times from this clock, such as monotonic",
             values.clock),
        Flag("-m, --mmap-pages N", "ring_pages", "each CPU's ring buffer, in pages or as 512K",
             values.ring_pages),
        Flag("-D, --delay MS", "delay_ms", "start sampling late; -1 waits for --control",
             values.delay),
        Flag("--control SPEC", "control", "take commands on fd:CTL[,ACK] or fifo:CTL[,ACK]", str),
    ],
    "what each sample holds": [
        Flag("-g", "call_graph", "its call chain"),
        Flag("--call-graph MODE", "call_graph", "the same, by fp[,DEPTH] or dwarf[,SIZE]",
             values.call_graph),
        Flag("--user-callchains", "user_call_chains", "of a call chain, only the user's frames"),
        Flag("--kernel-callchains", "kernel_call_chains", "only the kernel's frames"),
        Flag("--user-regs[=LIST]", "user_registers", "user space's registers (all)",
             values.registers, implied=""),
        Flag("-I, --intr-regs[=LIST]", "interrupt_registers", "the interrupted code's registers",
             values.registers, implied=""),
        Flag("-d, --data", "data", "its data address; also records maps that are not executable"),
        Flag("--phys-data", "physical_addresses", "the physical address of its data"),
        Flag("--data-page-size", "data_page_size", "the size of its data's page"),
        Flag("--code-page-size", "code_page_size", "the size of its code's page"),
        Flag("-W, --weight", "weight", "its cost, where the hardware gives one"),
        Flag("--transaction", "transaction", "the flags of its hardware transaction"),
        Flag("-R, --raw-samples", "raw_samples", "its raw data, as tracepoints always do"),
        Flag("-P, --period", "sample_period", "its period, even under -c"),
        Flag("-T, --timestamp", None, "its time (always on)"),
        Flag("--sample-cpu", "sample_cpu", "its CPU"),
        Flag("--sample-identifier", "sample_identifier", "its event's id, even for a lone event"),
        Flag("--running-time", "running_time", "under :S, the time enabled and the time running"),
    ],
    "other records": [
        Flag("--namespaces", "namespaces", "the namespaces of each thread"),
        Flag("--switch-events", "switch_events", "each context switch"),
        Flag("--all-cgroups", "all_cgroups", "the path of each cgroup, and each sample's cgroup"),
        Flag("--buildid-mmap", "build_id_mmap", "put build ids in MMAP2, not device and inode"),
        Flag("--no-bpf-event", "skip_bpf", "leave out BPF programs and their symbols"),
    ],
    "output": [
        Flag("-o, --output FILE", "output", "the file, or - for standard output (perf.data)",
             values.path),
        Flag("--threads[=cpu]", "directory", "write a directory, with a file for each CPU",
             values.thread_layout, implied="cpu"),
        Flag("--switch-output[=WHEN]", "switching", "start a new file on SIGUSR2, at 100M or 30s",
             values.switching, implied="signal"),
        Flag("--overwrite", "overwrite", "keep only the newest records that fit the ring buffers"),
        Flag("-z, --compression-level[=N]", "compression_level", "compress with zstd (level 1)",
             values.compression_level, implied="1"),
        Flag("-B, --no-buildid", "skip_build_ids", "leave out the table of build ids"),
        Flag("--buildid-all", None, "list binaries without samples in that table (always so)"),
        Flag("-N, --no-buildid-cache", None, "leave ~/.debug alone (always so)"),
        Flag("-q, --quiet", "quiet", "print nothing but errors"),
        Flag("-h, --help", "help", "show this help"),
    ],
    "synthesis (records for what existed before the recording)": [
        Flag("--synth KINDS", "synthesize", "no, task, mmap, cgroup or all (all)",
             values.synthesis_kinds),
        Flag("--tail-synthesize", "tail_synthesis", "describe what exists at the end instead"),
        Flag("--num-thread-synthesize N", "synthesis_workers",
             "scan /proc with N workers (by the number of tasks)", values.workers),
        Flag("--proc-map-timeout MS", "proc_map_timeout_ms",
             "the time allowed for one process's maps (500)", values.number),
        Flag("--guestmount DIR", "guestmount", "describe each guest from DIR/PID/proc",
             values.path),
        Flag("--guest", "guest", "count in guests only, unless --host is given too"),
        Flag("--host", "host", "count in the host (the default)"),
    ],
}
# fmt: on

_BY_NAME = {name: flag for group in FLAGS.values() for flag in group for name in flag.names}


def parse(argv: list[str], options: Options) -> Options:
    """Apply `argv` to `options`. The first word that is not a flag starts the workload."""
    words = list(argv)
    while words and words[0].startswith("-") and words[0] != "-":
        word = words.pop(0)
        if word == "--":
            break
        if word.startswith("--"):
            _long_flag(word, words, options)
        else:
            _short_flags(word, words, options)
    options.workload = tuple(words)
    if options.frequency and options.period:
        raise UsageError("-F and -c cannot be used together: give a frequency or a period")
    return options


def usage() -> str:
    lines = [
        "usage: refperf record [OPTIONS] [--] [WORKLOAD [ARGUMENT...]]",
        "",
        "Record samples into a perf.data file, until the workload ends or a signal arrives.",
    ]
    for title, group in FLAGS.items():
        lines += ["", f"{title}:", *(f"  {flag.spelling:29}{flag.summary}" for flag in group)]
    lines += [
        "",
        "A long switch is turned off with --no-, as in --no-buildid-mmap.",
        "",
        "examples:",
        "  refperf record -g -- make",
        "  refperf record -a --namespaces -e cpu-clock -o system.data -- sleep 5",
    ]
    return "\n".join(lines)


def _long_flag(word: str, words: list[str], options: Options) -> None:
    name, equals, joined = word.partition("=")
    if name in _BY_NAME:
        _apply(name, joined if equals else None, words, options)
        return
    opposite = _BY_NAME.get("--" + name.removeprefix("--no-"))
    if not opposite or not opposite.setting or opposite.parse or equals:
        raise _refusal(name)
    setattr(options, opposite.setting, False)


def _short_flags(word: str, words: list[str], options: Options) -> None:
    for position, letter in enumerate(word[1:], 2):
        name = f"-{letter}"
        if name not in _BY_NAME:
            raise _refusal(name)
        if _BY_NAME[name].parse:
            _apply(name, word[position:] or None, words, options)
            return
        _apply(name, None, words, options)


def _apply(name: str, joined: str | None, words: list[str], options: Options) -> None:
    flag = _BY_NAME[name]
    value: object = True
    if flag.parse:
        text = flag.implied if joined is None else joined
        if text is None and not words:
            raise UsageError(f"{name} needs a value: {flag.spelling}")
        text = words.pop(0) if text is None else text
        try:
            value = flag.parse(text)
        except ValueError as expected:
            raise UsageError(f"{name} takes {expected}, not {text!r}") from None
    elif joined is not None:
        raise UsageError(f"{name} takes no value")
    if flag.setting in ("filters", "cgroups") and not options.events:
        raise UsageError(f"{name} must come after the -e that it is for")
    if flag.setting:
        _store(flag.setting, value, options)


def _store(setting: str, value: object, options: Options) -> None:
    """Most flags replace their setting. Those about events add to it, and their order counts."""
    match setting, value:
        case "events", tuple(items):
            options.latest_items = range(len(options.events), len(options.events) + len(items))
            options.events += items
        case "filters", str(expression):
            options.filters += ((options.latest_items, expression),)
        case "cgroups", tuple(names):
            options.cgroups += ((len(options.events), names),)
        case "call_graph", dict(settings):
            vars(options).update(settings, call_graph=True)
        case _:
            setattr(options, setting, value)


def _refusal(name: str) -> UsageError:
    longer = [known for known in _BY_NAME if known.startswith(name)]
    hint = f"did you mean {' or '.join(longer)}?" if longer else "see `refperf record --help`"
    return UsageError(f"record does not support the option {name!r}; {hint}")
