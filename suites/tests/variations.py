"""Other honest ways to write what refperf recorded, and near misses that mislead a reader.

Each is a function that changes a `Draft`, which the public Writer then writes.
"""

import struct

from perfconform import perfdata
from perfconform.perfdata import RecordType as T
from perfconform.perfdata import SampleType

MAPS = T.MMAP, T.MMAP2
TASKS = T.FORK, T.COMM, T.NAMESPACES
FLAG = 1 << 13

RIGHT = {}
WRONG = {}
"""Each with the required rule that it breaks in the scenario `wide`."""


class Draft:
    def __init__(self, path, evidence):
        self.evidence, self.session = evidence, evidence["sessions"][0]
        with perfdata.open(path) as recording:
            self.attributes, self.features = list(recording.attributes), dict(recording.features)
            self.records = list(recording.records())
        self.options = {}
        self.tids = {act["role"]: act["task"]["tid"] for act in evidence["acts"]}
        self.start = min(record.time for record in self.records if record.time) - 1_000_000

    def save(self, path):
        path.unlink()
        with perfdata.Writer(path, self.attributes, self.features.values(), **self.options) as out:
            for record in self.records:
                out.write(record)

    def own(self, *types):
        """What the recorder synthesized about tasks."""
        types = types or (*TASKS, *MAPS)
        return [r for r in self.records if r.type in types and not r.time and r["pid"] > 0]

    def kernels(self, *types):
        return [record for record in self.records if record.type in types and record.time]

    def of(self, role, records):
        return [record for record in records if record["tid"] == self.tids[role]]

    def image(self):
        return [r for r in self.records if r.type in MAPS and b"kallsyms" in r["filename"]]

    def change(self, records, how):
        """`how` gives the record, or the list of records, to stand in the place of each."""
        chosen, old, self.records = set(map(id, records)), self.records, []
        for record in old:
            new = how(record) if id(record) in chosen else record
            self.records += new if isinstance(new, list) else [new]

    def set(self, records, **fields):
        self.change(records, lambda record: record.replace(**fields))

    def drop(self, records):
        self.change(records, lambda _: [])

    def drop_types(self, *types):
        self.drop([record for record in self.records if record.type in types])

    def sort_own(self, key):
        own = self.own()
        ordered = iter(sorted(own, key=key))
        self.change(own, lambda _: next(ordered))

    def change_attributes(self, how):
        self.attributes = [how(attribute) for attribute in self.attributes]
        self.features.pop("event_desc", None)


def rewriting(variation):
    def change(folder, evidence):
        draft = Draft(folder / "perf.data", evidence)
        variation(draft)
        draft.save(folder / "perf.data")

    return change


def right(variation):
    RIGHT[variation.__name__] = variation
    return variation


def wrong(rule):
    return lambda variation: WRONG.setdefault(variation.__name__, (variation, rule))[0]


def at(record, time):
    own = {"time": time} if "time" in record.fields else {}
    trailer = {} if record.type == T.SAMPLE else {"time": time}
    return record.replace(sample_id=trailer, **own)


def as_mmap(record):
    raw = record.raw[:40] + record.raw[72:]
    return record.with_raw(struct.pack("<IHH", T.MMAP, record.misc, len(raw)) + raw[8:])


def _in_halves(record):
    if record["len"] < 0x2000 or not record["ino"]:
        return record
    rest = {"addr": record["addr"] + 0x1000, "pgoff": record["pgoff"] + 0x1000}
    return [record.replace(len=0x1000), record.replace(len=record["len"] - 0x1000, **rest)]


def _misc(records, how):
    return lambda d: d.change(records(d), lambda r: r.replace(misc=how(r.misc)))


def _without(*names):
    return lambda d: [d.features.pop(name, None) for name in names or list(d.features)]


def _twice(records):
    return lambda d: d.change(records(d), lambda record: [record, record])


RIGHT |= {
    "unchanged": lambda d: None,
    "compressed": lambda d: d.options.update(compressed=True),
    "pipe_mode": lambda d: d.options.update(mode="pipe"),
    "no_rounds": lambda d: d.drop_types(T.FINISHED_ROUND),
    "no_end_of_init": lambda d: d.drop_types(T.FINISHED_INIT),
    "no_records_of_perfs_own": lambda d: d.drop([r for r in d.records if r.type >= 64]),
    "no_nrcpus": _without("nrcpus", "cpu_topology"),
    "no_features": _without(),
    "no_forks": lambda d: d.drop(d.own(T.FORK)),
    "forks_of_threads_alone": lambda d: d.drop([r for r in d.own(T.FORK) if r["pid"] == r["tid"]]),
    "forks_without_their_flag": _misc(lambda d: d.own(T.FORK), lambda _: 0),
    "mode_on_names": _misc(lambda d: d.own(T.COMM), lambda _: 2),
    "mode_on_all_tasks": _misc(lambda d: d.own(*TASKS), lambda misc: misc | 2),
    "mode_on_kernels_tasks": _misc(lambda d: d.kernels(*TASKS, T.EXIT), lambda misc: misc | 2),
    "data_maps_unmarked": _misc(lambda d: d.own(T.MMAP2), lambda misc: misc & ~FLAG),
    "own_mmap_for_mmap2": lambda d: d.change(d.own(T.MMAP2), as_mmap),
    "all_mmap_for_mmap2": lambda d: d.change(d.own(T.MMAP2) + d.kernels(T.MMAP2), as_mmap),
    "maps_without_inodes": lambda d: d.set(d.own(T.MMAP2), maj=0, min=0, ino=0, ino_generation=0),
    "maps_without_flags": lambda d: d.set(d.own(T.MMAP2), flags=0),
    "maps_in_halves": lambda d: d.change(d.own(T.MMAP2), _in_halves),
    "no_vsyscall": lambda d: d.drop([r for r in d.own(*MAPS) if r["filename"] == b"[vsyscall]"]),
    "by_type": lambda d: d.sort_own(lambda r: (*TASKS, *MAPS).index(r.type)),
    "maps_before_names": lambda d: d.sort_own(lambda r: (r.type != T.FORK, r.type not in MAPS)),
    "names_before_namespaces": lambda d: d.sort_own(lambda r: (r.type != T.FORK, r.type != T.COMM)),
    "youngest_process_first": lambda d: d.sort_own(lambda r: -r["pid"]),
    "highest_map_first": lambda d: d.sort_own(lambda r: (r.type in MAPS, -r.fields.get("addr", 0))),
    "names_twice": _twice(lambda d: d.own(T.COMM, T.NAMESPACES)),
    "maps_twice": _twice(lambda d: d.own(*MAPS)),
    "kernels_records_twice": _twice(lambda d: d.kernels(*TASKS, *MAPS, T.EXIT)),
    "kernel_without_anchor": lambda d: d.set(d.image(), filename=b"[kernel.kallsyms]", pgoff=0),
    "kernel_of_no_thread": lambda d: d.set(d.image(), tid=-1),
    "status_of_its_own": lambda d: d.session.update(status=3),
    "task_bit_alone": lambda d: d.change_attributes(lambda a: a.replace(comm=0, task=1)),
}


@right
def kernel_to_the_end_of_memory(d):
    d.change(d.image(), lambda record: record.replace(len=2**64 - 1 - record["addr"]))


@right
def period_for_frequency(d):
    def by_period(attribute):
        if not attribute["freq"] or attribute["config"] > 1 or attribute["type"] != 1:
            return attribute
        return attribute.replace(freq=0, sample_period=10**9 // attribute["sample_period"])

    d.change_attributes(by_period)


@right
def trailers_name_their_tasks(d):
    d.change(d.own(), lambda r: r.replace(sample_id={"pid": r["pid"], "tid": r["tid"]}))


@right
def threads_forked_by_the_parent_process(d):
    parents = {task["tid"]: task["ppid"] for task in d.evidence["live"]["tasks"]}
    forks = [record for record in d.own(T.FORK) if record["tid"] in parents]
    d.change(forks, lambda r: r.replace(ppid=parents[r["tid"]], ptid=parents[r["tid"]]))


@right
def exits_as_older_kernels_write_them(d):
    d.change(d.kernels(T.EXIT), lambda r: r.replace(ppid=r["pid"], ptid=r["tid"]))


@right
def real_times(d):
    times = iter(range(d.start, d.start + 1_000_000))
    d.change(d.image() + d.own(), lambda record: at(record, next(times)))


@right
def real_times_and_no_end_of_init(d):
    trailers_name_their_tasks(d)
    real_times(d)
    d.drop_types(T.FINISHED_INIT)


@right
def time_one(d):
    d.change(d.own(), lambda record: at(record, 1))
    d.drop_types(T.FINISHED_INIT)


@right
def sorted_by_time(d):
    d.drop_types(T.FINISHED_ROUND)
    d.records.sort(key=lambda record: record.time or 0)


@right
def a_round_for_each_record(d):
    sorted_by_time(d)
    mark = struct.pack("<IHH", T.FINISHED_ROUND, 0, 8)
    d.change([record for record in d.records if record.time], lambda record: [record, mark])


@right
def samples_stored_first(d):
    d.drop_types(T.FINISHED_ROUND, T.FINISHED_INIT)
    d.records.sort(key=lambda record: record.type != T.SAMPLE)


@right
def described_at_the_end(d):
    moved = d.image() + d.own() + [r for r in d.records if r.type == T.FINISHED_INIT]
    d.drop(moved)
    d.records += moved


@right
def as_they_are_at_the_end(d):
    """As --tail-synthesize has it."""
    names = {record["tid"]: record["comm"] for record in d.kernels(T.COMM)}
    renamed = [r for r in d.own(T.COMM) if r["tid"] in names]
    d.change(renamed, lambda record: record.replace(comm=names[record["tid"]]))
    gone = {record["tid"] for record in d.kernels(T.EXIT)} - {d.tids.get("workload")}
    d.drop([record for record in d.own() if record["tid"] in gone])
    described_at_the_end(d)


@right
def lazy(d):
    d.session["design"] = ["lazy-synthesis"]
    sampled = {sample["pid"] for sample in d.kernels(T.SAMPLE)}
    sampled |= {fork["ppid"] for fork in d.kernels(T.FORK) if fork["pid"] in sampled}
    d.drop([record for record in d.own() if record["pid"] not in sampled])


@right
def like_simpleperf(d):
    """Each process is described just before the first record that needs it, with that time."""
    lazy(d)
    d.drop(d.own(T.FORK))
    sorted_by_time(d)
    d.drop_types(T.FINISHED_INIT)
    own = d.own()
    d.drop(own)

    def introduced(record):
        pids = record["pid"], record.fields.get("ppid")
        due = [at(r, record.time - 1) for r in own if r["pid"] in pids]
        own[:] = [r for r in own if r["pid"] not in pids]
        return [*due, record]

    d.change(d.kernels(T.SAMPLE, *TASKS, *MAPS), introduced)
    kernel_to_the_end_of_memory(d)


@right
def names_restated_after_renames(d):
    renames = [record for record in d.kernels(T.COMM) if not record.misc]
    d.change(renames, lambda record: [record, at(record, record.time + 1)])


@right
def data_maps_unasked(d, offset=0):
    """One that a step made, and one of which the evidence knows nothing."""
    for act in d.evidence["acts"]:
        for m in act["maps"] if act["verb"] == "map" else ():
            if "x" not in m["permissions"]:
                place = {"addr": m["start"], "len": m["end"] - m["start"], "pgoff": offset}
                inode = {"maj": m["major"], "min": m["minor"], "ino": m["inode"]}
                last = d.of(act["role"], d.own(T.MMAP2))[-1]
                data = last.replace(filename=m["path"].encode(), prot=3, flags=1, **place, **inode)
                d.change([last], lambda r, new=data: [r, new, new.replace(addr=0x10000)])


@right
def every_task_named_whether_chosen_or_not(d):
    named = {record["tid"] for record in d.own(T.COMM)}
    others = [task for task in d.evidence["before"]["tasks"] if task["tid"] not in named]

    def with_others(last):
        names = ({"pid": t["pid"], "tid": t["tid"], "comm": t["name"].encode()} for t in others)
        return [last, *(last.replace(**name) for name in names)]

    d.change(d.own(T.COMM)[-1:], with_others)


@right
def first_page_of_each_map_again(d):
    d.change(d.own(T.MMAP2), lambda record: [record, record.replace(len=0x1000)])


@right
def maps_restated_midway(d):
    """An actor's. Those that were synthesized for the workload are from before its exec."""
    actors = {tid for role, tid in d.tids.items() if role != "workload"}
    for sample in [s for s in d.kernels(T.SAMPLE) if s["pid"] in actors][:1]:
        again = [at(r, sample.time + 1) for r in d.own(T.MMAP2) if r["pid"] == sample["pid"]]
        d.change([sample], lambda record, again=again: [record, *again])


@right
def maps_of_bystanders_restated_midway(d, **changes):
    older = {task["pid"] for task in d.evidence["before"]["tasks"]} - set(d.tids.values())
    for sample in d.kernels(T.SAMPLE)[:1]:
        again = [at(r, sample.time + 1) for r in d.own(T.MMAP2) if r["pid"] in older]
        again = [record.replace(**changes) for record in again]
        d.change([sample], lambda record, again=again: [record, *again])


@right
def idle_task_named(d, name=b"swapper"):
    d.change(d.own(T.COMM)[:1], lambda r: [r.replace(pid=0, tid=0, comm=name), r])


@right
def kernel_without_user_namespaces(d):
    def emptied(record):
        links = list(record["link_info"])
        links[4] = {"dev": 0, "ino": 0}
        return record.replace(link_info=links)

    d.change([record for record in d.records if record.type == T.NAMESPACES], emptied)
    tasks = [act["task"] for act in d.evidence["acts"]]
    for task in tasks + d.evidence["before"]["tasks"] + d.evidence["live"]["tasks"]:
        task["namespaces"][4] = [0, 0]


@right
def samples_without_a_period(d):
    if any(a["sample_type"] & SampleType.PERIOD and a["config"] > 1 for a in d.attributes):
        return

    def cut(sample):
        span = sample.span("period")
        raw = sample.raw[: span.start] + sample.raw[span.stop :]
        return raw[:6] + struct.pack("<H", len(raw)) + raw[8:]

    period_for_frequency(d)
    d.change([s for s in d.kernels(T.SAMPLE) if "period" in s.fields], cut)
    d.change_attributes(lambda a: a.replace(sample_type=a["sample_type"] & ~SampleType.PERIOD))


@wrong("census.matches-ps")
def lazy_without_saying_so(d):
    lazy(d)
    d.session["design"] = []


@wrong("replay.names")
def lazy_and_a_sample_late(d):
    lazy(d)
    first = min(sample.time for sample in d.of("worker", d.kernels(T.SAMPLE)))
    d.drop_types(T.FINISHED_INIT, T.FINISHED_ROUND)
    d.drop(d.own(T.FORK))
    d.change(d.of("worker", d.own(T.COMM)), lambda record: at(record, first + 1))


@wrong("replay.maps")
def lazy_and_a_child_without_its_parents_maps(d):
    lazy(d)
    d.drop([r for r in d.kernels(T.SAMPLE) if r["pid"] == d.tids["server"]])
    d.drop([r for r in d.own(*MAPS) if r["pid"] == d.tids["server"]])


@wrong("replay.names")
def misnamed_just_before_its_exit(d):
    """Only its last samples suffer, and the name is right again by the exit."""
    (named,) = d.of("child", d.kernels(T.COMM))
    (mapped,) = d.of("child", d.kernels(T.MMAP2))
    (fork,), (exit,) = (d.of("child", d.kernels(type)) for type in (T.FORK, T.EXIT))
    again = [at(fork, mapped.time + 1), at(named, exit.time - 1)]
    d.change([mapped], lambda record: [record, *again])


@wrong("replay.names")
def lazy_and_never(d):
    lazy(d)
    d.drop(d.of("worker", d.own()))


@wrong("replay.names")
def old_name_restated(d):
    (old,) = d.of("worker", d.own(T.COMM))
    d.change(d.of("worker", d.kernels(T.COMM)), lambda new: [new, at(old, new.time + 1)])


@wrong("replay.namespaces")
def old_namespaces_restated(d):
    (old,) = d.of("worker", d.own(T.NAMESPACES))
    d.change(d.of("worker", d.kernels(T.NAMESPACES)), lambda new: [new, at(old, new.time + 1)])


@wrong("replay.maps")
def forks_after_maps(d):
    d.sort_own(lambda record: record.type not in MAPS)


@wrong("replay.maps")
def maps_timed_after_the_samples(d):
    last = max(sample.time for sample in d.kernels(T.SAMPLE))
    d.drop_types(T.FINISHED_INIT, T.FINISHED_ROUND)
    d.change(d.own(T.MMAP2), lambda record: at(record, last + 1))


def _all_code_covered(d, **fields):
    """By a record with a real time, just before the first sample of `worker`."""
    sample = d.of("worker", d.kernels(T.SAMPLE))[0]
    ids = {"pid": sample["pid"], "tid": fields.pop("tid", sample["pid"])}
    everything = {"addr": 0x1000, "len": 1 << 47, "filename": b"//anon", "sample_id": ids}
    cover = at(d.own(T.MMAP2)[0].replace(**everything, **ids, **fields), sample.time - 1)
    d.change([sample], lambda record: [cover, record])


@wrong("replay.maps")
def heap_over_the_code(d):
    _all_code_covered(d, prot=3, misc=2 | FLAG)


@wrong("replay.maps")
def map_by_an_unknown_thread_over_the_code(d):
    _all_code_covered(d, tid=0)


@wrong("synth.only")
def idle_task_misnamed(d):
    idle_task_named(d, b"other")


@wrong("synth.comm")
def real_times_and_a_wrong_name(d):
    d.set(d.of("idler", d.own(T.COMM)), comm=b"other")
    real_times_and_no_end_of_init(d)


@wrong("synth.comm")
def at_the_end_with_a_wrong_name(d):
    d.set(d.of("idler", d.own(T.COMM)), comm=b"other")
    described_at_the_end(d)


@wrong("live.consistent")
def maps_of_bystanders_restated_as_writable(d):
    maps_of_bystanders_restated_midway(d, prot=7)


@wrong("synth.comm")
def future_name_at_the_start(d):
    d.set(d.of("worker", d.own(T.COMM)), comm=b"renamed")


@wrong("live.only")
def rename_invented(d):
    d.change(d.of("worker", d.kernels(T.COMM)), lambda new: [new, new.replace(comm=b"ghost")])


@wrong("live.only")
def exit_invented(d):
    ids = {"pid": d.tids["idler"], "tid": d.tids["idler"]}
    d.change(d.of("child", d.kernels(T.EXIT)), lambda r: [r, r.replace(sample_id=ids, **ids)])


@wrong("maps.complete")
def half_of_each_map(d):
    d.change([r for r in d.own(T.MMAP2) if r["len"] > 0x1000], lambda r: r.replace(len=0x1000))


@wrong("maps.match-proc")
def data_map_unasked_and_wrong(d):
    data_maps_unasked(d, offset=0x1000)


@wrong("maps.match-proc")
def data_map_that_passes_for_code(d):
    data_maps_unasked(d)
    d.drop([record for record in d.own(T.MMAP2) if record["addr"] == 0x10000])
    d.change(d.own(T.MMAP2), as_mmap)


@wrong("kernel.map")
def kernel_cut_short(d):
    d.set(d.image(), len=0x1000)


@wrong("header.events")
def period_of_another_frequency(d):
    d.change_attributes(lambda a: a.replace(freq=0, sample_period=4_000_000))


@wrong("header.trailers")
def no_trailers(d):
    def bare(record):
        size = record.span("sample_id").start
        return record.raw[:6] + struct.pack("<H", size) + record.raw[8:size]

    d.change([record for record in d.records if record.sample_id], bare)
    d.change_attributes(lambda attribute: attribute.replace(sample_id_all=0))


@wrong("header.mode")
def file_mode_into_a_pipe(d):
    d.session["options"].append(["pipe", ""])
