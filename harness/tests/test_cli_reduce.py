"""`perfconform reduce`."""

import gzip
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from perfdata_builder import ZSTD, Builder, broken, event

import perfconform
import perfconform_images
from perfconform import RecordType
from perfconform.cli import main
from perfconform.common import process
from perfconform.files.check import check_file
from perfconform.readers.fixtures import FIXTURES

b = Builder()
SAMPLES = [b.sample(time) for time in range(100, 164)]
DAMAGED = sorted(FIXTURES.glob("damage-*.data"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def reduce(tmp_path, out, capsys):
    def reduce(file, *options, status=0):
        if isinstance(file, bytes):
            (tmp_path / "in").write_bytes(file)
            file = tmp_path / "in"
        ended = main(["reduce", str(file), "-o", str(out), *options])
        printed = "".join(capsys.readouterr())
        assert ended == status, printed
        return printed

    return reduce


def records(path):
    with perfconform.open(path) as recording:
        return list(recording.records())


def holding(text):
    return "--", "grep", "-rqa", text, "{}"


def size_of(path):
    return sum(each.stat().st_size for each in (path.iterdir() if path.is_dir() else [path]))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_one_bad_record_among_many(reduce, out, order, mode):
    b = Builder(order)
    samples = [b.sample(time) for time in range(100, 164)]
    data = b.file([*b.usual_records(), *samples, b.sample(id=99), *samples], mode=mode)
    assert "has id 99" in reduce(data, "--rule", "id.resolves")
    assert broken(check_file(out)) == {"id.resolves"}
    with perfconform.open(out) as recording:
        (sample,) = (r for r in recording.records() if r.type != RecordType.HEADER_ATTR)
        assert (sample["identifier"], sample["callchain"], recording.features) == (99, [], {})


@pytest.mark.slow
@pytest.mark.parametrize("path", DAMAGED, ids=lambda path: path.stem)
def test_each_damaged_fixture(reduce, out, path):
    before = check_file(path)
    rule, _ = next(before.findings)
    reduce(path, "--rule", rule.id)
    assert {rule.id} <= broken(check_file(out)) <= broken(before)
    assert size_of(out) <= min(size_of(path), 700)


def test_a_cut_that_breaks_the_rule_anew_does_not_count(reduce, out):
    # Without the second attribute, its samples would have an id that does not resolve either.
    two = b.with_events(event(), event(ids=[21]))
    reduce(two.file([b.sample(id=21), b.sample(id=99), b.sample(id=98)]), "--rule", "id.resolves")
    assert [record.raw[8] for record in records(out)] == [99]


def test_a_finding_whose_numbers_are_offsets_moves_with_the_cuts(reduce, out):
    reduce(b.file(SAMPLES) + bytes([1] * 100), "--rule", "section.slack")
    assert len(records(out)) <= 1


def test_a_fault_of_the_gzip_around_a_file(reduce, out):
    cut = gzip.compress(b.file(SAMPLES))[:-20]
    reduce(cut, "--rule", "compressed.file")
    assert cut.startswith(out.read_bytes()) and size_of(out) < len(cut) // 2


def test_a_fault_of_several_records(reduce, out):
    late = [*SAMPLES[:30], b.round(), *SAMPLES[30:], b.round(), b.sample(105)]
    reduce(gzip.compress(b.file(late)), "--rule", "order.rounds")
    assert [record.type for record in records(out)] == [9, 68, 68, 9]


def test_long_parts_are_shortened(reduce, out):
    stacks = b.with_events(event("CALLCHAIN RAW STACK_USER", sample_stack_user=4096))
    sample = stacks.record(
        "SAMPLE",
        callchain=[*range(50), int.from_bytes(b"a needle", "little"), *range(50)],
        raw="11" * 404,
        stack="22" * 4000,
    )
    reduce(stacks.file([sample]), *holding("a needle"))
    (record,) = records(out)
    assert (len(record["callchain"]), len(record["raw"]), record["stack_user"]["size"]) == (1, 4, 0)


def test_a_command_gets_no_file_that_the_cuts_broke(reduce, out):
    three = b.with_events(event(), event(ids=[21]), event(ids=[31]))
    comm = three.comm("needle", id=21)
    reduce(three.file([*SAMPLES, comm], features={"event_desc": True}), *holding("needle"))
    assert broken(check_file(out), "required") == set()
    with perfconform.open(out) as recording:
        assert [r.raw for r in recording.records()] == [comm] and len(recording.attributes) == 1


def test_compressed_records_are_expanded(reduce, out):
    inner = b"".join([*SAMPLES, b.sample(nr=9), *SAMPLES])
    data = b.file([b.compressed(inner, piece=64)], features={"compressed": ZSTD})
    reduce(data, "--rule", "sample.layout")
    assert [record.name for record in records(out)] == ["SAMPLE"]


def test_a_fault_that_needs_compression_is_compressed_again(reduce, out):
    data = b.file([b.compressed(b"".join(SAMPLES))], features={"compressed": ZSTD})
    reduce(data, *["--", "sh", "-c", r"LC_ALL=C grep -qaP '\x28\xb5\x2f\xfd' {}"])
    assert [record.name for record in records(out)] == ["COMPRESSED2", "SAMPLE"]


def test_a_directory_stays_one_only_if_it_must(reduce, out):
    directory = FIXTURES / "framing-directory.data"
    reduce(directory, "--", "true", "{}")
    assert out.is_file()
    reduce(directory, "--force", "--", "test", "-d", "{}")
    assert sorted(path.name for path in out.iterdir()) == ["data", "data.0"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rule", "record.size"], "does not break record.size; it breaks no rule"),
        (["--rule", "record.sise"], 'did you mean "record.size"'),
        (["--", "false", "{}"], "does not make the command exit 0: exit status 1"),
        (["--", "true"], "needs {}"),
        (["--", "no-such-program", "{}"], "cannot run no-such-program"),
        (["--rule", "record.size", "--", "true", "{}"], "either --rule"),
        ([], "either --rule"),
    ],
)
def test_refusals(reduce, out, options, message):
    assert message in reduce(b.file(), *options, status=2)
    assert not out.exists()


def test_a_command_cannot_change_the_input_or_the_result(reduce, out, tmp_path):
    reduce(b.file(), "--", "sh", "-c", "grep -qa sleep {} && echo spoilt > {}")
    assert (tmp_path / "in").read_bytes() == b.file()
    assert b"sleep" in out.read_bytes() and not broken(check_file(out), "required")


def test_a_command_may_print_any_amount(reduce):
    empty = b.pipe([])[:16]
    assert "16 bytes, from 16" in reduce(empty, "--", "sh", "-c", "head -c 40M /dev/zero", "{}")


def test_a_timeout_ends_the_whole_process_group(reduce, tmp_path):
    script = f"sleep 600 & echo $! > {tmp_path}/pid; wait"
    printed = reduce(b.file(), "--timeout", "0.5", "--", "sh", "-c", script, "{}", status=2)
    assert "still running after 0.5 s" in printed
    state = Path(f"/proc/{int((tmp_path / 'pid').read_text())}/cmdline")
    deadline = time.monotonic() + 30
    while state.exists() and state.read_bytes():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_keeps_the_best_file(tmp_path, out, number):
    data = b.file(SAMPLES)
    (tmp_path / "in").write_bytes(data)
    # The third try interrupts: the first was of the input, and the second had no features.
    script = f"echo >> tries; test $(wc -l < tries) -lt 3 || {{ kill -{number} $PPID; sleep 600; }}"
    command = [Path(sys.executable).with_name("perfconform"), "reduce", "in", "-o", "out"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([*command, "--", "sh", "-c", script, "{}"], cwd=tmp_path, env=environment)
    assert done.returncode == 130
    assert size_of(out) < len(data) and len(records(out)) == len(SAMPLES)
    assert sorted(os.listdir(tmp_path)) == ["in", "out", "tries"]


def test_an_interruption_as_the_command_starts_ends_it(monkeypatch):
    started, start = [], subprocess.Popen

    def interrupted(*arguments, **options):
        started.append(start(*arguments, **options))
        os.kill(os.getpid(), signal.SIGTERM)
        return started[0]

    monkeypatch.setattr(subprocess, "Popen", interrupted)
    with pytest.raises(KeyboardInterrupt), process.interrupt_on_termination():
        process.run(["sleep", "60"], 60)
    assert started[0].wait(30) == -signal.SIGKILL


@pytest.mark.slow
def test_what_a_real_perf_refuses(reduce, out):
    perf = perfconform_images.perf("6.1").executable
    script = f"{perf} report -i {{}} --stats 2>&1 | grep -q 'failed to process type: 83'"
    reduce(FIXTURES / "framing-compressed2-across.data", "--", "sh", "-c", script)
    assert next(record.name for record in records(out)) == "COMPRESSED2" and len(records(out)) <= 2
