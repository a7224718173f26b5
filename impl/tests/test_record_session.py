import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from record_tools import (
    RECORD,
    TIMEOUT,
    Recording,
    advance,
    controlled,
    parked,
    perf,
    record,
    run,
    spin,
    started,
)

from perfconform.perfdata import SampleType

pytestmark = pytest.mark.root

BUSY_STEPS = "while True:\n    step()\n    sum(range(5_000_000))"
# Root without capabilities is an ordinary user to perf events, and can still read this Python.
POWERLESS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
PARANOIA = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize(
    "flags", ["-g", "-a --namespaces -z", "-d --buildid-mmap -e cpu-clock,sched:sched_process_exec"]
)
def test_perf_reads_every_sample_and_resolves_symbols(tmp_path, flags, pipe):
    path = tmp_path / "perf.data"
    with open(path if pipe else os.devnull, "wb") as stdout:
        output = ["-o", "-" if pipe else path]
        recording = record(tmp_path, *flags.split(), *output, *spin(0.2), stdout=stdout)
    assert recording.mode == ("pipe" if pipe else "file")
    lines = perf("script", "-i", path, "-G", "-F", "event,ip,sym,dso").splitlines()
    assert len(lines) == len(recording.of("SAMPLE")) > 0
    assert any("Py" in line for line in lines)
    assert re.search(
        rf"\[ perf record: Captured and wrote \d\.\d+ MB \S+ \({len(lines)} samples\)",
        recording.process.stderr,
    )
    assert bool(recording.of("COMPRESSED")) == ("-z" in flags)


def test_tracepoints_carry_their_formats(tmp_path):
    recording = record(tmp_path, "-e", "sched:sched_process_ex*", "/bin/true")
    names = [b"sched:sched_process_exec", b"sched:sched_process_exit"]
    assert [event.name for event in recording.events] == names
    assert "filename=/bin/true" in perf("script", "-i", recording.path)
    assert len(recording.of("COMM", comm=b"true")) == 1


def test_flags_shape_the_events(tmp_path):
    flags = ["-e", "faults:u,task-clock:k", "-c", "50000", "--sample-cpu", "-dgB", "true"]
    recording = record(tmp_path, *flags)
    fields = ("config", "exclude_user", "exclude_kernel", "freq", "sample_period", "mmap_data")
    assert [[event[field] for field in fields] for event in recording.events] == [
        [2, 0, 1, 0, 50000, 1],
        [1, 1, 0, 0, 50000, 0],
    ]
    names = {bit.name for bit in SampleType(recording.events[0]["sample_type"])}
    assert names == {"IDENTIFIER", "IP", "TID", "TIME", "ADDR", "CPU", "CALLCHAIN", "DATA_SRC"}
    assert "build_id" not in recording.features


def test_c_samples_one_cpu_and_tracks_all(tmp_path):
    cpus = sorted(os.sched_getaffinity(0))
    pinned = ["taskset", "-c", cpus[-1], "sleep", "0.1"]
    recording = record(tmp_path, "-C", cpus[0], "-e", "cpu-clock", *pinned)
    assert {r["cpu"] for r in recording.of("SAMPLE")} == {cpus[0]}
    assert cpus[-1] in {r.sample_id["cpu"] for r in recording.of("COMM", comm=b"sleep")}


def test_the_features_describe_this_machine(tmp_path):
    recording = record(tmp_path, *spin(0.1))
    features, machine = recording.features, os.uname()
    assert (features["hostname"], features["osrelease"], features["arch"]) == tuple(
        map(os.fsencode, (machine.nodename, machine.release, machine.machine))
    )
    assert features["nrcpus"]["nr_cpus_online"] == os.cpu_count()
    times = [r.time for r in recording.of("SAMPLE")]
    assert list(features["sample_time"].values()) == [min(times), max(times)]
    assert features["build_id"][0]["filename"] == b"[kernel.kallsyms]"


def test_the_file_is_private_and_the_previous_one_is_kept(tmp_path):
    (tmp_path / "perf.data").write_text("earlier")
    recording = record(tmp_path, "-q", "true", umask=0)
    assert recording.path.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "perf.data.old").read_text() == "earlier"
    assert recording.process.stderr == ""


def test_a_link_to_an_open_file_is_never_renamed(tmp_path):
    (tmp_path / "stdout").symlink_to("/proc/self/fd/1")
    (tmp_path / "log").write_text("earlier")
    with open(tmp_path / "log", "a") as log:
        result = run(tmp_path, "-o", "stdout", "true", stdout=log)
    assert result.returncode == 1
    assert "stdout stands for an open file" in result.stderr
    assert sorted(os.listdir(tmp_path)) == ["log", "stdout"]
    assert (tmp_path / "log").read_text() == "earlier"


@pytest.mark.parametrize("name", ["/dev/fd/1", "/proc/self/fd/1"])
def test_the_workload_stays_out_of_standard_output_under_any_name(tmp_path, name):
    command = [*RECORD, "-qo", name, "echo", "hello"]
    result = subprocess.run(command, capture_output=True, timeout=TIMEOUT, check=True)
    (tmp_path / "perf.data").write_bytes(result.stdout)
    assert Recording(tmp_path / "perf.data").of("COMM", comm=b"echo")
    assert result.stderr == b"hello\n"


def test_a_workload_may_share_the_null_device(tmp_path):
    result = run(tmp_path, "-qo", os.devnull, "echo", "hello", stdout=subprocess.DEVNULL)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_fifo_gets_pipe_mode(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with started([*RECORD, "-qo", tmp_path / "fifo", "true"]) as recorder:
        (tmp_path / "perf.data").write_bytes((tmp_path / "fifo").read_bytes())
        assert recorder.wait(TIMEOUT) == 0
    assert Recording(tmp_path / "perf.data").mode == "pipe"


def test_a_signal_ends_the_wait_for_a_fifos_reader(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with started([*RECORD, "-o", tmp_path / "fifo", "true"]) as recorder:
        doing = Path(f"/proc/{recorder.pid}/wchan")
        deadline = time.monotonic() + TIMEOUT
        while doing.read_text() not in ("wait_for_partner", "fifo_open"):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        recorder.terminate()
        assert recorder.wait(TIMEOUT) == -signal.SIGTERM


@pytest.mark.parametrize(("script", "status"), [("exit 42", 42), ("kill -PIPE $$", 141)])
def test_the_workloads_status_is_passed_on(tmp_path, script, status):
    assert record(tmp_path, "sh", "-c", script, status=status).of("EXIT")


def test_the_workload_gets_the_users_environment_and_stays_out_of_the_pipe(tmp_path):
    with open(tmp_path / "perf.data", "wb") as stdout:
        recording = record(tmp_path, "-qo-", "env", env={"A": "b"}, stdout=stdout)
    assert recording.process.stderr == "A=b\n"


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), ("/dev/null", "denied")])
def test_a_workload_that_cannot_start(tmp_path, name, cause):
    stderr = record(tmp_path, name, status=1).process.stderr
    assert f"cannot start the workload {name!r}" in stderr
    assert cause in stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_file_and_ends_the_workload(tmp_path, number):
    with controlled(tmp_path, "sleep", "1000") as (recorder, _):
        recorder.send_signal(number)
        assert recorder.wait(TIMEOUT) == -number
    recording = Recording(tmp_path / "perf.data")
    assert "event_desc" in recording.features
    assert not Path(f"/proc/{recording.of('COMM')[0]['pid']}").exists()


def test_a_signal_in_mid_scan_finishes_the_scan_and_starts_nothing(tmp_path):
    command = [*RECORD, "-a", "--namespaces", "-o", "-", "touch", tmp_path / "ran"]
    with (
        parked("thread(1000)") as process,
        started(command, stdout=subprocess.PIPE, bufsize=0) as recorder,
    ):
        first = recorder.stdout.read(1)
        recorder.terminate()
        (tmp_path / "perf.data").write_bytes(first + recorder.stdout.readall())
    assert len(Recording(tmp_path / "perf.data").of("COMM", pid=process.pid)) == 1001
    assert not (tmp_path / "ran").exists()


def test_a_killed_recorder_leaves_its_samples_readable(tmp_path):
    with parked(BUSY_STEPS) as process, controlled(tmp_path, f"-p{process.pid}") as (_, send):
        advance(process)
        send("ping")
    assert "cpu-clock" in perf("script", "-i", tmp_path / "perf.data")


def test_recording_ends_with_the_last_attached_task(tmp_path):
    with parked("") as process, controlled(tmp_path, f"-p{process.pid}") as (recorder, _):
        process.stdin.close()
        assert recorder.wait(TIMEOUT) == 0
    assert Recording(tmp_path / "perf.data").of("EXIT", tid=process.pid)


def test_control_switches_sampling_while_tracking_goes_on(tmp_path):
    code = """
import itertools
for phase in itertools.count():
    step()
    libc.prctl(15, b"phase %d" % phase)
    sum(range(5_000_000))
"""
    with parked(code) as process, controlled(tmp_path, "-D-1", f"-p{process.pid}") as (child, send):
        for command in ("enable", "disable", "stop"):
            advance(process)
            send(command)
        assert child.wait(TIMEOUT) == 0
    recording = Recording(tmp_path / "perf.data")
    _, first, second, third = recording.of("COMM")
    times = [r.time for r in recording.of("SAMPLE")]
    assert any(second.time < time < third.time for time in times)
    assert first.time < min(times) and max(times) < third.time


def test_control_through_fifos(tmp_path):
    os.mkfifo(tmp_path / "ctl")
    os.mkfifo(tmp_path / "ack")
    script = "echo enable > ctl; head -c 5 ack; echo stop > ctl; exec sleep 1000"
    recording = record(tmp_path, "--control", "fifo:ctl,ack", "-D", "-1", "sh", "-c", script)
    assert recording.process.stdout == "ack\n\0"


def test_lost_records_are_reported(tmp_path):
    with (
        parked(BUSY_STEPS) as process,
        controlled(tmp_path, "-m1", "-gF10000", f"-p{process.pid}") as (recorder, send),
    ):
        recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
        os.sched_setaffinity(process.pid, [min(os.sched_getaffinity(0))])
        advance(process)
        recorder.send_signal(signal.SIGCONT)
        send("ping")
        advance(process)
        send("stop")
        stderr = recorder.communicate(timeout=TIMEOUT)[1].decode()
    recording = Recording(tmp_path / "perf.data")
    lost = [sum(r["lost"] for r in recording.of(kind)) for kind in ("LOST", "LOST_SAMPLES")]
    assert lost[0] > 0
    assert f"lost {max(lost)} records" in stderr


@pytest.mark.parametrize("flags", [[], ["-z"], ["-e", "cpu-clock,sched:sched_switch"]], ids=str)
def test_a_full_disk_leaves_a_readable_file(tmp_path, flags):
    script = 'mount -t tmpfs -o size=64k none small && cd small && "$@"; s=$?; cp * ..; exit $s'
    (tmp_path / "small").mkdir()
    prefix = ["unshare", "-m", "sh", "-c", script, "sh"]
    recording = record(tmp_path, *flags, "-gF10000", *spin(50), prefix=prefix, status=1)
    assert "No space left on device" in recording.process.stderr
    assert recording.path.stat().st_size > 32 << 10
    lines = perf("script", "-i", recording.path, "-G", "-F", "event").splitlines()
    assert len(lines) == len(recording.of("SAMPLE")) > 100


def test_a_file_size_limit_costs_only_the_last_records(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30001, 30001))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    recording = record(tmp_path, *spin(50), status=1, preexec_fn=limit, env=environment)
    assert 29800 < recording.path.stat().st_size <= 30001
    assert "event_desc" in recording.features


def test_a_pipe_that_closes_ends_the_recording():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with started([*RECORD, "-o", "-", *spin(1000)], **pipes) as recorder:
        recorder.stdout.read(16)
        recorder.stdout.close()
        assert recorder.stderr.read() == b"refperf: cannot write to standard output: Broken pipe\n"
        assert recorder.wait(TIMEOUT) == 1


class TestWithoutPrivileges:
    """What is allowed depends on the host's perf_event_paranoid, which a test may not set."""

    def refusal(self, folder, *arguments):
        result = run(folder, *arguments, "true", prefix=POWERLESS)
        assert (result.returncode, list(folder.iterdir())) == (1, [])
        return result.stderr

    @pytest.mark.parametrize("flags", [[], ["-g"]], ids=["flat", "call-graph"])
    def test_sampling_falls_back_to_user_space_where_it_must(self, flags, tmp_path):
        # Above 2, some distributions' kernels allow nothing. The others take it for 2.
        probe = [*POWERLESS, "perf", "stat", "-e", "cpu-clock:u", "true"]
        if PARANOIA > 2 and subprocess.run(probe, capture_output=True).returncode:
            cause = f"perf_event_paranoid is {PARANOIA}, and recording your own tasks needs 2"
            assert cause in self.refusal(tmp_path, "-e", "cpu-clock")
            return
        name, modes = (b"cpu-clock:u", [{2}]) if PARANOIA > 1 else (b"cpu-clock", [{2}, {1, 2}])
        recording = record(tmp_path, "-e", "cpu-clock", *flags, *spin(0.1), prefix=POWERLESS)
        assert [event.name for event in recording.events] == [name]
        assert {r.misc & 7 for r in recording.of("SAMPLE")} in modes

    @pytest.mark.parametrize(
        ("flags", "what", "most"),
        [
            (["-a"], "recording whole CPUs (-a, -C)", 0),
            (["-e", "cpu-clock:k"], "sampling the kernel", 1),
            (["--phys-data"], "--phys-data", 1),
        ],
    )
    def test_the_sysctl_allows_it_or_is_the_one_cause(self, tmp_path, flags, what, most):
        if most >= PARANOIA:
            assert record(tmp_path, *flags, "true", prefix=POWERLESS).events
        else:
            said = self.refusal(tmp_path, *flags)
            assert f"perf_event_paranoid is {PARANOIA}, and {what} needs {most}" in said
            assert "Also" not in said

    @pytest.mark.parametrize(
        ("flags", "cause"),
        [
            (["--namespaces"], "--namespaces needs CAP_PERFMON"),
            (["-p", "1"], "is another user's, or may not be traced"),
        ],
    )
    def test_a_refusal_at_any_sysctl_names_its_cause(self, tmp_path, flags, cause):
        said = self.refusal(tmp_path, *flags)
        assert cause in said
        assert ("Also" in said) == (PARANOIA > 2)


def test_a_pid_namespace_needs_its_own_proc(tmp_path):
    unshare = ["unshare", "--pid", "--fork"]
    assert "--mount-proc" in run(tmp_path, "-a", "true", prefix=unshare).stderr
    recording = record(tmp_path, "-a", "true", prefix=[*unshare, "--mount-proc"])
    assert [(r["pid"], r["ppid"]) for r in recording.synthesized("FORK")] == [(1, 0), (2, 1)]


@pytest.mark.parametrize("errors", [subprocess.PIPE, subprocess.STDOUT])
def test_a_signal_ends_it_though_the_reader_of_its_pipe_has_stalled(errors, tmp_path):
    os.mkfifo(faulted := tmp_path / "faulted")
    # With a stack each, the shell's page faults are more than a pipe holds.
    flags = ["-o", "-", "-e", "page-faults:u", "-c", "1", "--call-graph", "dwarf"]
    command = [*RECORD, *flags, "--", "sh", "-c", f"echo >{faulted}; exec sleep 600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as recorder:
        try:
            faulted.read_text()
            recorder.terminate()
            assert recorder.wait(TIMEOUT) == -signal.SIGTERM
            assert not recorder.stderr or b"has stalled" in recorder.stderr.read()
        finally:
            recorder.kill()
