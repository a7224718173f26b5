"""Asking for containers. The Docker SDK stays on the other side, in `perfconform.engine`."""

import json
import os
import socket
from collections.abc import Callable
from typing import Any

from perfconform.agent import StagingError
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
        raise StagingError(f"Docker: {answer['error']}")
    return answer["value"]


def describe(path: str, id: str, role: str, from_inside: bool = False) -> Container:
    return Container(**ask(path, "describe", id=id, role=role, from_inside=from_inside))


def _at(path: str, use: Callable[[str], None]) -> None:
    """A socket's address holds 107 bytes, which a temporary folder's path can exceed."""
    folder = os.open(os.path.dirname(path), os.O_PATH)
    try:
        use(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
    finally:
        os.close(folder)
