"""What refperf makes of compressed files, of those that lack a part, and of older layouts."""

import bz2
import gzip
import lzma
import subprocess
import sys

import pytest
import zstandard
from convert_tools import builder, convert, converted, raw, read_trace, tracepoint
from perfdata_builder import SLEEP, event, patched

from refperf.cli import main
from refperf.reader import Recording, packed

PACKERS = {
    "gzip": gzip.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "bzip2": bz2.compress,
    "zstd": zstandard.ZstdCompressor(write_checksum=True).compress,
}
b = builder(build_id=[SLEEP], hostname="box", cmdline=["perf", "record"])
SAMPLES = [b.sample(time) for time in range(1, 6)]
FILE = b.file(SAMPLES)


@pytest.fixture
def run(tmp_path, capsys):
    """A command's exit status, output and messages, on a file with these bytes."""

    def run(data, *command):
        (tmp_path / "perf.data").write_bytes(data)
        status = main([*command, str(tmp_path / "perf.data")])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("method", PACKERS)
def test_a_compressed_file_is_read_as_the_plain_one(run, method):
    pack = PACKERS[method]
    assert run(pack(FILE[:99]) + pack(FILE[99:]), "dump") == run(FILE, "dump")


def test_a_compressed_stream_is_read_from_standard_input():
    command = [sys.executable, "-m", "refperf", "report", "-i", "-"]
    done = subprocess.run(command, input=gzip.compress(b.pipe(SAMPLES)), capture_output=True)
    assert b"Samples: 5 " in done.stdout


@pytest.mark.parametrize("method", PACKERS)
def test_a_cut_compressed_file_gets_a_warning_and_a_corrupt_one_an_error(run, method):
    data = PACKERS[method](FILE)
    status, out, err = run(data[:-1], "report", "-i")
    assert status == 0 and "Samples: 5 " in out and f"the {method} file is cut short" in err
    assert run(data[:-1], "dump")[0] == 1
    status, out, err = run(patched(data, len(data) - 3, bytes([data[-3] ^ 0xFF])), "report", "-i")
    assert (status, out) == (1, "") and f"the {method} file is corrupt" in err


@pytest.mark.parametrize("method", PACKERS)
def test_a_compressed_file_stops_at_the_limit(run, method, monkeypatch):
    monkeypatch.setattr(packed, "ALWAYS_ALLOWED", 10_000)
    monkeypatch.setattr(packed, "MAX_RATIO", 2)
    status, _, err = run(PACKERS[method](FILE + bytes(50_000)), "report", "-i")
    assert status == 1 and "decompression limit" in err


@pytest.mark.parametrize(
    ("data", "samples", "cause"),
    [
        (FILE[:-100], 5, "the CMDLINE feature"),
        (FILE[: FILE.index(SAMPLES[-1]) + len(SAMPLES[-1]) + 20], 5, "the feature table"),
        (FILE[: FILE.index(SAMPLES[3]) + 20], 3, "the data section"),
        (b.file(SAMPLES, overwrite={"feature.build_id.1.size": 0}), 5, "the BUILD_ID feature"),
        (b.pipe(SAMPLES, features={"hostname": b.pack("I", 99)}), 5, "the HOSTNAME feature"),
        (b.file(SAMPLES, overwrite={"table.hostname.offset": 104}), 5, "so it is left out"),
        (b.pipe([*SAMPLES[:2], b"hello\n", *SAMPLES[2:], b"bye\n"]), 5, "text among the records"),
        (b"a warning\n" + b.pipe(SAMPLES), 5, "text before the header"),
        (gzip.compress(b"a warning\n" * 9 + b.pipe(SAMPLES)), 5, "text before the header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_left_is_shown_and_converted_with_a_warning(run, tmp_path, data, samples, cause):
    status, out, err = run(data, "report", "-i")
    assert status == 0 and f"Samples: {samples} " in out and cause in err
    status, _, err = run(data, "data", "convert", "--to-ctf", str(tmp_path / "trace"), "-i")
    assert status == 0 and len(read_trace(tmp_path / "trace")) == samples and cause in err
    assert run(data, "dump")[:2] == (1, "")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("text", ["\n", "ok\n", "done\n", "1234567", "\x1b[1mgrüße\t\r\n" * 9])
def test_text_before_any_record_of_a_pipe_is_passed_over(run, order, text):
    b = builder(order=order)
    records = [b.comm(), b.mmap2(), b.sample(1), b.round(), b.sample(2)]
    mixed = b.pipe([part for record in records for part in (text.encode(), record)])
    status, out, err = run(mixed, "report", "--stats", "-i")
    assert (status, out) == run(b.pipe(records), "report", "--stats", "-i")[:2]
    assert "text among the records" in err


def test_a_second_stream_is_not_taken_for_text(run):
    status, out, err = run(b.pipe(SAMPLES) + b"done\n" + b.pipe(SAMPLES), "report", "-i")
    assert status == 1 and "Samples: 5 " in out and "a second recording starts here" in err


def test_an_aux_trace_is_not_left_out_in_silence(run, tmp_path, capsys):
    assert "AUX" not in run(FILE, "report", "-i")[2]
    data = b.file([*SAMPLES, b.auxtrace(bytes(64)), b.auxtrace(bytes(8))])
    assert "72 bytes of AUX trace" in run(data, "report", "-i")[2]
    assert convert(tmp_path / "perf.data", tmp_path / "trace") == 0
    assert "72 bytes of AUX trace" in capsys.readouterr().err


@pytest.mark.parametrize("order", "<>")
def test_version_1_is_converted(tmp_path, order):
    b = builder(order=order)
    data = b.file([b.sample(1)])
    assert converted(tmp_path, b"PERFFILE" + data[8:]) == converted(tmp_path, data)


def test_the_first_layout_of_mmap2_is_read(run, tmp_path):
    record = b.mmap2("/bin/ab")
    data = b.file([b.frame(10, record[8:64] + record[72:], misc=2)])
    assert converted(tmp_path, data, "--all") == converted(tmp_path, b.file([record]), "--all")
    assert " /bin/ab" in run(data, "report", "-D", "-i")[1]


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_a_whole_group_has_branch_counters_if_one_member_asks(tmp_path, mode):
    plain = event("IDENTIFIER BRANCH_STACK WEIGHT", ids=[11])
    counting = plain | {"ids": [12], "branch_sample_type": ["COUNTERS"]}
    b = builder(plain, counting, group_desc=[{"name": "{g}", "leader": 0, "members": 2}])
    branches = {"branches": [{"from": 1, "to": 2}], "branch_counters": [3]}
    (line,) = converted(
        tmp_path, getattr(b, mode)([b.sample(event=1, id=11, weight=777, **branches)])
    )
    assert "perf_weight = 777" in line
    recording = Recording(tmp_path / "perf.data")
    *_, sample = recording.records()
    assert recording.decoder.decode(sample)["weight"] == 777


@pytest.mark.parametrize("names", ["__a _a a", "a _a __a", "_int __int int"])
def test_fields_whose_names_differ_only_in_underscores_stay_apart(tmp_path, names):
    b = tracepoint(*((f"int {name}", 4 * at, 4, 1) for at, name in enumerate(names.split())))
    (line,) = converted(tmp_path, b.file([b.sample(1, raw=raw(b.pack("3i", 51, 52, 53)))]))
    assert all(f" = {value}" in line for value in (51, 52, 53))
