"""Starting other tasks, taking a name, calling exec, and using the CPU."""

import _thread
import errno
import os
import time

from perfconform.agent import actor, linux


def fork(workdir: str, role: str, namespaces: list[str]) -> object:
    if linux.clone(tuple(namespaces)) == 0:
        actor.main(workdir, role)
    return actor.STARTED_ANOTHER


def start_thread(workdir: str, role: str) -> object:
    try:
        _thread.start_new_thread(actor.main, (workdir, role))
    except RuntimeError:  # Python does not pass the kernel's error on
        own, childrens = (f"/proc/thread-self/ns/{kind}" for kind in ("pid", "pid_for_children"))
        if os.path.exists(childrens) and os.path.samefile(own, childrens):
            raise
        cause = "a task cannot start threads once it has unshared or joined a pid namespace"
        raise OSError(errno.EINVAL, cause) from None
    return actor.STARTED_ANOTHER


def start_crowd(processes: int, threads: int) -> None:
    for _ in range(processes):
        readable, writable = os.pipe()
        if (child := linux.fork()) == 0:
            try:
                linux.start_idle_threads(threads - 1)
            except OSError as error:
                os._exit(error.errno or 1)
            os.write(writable, b".")
            linux.pause()
        os.close(writable)
        if not os.read(readable, 1):
            number = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            raise OSError(number, f"pthread_create: {os.strerror(abs(number))}")
        os.close(readable)


def rename(name: str, times: int) -> None:
    for _ in range(times):
        linux.set_name(name)


def execute(command: list[str]) -> None:
    os.execve(command[0], command, {})


def spin(milliseconds: int, rounds: list[tuple[int, int]]) -> None:
    calls = [(linux.function_at(address), count) for address, count in rounds]
    end = time.thread_time() + milliseconds / 1000
    while time.thread_time() < end:
        for function, count in calls:
            function(count)
        if not calls:
            sum(range(1000))
