"""A recorder with one fault is reported as one, and with two as two. Its findings mark the field.

Stored bundles are spoiled here. Each one's original stands in for perf's bundle of its scenario.
"""

import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest
import recorded_runs
from mutants import MUTANTS, File

from perfconform.evidence import bundle
from perfconform.perfdata import RecordType as T
from perfconform.recorders.judge import judge
from perfconform.results.faults import faults_of

TASKS, MAPS, SAMPLES = "namespaces-two-events", "maps-backed", "samples-every-tenth"


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    original = cache(lambda scenario: recorded_runs.unpack(f"refperf--{scenario}", folder))

    def judged(scenarios, *spoilers):
        results = []
        for peer in map(original, scenarios):
            path = Path(tempfile.mkdtemp(dir=folder)) / "bundle"
            shutil.copytree(peer.path, path)
            file = File(path / "perf.data")
            for spoil in spoilers:
                spoil(file)
            file.save()
            (path / bundle.CHECKSUMS).unlink()
            bundle.seal(path, peer.manifest, peer.scenario)
            results += judge(bundle.open_bundle(path), folder, peer)
        return results

    return judged


def each(file, *types):
    return [record for record in file.records if record.type in types]


def dropping(is_dropped):
    def spoil(file):
        file.records = [record for record in file.records if not is_dropped(record)]

    return spoil


def slots_swapped(file):
    for record in each(file, T.NAMESPACES):
        data = file.bytes[id(record)]
        data[24:40], data[40:56] = data[40:56], data[24:40]


def names_wrong(file):
    for record in each(file, T.COMM):
        file.flip(record, "comm")


def offsets_wrong(file):
    for record in each(file, T.MMAP2):
        file.flip(record, "pgoff", 0x1000)


def synthesized_twice(file):
    for record in each(file, T.FORK, T.COMM, T.NAMESPACES, T.MMAP2):
        if not record.time and record["pid"] > 0:
            file.insert(file.records.index(record), record.raw)


def records_cut_off(file):
    file.flip(each(file, T.COMM)[0], "header.size", each(file, T.COMM)[0].size)


def zeroed(type, field):
    def spoil(file):
        for record in each(file, type):
            file.flip(record, field, record[field])

    return spoil


def swapped(one, other):
    def spoil(file):
        for record in each(file, T.FORK, T.EXIT, T.COMM, T.NAMESPACES, T.MMAP2):
            if one in record.fields:
                both = record[one] ^ record[other]
                file.flip(record, one, both)
                file.flip(record, other, both)

    return spoil


def names_unterminated(file):
    for record in each(file, T.COMM):
        span = record.span("comm")
        file.bytes[id(record)][span.start : span.stop] = b"x" * len(span)


def synthesized_code_is_data(file):
    for record in each(file, T.MMAP2):
        file.flip(record, "prot", 0 if record.time else record["prot"] & 4)


names_dropped = dropping(lambda record: record.type == T.COMM)
maps_dropped = dropping(lambda record: record.type == T.MMAP2)
exits_dropped = dropping(lambda record: record.type == T.EXIT)
nothing_tracked = dropping(lambda record: record.time and record.type != T.SAMPLE)
nothing_synthesized = dropping(lambda r: not r.time and r.type < 64 and r.type != T.SAMPLE)
no_task_synthesized = dropping(
    lambda r: not r.time and r.type in (T.FORK, T.COMM, T.NAMESPACES, T.MMAP2) and r["pid"] > 0
)

ONE_FAULT = {
    "NAMESPACES records have a wrong link_info: the net and uts slots are swapped.": slots_swapped,
    "COMM records have a wrong comm.": names_wrong,
    "MMAP2 records have a wrong pgoff.": offsets_wrong,
    "has no synthesized COMM record": names_dropped,
    "from the kernel": nothing_tracked,
    "has 2 synthesized": synthesized_twice,
    "has size 0": records_cut_off,
    "FORK records have a wrong ppid.": zeroed(T.FORK, "ppid"),
    "SAMPLE records have a wrong ip.": zeroed(T.SAMPLE, "ip"),
    "MMAP2 records have a wrong prot.": synthesized_code_is_data,
    "have a wrong prot.": swapped("prot", "flags"),
    "has no synthesized": dropping(
        lambda r: not r.time and r.type in (T.FORK, T.COMM, T.NAMESPACES)
    ),
}


@pytest.mark.parametrize("summary", ONE_FAULT)
def test_one_fault_in_several_scenarios_is_one(summary, judged):
    results = judged([TASKS, MAPS, SAMPLES], ONE_FAULT[summary])
    (fault,) = faults_of(results)
    assert summary in fault.summary
    assert len(fault.results) == sum(result.outcome == "fail" for result in results) > 1


@pytest.mark.parametrize(
    "spoilers",
    [
        (slots_swapped, names_wrong),
        (slots_swapped, maps_dropped),
        (offsets_wrong, names_dropped),
        (exits_dropped, names_wrong),
        (exits_dropped, nothing_synthesized),
        (offsets_wrong, synthesized_twice),
        (names_unterminated, maps_dropped),
    ],
)
def test_two_faults_are_two(spoilers, judged):
    apart = {fault.id for spoil in spoilers for fault in faults_of(judged([TASKS, MAPS], spoil))}
    together = [fault.id for fault in faults_of(judged([TASKS, MAPS], *spoilers))]
    assert sorted(together) == sorted(apart) and len(apart) == 2


@pytest.mark.parametrize("spoil", [nothing_synthesized, no_task_synthesized])
def test_a_recorder_that_synthesizes_nothing_has_one_fault(judged, spoil):
    (fault,) = faults_of(judged([TASKS, MAPS, SAMPLES, "features-file", "events-bpf"], spoil))
    assert fault.summary == "It synthesizes no record of the tasks in /proc."
    assert "maps.complete" in fault.rules
    assert ("kernel.map" in fault.rules) == (spoil is nothing_synthesized)


@pytest.mark.parametrize(
    ("scenario", "type"), [(TASKS, T.COMM), (TASKS, T.FORK), ("events-bpf", T.BPF_EVENT)]
)
def test_that_does_not_explain_the_loss_of_the_kernels_records(judged, scenario, type):
    lost = dropping(lambda record: record.time and record.type == type)
    assert len(faults_of(judged([scenario], nothing_synthesized, lost))) == 2


def test_swapped_pids_and_tids_are_one_fault(judged):
    (fault,) = faults_of(judged([TASKS, "features-file"], swapped("pid", "tid")))
    assert {"synth.comm", "synth.complete", "live.complete"} <= fault.rules.keys()


def test_a_data_size_past_the_end_of_the_file_is_the_fault_of_what_is_misread(judged):
    def count_the_whole_file(file):
        file.raw[48:56] = len(file.raw).to_bytes(8, "little")
        file.save = lambda: file.path.write_bytes(file.raw)

    (fault,) = faults_of(judged([TASKS, MAPS], count_the_whole_file))
    assert fault.summary.startswith("The file ends before the end of the data section")
    assert marked(fault.example.finding)[1].startswith("data.size = ")


def marked(finding):
    (line,) = (line for line in finding.excerpt if line.startswith(">"))
    return int(line.split()[1], 16), line[40:]


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("kernel-namespaces", "link_info[0].ino"),
        ("kernel-namespaces", "link_info[3].dev"),
        ("kernel-fork", "ppid"),
        ("kernel-exit", "pid"),
        ("synthesized-mmap2", "prot"),
    ],
)
def test_a_changed_field_is_one_fault_and_is_the_one_marked(name, field, judged):
    (fault,) = faults_of(
        judged([MAPS if "mmap" in name else TASKS], MUTANTS[f"{name}-{field}"].spoil)
    )
    finding = fault.example.finding
    offset, label = marked(finding)
    assert (finding.field, finding.offset, label.partition(" = ")[0]) == (field, offset, field)


@pytest.mark.parametrize(
    ("name", "actual", "expected"),
    [
        ("kernel-comm-header.misc", "COMM_EXEC", "0"),
        ("kernel-mmap2-header.misc", "USER|MMAP_DATA", "USER"),
        ("kernel-mmap2-prot", "EXEC", "READ|EXEC"),
    ],
)
def test_flags_are_named(name, actual, expected, judged):
    (fault,) = faults_of(judged([MAPS if "mmap" in name else TASKS], MUTANTS[name].spoil))
    finding = fault.example.finding
    assert finding.message.endswith(f" {actual}; expected {expected}")
    assert marked(finding)[1].endswith(f" = {actual}")


def test_the_kernels_flags_of_a_map_are_named(judged):
    def make_huge(file):
        file.flip(file.find(T.MMAP2), "flags", 0x42000)

    (fault,) = faults_of(judged([MAPS], make_huge))
    assert fault.example.finding.actual.endswith("|LOCKED|HUGETLB")


def test_a_long_path_is_given_whole_and_marked_where_it_differs(judged):
    def lengthen(file):
        record = file.find(T.MMAP2)
        lengthen.right, lengthen.path = record["filename"], record["filename"] + b"/more" * 40
        file.bytes[id(record)] = bytearray(record.replace(filename=lengthen.path).raw)

    (fault,) = faults_of(judged([MAPS], lengthen))
    finding = fault.example.finding
    assert finding.actual == f'"{lengthen.path.decode()}"'
    assert finding.expected == f'"{lengthen.right.decode()}"'
    assert marked(finding)[0] == finding.offset + len(lengthen.right) // 8 * 8


@pytest.mark.parametrize(
    ("scenario", "name", "field", "whose"),
    [
        (TASKS, "kernel-namespaces-link_info[1].ino", "link_info[1].ino", " (its own)"),
        (TASKS, "kernel-namespaces-link_info[3].dev", "link_info[3].dev", " (its own)"),
        (TASKS, "kernel-exit-pid", "pid", " (child)"),
        (TASKS, "kernel-comm-header.misc", "header.misc", ""),
        (MAPS, "kernel-mmap2-prot", "prot", ""),
        (MAPS, "synthesized-mmap2-filename", "filename", ""),
    ],
)
def test_a_difference_from_perf_gives_both_values(scenario, name, field, whose, judged):
    (fault,) = faults_of(judged([scenario], MUTANTS[name].spoil))
    truth = fault.example.finding
    (unlike,) = (s.finding for s in fault.sightings if s.result.rule == "perf.same-records")
    assert (unlike.field, unlike.actual) == (field, truth.actual)
    assert truth.expected in unlike.expected.split(" or ")
    assert unlike.message.endswith(f"{truth.actual}; expected {unlike.expected}{whose} as perf has")
    assert marked(unlike) == marked(truth)
