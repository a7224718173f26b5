"""What every target does: hand jobs to a guest agent through a folder, and collect its answers."""

import itertools
import pickle
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from perfconform.agent import answer
from perfconform.agent.job import READY, Job, replies
from perfconform.common import room, scratch
from perfconform.common.errors import HarnessError

_SILENCE_SECONDS = 60
"""A target whose agent gives no heartbeat for this long has hung."""


class Target(ABC):
    in_vm: bool
    works_ahead = True
    """Whether it records one case while the last is judged."""
    timeout: float
    """How many seconds a recorder gets for each thing that is awaited, unless the user says."""
    release = ""
    """The kernel's release, as the target itself reports it."""
    engine_socket = ""

    def __init__(self, console_log: Path) -> None:
        self.console_log = console_log
        self.versions: dict[str, str] = {}
        self.notice = ""
        """What the user should know about how it runs."""
        self._jobs = itertools.count()
        self._begun: deque[tuple[Job, Path]] = deque()
        self._cleanup = ExitStack()

    @abstractmethod
    def _start_agent(self, mailbox: Path) -> None:
        """Start the agent, and put its end on `self._cleanup`."""

    @abstractmethod
    def _wait_for(self, path: Path, seconds: float) -> None:
        """Wait until the agent creates a file. Raises HarnessError, saying why it did not."""

    def __enter__(self) -> Self:
        try:
            self._mailbox = self._cleanup.enter_context(scratch.folder())
            with room.writing_to(self.console_log.parent):
                self.console_log.parent.mkdir(parents=True, exist_ok=True)
                self.console_log.touch()
            with _using_mailbox():
                self._start_agent(self._mailbox)
                self._wait_for(self._mailbox / READY, self.timeout * 2)
            self.release = (self._mailbox / READY).read_text()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def begin(self, job: Job) -> None:
        """Queue a case, so that the agent need not idle until `collect` asks for it."""
        if (job := self._adapted(job)) not in (begun for begun, _ in self._begun):
            request = self._mailbox / f"{next(self._jobs)}.job"
            with _using_mailbox():
                request.with_suffix(".part").write_bytes(pickle.dumps(job))
                request.with_suffix(".part").rename(request)
            self._begun.append((job, request))

    def collect(self, job: Job, folder: Path) -> None:
        """Run one case, and put the evidence into `folder`, which must not exist.

        Cases that were queued before it are carried out, and dropped."""
        self.begin(job)
        with _using_mailbox():
            while self._begun[0][0] != self._adapted(job):
                self._finish().unlink()
            reply = self._finish()
        try:
            answer.unpack(reply, folder)
        except ValueError as error:
            with _using_mailbox():  # which names a full mailbox, if that is the cause
                raise HarnessError(f"the agent's answer is cut or altered: {error}") from None
        reply.unlink()

    def _adapted(self, job: Job) -> Job:
        return job

    def _finish(self) -> Path:
        """Wait for the first case in the queue, and give the agent's answer."""
        job, request = self._begun.popleft()
        paths = map(Path, replies(str(request)))
        while True:
            self._wait_for(reply := next(paths), max(_SILENCE_SECONDS, job.timeout))
            if reply.is_file():
                return reply


@contextmanager
def _using_mailbox() -> Iterator[None]:
    """An agent whose mailbox is full cannot say so: it dies, or leaves its answer cut."""
    try:
        with scratch.writing():
            yield
    except HarnessError:
        scratch.require_room()
        raise
    scratch.require_room()
