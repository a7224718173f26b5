"""Actors in containers. They take orders through the stage's pipes like any other."""

from perfconform.agent import actor, engine, procfs, python_command
from perfconform.evidence.schema import Container
from perfconform.recorders.scenarios import model
from perfconform.recorders.scenarios.model import ENTRY_POINT, HOST


class Containers:
    def __init__(self, socket: str, stage: str) -> None:
        self._socket, self._stage = socket, stage
        self._ids: dict[str, str] = {}

    def start(self, step: model.Container) -> int:
        """Gives the id of the container's first process."""
        self._ids[step.role], pid = engine.ask(
            self._socket,
            "start",
            command=self._command(step.role),
            writable=[f"{self._stage}/{name}" for name in ("orders", actor.REPLIES, "files")],
            shares={k: HOST if other == HOST else self._ids[other] for k, other in step.shares},
            admin=step.admin,
        )
        return int(pid)

    def enter(self, step: model.Enter) -> int:
        id, command = self._ids[step.container], self._command(step.role)
        return int(engine.ask(self._socket, "enter", id=id, command=command))

    def last_words(self, role: str) -> str:
        return str(engine.ask(self._socket, "last_words", id=self._ids[role]))

    def describe(self, role: str) -> Container:
        return engine.describe(self._socket, self._ids[role], role)

    def _command(self, role: str) -> list[str]:
        return [f"/{ENTRY_POINT}", *python_command("actor", self._stage, role)[1:]]


def family(tid: int) -> set[int]:
    """The threads and children of a thread's process. An actor knows only its container's ids."""
    return {*procfs.ids(f"/proc/{tid}/task"), *procfs.descendants(procfs.process_of(tid))}
