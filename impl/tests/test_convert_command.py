"""`refperf data convert` as a command: its output folder, its messages and damaged input."""

import os
import pty
import random
import resource
import signal
import subprocess
import sys
import time

import pytest
from convert_tools import basic, builder, convert, converted, raw, read_trace, tracepoint

from refperf.abi import Feature, RecordType

COMMAND = [sys.executable, "-m", "refperf", "data", "convert"]

b = builder(basic(name="tick"), event_desc=True)
SAMPLES = [b.sample(1), b.sample(2, cpu=1)]
FILE, PIPE = b.file(SAMPLES), b.pipe(SAMPLES)
UNFINISHED = b.file(SAMPLES, overwrite={"header.data.size": 0})
DATA_END = FILE.index(SAMPLES[-1]) + len(SAMPLES[-1])


@pytest.fixture
def recording(tmp_path):
    (tmp_path / "perf.data").write_bytes(FILE)
    return tmp_path / "perf.data"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_closing_lines_are_perfs(tmp_path, capsys):
    converted(tmp_path, b.file([*SAMPLES, b.comm("x" * 2000, time=3)]), "--all")
    assert capsys.readouterr().err == (
        f"[ perf data convert: Converted '{tmp_path}/perf.data' "
        f"into CTF data '{tmp_path}/trace' ]\n"
        "[ perf data convert: Converted and wrote 0.002 MB (2 samples, 1 non-samples) ]\n"
    )


@pytest.mark.parametrize("options", [["-i", "-"], []])
def test_a_pipe_on_standard_input(tmp_path, options):
    subprocess.run([*COMMAND, "--to-ctf", "a/b", *options], input=PIPE, cwd=tmp_path)
    assert len(read_trace(tmp_path / "a/b")) == 2


def test_only_a_terminal_gets_a_progress_bar(tmp_path, recording):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    command = [*COMMAND, "--to-ctf", "trace", "-f"]
    subprocess.run(command, input=b"", stderr=theirs, cwd=tmp_path, env=environment, check=True)
    assert b"100%" in os.read(ours, 1 << 16)
    piped = subprocess.run(command, input=b"", capture_output=True, cwd=tmp_path, env=environment)
    assert piped.stderr.count(b"\n") == 2 and b"\x1b" not in piped.stderr
    os.close(ours)
    os.close(theirs)


def test_a_trace_is_replaced_only_with_force_and_leaves_no_stream_behind(tmp_path, recording):
    trace = tmp_path / "trace"
    trace.mkdir()
    assert convert(recording, trace) == 0
    recording.write_bytes(builder().file([b.sample(5)]))
    before = contents(tmp_path)
    assert (convert(recording, trace), contents(tmp_path)) == (1, before)
    assert convert(recording, trace, "--force") == 0
    assert len(read_trace(trace)) == 1


@pytest.mark.parametrize(
    "files",
    [
        {"notes": "mine"},
        {"metadata": "not CTF"},
        {"perf_stream_0": ""},
        {"metadata": "/* CTF 1.8 */", "notes": "mine"},
        {"metadata": "/* CTF 1.8 */", "channel0_0": "another tracer's"},
        {"metadata": "/* CTF 1.8 */", "perf_stream_0/notes": "mine"},
    ],
)
def test_a_folder_that_is_not_a_trace_is_never_touched(tmp_path, recording, files, capsys):
    for name, text in files.items():
        (tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "out" / name).write_text(text)
    before = contents(tmp_path)
    assert (convert(recording, tmp_path / "out", "--force"), contents(tmp_path)) == (1, before)
    assert "not a converted trace" in capsys.readouterr().err


@pytest.mark.parametrize("target", ["perf.data", "perf.data/trace", "."])
def test_the_input_is_never_the_output(tmp_path, recording, target):
    before = contents(tmp_path)
    assert (convert(recording, tmp_path / target, "--force"), contents(tmp_path)) == (1, before)


def test_tod_without_clock_data_says_how_to_record(tmp_path, recording, capsys):
    assert convert(recording, tmp_path / "trace", "--tod") == 1
    assert "--clockid" in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["perf.data"]


def test_tod_shows_the_time_of_day(tmp_path):
    clock = b.pack("IIQQ", 1, 1, 1_700_000_000 * 10**9, 2)
    converted(tmp_path, b.file(SAMPLES, features={Feature.CLOCK_DATA: clock}), "--tod")
    shown = subprocess.check_output(["babeltrace2", "--clock-seconds", tmp_path / "trace"])
    assert shown.startswith(b"[1699999999.999999999]")


@pytest.mark.parametrize(
    ("data", "samples", "warning"),
    [
        (UNFINISHED[:DATA_END], 2, "unfinished"),
        (UNFINISHED[: DATA_END - 5], 1, "unfinished"),
        (UNFINISHED, 2, "unfinished"),
        (PIPE[:-37], 1, "unfinished"),
        (PIPE + b"[ perf record: Woken up ]\n", 2, "26 bytes of text"),
        (PIPE + b"the workload's output\n" * 4000, 2, "bytes of text"),
        (FILE + b"done\n", 2, "5 bytes of text"),
    ],
    ids=lambda value: len(value) if isinstance(value, bytes) else None,
)
def test_what_is_whole_converts_with_a_warning(tmp_path, data, samples, warning, capsys):
    assert len(converted(tmp_path, data)) == samples
    assert warning in capsys.readouterr().err


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda b: b.frame(RecordType.SAMPLE, size=0), "has size 0"),
        (lambda b: b.frame(RecordType.SAMPLE, size=800), "runs past the end"),
        (lambda b: b"some text" + b.sample(1, raw=raw(bytes(4))), "text in place of a record"),
        (lambda b: b.frame(RecordType.SAMPLE, bytes(8)), "needs 32 bytes"),
        (lambda b: b.sample(3, raw="")[:-8] + b"\xff" * 8, "raw data needs 4294967295 bytes"),
        (lambda b: b.sample(3, raw=raw(b.pack("I", 9 << 16 | 4))), "tracepoint field 'x'"),
        (lambda b: b.comm("x" * 7, time=3).replace(b"x\0", b"xx"), "comm has no terminating NUL"),
        (lambda b: b.frame(RecordType.COMPRESSED, b"not zstd"), "zstd"),
    ],
)
def test_damage_gets_its_offset_and_cause_and_the_old_trace_stays(tmp_path, make, cause, capsys):
    b = tracepoint(("__data_loc char[] x", 0, 4, 0))
    sound = b.sample(1, raw=raw(bytes(4)))
    converted(tmp_path, b.file([sound]))
    offset = 104 + 80 + len(sound)
    (tmp_path / "perf.data").write_bytes(b.file([sound, make(b)]))
    before = contents(tmp_path)
    assert convert(tmp_path / "perf.data", tmp_path / "trace", "--force") == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert f"offset {offset:#x}" in message and cause in message
    assert contents(tmp_path) == before


def test_changed_bytes_give_a_readable_trace_or_an_error(tmp_path):
    b = tracepoint(("__data_loc char[] x", 0, 4, 0), ("u16 y[2]", 4, 4, 0), event_desc=True)
    sample = b.sample(1, raw=raw(b.pack("IHH", 3 << 16 | 8, 1, 2) + b"hi\0"))
    file, pipe = (build([sample, b.comm("name", time=2)]) for build in (b.file, b.pipe))
    chance = random.Random(7)
    statuses = set()
    for attempt in range(200):
        data = bytearray(pipe if attempt % 2 else file)
        data[chance.randrange(8, len(data))] = chance.choice([0, 1, 8, 0x22, 0x39, 0x80, 0xFF])
        (tmp_path / "perf.data").write_bytes(data)
        statuses.add(status := convert(tmp_path / "perf.data", tmp_path / "trace", "--all", "-f"))
        if status == 0 and attempt % 3 == 0:
            read_trace(tmp_path / "trace")
    assert statuses == {0, 1}


def test_a_full_disk_leaves_nothing(tmp_path):
    b = builder(basic("CALLCHAIN"))
    (tmp_path / "perf.data").write_bytes(b.file([b.sample(1, chain=range(5000))]))
    done = subprocess.run(
        [*COMMAND, "--to-ctf", "trace", "-i", "perf.data"],
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert (done.returncode, done.stderr) == (1, b"refperf: cannot write trace: File too large\n")
    assert os.listdir(tmp_path) == ["perf.data"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_conversion_leaves_nothing(tmp_path, number):
    with subprocess.Popen(
        [*COMMAND, "--to-ctf", "trace", "-i", "-"],
        stdin=subprocess.PIPE,
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        child.stdin.write(PIPE)
        child.stdin.flush()
        while not os.listdir(tmp_path) and child.poll() is None:
            time.sleep(0.01)
        child.send_signal(number)
        child.stdin.close()
    assert (child.returncode, os.listdir(tmp_path)) == (128 + number, [])


@pytest.mark.root
def test_another_users_file_needs_force(tmp_path, recording):
    os.chown(recording, 12345, -1)
    assert convert(recording, tmp_path / "trace") == 1
    assert convert(recording, tmp_path / "trace", "--force") == 0
