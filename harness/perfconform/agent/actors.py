"""The actors of one case: who they are, and how to have one do something."""

import ast
import marshal
import os
import select
import time
from collections.abc import Callable
from typing import Any

from perfconform.agent import AgentError, actor, linux, procfs, python_command, waiting
from perfconform.agent.clocks import PerfClock
from perfconform.agent.files import Files
from perfconform.agent.job import Job
from perfconform.evidence.bpf import Program
from perfconform.evidence.conditions import STAGE, WORKLOAD
from perfconform.evidence.schema import Act, Function, Mapping, Task

_ALIVE_CHECK_SECONDS = 1


def make_pipe(path: str) -> int:
    """A named pipe, held open at both ends so that opening it never blocks."""
    os.mkfifo(path, 0o666)
    return os.open(path, os.O_RDWR)


def readable(fd: int, seconds: float = 0) -> bool:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(seconds * 1000))


class Actors:
    def __init__(self, job: Job, workdir: str) -> None:
        self.job, self.workdir, self.files = job, workdir, Files(workdir)
        self.acts: list[Act] = []
        self.tids: dict[str, int] = {}
        self.exited: dict[str, Task] = {}
        """What each was like just before its exit."""
        self.code: list[list[Function]] = []
        """What actors spin in: for each library or JIT, where to call, the hottest first."""
        self.functions: list[Function] = []
        """All that steps gave to actors, in the steps' order."""
        self.programs: dict[str, Program] = {}
        self.containers: dict[str, str] = {}
        """The engine's id for each container, by the role that started it."""
        self.contained: set[str] = set()
        """The roles in containers. Such an actor knows only its container's process ids."""
        self.steer: Callable[[str], None] = lambda command: None
        """Sends a command to every recorder, and awaits the answers."""
        self._pids: dict[int, int] = {}
        self._pipes: dict[str, int] = {}
        os.mkdir(f"{workdir}/orders")
        os.mkdir(f"{workdir}/files")
        self.replies = make_pipe(f"{workdir}/{actor.REPLIES}")
        self.expect(STAGE)
        if linux.fork() == 0:
            actor.main(workdir, STAGE)
        self.tids[STAGE] = self.reply(STAGE)
        self.perf_clock = PerfClock().read if job.conditions.has_series else dict

    def expect(self, role: str) -> None:
        """Make the pipe on which an actor that is about to start will park."""
        self._pipes[role] = make_pipe(actor.orders_path(self.workdir, role))

    def command(self, role: str) -> list[str]:
        """One that starts a new Python as an actor."""
        function = "play_workload" if role == WORKLOAD else "play_role"
        return python_command("in_actor", self.workdir, role, function=function)

    def task(self, role: str) -> Task:
        tid = self.tids[role]
        pid = self._pids[tid] = self._pids.get(tid) or procfs.process_of(tid)
        if (task := procfs.task(pid, tid)) is None:
            raise AgentError(f"{role} is gone")
        return task

    def executable_maps(self, role: str) -> tuple[Mapping, ...]:
        return tuple(procfs.maps(self.tids[role], with_data=False))

    def call(self, role: str, function: Callable[..., object], *arguments: object) -> int:
        """For a function that gives a number, or nothing."""
        return int(self.ask(role, function, *arguments))

    def ask(self, role: str, function: Callable[..., object], *arguments: object) -> Any:
        """Have an actor call a function, and give its reply. Raises OSError if that failed."""
        self.order(role, function, *arguments)
        return self.reply(role)

    def order(self, role: str, function: Callable[..., object], *arguments: object) -> None:
        """The same, without waiting for the reply."""
        request = [function.__module__, function.__name__, *arguments]
        os.write(self._pipes[role], marshal.dumps(request))

    def has_reply(self) -> bool:
        return readable(self.replies)

    def reply(self, role: str) -> Any:
        deadline = time.monotonic() + self.job.timeout
        while not readable(self.replies, _ALIVE_CHECK_SECONDS):
            if role in self.tids and self._is_gone(role) and not self.has_reply():
                raise AgentError(f"{role} died before it answered")
            if time.monotonic() > deadline:
                raise AgentError(f"{role} did not answer within {self.job.timeout:.0f} s")
        outcome, _, value = os.read(self.replies, 4096).decode().strip().partition(" ")
        if outcome == "error":
            raise OSError(None, value)
        return int(value) if value.isdecimal() else ast.literal_eval(value)

    def dismiss(self, role: str, status: int = 0) -> None:
        """Have an actor exit. The kernel has written its EXIT record by the time this returns."""
        self.exited[role] = self.task(role)
        os.write(self._pipes[role], f"{status}\n".encode())
        if not waiting.until(lambda: self._is_gone(role), self.job.timeout):
            raise AgentError(f"{role} did not exit")

    def _is_gone(self, role: str) -> bool:
        found = procfs.stat(self.tids[role], self.tids[role])
        return found is None or found[1][0] == "Z"

    def program(self, role: str, name: str, takes_steps: bool) -> list[str]:
        """A command whose program has this name, and plays a role. A shell can only exit."""
        # Only some recorders need a workload, and their runs are compared with the others'.
        label = WORKLOAD if role == WORKLOAD and role not in self.tids else ""
        if not takes_steps:
            return [self.files.program(name, label), *actor.shell_actor(self.workdir, role)]
        python, *arguments = self.command(role)
        link = f"{self.files.folder(label)}/{name}"
        os.symlink(python, link)
        return [link, *arguments]

    def greet_workload(self, began: int) -> None:
        """Take the first reply of the workload, which the recorder has just started."""
        self.tids[WORKLOAD] = self.reply(WORKLOAD)
        task, maps = self.task(WORKLOAD), self.executable_maps(WORKLOAD)
        self.acts.append(
            Act("exec", WORKLOAD, WORKLOAD, "during", task, began, time.monotonic_ns(), maps=maps)
        )
