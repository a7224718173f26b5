"""Actors in containers. They park on pipes in the working folder like any other."""

from collections.abc import Iterable

from perfconform.agent import AgentError, actor, docker, procfs, waiting
from perfconform.agent.actors import Actors
from perfconform.agent.steps.base import Maps, performs
from perfconform.evidence.conditions import ENTRY_POINT, HOST


@performs("container")
def container(actors: Actors, role: str, shares: Iterable[tuple[str, str]], admin: bool) -> Maps:
    actors.containers[role], pid = docker.ask(
        actors.job.engine_socket,
        "start",
        command=_command(actors, role),
        writable=[f"{actors.workdir}/{name}" for name in ("orders", actor.REPLIES, "files")],
        shares={k: HOST if other == HOST else actors.containers[other] for k, other in shares},
        admin=admin,
    )
    return _greet(actors, role, actors.containers[role], pid)


@performs("enter")
def enter(actors: Actors, role: str, container: str) -> Maps:
    id, command = actors.containers[container], _command(actors, role)
    return _greet(
        actors, role, id, docker.ask(actors.job.engine_socket, "enter", id=id, command=command)
    )


def _command(actors: Actors, role: str) -> list[str]:
    actors.expect(role)
    return [f"/{ENTRY_POINT}", *actors.command(role)[1:]]


def _greet(actors: Actors, role: str, id: str, pid: int) -> Maps:
    waiting.until(lambda: actors.has_reply() or not procfs.process_of(pid), actors.job.timeout)
    if not actors.has_reply():
        last_words = docker.ask(actors.job.engine_socket, "last_words", id=id)
        raise AgentError(f"{role} did not start: {last_words}")
    if procfs.nested_ids(pid)[-1:] != [actors.reply(role)]:
        raise AgentError("the Docker engine is not in this process's pid namespace")
    actors.tids[role] = pid
    actors.contained.add(role)
    return actors.executable_maps(role)
