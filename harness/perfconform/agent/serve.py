"""The agent's main loop: take a job from the mailbox, run it in isolation, clean up after it."""

import gc
import itertools
import os
import pickle
import resource
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from perfconform.agent import (
    AgentError,
    LackingError,
    crowding,
    docker,
    isolation,
    kernel,
    linux,
    procfs,
    waiting,
)
from perfconform.agent.actors import readable
from perfconform.agent.answer import Answer
from perfconform.agent.job import READY, Job, replies
from perfconform.evidence.schema import Evidence, KernelImage

_BEAT_SECONDS = 5
_KILLED = "the process that carries out the scenario was killed"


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
    _answer(_answer_path(request), partial(isolation.run_case, job, known, os.readlink(container)))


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
    if (child := linux.fork()) == 0:
        try:
            linux.die_with_parent()
            _answer(path, work)
        finally:
            os._exit(0)
    return child


def _supervise(job: Job, workdir: str, request: str, beats: Iterator[str], _: Answer) -> None:
    """Carry a job out in a child, which gathers and writes an answer of its own."""
    answer = _answer_path(request)
    isolation.prepare(job, workdir)
    with kernel.configured(job.conditions) as image:
        if job.conditions.in_container:
            child = _in_child(answer, lambda _: docker.contain(job, workdir, request, answer))
        else:
            run = partial(isolation.run_case, job, _known(job, workdir, image), "")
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
            # Never for one pid: the init of a pid namespace lasts until all in it are reaped.
            os.waitpid(-1, 0)
            while any(os.path.exists(f"/proc/{pid}") for pid in left):
                os.waitpid(-1, 0)
