import mmap
import os
import select
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from record_tools import (
    RECORD,
    TIMEOUT,
    Recording,
    advance,
    controlled,
    parked,
    record,
    slots,
    started,
    threads,
)
from symbol_programs import build

from refperf.elf_notes import build_id_in_file
from refperf.record import target

pytestmark = pytest.mark.root

KINDS = ("FORK", "NAMESPACES", "COMM")


def maps_of(recording, pid):
    return {r["filename"]: r for r in recording.synthesized("MMAP2", pid=pid)}


def build_id(path):
    with open(path, "rb") as file:
        note = next(ELFFile(file).get_section_by_name(".note.gnu.build-id").iter_notes())
    return bytes.fromhex(note["n_desc"])


def test_each_task_is_described_once(tmp_path):
    with parked("thread(2)") as process:
        pid = process.pid
        recording = record(tmp_path, "-a", "--namespaces", "true")
        tids = threads(pid)
    (workload,) = (r["tid"] for r in recording.synthesized("FORK", ppid=recorder_of(recording)))
    for kind in KINDS:
        counts = Counter(r["tid"] for r in recording.synthesized(kind))
        assert set(counts.values()) == {1}
        assert {1, workload, *tids} <= counts.keys()
    assert {r["tid"]: (r["ppid"], r["ptid"], r.misc) for r in recording.of("FORK", pid=pid)} == {
        tid: (os.getpid(), os.getpid(), 0x2000) if tid == pid else (pid, pid, 0x2000)
        for tid in tids
    }
    assert set(Counter(r["addr"] for r in recording.of("MMAP2", pid=pid)).values()) == {1}


def recorder_of(recording):
    forks = recording.synthesized("FORK", ppid=os.getpid())
    (pid,) = (r["pid"] for r in forks if recording.of("COMM", tid=r["tid"], comm=b"refperf"))
    return pid


def test_a_workload_alone_is_described_once(tmp_path):
    recording = record(tmp_path, "--namespaces", "true")
    assert [(r["comm"], r.time > 0) for r in recording.of("COMM")] == [
        (b"perf-exec", False),
        (b"true", True),
    ]
    assert [r["link_info"] for r in recording.of("NAMESPACES")] == [slots(os.getpid())]


def test_two_threads_share_one_leader(tmp_path):
    with parked("thread(3)") as process:
        leader, *others = sorted(threads(process.pid), key=lambda tid: tid != process.pid)
        recording = record(tmp_path, "-t", f"{others[0]},{others[1]}", "true")
    assert [r["tid"] for r in recording.of("COMM", pid=leader)] == [leader, *others[:2]]
    assert set(Counter(r["addr"] for r in recording.of("MMAP2")).values()) == {1}
    assert recording.of("FORK") == recording.of("NAMESPACES") == []


def test_names_are_kept_as_they_are(tmp_path):
    names = [
        b"a) S 7 (",
        b"",
        b"Tgid: 1",
        b"  x ",
        b"a\nb\n",
        b"a\\n",
        b"\xff",
        b"8 bytes!",
        b"f" * 15,
    ]
    code = f"""
thread({len(names) - 1})
for tid, name in zip(os.listdir("/proc/self/task"), {names}):
    os.write(os.open(f"/proc/self/task/{{tid}}/comm", os.O_WRONLY), name + b"\\0")
"""
    with parked(code) as process:
        recording = record(tmp_path, "-a", "true")
    assert [r["comm"] for r in recording.synthesized("COMM", pid=process.pid)] == names
    assert recording.of("FORK", tid=process.pid)[0]["ppid"] == os.getpid()


def test_a_thread_and_a_zombie_have_their_own_slots(tmp_path):
    code = """
done = threading.Event()
def apart():
    assert libc.unshare(0x4E020000) == 0  # net, ipc, uts, cgroup and mnt
    done.set()
    libc.pause()
threading.Thread(target=apart).start()
done.wait()
os.waitid(os.P_PID, os.fork() or os._exit(0), os.WEXITED | os.WNOWAIT)
"""
    with parked(code) as process:
        recording = record(tmp_path, "-a", "--namespaces", "true")
        expected = {r["tid"]: slots(r["tid"]) for r in recording.of("FORK", ppid=process.pid)}
        expected[process.pid] = slots(process.pid)
    assert len({str(each) for each in expected.values()}) == 3
    assert {t: recording.of("NAMESPACES", tid=t)[0]["link_info"] for t in expected} == expected


@pytest.mark.parametrize("attach", [False, True])
def test_an_exited_leader_keeps_its_maps(tmp_path, attach):
    code = """
kept = map_file("new\\nline")
def survive():
    while os.path.exists("/proc/self/ns/net"): pass
    step()
threading.Thread(target=survive).start()
libc.pthread_exit(None)
"""
    with parked(code, tmp_path) as process:
        recording = record(tmp_path, f"-p{process.pid}" if attach else "-a", "true")
    assert maps_of(recording, process.pid)[bytes(tmp_path / "new\nline")]["tid"] == process.pid


def test_maps_are_named_as_the_kernel_names_them(tmp_path):
    code = r"""
step()
kept = [map_file(name) for name in ("a b ", "new\nline", "not\\012one", "gone")]
kept += [map_code(-1), map_code(os.open("gone", os.O_RDONLY), mmap.MAP_SHARED)]
memory = ctypes.CDLL(None).memfd_create(b"m", 0)
os.ftruncate(memory, 4096)
kept.append(map_code(memory))
while len(os.getcwd()) < 3900:
    os.mkdir("d" * 100)
    os.chdir("d" * 100)
kept += [map_file("f" * (size - len(os.getcwd()) - 1)) for size in (4087, 4088)]
"""
    with parked(code, tmp_path) as process:
        with controlled(tmp_path, f"-p{process.pid}", "-o", "live.data") as (recorder, send):
            advance(process)
            send("stop")
            recorder.wait(TIMEOUT)
        scanned = record(tmp_path, f"-p{process.pid}", "true")
    live = [r for r in Recording(tmp_path / "live.data").of("MMAP2") if r.time]
    assert len(live) == 9
    assert [r["filename"] == b"//toolong" for r in live[-2:]] == [False, True]
    for wanted in live:
        (found,) = scanned.of("MMAP2", addr=wanted["addr"])
        fields = ["filename", "len", "prot", "flags"]
        if wanted["ino"]:
            fields += ["pgoff", "maj", "min", "ino"]
        assert [found.misc, *map(found.__getitem__, fields)] == [
            wanted.misc,
            *map(wanted.__getitem__, fields),
        ]


def test_data_maps_come_only_with_d(tmp_path):
    code = """
fd = ctypes.CDLL(None).memfd_create(b"huge", 4)  # MFD_HUGETLB
libc.mmap(None, ctypes.c_size_t(2 << 20), mmap.PROT_READ, mmap.MAP_SHARED | 0x4000, fd, None)
deleted = map_file("gone")
os.unlink("gone")
"""
    with parked(code, tmp_path) as process:
        code_only = maps_of(record(tmp_path, f"-p{process.pid}", "true"), process.pid)
        with_data = maps_of(record(tmp_path, "-d", f"-p{process.pid}", "true"), process.pid)
    assert {r.misc for r in code_only.values()} == {2}
    assert {b"[vdso]", bytes(tmp_path / "gone (deleted)")} <= code_only.keys()
    assert (with_data[b"[stack]"].misc, with_data[b"[stack]"]["prot"]) == (0x2002, 3)
    huge = {name: r["flags"] for name, r in with_data.items() if r["flags"] & 0x40000}
    assert huge == {b"/memfd:huge (deleted)": 0x40000 | mmap.MAP_SHARED}


def test_a_timeout_is_flagged_and_warned_of(tmp_path):
    with parked("") as process:
        recording = record(tmp_path, f"-p{process.pid}", "--proc-map-timeout", "0", "true")
    assert [r.misc for r in recording.of("MMAP2")] == [0x1002]
    assert "--proc-map-timeout" in recording.process.stderr


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [("no", []), ("task", ["FORK", "COMM"]), ("mmap", ["FORK", "COMM", "MMAP2"])],
)
def test_synth_chooses_the_records(tmp_path, kinds, expected):
    recording = record(tmp_path, "-a", "--synth", kinds, "true")
    found = [k for k in ("FORK", "COMM", "MMAP2") if recording.synthesized(k, pid=os.getpid())]
    assert found == expected
    assert recording.synthesized("COMM", comm=b"perf-exec")


def test_any_number_of_workers_gives_the_same_records(tmp_path):
    with parked("thread(300)") as large, parked("thread(3)") as small:
        found = []
        for workers in (1, 2, 7):
            flags = ["-a", "--namespaces", f"--num-thread-synthesize={workers}", "true"]
            records = record(tmp_path, *flags).records
            ours = (r for r in records if r.time == 0 and r["pid"] in (large.pid, small.pid))
            found.append([bytes(r.raw) for r in ours])
    assert len(found[0]) > 3 * 305
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("workers", [1, 2])
def test_tasks_that_come_and_go_in_mid_scan(tmp_path, workers):
    code = """
thread(3000)
leave = threading.Event()
victim = threading.Thread(target=leave.wait)
victim.start()
thread(20)
step()
leave.set()
while os.path.exists(f"/proc/self/task/{victim.native_id}"): victim.join()
thread()
"""
    flags = ["-a", "--namespaces", f"--num-thread-synthesize={workers}", "-o", "-", "true"]
    with parked(code) as process:
        before = set(threads(process.pid))
        with started([*RECORD, *flags], stdout=subprocess.PIPE, bufsize=0) as recorder:
            stream = b""
            while process.pid.to_bytes(4, "little") * 2 not in stream:
                assert select.select([recorder.stdout], [], [], TIMEOUT)[0]
                stream += recorder.stdout.read(4096)
            advance(process)
            (tmp_path / "perf.data").write_bytes(stream + recorder.stdout.readall())
        after = set(threads(process.pid))
    recording = Recording(tmp_path / "perf.data")
    assert sorted(r["tid"] for r in recording.synthesized("COMM", pid=process.pid)) == sorted(
        before & after
    )
    assert {r["tid"] for r in recording.of("FORK", pid=process.pid) if r.time} == after - before
    assert len(before - after) == len(after - before) == 1


def test_a_listing_that_skipped_a_thread_is_repeated(monkeypatch):
    listings = iter([["5", "6", "8"], ["5", "7", "8"], ["5", "7", "8"]])
    monkeypatch.setattr(target.os, "listdir", lambda _: next(listings))
    assert target.list_threads(5) == [5, 6, 8, 7]


def test_build_ids_come_from_the_mapped_file_not_its_namesake(tmp_path):
    outside, inside = shutil.which("true"), shutil.which("cat")
    path = shutil.copy(outside, tmp_path / "cat")
    script = f"mount --bind {inside} {path} && exec {path}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(["unshare", "-m", "sh", "-c", script], **pipes) as process:
        advance(process)
        table = record(tmp_path, f"-p{process.pid}", "true").features["build_id"]
        in_maps = record(tmp_path, "--buildid-mmap", f"-p{process.pid}", "true")
    assert [e["build_id"] for e in table if e["filename"] == bytes(path)] == [build_id(inside)]
    assert maps_of(in_maps, process.pid)[bytes(path)]["build_id"] == build_id(inside)


def test_build_ids_outlive_their_processes(tmp_path):
    outside, inside = shutil.which("true"), shutil.which("echo")
    path = shutil.copy(outside, tmp_path / "echo")
    script = f"mount --bind {inside} {path}; echo; read _; {outside}; {path} -n; echo; read _"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(["unshare", "-m", "sh", "-c", script], **pipes) as sh:
        sh.stdout.readline()
        with controlled(tmp_path, f"-p{sh.pid}") as (recorder, send):
            recorder.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
            advance(sh)
            recorder.send_signal(signal.SIGCONT)
            send("stop")
            assert recorder.wait(TIMEOUT) == 0
    table = Recording(tmp_path / "perf.data").features["build_id"]
    found = {entry["filename"]: entry["build_id"] for entry in table}
    assert found[bytes(path)] == build_id(inside)
    assert found[os.fsencode(os.path.realpath(outside))] == build_id(outside)


def test_a_short_build_id_keeps_its_size(tmp_path):
    program = build(tmp_path / "short", "int main() {}", "-Wl,--build-id=0x0123456789abcd00")
    table = record(tmp_path, "--buildid-all", program).features["build_id"]
    found = {entry["filename"]: entry["build_id"] for entry in table}
    assert found[bytes(program)] == bytes.fromhex("0123456789abcd00")


def test_a_cut_elf_file_has_its_build_id_or_none(tmp_path):
    whole = Path(shutil.which("true")).read_bytes()
    found = set()
    with open(tmp_path / "cut", "w+b", buffering=0) as file:
        file.write(whole)
        for size in range(2048, -1, -1):
            file.truncate(size)
            found.add(build_id_in_file(file.fileno()))
    assert found == {build_id(shutil.which("true")), b""}


def test_the_kernels_map_matches_kallsyms(tmp_path):
    lines = (line.split() for line in Path("/proc/kallsyms").read_text().splitlines())
    text = {name: int(at, 16) for at, _, name, *_ in lines if name in ("_text", "_etext")}
    kernel = record(tmp_path, "true").of("MMAP")[0]
    assert (kernel["pid"], kernel.misc, kernel["filename"]) == (-1, 1, b"[kernel.kallsyms]_text")
    assert kernel["addr"] == kernel["pgoff"] == text["_text"] == text["_etext"] - kernel["len"]
    assert record(tmp_path, "-e", "cpu-clock:u", "true").of("MMAP") == []


def test_guests_are_described_from_their_mounted_files(tmp_path):
    files = {
        "77/proc/kallsyms": "0 A percpu\nffff1000 T _stext\nffff9000 T _etext\n",
        "77/proc/modules": "a_b 8192 0 - Live 0xffffa000 (O)\nodd\nc 4096 1 a_b, Live 0xffffb000\n",
        "77/proc/version": "Linux version 9.9 (x)\n",
        "77/lib/modules/9.9/modules.dep": "kernel/a-b.ko.xz: kernel/z.ko\n",
        "77/proc/5/maps": "1000-3000 r-xp 00002000 08:01 42   /bin/x\n3000-4000 rw-p 0 0:0 0\n",
        "78/proc/kallsyms": "00000000 T _text\n00000000 T _etext\n",
        "78/proc/modules": "c 4096 1 - Live 0x00000000\n",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    recording = record(tmp_path, "--guestmount", ".", "-e", "cpu-clock:u", "true")
    maps = recording.of("MMAP") + recording.synthesized("MMAP2")
    assert [(r["pid"], r.misc, r["addr"], r["len"], r["filename"]) for r in maps] == [
        (77, 4, 0xFFFFA000, 0x1000, bytes(tmp_path / "77/lib/modules/9.9/kernel/a-b.ko.xz")),
        (77, 4, 0xFFFFB000, 0x1000, b"[c]"),
        (77, 4, 0xFFFF1000, 0x8000, b"[guest.kernel.kallsyms.77]_stext"),
        (77, 5, 0x1000, 0x2000, b"/bin/x"),
    ]
    assert "78/proc/kallsyms gives no kernel addresses" in recording.process.stderr
