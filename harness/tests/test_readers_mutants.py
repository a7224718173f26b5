"""Readers with a size limit, that drop a value, or that put samples in the wrong place.

Each is right on an ordinary fixture, and must fail on the one that is there for its fault.
"""

from collections import defaultdict
from functools import cache
from itertools import groupby

import pytest
from elftools.elf.elffile import ELFFile

from perfconform.common.process import Ending
from perfconform.readers import generated
from perfconform.readers.adapters.base import CommandReader, Reading
from perfconform.readers.compare import time_of
from perfconform.readers.fixtures import load_fixtures
from perfconform.readers.judge import judge_trial
from perfconform.readers.protocol import FIELDS, PROFILE_FIELDS, Declaration
from perfconform.readers.rules import Trial
from perfconform.results.result import Case

STORED = {fixture.name: fixture for fixture in load_fixtures()}
CASE = Case(target="local", kernel="", implementation="mutant", scenario="any")
PROFILES = [name for name in generated.NAMES if name.startswith("profile-")]


@pytest.fixture(scope="module")
def fixture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    return cache(lambda name: STORED.get(name) or generated.generate(folder, [name])[0])


def outcome(fixture, lines, fields=FIELDS):
    trial = Trial(fixture, Declaration("mutant", "1", fields), Reading(Ending.ACCEPTED, "", lines))
    return next(r.outcome for r in judge_trial(CASE, trial) if r.rule == "reader.content")


def changing(kind, field, change):
    def changed(line):
        wanted = line["kind"] == kind and field in line
        return line | {field: change(line[field])} if wanted else line

    return lambda lines: list(map(changed, lines))


def cutting(kind, field, limit):
    return changing(kind, field, lambda value: value[:limit])


def dropping(is_dropped, kind="SAMPLE"):
    return lambda lines: [line for line in lines if not (line["kind"] == kind and is_dropped(line))]


def keeping(kind, limit):
    def mutant(lines):
        kept = [line for line in lines if line["kind"] == kind][:limit]
        return [line for line in lines if line["kind"] != kind] + kept

    return mutant


def one_sample_for_each(*fields):
    def mutant(lines):
        samples = {tuple(map(s.get, fields)): s for s in lines if s["kind"] == "SAMPLE"}
        return [line for line in lines if line["kind"] != "SAMPLE"] + list(samples.values())

    return mutant


def rel_loc_as_data_loc(lines):
    def misread(sample):
        raw = bytes.fromhex(sample["raw"])
        path = raw[int.from_bytes(raw[12:14], "little") :].partition(b"\0")[0].decode()
        return sample | {"trace": sample["trace"] | {"path": path}}

    return [misread(line) if "trace" in line else line for line in lines]


def first_cookie_for_all(lines):
    chains = [line["ips"] for line in lines if line["kind"] == "CALLCHAIN_DEFERRED"]
    return changing("CALLCHAIN_DEFERRED", "ips", lambda _: chains[0])(lines)


MUTANTS = {
    "size-call-chains": [cutting("SAMPLE", "callchain", n) for n in (128, 1024, 4096)],
    "size-branch-stacks": [
        *(cutting("SAMPLE", "branches", n) for n in (32, 256, 2048)),
        changing("SAMPLE", "branches", lambda stack: [branch for branch, _ in groupby(stack)]),
        changing("SAMPLE", "branches", lambda stack: [b | {"to": b["to"] % 2**48} for b in stack]),
    ],
    "size-paths": [
        *(cutting(kind, "filename", 4000) for kind in ("MMAP", "MMAP2", "build_id")),
        cutting("MMAP2", "filename", 255),
        cutting("CGROUP", "path", 1024),
        changing("build_id", "build_id", lambda id: id.removesuffix("00")),
    ],
    "size-event-names": [cutting("event", "name", n) for n in (64, 255, 4096)],
    "size-events": [keeping("event", 256), changing("SAMPLE", "event", lambda n: n % 256)],
    "size-events-pipe": [keeping("event", 256)],
    "size-ids": [cutting("event", "ids", 4096)],
    "size-group": [changing("SAMPLE", "read", lambda read: {"values": read["values"][:128]})],
    "size-command-line": [
        cutting("features", "cmdline", 1024),
        changing("features", "cmdline", lambda words: [word[:4096] for word in words]),
    ],
    "size-samples": [keeping("SAMPLE", 65536), changing("counts", "SAMPLE", lambda n: n % 65536)],
    "size-compressed": [keeping("SAMPLE", 65536 // 56)],
    "size-tasks": [keeping("COMM", 1024), keeping("MMAP2", 2048)],
    "size-largest-stack": [cutting("SAMPLE", "stack", 2 * 32768)],
    "size-largest-raw": [cutting("SAMPLE", "raw", 2 * 32768)],
    "size-late-times": [changing("SAMPLE", "time", lambda time: int(float(time)))],
    "values-idle": [dropping(lambda sample: sample["pid"] == 0)],
    "values-guest": [dropping(lambda s, mode=mode: s["misc"] == mode) for mode in (3, 4, 5)],
    "values-zero": [
        dropping(lambda sample: sample["ip"] == 0),
        dropping(lambda sample: sample.get("addr") == 0),
        dropping(lambda sample: sample["period"] == 0),
        changing("SAMPLE", "period", lambda period: period or 1),
        changing("SAMPLE", "callchain", lambda chain: list(filter(None, chain))),
        changing("SAMPLE", "branches", lambda stack: [b for b in stack if b["from"] and b["to"]]),
    ],
    "values-equal-times": [
        one_sample_for_each("time"),
        one_sample_for_each("time", "tid", "ip", "period"),
    ],
    "values-spaces": [
        changing("COMM", "comm", str.lstrip),
        changing("COMM", "comm", str.rstrip),
        changing("COMM", "comm", lambda name: name.replace("  ", " ")),
        changing("MMAP2", "filename", str.strip),
        changing("features", "cmdline", lambda words: [word.strip() for word in words]),
    ],
    "values-deleted": [
        changing(kind, "filename", lambda name: name.removesuffix(" (deleted)"))
        for kind in ("MMAP", "MMAP2")
    ],
    "values-deferred": [dropping(bool, "CALLCHAIN_DEFERRED"), first_cookie_for_all],
    "values-rel-loc": [rel_loc_as_data_loc],
}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n == "size-samples")) for n in MUTANTS]
)
def test_a_limit_or_a_dropped_value_fails_on_its_fixture(name, fixture):
    ordinary, telling = fixture("records-basic"), fixture(name)
    fields = {"SAMPLE": ("time",), "counts": ("SAMPLE",)} if name == "size-samples" else FIELDS
    assert outcome(telling, telling.lines[::-1], fields) == "pass"
    for number, mutant in enumerate(MUTANTS[name]):
        assert outcome(ordinary, mutant(ordinary.lines)) == "pass", number
        assert outcome(telling, mutant(telling.lines), fields) == "fail", number


def test_every_size_and_value_has_a_mutant():
    values = [name for name in STORED if name.startswith("values-")]
    assert set(MUTANTS) == {*generated.LARGE, *values}


def test_an_adapter_may_print_more_for_a_large_file(tmp_path):
    path, wordy = tmp_path / "perf.data", CommandReader(["sh", "-c", "printf %34000000s"])
    for size, ending in (1000, Ending.HUNG), (2_000_000, Ending.ACCEPTED):
        path.write_bytes(bytes(size))
        assert wordy.read(path, 60).ending is ending


@pytest.mark.parametrize("kind", ["LOST", "LOST_SAMPLES"])
def test_an_invented_loss_fails(kind, fixture):
    ordinary = fixture("records-basic")
    assert outcome(ordinary, [*ordinary.lines, {"kind": kind, "lost": 1}], {kind: ()}) == "fail"


def function_at(path, offset, fault):
    with path.open("rb") as file:
        elf = ELFFile(file)
        (code,) = (s for s in elf.iter_segments("PT_LOAD") if s["p_flags"] & 1)
        moved = code["p_vaddr"] - code["p_offset"]
        if fault == "offset is address" and elf["e_type"] == "ET_DYN":
            moved = 0
        symbols = elf.get_section_by_name(".symtab").iter_symbols()
        return next(
            (s.name for s in symbols if 0 <= offset + moved - s["st_value"] < s["st_size"]), ""
        )


def profile(fixture, fault=None):
    """A profiler that replays the maps and reads the ELF files, as the fixtures' maker does not."""
    maps, lines, look_up = defaultdict(list), [], cache(function_at)
    for line in fixture.lines if fault == "file order" else sorted(fixture.lines, key=time_of):
        own = maps[0 if fault == "one address space" else line.get("pid")]
        if line["kind"] == "MMAP2":
            own.insert(len(own) if fault == "oldest map wins" else 0, line)
        elif line["kind"] == "FORK" and fault == "child shares maps":
            maps[line["pid"]] = maps[line["ppid"]]
        elif line["kind"] == "FORK" and fault != "no inheritance":
            own += list(maps[line["ppid"]])
        elif line["kind"] == "SAMPLE":
            total = {"samples": 1, "period": 1000 if fault == "equal weights" else line["period"]}
            event = 0 if fault == "one event" else line["event"]
            name = [each["name"] for each in fixture.lines if each["kind"] == "event"][event]
            tid = line["pid" if fault == "threads merged" else "tid"]
            lines.append(total | {"kind": "by_event", "event": event, "name": name})
            lines.append(total | {"kind": "by_thread", "pid": line["pid"], "tid": tid})
            for map in [m for m in own if 0 <= line["ip"] - m["addr"] < m["len"]][:1]:
                offset = line["ip"] - map["addr"] + (0 if fault == "no pgoff" else map["pgoff"])
                symbol = look_up(fixture.root / map["filename"][1:], offset, fault)
                place = {"filename": map["filename"], "offset": hex(offset), "symbol": symbol}
                lines.append(total | place | {"kind": "by_place"})
    return lines


@pytest.mark.parametrize("name", PROFILES)
def test_a_right_profile_passes_and_an_empty_one_is_a_misread(name, fixture):
    assert outcome(fixture(name), profile(fixture(name)), PROFILE_FIELDS) == "pass"
    for kind in PROFILE_FIELDS:
        assert outcome(fixture(name), [], {kind: ("samples",)}) == "fail"


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        ("offset is address", "shifted-segment"),
        ("no inheritance", "forked-child"),
        ("child shares maps", "remapping-child"),
        ("one address space", "processes"),
        ("oldest map wins", "replaced-library"),
        ("oldest map wins", "after-exec"),
        ("file order", "late-map"),
        ("one event", "two-events"),
        ("threads merged", "threads"),
        ("equal weights", "threads"),
        ("no pgoff", "threads"),
    ],
)
def test_a_wrong_profile_fails_on_its_fixture(fault, name, fixture):
    ordinary, telling = fixture("profile-threads"), fixture(f"profile-{name}")
    assert outcome(telling, profile(telling, fault), PROFILE_FIELDS) == "fail"
    if telling is not ordinary:
        assert outcome(ordinary, profile(ordinary, fault), PROFILE_FIELDS) == "pass"


@pytest.mark.parametrize(
    "mutant",
    [
        cutting("by_place", "filename", 255),
        cutting("by_place", "symbol", 1024),
        changing("by_place", "offset", lambda offset: int(offset, 16) % 2**16),
        changing("by_place", "period", lambda period: period % 2**32),
    ],
)
def test_a_profile_with_a_limit_fails(mutant, fixture):
    for name, expected in ("profile-threads", "pass"), ("profile-two-events", "fail"):
        assert outcome(fixture(name), mutant(profile(fixture(name))), PROFILE_FIELDS) == expected


@pytest.mark.parametrize("kind", ["by_event", "by_thread"])
def test_a_sample_without_a_period_has_that_of_its_event(kind, fixture):
    bare = fixture("samples-only-tid")
    for period, expected in (250_000, "pass"), (1, "fail"):
        lines = [{"kind": kind, "period": period} for s in bare.lines if s["kind"] == "SAMPLE"]
        assert outcome(bare, lines, {kind: ("period",)}) == expected


@pytest.mark.parametrize(
    ("totals", "expected"),
    [
        ([{"tid": 4100, "samples": 1}, {"tid": "4101", "samples": "0x2"}], "pass"),
        ([{"tid": 4100, "samples": 1}, {"tid": 4101, "samples": 2}, {"samples": 0}], "pass"),
        ([{"tid": 4100, "samples": 2}, {"tid": 4101, "samples": 1}], "fail"),
        ([{"tid": 4100, "samples": 1}, {"tid": 4101, "samples": 2}, {"samples": 1}], "fail"),
        ([{"tid": 4100, "samples": 1}, {"tid": [4101], "samples": {}}], "fail"),
    ],
)
def test_totals_by_thread_are_judged_on_any_fixture(totals, expected, fixture):
    lines = [{"kind": "by_thread"} | total for total in totals]
    assert outcome(fixture("records-basic"), lines, {"by_thread": ("tid", "samples")}) == expected
