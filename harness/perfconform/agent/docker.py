"""The agent's side of the Docker target. It asks `targets.docker`, which has the SDK, by socket."""

import json
import os
import socket
from collections.abc import Callable
from typing import Any

from perfconform.agent import AgentError, procfs, python_command, waiting
from perfconform.agent.job import Job
from perfconform.evidence.schema import Container

SOCKET = "engine.sock"
"""Its name in the mailbox."""

ABOUT = "engine.json"
"""The file in the mailbox that gives the engine's version and a notice, or else an error."""


def listen(path: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    _at(path, listener.bind)
    listener.listen()
    return listener


def ask(path: str, request: str, **arguments: object) -> Any:
    with socket.socket(socket.AF_UNIX) as peer, peer.makefile("rb") as lines:
        _at(path, peer.connect)
        peer.sendall(json.dumps([request, arguments]).encode() + b"\n")
        answer = json.loads(lines.readline() or '{"error": "the connection was closed"}')
    if "error" in answer:
        raise AgentError(f"Docker: {answer['error']}")
    return answer["value"]


def describe(path: str, id: str, role: str, from_inside: bool = False) -> Container:
    return Container(**ask(path, "describe", id=id, role=role, from_inside=from_inside))


def id_path(request: str) -> str:
    """Of a link that tells the agent in a container the container's id."""
    return f"{request}.container"


def contain(job: Job, workdir: str, request: str, answer: str) -> None:
    """Have a second agent do the job, as the first process of a container."""
    id, pid = ask(
        job.engine_socket,
        "start",
        command=python_command("serve", workdir, request, function="run_in_container"),
        writable=[os.path.dirname(request)],
        shares={},
        admin=True,
        for_recorder=True,
    )
    os.symlink(id, id_path(request))
    waiting.until(lambda: not procfs.process_of(pid), job.deadline)
    if not os.path.exists(answer):
        last_words = ask(job.engine_socket, "last_words", id=id)
        raise AgentError(f"the agent did not run in its container: {last_words}")


def clear(job: Job, workdir: str) -> None:
    """Remove a job's containers, and its files: here they are on no tmpfs of its own."""
    import shutil  # it maps six libraries, which every fork of an emulated agent would pay for

    ask(job.engine_socket, "clear")
    shutil.rmtree(workdir)
    os.mkdir(workdir)


def _at(path: str, use: Callable[[str], None]) -> None:
    """A socket's address holds 107 bytes, which a temporary folder's path can exceed."""
    folder = os.open(os.path.dirname(path), os.O_PATH)
    try:
        use(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
    finally:
        os.close(folder)
