"""Faults in samples, events and modes, each made in a bundle of `recorded/`.

The sweep changes one field of one record. These are the faults that profilers really have: samples
that are dropped, doubled or moved, and a field that is wrong in the same way everywhere.
"""

from dataclasses import replace
from itertools import pairwise

from feature_mutants import Mutant

from perfconform.perfdata import RecordType as T
from perfconform.perfdata.record import build_record
from perfconform.recorders.rules.expected_samples import caused
from perfconform.recorders.rules.sampled import in_kernel

USER_MARKER, OUT, PREEMPT = 2**64 - 512, 1 << 13, 1 << 14
MUTANTS = {}
_BY_PERF = ("events-clock", "events-tracepoints", "samples-lost")


def register(name, scenario, rule, spoil, message=""):
    recorder = "perf" if scenario in _BY_PERF else "refperf"
    MUTANTS[name] = Mutant(f"{recorder}--{scenario}", rule, spoil, message)


def mutant(scenario, rule, message=""):
    return lambda spoil: register(spoil.__name__.replace("_", "-"), scenario, rule, spoil, message)


def known(draft):
    return [each.sample for each in caused(draft.original)]


def drop(draft, records):
    gone = set(records)
    draft.records = [record for record in draft.records if record not in gone]


def each_sample(name, scenario, rule, changes, message=""):
    """`changes` gives the new fields of a sample."""

    def spoil(draft):
        draft.records = [
            r.replace(**changes(r)) if r.type == T.SAMPLE else r for r in draft.records
        ]

    register(name, scenario, rule, spoil, message)


def each_chain(name, scenario, change):
    def changes(sample):
        return {"callchain": list(change(sample["callchain"]))}

    each_sample(name, scenario, "samples.call-chain", changes)


def first_attribute(name, scenario, rule, /, **fields):
    def spoil(draft):
        old, new = draft.attributes[0], draft.attributes[0].replace(**fields)
        draft.attributes[0] = new
        draft.records = [record.with_raw(record.raw) for record in draft.records]
        for record in draft.records:
            record.attribute = new if record.attribute == old else record.attribute

    register(name, scenario, rule, spoil)


def thinned(name, scenario, rule, choose):
    """`choose` gives the samples that stay."""

    def spoil(draft):
        samples = [record for record in draft.records if record.type == T.SAMPLE]
        drop(draft, samples)
        draft.records += [sample.with_raw(sample.raw) for sample in choose(samples)]

    register(name, scenario, rule, spoil)


def cpu_and_time(sample):
    return sample["cpu"], sample.time


FAULTS, MODES, CLOCK = "samples-page-faults", "samples-both-modes", "samples-clock-frequency"
ADJUSTED, WIDE = "samples-adjusted-period", "samples-clock-system-wide"
PREEMPTED = "events-preempted"

thinned("last-sample-dropped", "events-breakpoints", "samples.count", lambda s: s[:-1])
thinned("first-sample-doubled", "events-breakpoints", "samples.count", lambda s: s[:1] + s)
thinned("all-samples-dropped", FAULTS, "samples.count", lambda s: [])
thinned("period-doubled-silently", "samples-every-tenth", "samples.count", lambda s: s[::2])
thinned("clock-halved", CLOCK, "samples.rate", lambda s: s[::2])
thinned("clock-doubled", CLOCK, "samples.rate", lambda s: s * 2)
thinned("halved-at-a-frequency", ADJUSTED, "samples.adjusted-period", lambda s: s[::2])
thinned("ended-early", ADJUSTED, "samples.adjusted-period", lambda s: s[: len(s) // 3])
thinned("throttled-samples-dropped", "events-throttled", "events.throttling", lambda s: s[::10])
thinned("preemption-samples-dropped", PREEMPTED, "events.preemptions", lambda s: s[-10:])
thinned("thinned-system-wide", WIDE, "samples.rate", lambda s: sorted(s, key=cpu_and_time)[::2])
thinned("idle-dropped", WIDE, "samples.idle", lambda s: [each for each in s if each["tid"]])
thinned("loss-not-reported", "samples-lost", "lost.accounted", lambda s: s[1:])
thinned("switch-samples-halved", "events-thread-switches", "events.switches", lambda s: s[::2])

each_sample("ids-swapped", FAULTS, "samples.count", lambda s: {"pid": s["tid"], "tid": s["pid"]})
each_sample("pid-is-tid", FAULTS, "samples.consistent", lambda s: {"pid": s["tid"]})
each_sample("ip-cut-to-32-bits", FAULTS, "samples.place", lambda s: {"ip": s["ip"] & 0xFFFFFFFF})
each_sample("clock-ips-moved", CLOCK, "samples.rate", lambda s: {"ip": s["ip"] + 64}, "its loop")
each_sample("all-on-one-cpu", "samples-each-cpu", "samples.place", lambda s: {"cpu": 0})
each_sample("all-in-user-mode", MODES, "samples.place", lambda s: {"misc": 2})
each_sample("address-is-page", FAULTS, "samples.address", lambda s: {"addr": s["addr"] & ~0xFFF})
each_sample("a-second-late", FAULTS, "samples.time", lambda s: {"time": s["time"] + 10**9})
each_sample("a-tick-late", "events-clock", "samples.time", lambda s: {"time": s["time"] + 10**7})
each_sample("5-ms-early", "events-clock", "samples.time", lambda s: {"time": s["time"] - 5 * 10**6})
each_sample(
    "5-ms-early-by-the-perf-clock",
    PREEMPTED,
    "samples.while-running",
    lambda s: {"time": s["time"] - 5 * 10**6},
)
for name, wrong in {
    "all-one": lambda period: 1,
    "doubled": lambda period: 2 * period,
    "one-more": lambda period: period + 1,
    "are-the-frequency": lambda period: 1000,
}.items():
    each_sample(
        f"adjusted-periods-{name}",
        ADJUSTED,
        "samples.adjusted-period",
        lambda s, wrong=wrong: {"period": wrong(s["period"])},
    )
for name, fields in {"mode": {"misc": 2}, "ip": {"ip": 0}, "period": {"period": 1}}.items():
    each_sample(
        f"idle-samples-with-wrong-{name}",
        WIDE,
        "samples.consistent",
        lambda s, fields=fields: {} if s["tid"] else fields,
        "the idle task",
    )
each_sample("periods-doubled", CLOCK, "samples.period", lambda s: {"period": 2 * s["period"]})
each_sample(
    "weights-made-up", "samples-registers", "samples.nothing-invented", lambda s: {"transaction": 1}
)
each_sample(
    "registers-reversed",
    "samples-registers",
    "samples.registers",
    lambda s: {"regs_user": s["regs_user"] | {"regs": s["regs_user"]["regs"][::-1]}},
)
each_sample(
    "interrupt-registers-reversed",
    "samples-registers",
    "samples.registers",
    lambda s: {"regs_intr": s["regs_intr"] | {"regs": s["regs_intr"]["regs"][::-1]}},
)
each_sample(
    "stack-cut-to-a-page",
    "samples-dwarf",
    "samples.stack-dump",
    lambda s: {"stack_user": s["stack_user"] | {"dyn_size": 4096}},
)
each_sample(
    "arguments-zeroed",
    "events-tracepoints",
    "samples.payload",
    lambda s: {"raw": s["raw"][:16].ljust(len(s["raw"]), b"\0")},
)
each_sample(
    "counters-start-at-ten",
    "events-read-at-breakpoint",
    "samples.counters",
    lambda s: {
        "values": s["values"]
        | {"cntr": [c | {"value": c["value"] + 10} for c in s["values"]["cntr"]]}
    },
)
each_sample(
    "counters-swapped",
    "events-group-read",
    "samples.counters",
    lambda s: {"values": s["values"] | {"cntr": s["values"]["cntr"][::-1]}},
)
each_sample(
    "all-in-the-root-cgroup", "events-all-cgroups", "events.cgroups", lambda s: {"cgroup": 1}
)

each_chain("chains-empty", FAULTS, lambda chain: [])
each_chain("chains-reversed", FAULTS, lambda chain: chain[:1] + chain[:0:-1])
each_chain("outermost-frame-lost", FAULTS, lambda chain: chain[:-1])
each_chain("markers-lost", MODES, lambda chain: [ip for ip in chain if ip != USER_MARKER])
each_chain("kernel-frames-lost", MODES, lambda chain: chain[chain.index(USER_MARKER) :])
each_chain("recursion-folded", "samples-deep-stacks", dict.fromkeys)
each_chain("chains-cut-to-100", "samples-deep-stacks", lambda chain: chain[:100])
each_sample(
    "chains-of-old-scenarios-empty", CLOCK, "samples.consistent", lambda s: {"callchain": []}
)


def without_users_frames(sample):
    chain = sample["callchain"]
    return {"callchain": chain[: chain.index(USER_MARKER)] if in_kernel(sample) else chain}


def with_kernels_frames(change):
    """`change` gives the frames that follow the marker and the sample's own address."""

    def changes(sample):
        chain = sample["callchain"]
        end = chain.index(USER_MARKER) if in_kernel(sample) else 2
        return {"callchain": [*chain[:2], *change(chain[2:end]), *chain[end:]]}

    return changes


def rounded(frames):
    return [frame & ~0xFF for frame in frames]


for name, change in {
    "reversed": reversed,
    "rounded": rounded,
    "rounded-but-the-last": lambda frames: rounded(frames[:-1]) + frames[-1:],
}.items():
    each_sample(f"kernel-frames-{name}", MODES, "samples.call-chain", with_kernels_frames(change))
each_sample("clocks-kernel-frames-reversed", CLOCK, "samples.rate", with_kernels_frames(reversed))
each_sample("clocks-kernel-frames-rounded", CLOCK, "samples.rate", with_kernels_frames(rounded))
each_sample("kernel-ips-moved", MODES, "samples.place", lambda s: {"ip": s["ip"] + in_kernel(s)})


def with_users_stack_pointer(sample):
    """The scenario asks for ax, sp, ip and r15."""
    ax, _, *others = sample["regs_intr"]["regs"]
    sp = sample["regs_user"]["regs"][7]
    return {"regs_intr": sample["regs_intr"] | {"regs": [ax, sp, *others]}}


each_sample("user-frames-lost", CLOCK, "samples.rate", without_users_frames, "its calls")
each_sample(
    "kernels-stack-pointer-is-the-users",
    "samples-registers",
    "samples.registers",
    with_users_stack_pointer,
    "register sp",
)


def each_record(name, scenario, rule, types, how, message=""):
    """`how` gives the records that stand in the place of each of the kernel's."""

    def spoil(draft):
        draft.records = [
            new for r in draft.records for new in (how(r) if r.type in types and r.time else [r])
        ]

    register(name, scenario, rule, spoil, message)


def moved(record, nanoseconds):
    return record.replace(sample_id={"time": record.time + nanoseconds})


def each_reading(name, changes, message):
    """`changes` gives the new fields of what a sample read of its group."""

    def of_sample(sample):
        return {"values": sample["values"] | changes(sample["values"])}

    each_sample(name, "events-group-read", "samples.counters", of_sample, message)


def with_clock(values, factor):
    *others, clock = values["cntr"]
    return {"cntr": [*others, clock | {"value": int(clock["value"] * factor)}]}


def each_switch(name, changes, message="next_prev"):
    def how(record):
        return [record.replace(**changes(record))]

    each_record(name, "events-cpu-switches", "events.switches", [T.SWITCH_CPU_WIDE], how, message)


def naming(pid, tid):
    return {"next_prev_pid": pid, "next_prev_tid": tid}


each_reading("times-zeroed", lambda _: {"time_enabled": 0, "time_running": 0}, "time_enabled")
each_reading("seems-multiplexed", lambda v: {"time_running": v["time_running"] // 2}, "running")
each_reading("clock-stands-still", lambda v: with_clock(v, 0), r"cntr\[2\]")
each_reading("clock-halved-in-a-group", lambda v: with_clock(v, 0.5), r"cntr\[2\]")
each_reading("clock-in-picoseconds", lambda v: with_clock(v, 1000), r"cntr\[2\]")

each_switch("other-side-zeroed", lambda r: naming(0, 0))
each_switch("other-side-unknown", lambda r: naming(-1, -1))
each_switch("other-side-is-itself", lambda r: naming(r.sample_id["pid"], r.sample_id["tid"]))
each_switch("other-sides-ids-swapped", lambda r: naming(r["next_prev_tid"], r["next_prev_pid"]))
each_switch("in-for-out", lambda r: {"misc": ~r.misc & OUT}, "though it is running")
each_record(
    "never-preempted",
    PREEMPTED,
    "events.preemptions",
    [T.SWITCH],
    lambda r: [r.replace(misc=r.misc & OUT)],
)
each_record(
    "always-preempted",
    PREEMPTED,
    "events.switches",
    [T.SWITCH],
    lambda r: [r.replace(misc=r.misc and OUT | PREEMPT)],
    "out to sleep",
)


@mutant(PREEMPTED, "events.preemptions", "the same way")
def never_back_after_a_preemption(draft):
    switches = [record for record in draft.records if record.type == T.SWITCH]
    drop(draft, [back for out, back in pairwise(switches) if out.misc & PREEMPT])


TASKS = T.FORK, T.EXIT, T.COMM, T.MMAP2
each_record("tasks-late", FAULTS, "samples.time", TASKS, lambda r: [moved(r, 10**9)], "one after")
each_record("tasks-early", FAULTS, "samples.time", TASKS, lambda r: [moved(r, -(10**9))], "before")
each_record(
    "cgroups-described-late",
    "events-all-cgroups",
    "events.cgroups",
    [T.CGROUP],
    lambda r: [moved(r, 10**10)],
    "only after",
)
each_record(
    "maps-restated-as-anonymous",
    "events-breakpoints",
    "live.only",
    [T.MMAP2],
    lambda r: [r, moved(r, 1).replace(filename=b"//anon")],
)
for name, field in {"inode": "ino", "device": "min"}.items():
    each_record(
        f"maps-restated-with-another-{name}",
        "events-breakpoints",
        "live.only",
        [T.MMAP2],
        lambda r, field=field: [r, moved(r, 1).replace(**{field: r[field] + 1})],
    )
each_sample(
    "results-zeroed",
    "events-tracepoints",
    "samples.payload",
    lambda s: {"raw": s["raw"].replace((-3).to_bytes(8, "little", signed=True), bytes(8))},
    "the field ret",
)

first_attribute("other-period-stated", "samples-every-tenth", "header.events", sample_period=20)
first_attribute("other-clock-stated", "events-clock", "events.clock", clockid=1)
first_attribute("kernel-said-excluded", MODES, "samples.consistent", exclude_kernel=1)
first_attribute("inherit-bit-cleared", FAULTS, "header.bits-agree", inherit=0)
first_attribute("named-as-another", FAULTS, "events.names", name=b"cpu-clock:u")
first_attribute("named-with-another-mode", FAULTS, "events.names", name=b"page-faults:k")


@mutant(FAULTS, "events.only")
def event_invented(draft):
    draft.attributes.append(draft.attributes[0].replace(config=3, ids=[9999]))


@mutant("events-breakpoints", "samples.count", "expected 0")
def samples_of_an_unchosen_process(draft):
    tid = draft.original.tids["unchosen"]
    draft.records.append(known(draft)[0].replace(pid=tid, tid=tid))


@mutant("events-breakpoints", "samples.chosen-only")
def samples_of_no_task(draft):
    draft.records.append(known(draft)[0].replace(pid=31337, tid=31337))


@mutant("events-windows", "samples.count", "expected 60")
def sampled_while_disabled(draft):
    first = next(act.series for act in draft.evidence.acts if act.series).first
    draft.records.append(known(draft)[0].replace(addr=first))


@mutant("events-read-at-breakpoint", "lost.accounted", "0 records are missing")
def loss_invented(draft):
    sample = known(draft)[0]
    fields = {"id": sample.attribute.ids[0], "lost": 3}
    draft.records.append(
        sample.with_raw(build_record(T.LOST, fields, "little", shape=sample._shape))
    )


@mutant("events-group-read", "events.groups", "missing")
def group_left_out(draft):
    del draft.features["group_desc"]


@mutant("events-clock", "events.wall-clock", "missing")
def clock_data_left_out(draft):
    del draft.features["clock_data"]


@mutant("events-tracepoints", "events.formats", "offset:16")
def format_of_another_kernel(draft):
    with draft.value("tracing_data") as tracing:
        formats = tracing["formats"]
        formats[0] = replace(formats[0], text=formats[0].text.replace(b"offset:16", b"offset:12"))


@mutant("events-thread-switches", "events.switches", "switch records in")
def only_switches_out(draft):
    drop(draft, [r for r in draft.records if r.type == T.SWITCH and not r.misc & OUT])


@mutant("events-all-cgroups", "events.cgroups", "no record describes")
def cgroups_not_synthesized(draft):
    drop(draft, [r for r in draft.records if r.type == T.CGROUP and not r.time])


@mutant("events-throttled", "events.throttling", "no THROTTLE record")
def throttling_hidden(draft):
    drop(draft, [r for r in draft.records if r.type in (T.THROTTLE, T.UNTHROTTLE)])


@mutant("events-throttled", "events.throttling", "follows the THROTTLE")
def never_unthrottled(draft):
    drop(draft, [r for r in draft.records if r.type == T.UNTHROTTLE])


@mutant("events-throttled", "events.throttling", "has 1 THROTTLE record")
def only_first_throttling_kept(draft):
    drop(draft, [r for r in draft.records if r.type in (T.THROTTLE, T.UNTHROTTLE)][2:])


def change_run(draft, **fields):
    draft.original = replace(draft.original, **fields)


@mutant(FAULTS, "modes.directory")
def threads_flag_ignored(draft):
    session = draft.original.session
    change_run(draft, session=replace(session, options=(*session.options, ("threads", ""))))


@mutant("modes-switched-files", "modes.switched-files", "2 signals gave 2 files")
def a_signal_missed(draft):
    change_run(draft, parts=draft.original.parts[1:])


@mutant("modes-switched-files", "modes.switched-files", "lacks a map")
def later_files_not_synthesized(draft):
    first, *later = draft.original.parts
    bare = [replace(part, records=[r for r in part.records if r.time]) for part in later]
    change_run(draft, parts=[first, *bare])


@mutant("modes-switched-files", "modes.switched-files", "lacks a map")
def later_files_have_wrong_offsets(draft):
    def shifted(record):
        return record.replace(pgoff=record["pgoff"] + 4096) if record.type == T.MMAP2 else record

    first, *later = draft.original.parts
    wrong = [replace(part, records=[*map(shifted, part.records)]) for part in later]
    change_run(draft, parts=[first, *wrong])


@mutant("modes-switched-files", "modes.switched-files", "is in perf.data")
def ring_not_emptied_before_a_switch(draft):
    first, second, third = draft.original.parts
    late = known(draft)[0]
    change_run(draft, parts=[first, replace(second, records=[late, *second.records]), third])


@mutant("modes-overwrite", "modes.newest-kept", "event 1999")
def oldest_kept(draft):
    drop(draft, known(draft)[-10:])


@mutant("modes-overwrite", "modes.newest-kept", "of a ring of 32768")
def half_the_ring_read(draft):
    drop(draft, known(draft)[: len(known(draft)) // 2])


def read_again(draft, samples):
    """In a round of their own, right after the last of them."""
    finished = samples[0].with_raw(build_record(T.FINISHED_ROUND, {}, "little"))
    after = draft.records.index(samples[-1]) + 1
    draft.records[after:after] = [finished, *(sample.with_raw(sample.raw) for sample in samples)]


@mutant("samples-page-faults", "samples.read-once", "as after a race")
def ring_read_twice(draft):
    read_again(draft, known(draft)[-1:])


@mutant("maps-backed", "live.once", "a round later, as after a race")
def map_read_twice(draft):
    read_again(draft, [record for record in draft.original.live if record.type == T.MMAP2][-1:])


@mutant("samples-page-faults", "samples.read-once", "round, one of")
def every_sample_read_twice(draft):
    read_again(draft, [record for record in draft.records if record.type == T.SAMPLE])
