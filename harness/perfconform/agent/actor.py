"""An actor: a thread that parks on its pipe, calls one function, replies and parks again.

A request is a function's module and name with its arguments, marshalled, or an exit status as a
line of text. Every reply goes to one shared pipe, as `ok LITERAL` or `error TEXT`. A function that
starts another actor leaves the reply to that one.
"""

from __future__ import annotations

import marshal
import os
import sys

from perfconform.agent import linux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

REPLIES = "replies"
STARTED_ANOTHER = object()
"""What such a function returns."""

SHELL_ACTOR = 'read -r id _ </proc/self/stat; echo "ok $id" >"$1"; read -r s <"$2"; exit ${s:-0}'
"""The actor that an exec leaves: it starts in no time, and its one request is an exit status."""


def orders_path(workdir: str, role: str) -> str:
    return f"{workdir}/orders/{role}"


def shell_actor(workdir: str, role: str) -> list[str]:
    """The arguments, after the program's name, that make a shell play a role."""
    return ["-c", SHELL_ACTOR, "sh", f"{workdir}/{REPLIES}", orders_path(workdir, role)]


def play_workload(workdir: str, role: str) -> NoReturn:
    """Told to exit, it ends its whole process, with the status that it was given."""
    main(workdir, role, os._exit)


def _exit_thread(_status: int) -> NoReturn:
    linux.exit_thread()


def main(workdir: str, role: str, leave: Callable[[int], NoReturn] = _exit_thread) -> NoReturn:
    """Play a role until told to exit, or something fails. The first reply is this thread's id."""
    try:
        replies = os.open(f"{workdir}/{REPLIES}", os.O_WRONLY)
        try:
            _serve(os.open(orders_path(workdir, role), os.O_RDONLY), replies, leave)
        except Exception as error:
            cause = getattr(error, "strerror", None) or repr(error)
            os.write(replies, f"error {cause}\n".encode(errors="replace"))
    finally:
        os._exit(125)


def _serve(requests: int, replies: int, leave: Callable[[int], NoReturn]) -> NoReturn:
    result: object = int(os.readlink("/proc/thread-self").rpartition("/")[2])
    while True:
        if result is not STARTED_ANOTHER:
            os.write(replies, f"ok {result or 0!r}\n".encode())
        request = os.read(requests, 4096)
        if request[:1].isdigit():
            leave(int(request))
        module, function, *arguments = marshal.loads(request)
        result = getattr(sys.modules[module], function)(*arguments)
