"""The real recordings, made in one boot for each kernel.

Each perf of the catalog records on each kernel of it. In a guest of another architecture, its own
perf does.
"""

import json
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import perfconform_images as images
from perfconform.common.errors import HarnessError
from perfconform.readers.builder.store import Built
from perfconform.readers.builder.transcribe import transcribe
from perfconform.targets.vm import userland
from perfconform.targets.vm.machine import run_in_vm

PREFIX = "real-"
BOOT_AND_RECORD_SECONDS = 280

COMMON = "--no-bpf-event --no-buildid-cache"
CLOCK = "cpu-clock/period=5000000/"
ROTATED = {
    "callchains": f"-e {CLOCK} -g --buildid-all",
    "system-wide": f"-e {CLOCK} -B -a --namespaces --all-cgroups --switch-events",
    "pipe": f"-e {CLOCK} -e sched:sched_process_exec -B",
    "compressed": f"-e {CLOCK} -B -g -z",
}
"""A perf makes one of these on each kernel, and another on the next."""
ON_OWN_KERNEL = {
    "dwarf": f"-e {CLOCK} -B --call-graph dwarf,128 --intr-regs{{registers}}",
    "group": f"-e {{{CLOCK},page-faults}}:S -B --data --weight --phys-data --sample-cpu",
    "directory": f"-e {CLOCK} -B --threads",
}
REGISTERS = {"amd64": "=ax,ip", "arm64": "=x0,pc", "s390x": ""}
"""perf has no names for s390x's, and without any it takes all."""
BEYOND = {"5.10": ("compressed", "directory")}
"""Debian built perf 5.10 without zstd, and --threads came later."""
IN_GUESTS = {
    "6.12:arm64": ("callchains", "dwarf", "pipe"),
    "6.12:arm64-16k": ("system-wide",),
    "6.1:s390x": ("callchains", "system-wide", "pipe", "compressed", "dwarf", "group"),
}
KERNELS = (*images.SERIES, *IN_GUESTS)

WORKLOAD = "/run/busybox unshare -u /run/busybox true; i=0; while [ $i -lt 1500 ]; do let i++; done"

# Nothing of the host may show in a recording. So all that runs is a copy on a tmpfs, and perf
# finds no module files to name.
PROLOGUE = """\
set -e
hostname guest
mount -t tmpfs none /lib/modules
export HOME=/run LC_ALL=C
mkdir /run/out
cd /run/out
"""
INSTALL = """\
cp -a {folder} /run/perf-{series}
mount -t tmpfs none {folder}
ln -s /run/perf-{series}/* {folder}/
"""


@dataclass(frozen=True)
class Take:
    perf: images.PerfBuild
    kernel: images.Kernel
    mode: str

    @property
    def name(self) -> str:
        kernel = self.kernel.series
        if self.kernel.userland:
            kernel = f"{kernel}_{self.kernel.architecture.replace('-', '_')}"
        return f"{PREFIX}perf-{self.perf.series}-linux-{kernel}-{self.mode}"

    @property
    def options(self) -> str:
        registers = REGISTERS[images.ARCHITECTURES[self.kernel.architecture].debian]
        return (ROTATED | ON_OWN_KERNEL)[self.mode].replace("{registers}", registers)

    @property
    def program(self) -> str:
        if self.kernel.userland:
            return userland.PERF
        return f"/run/perf-{self.perf.series}/{self.perf.executable.relative_to(self.perf.folder)}"

    def script(self) -> str:
        command = shlex.join([self.program, "record", *COMMON.split(), *self.options.split()])
        output = f"-o - >{self.name}" if self.mode == "pipe" else f"-o {self.name}"
        return f"{command} {output} -- /run/busybox sh -c {shlex.quote(WORKLOAD)}\n"


def record_on(kernels: Iterable[str]) -> Iterator[Built]:
    for name in kernels:
        kernel = images.kernel(name, progress=print)
        print(f"recording on {kernel.release}")
        with tempfile.TemporaryDirectory() as folder:
            takes = list(_takes(name, kernel))
            _record(kernel, takes, Path(folder))
            yield from (_fixture(take, Path(folder)) for take in takes)


def _takes(name: str, kernel: images.Kernel) -> Iterator[Take]:
    if name in IN_GUESTS:
        perf = images.perf(name, progress=print)
        yield from (Take(perf, kernel, mode) for mode in IN_GUESTS[name])
        return
    for index, series in enumerate(images.SERIES, images.SERIES.index(name)):
        perf = images.perf(series, progress=print)
        beyond = BEYOND.get(perf.series, ())
        rotated = [mode for mode in ROTATED if mode not in beyond]
        yield Take(perf, kernel, rotated[index % len(rotated)])
        if perf.series == kernel.series:
            yield from (Take(perf, kernel, mode) for mode in ON_OWN_KERNEL if mode not in beyond)


def _record(kernel: images.Kernel, takes: list[Take], shared: Path) -> None:
    brought = [] if kernel.userland else [take.perf for take in takes]
    folders = {perf.series: shlex.quote(str(perf.folder)) for perf in brought}
    script = [
        PROLOGUE,
        *(INSTALL.format(series=series, folder=folder) for series, folder in folders.items()),
        *(take.script() for take in takes),
        f"cp -r /run/out/. {shlex.quote(str(shared))}\n",
    ]
    (shared / "record.sh").write_text("".join(script))
    start = 'cp record.sh "$(command -v busybox)" /run && exec /run/busybox sh /run/record.sh'
    if run_in_vm(kernel, start, shared, BOOT_AND_RECORD_SECONDS):
        log = (shared / "console.log").read_text(errors="replace")
        raise HarnessError(f"recording on {kernel.release} failed:\n{log[-2000:]}")


def _fixture(take: Take, shared: Path) -> Built:
    path = shared / take.name
    files = {part.name: part.read_bytes() for part in (path.iterdir() if path.is_dir() else [path])}
    lines = transcribe(path)
    content = b"".join(files.values()) + json.dumps(lines).encode()
    for private in Path.home(), take.perf.folder, take.kernel.modules, shared:
        if f"{private}/".encode() in content:
            raise HarnessError(f"{take.name} holds {private}, a path of this machine")
    about = (
        f"`perf record {take.options}`, "
        f"by Debian's perf {take.perf.version} on Linux {take.kernel.release}."
    )
    return Built(take.name, files, {"about": about, "valid": True, "lines": lines})
