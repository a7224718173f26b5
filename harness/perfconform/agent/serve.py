"""The agent's main loop: take a job from the mailbox, run it in isolation, clean up after it."""

import gc
import itertools
import os
import pickle
import re
import resource
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from perfconform.agent import (
    AgentError,
    LackingError,
    allowance,
    build_ids,
    crowding,
    docker,
    kernel,
    linux,
    procfs,
    snapshots,
    waiting,
)
from perfconform.agent.actors import readable
from perfconform.agent.answer import Answer
from perfconform.agent.case import Case
from perfconform.agent.job import READY, Job, replies
from perfconform.evidence.names import ANY, errors_name, log_name, output_name, parts_of
from perfconform.evidence.schema import Evidence, KernelImage

_BEAT_SECONDS = 5
_KILLED = "the process that carries out the scenario was killed"
_NAME = re.compile(ANY)


def main(mailbox: str, workdir: str) -> None:
    linux.die_with_parent()
    linux.adopt_orphans()
    linux.set_name("agent")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)  # an ignored signal would stay so in the recorder
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    os.makedirs(workdir, exist_ok=True)
    # Each case inherits what these find.
    kernel.symbols()
    procfs.map_lines(os.getpid(), with_data=True)
    gc.freeze()
    Path(mailbox, "release").write_text(os.uname().release)
    os.rename(f"{mailbox}/release", f"{mailbox}/{READY}")
    for count in itertools.count():
        request = f"{mailbox}/{count}.job"
        job, answer, names = _await_job(request), _answer_path(request), replies(request)
        _prepare(job, workdir)
        _answer(answer, partial(_supervise, job, workdir, request, names))
        reply = next(names)
        try:
            os.rename(answer, reply)
        except FileNotFoundError:
            Answer().write(answer, Evidence(kernel.machine(), error=_KILLED))
            os.rename(answer, reply)


def run_in_container(workdir: str, request: str) -> None:
    """The first process of the container of an `in-container` scenario."""
    job, container = _await_job(request), Path(docker.id_path(request))
    waiting.until(container.is_symlink, job.timeout)
    os.environ["PATH"] = f"{job.environment.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    linux.set_name("agent")
    known = _known(job, workdir, kernel.image())
    _answer(_answer_path(request), partial(_run_case, job, known, os.readlink(container)))


def _await_job(request: str) -> Job:
    while True:
        try:
            job: Job = pickle.loads(procfs.read_bytes(request))
        except FileNotFoundError:
            waiting.until(partial(os.path.exists, request), float("inf"))
        else:
            return job


def _answer_path(request: str) -> str:
    return f"{request}.answer"


def _prepare(job: Job, workdir: str) -> None:
    """Do here, once, what each case would do again in its fork."""
    if job.in_vm:
        _kept(workdir).recall()
        snapshots.remember_kernel_threads(procfs.kernel_threads())
        if not os.path.exists(copy := _kallsyms_path(workdir)):
            Path(copy).write_bytes(kernel.kallsyms())
    kernel.kallsyms.cache_clear()  # every fork would copy its page tables


@cache
def _kept(workdir: str) -> build_ids.Kept:
    return build_ids.Kept(f"{workdir}.build-ids")


def _kallsyms_path(workdir: str) -> str:
    return f"{workdir}.kallsyms"


def _answer(path: str, work: Callable[[Answer], Evidence | None]) -> None:
    """Write the evidence that `work` gives, or why it gave none."""
    answer = Answer()
    try:
        evidence = work(answer)
    except LackingError as error:
        evidence = Evidence(kernel.machine(), lacking=str(error))
    except (AgentError, OSError) as error:
        evidence = Evidence(kernel.machine(), error=str(error))
    except Exception:
        evidence = Evidence(kernel.machine(), error=traceback.format_exc())
    if evidence is not None:
        answer.write(path, evidence)


def _in_child(path: str, work: Callable[[Answer], Evidence | None]) -> int:
    if (child := os.fork()) == 0:
        try:
            linux.die_with_parent()
            _answer(path, work)
        finally:
            os._exit(0)
    return child


def _supervise(job: Job, workdir: str, request: str, beats: Iterator[str], _: Answer) -> None:
    answer = _answer_path(request)
    with kernel.configured(job.conditions) as image:
        if job.conditions.in_container:
            child = _in_child(answer, lambda _: docker.contain(job, workdir, request, answer))
        else:
            run = partial(_run_case, job, _known(job, workdir, image), "")
            child = _in_child(answer, partial(_isolate, job, answer, run))
        ended = linux.pidfd_open(child)
        deadline = time.monotonic() + job.deadline
        while not (in_time := readable(ended, _BEAT_SECONDS)) and time.monotonic() < deadline:
            os.mkdir(next(beats))
        os.close(ended)
        end_descendants()
    if job.engine_socket:
        docker.clear(job, workdir)
    if not in_time:
        raise AgentError(f"the scenario did not end within {job.deadline:.0f} s")


def _known(job: Job, workdir: str, image: KernelImage) -> Evidence:
    return Evidence(
        kernel.machine(),
        stage=workdir,
        pid_namespace=job.pid_namespace,
        kernel=image,
        bystanders=job.bystanders,
    )


def _isolate(
    job: Job, path: str, run: Callable[[Answer], Evidence], answer: Answer
) -> Evidence | None:
    with crowding.turn_for(job.idle_threads, job.deadline / 2):
        if not job.pid_namespace:
            return run(answer)
        linux.unshare("pid")
        os.waitpid(_in_child(path, run), 0)
    return None


def _run_case(job: Job, known: Evidence, container: str, answer: Answer) -> Evidence:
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
        _hand_in(job, answer)


def _hand_in(job: Job, answer: Answer) -> None:
    """The files that the agent asked for. A recorder may have left others beside them."""
    recorders, tools = range(len(job.conditions.record)), job.conditions.show
    for name in (*map(log_name, recorders), *map(output_name, tools), *map(errors_name, tools)):
        if os.path.isfile(f"out/{name}"):
            answer.logs[name] = allowance.start_and_end(f"out/{name}")
    names = [name for index in recorders for name in parts_of(index, os.listdir("out"))]
    for folder in [name for name in names if os.path.isdir(f"out/{name}")]:
        inside = (name for name in os.listdir(f"out/{folder}") if name.startswith("data"))
        names += filter(_NAME.fullmatch, (f"{folder}/{name}" for name in inside))
    files = {name: f"out/{name}" for name in names if os.path.isfile(f"out/{name}")}
    # A file with holes takes no room here, and its copy would.
    sizes = map(os.path.getsize, [*files.values(), *(f"out/{name}" for name in answer.logs)])
    allowance.refuse_above(job.max_output, sum(sizes))
    answer.recordings = files


def end_descendants() -> None:
    """Kill all that a job left. Orphans come to the agent, so none is missed."""
    with suppress(ChildProcessError):
        while True:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            left = procfs.descendants(os.getpid())[1:]
            for pid in left:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            os.waitpid(-1, 0)
            for pid in left:  # parents come first, so each is an orphan by its turn
                with suppress(ChildProcessError):
                    os.waitpid(pid, 0)


def _cover(path: str, content: bytes) -> None:
    copy = Path(Path(path).name)
    copy.write_bytes(content)
    linux.mount(str(copy), path, flags=linux.MS_BIND)
