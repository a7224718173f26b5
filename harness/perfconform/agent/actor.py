"""An actor: a thread that parks on its pipe, carries out one order, replies and parks again.

An order is JSON: a verb and its arguments, or an exit status. Every reply goes to one
shared pipe, as `ok VALUE` or `error ERRNO TEXT`.
"""

import _thread
import json
import mmap
import os
import signal
import time
from collections.abc import Callable
from typing import NoReturn

from perfconform.agent import linux
from perfconform.recorders.scenarios.model import WORKLOAD

REPLIES = "replies"

SHELL_ACTOR = 'read -r id _ </proc/self/stat; echo "ok $id" >"$1"; read -r s <"$2"; exit ${s:-0}'
"""The actor that an exec leaves: it starts in no time, and its one order is an exit status."""


def orders_path(stage: str, role: str) -> str:
    return f"{stage}/orders/{role}"


def shell_actor(stage: str, role: str) -> list[str]:
    """The arguments, after the program's name, that make a shell play a role."""
    return ["-c", SHELL_ACTOR, "sh", f"{stage}/{REPLIES}", orders_path(stage, role)]


def main(stage: str, role: str) -> NoReturn:
    """Play a role until told to exit. The first reply is this thread's id."""
    try:
        orders = os.open(orders_path(stage, role), os.O_RDONLY)
        replies = os.open(f"{stage}/{REPLIES}", os.O_WRONLY)
        reply: str | None = f"ok {os.readlink('/proc/thread-self').rpartition('/')[2]}"
        while True:
            if reply:
                os.write(replies, f"{reply}\n".encode())
            order = json.loads(os.read(orders, 4096))
            if isinstance(order, int):
                if role == WORKLOAD:
                    os._exit(order)
                linux.exit_thread()
            try:
                result = _ORDERS[order[0]](*order[1:])
                reply = None if result is None else f"ok {result}"
            except OSError as error:
                reply = f"error {error.errno} {error.strerror}"
    finally:
        os._exit(125)


def _process(stage: str, role: str, namespaces: list[str]) -> None:
    if linux.clone(tuple(namespaces)) == 0:
        main(stage, role)


def _thread_(stage: str, role: str) -> None:
    _thread.start_new_thread(main, (stage, role))


def _exec(stage: str, role: str, program: str) -> None:
    os.execve(program, ["sh", *shell_actor(stage, role)], {})


def _crowd(processes: int, threads: int) -> int:
    for _ in range(processes):
        readable, writable = os.pipe()
        if (child := os.fork()) == 0:
            try:
                linux.start_idle_threads(threads - 1)
            except OSError as error:
                os._exit(error.errno or 1)
            os.write(writable, b".")
            signal.pause()
        os.close(writable)
        if not os.read(readable, 1):
            errno = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            raise OSError(errno, f"pthread_create: {os.strerror(abs(errno))}")
        os.close(readable)
    return 0


def _rename(name: str, times: int) -> int:
    for _ in range(times):
        linux.set_name(name)
    return 0


def _unshare(namespaces: list[str]) -> int:
    linux.unshare(*namespaces)
    return 0


def _setns(link: str) -> int:
    linux.setns(link)
    return 0


def _map(path: str, length: int, protection: int, flags: int, offset: int, page: int) -> int:
    """Map between two inaccessible pages, so that the kernel merges the map with no other."""
    room = linux.mmap(0, length + 3 * page, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    address = (room + 2 * page - 1) // page * page
    fd = os.open(path, os.O_RDWR) if path else -1
    try:
        return linux.mmap(address, length, protection, flags | linux.MAP_FIXED, fd, offset)
    finally:
        if path:
            os.close(fd)


def _spin(milliseconds: int) -> int:
    end = time.thread_time() + milliseconds / 1000
    while time.thread_time() < end:
        sum(range(1000))
    return 0


def _spin_in(milliseconds: int, rounds: list[tuple[int, int]]) -> int:
    calls = [(linux.function_at(address), count) for address, count in rounds]
    end = time.thread_time() + milliseconds / 1000
    while time.thread_time() < end:
        for function, count in calls:
            function(count)
    return 0


def _cover(folder: str, keep: str) -> int:
    linux.cover(folder, keep)
    return 0


# An order that returns None is answered by the actor that it starts.
_ORDERS: dict[str, Callable[..., int | None]] = {
    "process": _process,
    "thread": _thread_,
    "exec": _exec,
    "crowd": _crowd,
    "rename": _rename,
    "unshare": _unshare,
    "setns": _setns,
    "map": _map,
    "spin": _spin,
    "spin-in": _spin_in,
    "cover": _cover,
}
