"""The mounts and settings in which a case runs, and what it inherits from the agent."""

import os
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from perfconform.agent import LackingError, build_ids, kernel, linux, procfs, routines, snapshots
from perfconform.agent.answer import Answer
from perfconform.agent.case import Case
from perfconform.agent.job import Job
from perfconform.evidence.schema import Evidence


def prepare(job: Job, workdir: str) -> None:
    """Do in the agent, once, what each case would do again in its fork."""
    if job.in_vm:
        _kept(workdir).recall()
        snapshots.remember_kernel_threads(procfs.kernel_threads())
        if not os.path.exists(copy := _kallsyms_path(workdir)):
            Path(copy).write_bytes(kernel.kallsyms())
    if job.conditions.has_series:
        with suppress(LackingError):  # the case says so
            routines.library()
    kernel.kallsyms.cache_clear()  # every fork would copy its page tables


@cache
def _kept(workdir: str) -> build_ids.Kept:
    return build_ids.Kept(f"{workdir}.build-ids")


def _kallsyms_path(workdir: str) -> str:
    return f"{workdir}.kallsyms"


def run_case(job: Job, known: Evidence, container: str, answer: Answer) -> Evidence:
    """For a process that ends with the case. `container` is the id of the one that it is in."""
    if not container:
        linux.unshare("mnt")
        linux.mount("none", "/", flags=linux.MS_REC | linux.MS_PRIVATE)
        if job.pid_namespace:
            linux.mount("proc", "/proc", "proc")
            snapshots.remember_kernel_threads([])  # here, their ids are those of other tasks
    if not (job.in_vm or os.statvfs("/proc/sys").f_flag & os.ST_RDONLY):
        linux.make_read_only("/proc/sys")  # some recorders lower perf_event_paranoid for good
    if job.bystanders:
        os.chmod(known.stage, 0o777)  # an engine could not mount from a tmpfs of ours
    else:
        linux.mount("tmpfs", known.stage, "tmpfs", options="mode=777")
    if job.emulated:
        linux.fix_addresses()  # QEMU translates code anew at each new address, which takes seconds
    os.chdir(known.stage)
    os.umask(0)  # an unprivileged recorder and its workload use these files too
    os.mkdir("out")
    if job.bystanders:
        linux.mount("tmpfs", "out", "tmpfs", options="mode=777")
    if known.kernel.modules and not job.conditions.modules:
        # What is loaded differs from machine to machine, and verdicts must not.
        _cover("/proc/modules", b"")
        known = replace(known, kernel=replace(known.kernel, modules=()))
    if (
        job.in_vm
        and kernel.symbols()
        and not (job.conditions.sysctls or job.conditions.modules or job.conditions.unprivileged)
    ):
        # The same, without the wait.
        linux.mount(_kallsyms_path(known.stage), "/proc/kallsyms", flags=linux.MS_BIND)
    try:
        with _kept(known.stage).adding() if job.in_vm else nullcontext():
            return Case(job, known, answer.snapshots, container).run()
    finally:
        answer.add_files(job, "out")


def _cover(path: str, content: bytes) -> None:
    copy = Path(Path(path).name)
    copy.write_bytes(content)
    linux.mount(str(copy), path, flags=linux.MS_BIND)
