"""The agent's main loop: take a job from the mailbox, run it in isolation, clean up after it."""

import gc
import itertools
import json
import os
import pickle
import re
import resource
import shutil
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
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
    waiting,
)
from perfconform.agent.actors import readable
from perfconform.agent.case import Case
from perfconform.agent.job import READY, Job, heartbeats
from perfconform.common import atomic
from perfconform.evidence.names import ANY, EVIDENCE, errors_name, log_name, output_name, parts_of
from perfconform.evidence.schema import Evidence, KernelImage

_BEAT_SECONDS = 5


def main(mailbox_path: str, workdir: str) -> None:
    linux.die_with_parent()
    linux.adopt_orphans()
    linux.set_name("agent")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)  # an ignored signal would stay so in the recorder
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    os.makedirs(workdir, exist_ok=True)
    kernel.symbols()
    gc.freeze()
    mailbox = Path(mailbox_path)
    atomic.write_text(mailbox / READY, os.uname().release)
    for number_ in itertools.count():
        request = mailbox / f"{number_}.job"
        waiting.until(request.exists, float("inf"))
        answer = mailbox / str(number_)
        answer.mkdir()
        job, beats = pickle.loads(request.read_bytes()), heartbeats(answer)
        if not number_:  # each case inherits what /proc has said that cannot change
            procfs.snapshot(procfs.ids("/proc") if job.in_vm else [os.getpid()], False)
        _answer(answer, partial(_supervise, job, workdir, answer, beats))
        answer.with_suffix(".done").touch()
        next(beats).touch()


def run_in_container(workdir: str, answer_path: str) -> None:
    """The first process of the container of an `in-container` scenario."""
    answer = Path(answer_path)
    job: Job = pickle.loads(answer.with_suffix(".job").read_bytes())
    container = answer.with_suffix(".container")
    waiting.until(container.is_symlink, job.timeout)
    os.environ["PATH"] = f"{job.environment.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    linux.set_name("agent")
    known = _known(job, workdir, kernel.image())
    _answer(answer, partial(_run_case, job, known, answer, os.readlink(container)))


def _answer(answer: Path, work: Callable[[], Evidence | None]) -> None:
    """Write the evidence that `work` gives, or why it gave none."""
    try:
        evidence = work()
    except LackingError as error:
        evidence = Evidence(kernel.machine(), lacking=str(error))
    except (AgentError, OSError) as error:
        evidence = Evidence(kernel.machine(), error=str(error))
    except Exception:
        evidence = Evidence(kernel.machine(), error=traceback.format_exc())
    if evidence is not None:
        text = json.dumps(evidence, default=vars, separators=(",", ":"), check_circular=False)
        (answer / EVIDENCE).write_text(text)


def _in_child(answer: Path, work: Callable[[], Evidence | None]) -> int:
    if (child := os.fork()) == 0:
        try:
            linux.die_with_parent()
            _answer(answer, work)
        finally:
            os._exit(0)
    return child


def _supervise(job: Job, workdir: str, answer: Path, beats: Iterator[Path]) -> None:
    with kernel.configured(job.conditions) as image:
        if job.conditions.in_container:
            child = _in_child(answer, partial(docker.contain, job, workdir, answer))
        else:
            run = partial(_run_case, job, _known(job, workdir, image), answer)
            child = _in_child(answer, partial(_isolate, job, answer, run))
        ended = linux.pidfd_open(child)
        deadline = time.monotonic() + job.deadline
        while not (in_time := readable(ended, _BEAT_SECONDS)) and time.monotonic() < deadline:
            next(beats).touch()
        os.close(ended)
        end_descendants()
    if job.engine_socket:
        docker.clear(job, workdir)
    if not in_time:
        raise AgentError(f"the scenario did not end within {job.deadline:.0f} s")
    if not (answer / EVIDENCE).exists():
        raise AgentError("the process that carries out the scenario was killed")


def _known(job: Job, workdir: str, image: KernelImage) -> Evidence:
    return Evidence(
        kernel.machine(),
        stage=workdir,
        pid_namespace=job.pid_namespace,
        kernel=image,
        bystanders=job.bystanders,
    )


def _isolate(job: Job, answer: Path, run: Callable[[], Evidence]) -> None:
    with crowding.turn_for(job.idle_threads, job.deadline / 2):
        if job.pid_namespace:
            linux.unshare("pid")
        os.waitpid(_in_child(answer, run), 0)


def _run_case(job: Job, known: Evidence, answer: Path, container: str = "") -> Evidence:
    if not container:
        linux.unshare("mnt")
        linux.mount("none", "/", flags=linux.MS_REC | linux.MS_PRIVATE)
        if job.pid_namespace:
            linux.mount("proc", "/proc", "proc")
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
        and kernel.kallsyms()
        and not (job.conditions.sysctls or job.conditions.modules or job.conditions.unprivileged)
    ):
        if not (copy := Path(f"{known.stage}.kallsyms")).exists():
            copy.write_bytes(kernel.kallsyms())
        linux.mount(str(copy), "/proc/kallsyms", flags=linux.MS_BIND)  # the same, without the wait
    try:
        with build_ids.kept_in(f"{known.stage}.build-ids") if job.in_vm else nullcontext():
            return Case(job, known, container).run()
    finally:
        _hand_in(job, answer)


def _hand_in(job: Job, answer: Path) -> None:
    """Copy the files that the agent asked for. A recorder may have left others beside them."""
    recorders, tools = range(len(job.conditions.record)), job.conditions.show
    logs = [*map(log_name, recorders), *map(output_name, tools), *map(errors_name, tools)]
    parts = [name for index in recorders for name in parts_of(index, os.listdir("out"))]
    inside = (
        str(path.relative_to("out")) for name in parts for path in Path("out", name).glob("data*")
    )
    paths = {name: Path("out", name) for name in (*parts, *inside, *logs)}
    files = {name: p for name, p in paths.items() if p.is_file() and re.fullmatch(ANY, name)}
    for name in files.keys() & logs:
        (answer / name).write_bytes(allowance.start_and_end(files[name]))
    # A file with holes takes no room here, and its copy would.
    allowance.refuse_above(job.max_output, sum(path.stat().st_size for path in files.values()))
    for name in files.keys() - logs:
        (answer / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(files[name], answer / name)


def end_descendants() -> None:
    """Kill all that a job left. Orphans come to the agent, so none is missed."""
    with suppress(ChildProcessError):
        while True:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            for pid in procfs.descendants(os.getpid())[1:]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            os.waitpid(-1, 0)


def _cover(path: str, content: bytes) -> None:
    copy = Path(Path(path).name)
    copy.write_bytes(content)
    linux.mount(str(copy), path, flags=linux.MS_BIND)
