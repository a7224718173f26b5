"""Small C programs for the tests of symbols, reports and top."""

import os
import subprocess
from pathlib import Path

from refperf.symbols.model import Inode, Mapping, Process, Task

# It says "ready" and spins, three parts in HOT to one in COOL: for ever, or for argv[1] rounds.
SPINNER = r"""
#include <stdlib.h>
#include <unistd.h>
__attribute__((noinline)) void HOT(void) { for (volatile int i = 0; i < 3000000; i++); }
__attribute__((noinline)) static void COOL(void) { for (volatile int i = 0; i < 1000000; i++); }
int main(int argc, char **argv) {
    if (write(1, "ready\n", 6) != 6) return 1;
    for (int round = 0; argc < 2 || round < atoi(argv[1]); round++) { HOT(); COOL(); }
    return 0;
}
"""

# It copies a counting loop to anonymous memory, names it in its perf map, and runs it.
JIT = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
__attribute__((noinline, section("model"))) void loop(void) {
    for (volatile int i = 0; i < 4000000; i++);
}
extern char __start_model[], __stop_model[];
int main(int argc, char **argv) {
    char path[64], *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, __start_model, __stop_model - __start_model);
    __builtin___clear_cache(code, code + 4096);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 1000 Jit::compiled method\n", (unsigned long)code);
    fclose(map);
    if (write(1, "ready\n", 6) != 6) return 1;
    for (int round = 0; argc < 2 || round < atoi(argv[1]); round++) ((void (*)(void))code)();
    return 0;
}
"""


def build(path: Path, source: str, *flags: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["gcc", "-O1", "-fno-omit-frame-pointer", "-fno-stack-protector", "-Wl,--build-id"]
    subprocess.run([*command, "-xc", "-", "-o", path, *flags], input=source.encode(), check=True)
    return path


def spinner(path: Path, name: str, *flags: str) -> Path:
    """Its functions are NAME_hot and NAME_cool, at the same offsets whatever the name."""
    # The linker leaves symbol names out of the build id, so the name goes in the data too.
    source = f'{SPINNER}char name[32] = "{name}";'
    return build(path, source, f"-DHOT={name}_hot", f"-DCOOL={name}_cool", *flags)


def file_offset(binary: Path, symbol: str) -> int:
    """According to binutils."""
    listing = subprocess.check_output(
        ["objdump", "-F", f"--disassemble={symbol}", binary], text=True
    )
    return int(listing.split(f"<{symbol}> (File Offset: ")[1].split(")")[0], 16)


def inode_of(path: Path) -> Inode:
    status = path.stat()
    return Inode(status.st_dev, status.st_ino)


def task_with(mapping: Mapping, pid: int = 1 << 23, mount_namespace: int | None = None) -> Task:
    """By default, a task that is not running: no pid is that large."""
    process = Process(pid)
    process.mappings.add(mapping.start, mapping.end, mapping)
    return Task(pid, process, b"task", mount_namespace)


def whole_file(path: Path, **identity) -> Mapping:
    return Mapping(0x10000000, 0x20000000, 0, os.fsencode(path), **identity)
