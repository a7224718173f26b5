"""Runs `refperf record` as a user would, and reads its files with the harness's own reader."""

import mmap
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from elftools.elf.elffile import ELFFile
from symbol_programs import build

from perfconform import perfdata
from perfconform.files.check import check_file
from perfconform.perfdata import RecordType

RECORD = [str(Path(sys.executable).with_name("refperf")), "record"]
SLOTS = ("net", "uts", "ipc", "pid", "user", "mnt", "cgroup")
TIMEOUT = 60

# What the code given to `parked` can use. Its threads are C threads that only sleep.
PRELUDE = """
import ctypes, mmap, os, sys, threading
libc = ctypes.CDLL(None, use_errno=True)
def thread(count=1):
    for _ in range(count):
        assert libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None) == 0
def map_code(fd, flags=mmap.MAP_PRIVATE):
    return mmap.mmap(fd, 4096, flags, mmap.PROT_READ | mmap.PROT_EXEC)
def map_file(path):
    fd = os.open(path, os.O_RDWR | os.O_CREAT)
    os.ftruncate(fd, 4096)
    return map_code(fd)
def step():
    print(flush=True)
    sys.stdin.readline() or os._exit(0)
"""


# 100 times over, `inner` touches a fresh page, writes `watched` and calls getpgid(77 or 78).
PAGES = range(0x70000000, 0x70000000 + 100 * mmap.PAGESIZE, mmap.PAGESIZE)
COUNTED = f"""
#include <sys/mman.h>
#include <unistd.h>
volatile long watched;
__attribute__((noinline)) void inner(char *page) {{ *page = 1; getpgid(77 + watched++ % 2); }}
__attribute__((noinline)) void outer(char *page) {{ inner(page); }}
int main(void) {{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    char *pages = mmap((void *){PAGES.start}, {PAGES.stop - PAGES.start}, 3, flags, -1, 0);
    for (int page = 0; page < 100; page++) outer(pages + page * {PAGES.step});
}}
"""


def counted_program(path, *flags):
    return build(path, COUNTED, "-no-pie", "-Wl,-z,now", *flags)


def in_pages(samples):
    return [sample for sample in samples if sample["addr"] in PAGES]


def address_of(symbol, program):
    with open(program, "rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        return table.get_symbol_by_name(symbol)[0]["st_value"]


def perf(*arguments, executable="perf"):
    result = subprocess.run([executable, *map(str, arguments)], capture_output=True, check=True)
    return result.stdout.decode(errors="replace")


def spin(seconds):
    code = f"import time\nwhile time.process_time() < {seconds}: sum(range(10000))"
    return ["--", sys.executable, "-S", "-c", code]


class Recording:
    """A file that has passed every file rule."""

    def __init__(self, path, process=None):
        self.path = path
        self.process = process
        assert [finding for each in check_file(path).verdicts for finding in each.findings] == []
        with perfdata.open(path) as recording:
            self.records = list(recording.records())
            self.mode = recording.mode
            self.events = recording.attributes
            self.features = {name: feature.value for name, feature in recording.features.items()}

    def of(self, kind, **fields):
        return [
            record
            for record in self.records
            if record.type == RecordType[kind] and all(record[k] == v for k, v in fields.items())
        ]

    def samples_of(self, event):
        return [r for r in self.of("SAMPLE") if r["identifier"] in self.events[event].ids]

    def synthesized(self, kind, **fields):
        return [record for record in self.of(kind, **fields) if record.time == 0]


def run(folder, *arguments, prefix=(), **keywords):
    command = [*prefix, *RECORD, *map(str, arguments)]
    keywords.setdefault("stdout", subprocess.PIPE)
    return subprocess.run(
        command, cwd=folder, stderr=subprocess.PIPE, text=True, timeout=TIMEOUT, **keywords
    )


def record(folder, *arguments, status=0, **keywords):
    process = run(folder, *arguments, **keywords)
    assert process.returncode == status, process.stderr
    return Recording(folder / "perf.data", process)


@contextmanager
def started(command, **keywords):
    with subprocess.Popen(list(map(str, command)), **keywords) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def parked(code, folder=None):
    """A process that has run `code` up to its first step(), or to its end."""
    command = [sys.executable, "-S", "-c", f"{PRELUDE}\n{code}\nstep()"]
    with started(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process


def advance(process):
    process.stdin.write(b"\n")
    process.stdin.flush()
    assert process.stdout.readline()


@contextmanager
def controlled(folder, *arguments):
    """A recorder past its synthesis, and a function that gives it a command."""
    (commands, tell), (hear, acks) = os.pipe(), os.pipe()
    command = [*RECORD, f"--control=fd:{commands},{acks}", *arguments]
    with started(command, cwd=folder, pass_fds=(commands, acks), stderr=subprocess.PIPE) as process:
        os.close(commands)
        os.close(acks)

        def send(text):
            os.write(tell, f"{text}\n".encode())
            assert os.read(hear, 5) == b"ack\n\0"

        try:
            send("ping")
            yield process, send
        finally:
            os.close(tell)
            os.close(hear)


def threads(pid):
    return sorted(map(int, os.listdir(f"/proc/{pid}/task")))


def slots(tid):
    links = (Path(f"/proc/{tid}/ns/{name}") for name in SLOTS)
    found = (link.stat() if link.exists() else None for link in links)
    return [{"dev": s.st_dev, "ino": s.st_ino} if s else {"dev": 0, "ino": 0} for s in found]
