"""`perfconform diff`."""

import json

import pytest
from perfdata_builder import NSFS, SLEEP, SLOTS, USUAL, Builder, event

from perfconform.cli import main
from perfconform.readers.fixtures import FIXTURES

b = Builder()


@pytest.fixture
def diff(tmp_path, capsys):
    def diff(first, second, *options):
        paths = tmp_path / "a", tmp_path / "b"
        for path, data in zip(paths, (first, second), strict=True):
            path.write_bytes(data)
        return main(["diff", *options, *map(str, paths)]), *capsys.readouterr()

    return diff


def recording(run, *command):
    """All that depends on `run` is what differs between two runs of one command."""
    pid, id = 100 * run, 11 * run
    records = [
        b.comm(pid=pid),
        b.namespaces([(NSFS, 0xF0000100 + run), *SLOTS[1:]], pid=pid),
        b.mmap2(pid=pid, addr=run << 32, time=run, id=id),
        *[b.sample(1000 * run, id=id, pid=pid), b.round()] * run,
        *[b.record("LOST", id=id, lost=9, sample_id={"id": 0})] * (run - 1),
    ]
    features = {
        "build_id": [SLEEP] + [SLEEP | {"filename": "/lib/libc.so"}] * (run - 1),
        "cmdline": ["perf", "record", *command],
        21: b.pack("QQ", run, 2 * run),
        29: b.pack("IIQQ", 1, 1, run, run),
    }
    return b.with_events(event(ids=[id])).file(records, features=features)


def test_two_runs_do_not_differ(diff):
    first = recording(1, "-o", "1.data", "-p", "100")
    second = recording(2, "--output=2.data", "-p200")
    assert diff(first, second)[0] == 0


def test_the_workloads_own_options_are_compared(diff):
    assert diff(*(recording(1, "--", "cc", "-o", name) for name in ("x", "y")))[0] == 1


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (Builder(">").file(), ("header", "byte order", "", "little", "big")),
        (b.pipe(), ("header", "mode", "", "file", "pipe")),
        (
            b.with_events(event(config=3)).file(),
            ("attributes", "attribute 0", "config", 0, 3),
        ),
        (b.file(features={"hostname": None}), ("features", "HOSTNAME", "", '"host"', None)),
        (
            b.file(overwrite={"feature.nrcpus.cpus_online": 1}),
            ("features", "NRCPUS", "nr_cpus_online", 2, 1),
        ),
        (
            b.file(features={"build_id": [SLEEP | {"build_id": "00" * 20}]}),
            ("features", "BUILD_ID", '"/bin/sleep"', bytes(range(20)).hex(), "00" * 20),
        ),
        (b.file([*b.usual_records(), b.namespaces()]), ("records", "NAMESPACES", "", 1, 2)),
        (b.file([b.comm("x")]), ("records", "COMM", 'comm="x" misc=0x0 synthesized', 0, 1)),
        (b.file([b.comm()]), ("records", "SAMPLE", "", "present", None)),
        (b.file()[:-1], ("damage", "section.bounds", "", None, "present")),
    ],
    ids=lambda value: value[1] if isinstance(value, tuple) else "",
)
def test_a_difference_is_reported(diff, other, expected):
    status, out, _ = diff(b.file(), other, "--json")
    assert status == 1
    assert expected in [tuple(item.values()) for item in json.loads(out)["differences"]]


def test_a_sample_whose_fields_do_not_fit_is_a_difference(diff):
    sound, damaged = (FIXTURES / f"{n}.data" for n in ("records-basic", "damage-callchain-count"))
    status, out, err = diff(sound.read_bytes(), damaged.read_bytes())
    assert status == 1
    assert "sample.layout: absent in A, present in B" in out and "is damaged" in err


def test_pmus_are_compared_by_name(diff):
    named = (1, "software"), (2, "tracepoint")
    pmus = [b.pack("I", type) + b.feature("hostname", name) for type, name in named]
    files = (b.file(features={16: b.pack("I", 2) + b"".join(p)}) for p in (pmus, pmus[::-1]))
    assert diff(*files)[0] == 0


def test_text_names_the_bits_of_sample_type(diff):
    without_cpu = b.with_events(event(USUAL.replace("CPU", ""), ids=[1, 2]))
    _, out, _ = diff(b.file([b.round()]), without_cpu.file([b.round()]))
    assert "attribute 0 sample_type\n    A: IP|TID|TIME|CALLCHAIN|CPU|IDENTIFIER\n" in out


def test_another_kind_of_file_is_refused(diff):
    status, _, err = diff(b.file(), b"some text\n")
    assert status == 2 and "it is text" in err
