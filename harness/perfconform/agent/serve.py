"""The agent's main loop: take a job from the mailbox, run it in isolation, clean up after it."""

import gc
import itertools
import json
import os
import pickle
import resource
import shutil
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from perfconform.agent import (
    LackingError,
    StagingError,
    crowding,
    engine,
    kernel,
    linux,
    procfs,
    python_command,
    waiting,
)
from perfconform.agent.actors import readable
from perfconform.agent.case import Play
from perfconform.agent.job import EVIDENCE, READY, Job, heartbeats
from perfconform.agent.session import log_name, recording_name
from perfconform.agent.views import errors_name, output_name
from perfconform.evidence.schema import Evidence, KernelImage

_MAX_LOG = 1 << 20
_BEAT_SECONDS = 5


def main(mailbox_path: str, stage: str) -> None:
    linux.die_with_parent()
    linux.adopt_orphans()
    linux.set_name("agent")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)  # an ignored signal would stay so in the recorder
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    os.makedirs(stage, exist_ok=True)
    kernel.symbols()
    gc.freeze()
    mailbox = Path(mailbox_path)
    (mailbox / "release").write_text(os.uname().release)
    (mailbox / "release").rename(mailbox / READY)
    for number_ in itertools.count():
        request = mailbox / f"{number_}.job"
        waiting.until(request.exists, float("inf"))
        answer = mailbox / str(number_)
        answer.mkdir()
        job, beats = pickle.loads(request.read_bytes()), heartbeats(answer)
        _answer(answer, partial(_supervise, job, stage, answer, beats))
        answer.with_suffix(".done").touch()
        next(beats).touch()


def play_in_container(stage: str, answer_path: str) -> None:
    """The first process of the container of an `in-container` scenario."""
    answer = Path(answer_path)
    job: Job = pickle.loads(answer.with_suffix(".job").read_bytes())
    container = answer.with_suffix(".container")
    waiting.until(container.is_symlink, job.patience)
    os.environ["PATH"] = f"{job.environment.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    linux.set_name("agent")
    known = _known(job, stage, kernel.image())
    _answer(answer, partial(_play, job, known, answer, os.readlink(container)))


def _answer(answer: Path, work: Callable[[], Evidence | None]) -> None:
    """Write the evidence that `work` gives, or why it gave none."""
    try:
        evidence = work()
    except LackingError as error:
        evidence = Evidence(kernel.machine(), lacking=str(error))
    except (StagingError, OSError) as error:
        evidence = Evidence(kernel.machine(), error=str(error))
    except Exception:
        evidence = Evidence(kernel.machine(), error=traceback.format_exc())
    if evidence is not None:
        (answer / EVIDENCE).write_text(json.dumps(evidence, default=vars, separators=(",", ":")))


def _in_child(answer: Path, work: Callable[[], Evidence | None]) -> int:
    if (child := os.fork()) == 0:
        try:
            linux.die_with_parent()
            _answer(answer, work)
        finally:
            os._exit(0)
    return child


def _supervise(job: Job, stage: str, answer: Path, beats: Iterator[Path]) -> None:
    with kernel.configured(job.scenario) as image:
        if job.scenario.in_container:
            child = _in_child(answer, partial(_contain, job, stage, answer))
        else:
            play = partial(_play, job, _known(job, stage, image), answer)
            child = _in_child(answer, partial(_isolate, job, answer, play))
        ended = os.pidfd_open(child)
        deadline = time.monotonic() + job.deadline
        while not (in_time := readable(ended, _BEAT_SECONDS)) and time.monotonic() < deadline:
            next(beats).touch()
        os.close(ended)
        end_descendants()
    if job.engine_socket:
        engine.ask(job.engine_socket, "clear")
        shutil.rmtree(stage)
        os.mkdir(stage)
    if not in_time:
        raise StagingError(f"the scenario did not end within {job.deadline:.0f} s")
    if not (answer / EVIDENCE).exists():
        raise StagingError("the process that stages the scenario was killed")


def _known(job: Job, stage: str, image: KernelImage) -> Evidence:
    return Evidence(
        kernel.machine(),
        stage=stage,
        pid_namespace=job.pid_namespace,
        kernel=image,
        bystanders=job.bystanders,
    )


def _contain(job: Job, stage: str, answer: Path) -> None:
    id, pid = engine.ask(
        job.engine_socket,
        "start",
        command=python_command("serve", stage, str(answer), function="play_in_container"),
        writable=[str(answer.parent)],
        shares={},
        admin=True,
        for_recorder=True,
    )
    answer.with_suffix(".container").symlink_to(id)
    waiting.until(lambda: not procfs.process_of(pid), job.deadline)
    if not (answer / EVIDENCE).exists():
        last_words = engine.ask(job.engine_socket, "last_words", id=id)
        raise StagingError(f"the agent did not run in its container: {last_words}")


def _isolate(job: Job, answer: Path, play: Callable[[], Evidence]) -> None:
    with crowding.turn_for(job.scenario, job.deadline / 2):
        if job.pid_namespace:
            linux.unshare("pid")
        os.waitpid(_in_child(answer, play), 0)


def _play(job: Job, known: Evidence, answer: Path, container: str = "") -> Evidence:
    if not container:
        linux.unshare("mnt")
        linux.mount("none", "/", flags=linux.MS_REC | linux.MS_PRIVATE)
        if job.pid_namespace:
            linux.mount("proc", "/proc", "proc")
    if job.bystanders:
        os.chmod(known.stage, 0o777)  # an engine could not mount from a tmpfs of ours
    else:
        linux.mount("tmpfs", known.stage, "tmpfs", options="mode=777")
    os.chdir(known.stage)
    os.umask(0)  # an unprivileged recorder and its workload use these files too
    os.mkdir("out")
    if known.kernel.modules and not job.scenario.modules:
        # What is loaded differs from machine to machine, and verdicts must not.
        _cover("/proc/modules", b"")
        known = replace(known, kernel=replace(known.kernel, modules=()))
    if job.in_vm and kernel.kallsyms() and not (job.scenario.needs_vm or job.scenario.unprivileged):
        _cover("/proc/kallsyms", kernel.kallsyms())  # the same text, without the wait
    try:
        return Play(job, known, container).run()
    finally:
        _hand_in(job, answer)


def _hand_in(job: Job, answer: Path) -> None:
    """Copy the files that the agent asked for. A recorder may have left others beside them."""
    recorders, tools = range(len(job.scenario.record)), job.scenario.show
    logs = [*map(log_name, recorders), *map(output_name, tools), *map(errors_name, tools)]
    for name in (*map(recording_name, recorders), *logs):
        if (path := Path("out", name)).is_file():
            if name in logs and path.stat().st_size > _MAX_LOG:
                os.truncate(path, _MAX_LOG)
            shutil.copyfile(path, answer / name)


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
