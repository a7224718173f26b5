"""The recorders for a kernel with an architecture. None of them can be run on this machine."""

import os
from dataclasses import replace
from pathlib import Path

import perfconform_images as images
from perfconform.agent.machines import MACHINES
from perfconform.agent.recorder import Recorder
from perfconform.common.errors import UsageError
from perfconform.recorders import profiles
from perfconform.recorders.runner.plan import PERF, REFPERF, catalog_series
from perfconform.targets.vm import userland

_ELF_MAGIC, _ELF_BYTE_ORDER, _ELF_MACHINE = b"\x7fELF", 5, slice(18, 20)


def has_own_programs(kernel: str) -> bool:
    return images.is_series(kernel) and ":" in kernel


def recorder(spec: str, kernel: str, build: images.PerfBuild) -> Recorder:
    """`build` is the guest's own perf."""
    series, _, architecture = kernel.partition(":")
    if spec == REFPERF:
        return profiles.refperf(userland.REFPERF)
    if spec == PERF or catalog_series(spec) in (kernel, series):
        found = profiles.unasked(Path(userland.PERF))
        found = profiles.as_perf(found, build.version.rpartition("-")[0].replace("~", "-"))
        return replace(found, origin=f"{build.package} {build.version}, sha256 {build.sha256}")
    if catalog_series(spec):
        raise UsageError(f"{spec} cannot run on {kernel}, which has only its own perf")
    found = profiles.named(spec, profiles.unasked)
    machine = images.ARCHITECTURES[architecture].machine
    if _elf_machine(Path(found.command[0])) not in (None, MACHINES[machine].elf_machine):
        raise UsageError(f"{found.command[0]} cannot run on {kernel}: build it for {machine}")
    return found


def _elf_machine(program: Path) -> int | None:
    """None for a script."""
    if not os.access(program, os.R_OK):
        raise UsageError(f"cannot read {program}")
    with program.open("rb") as file:
        header = file.read(_ELF_MACHINE.stop).ljust(_ELF_MACHINE.stop)
    if not header.startswith(_ELF_MAGIC):
        return None
    return int.from_bytes(header[_ELF_MACHINE], "big" if header[_ELF_BYTE_ORDER] == 2 else "little")
