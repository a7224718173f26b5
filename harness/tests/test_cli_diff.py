"""`perfconform diff`."""

import json

import pytest
from perfdata_builder import CPU, NSFS, SLOTS, USUAL, Builder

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
        *[b.record(2, b.pack("QQ", id, 9) + b.trailer())] * (run - 1),
    ]
    features = {
        2: b.build_id() + b.build_id(b"/lib/libc.so") * (run - 1),
        11: b.strings(b"perf", b"record", *command),
        21: b.pack("QQ", run, 2 * run),
        29: b.pack("IIQQ", 1, 1, run, run),
    }
    return b.file(records, attrs=[(b.attr(), [id])], features=features)


def test_two_runs_do_not_differ(diff):
    first = recording(1, b"-o", b"1.data", b"-p", b"100")
    second = recording(2, b"--output=2.data", b"-p200")
    assert diff(first, second)[0] == 0


def test_the_workloads_own_options_are_compared(diff):
    assert diff(*(recording(1, b"--", b"cc", b"-o", name) for name in (b"x", b"y")))[0] == 1


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (Builder(">").file(), ("header", "byte order", "", "little", "big")),
        (b.pipe(), ("header", "mode", "", "file", "pipe")),
        (
            b.file(attrs=[(b.attr(config=3), [11, 12])]),
            ("attributes", "attribute 0", "config", 0, 3),
        ),
        (b.file(features={3: None}), ("features", "HOSTNAME", "", '"host"', None)),
        (b.file(features={7: b.pack("II", 2, 1)}), ("features", "NRCPUS", "nr_cpus_online", 2, 1)),
        (
            b.file(features={2: b.build_id(id=bytes(20))}),
            ("features", "BUILD_ID", '"/bin/sleep"', bytes(range(20)).hex(), "00" * 20),
        ),
        (b.file([*b.usual_records(), b.namespaces()]), ("records", "NAMESPACES", "", 1, 2)),
        (b.file([b.comm(b"x")]), ("records", "COMM", 'comm="x" misc=0x0 synthesized', 0, 1)),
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
    pmus = [b.pack("I", 1) + b.string(b"software"), b.pack("I", 2) + b.string(b"tracepoint")]
    files = (b.file(features={16: b.pack("I", 2) + b"".join(p)}) for p in (pmus, pmus[::-1]))
    assert diff(*files)[0] == 0


def test_text_names_the_bits_of_sample_type(diff):
    _, out, _ = diff(
        b.file([b.round()]), b.file([b.round()], attrs=[(b.attr(USUAL ^ CPU), [1, 2])])
    )
    assert "attribute 0 sample_type\n    A: IP|TID|TIME|CALLCHAIN|CPU|IDENTIFIER\n" in out


def test_another_kind_of_file_is_refused(diff):
    status, _, err = diff(b.file(), b"some text\n")
    assert status == 2 and "it is text" in err
