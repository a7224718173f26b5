"""Parallel synthesis. The workers are processes, because Python's threads would take turns."""

import fcntl
import os
import signal
import sys
from collections.abc import Callable, Generator
from contextlib import suppress

from refperf.abi import U64
from refperf.errors import RefperfError, failing_as
from refperf.record import system


def in_order(work: Callable[[int], bytes], jobs: int, workers: int) -> Generator[bytes, None, None]:
    """Yield work(0), work(1) and so on: the same for any number of workers.

    Each worker runs ahead only as far as its pipe allows, so a slow reader slows the scan
    rather than filling memory.
    """
    workers = min(workers, jobs)
    if workers <= 1:
        yield from map(work, range(jobs))
        return
    started: list[_Worker] = []
    try:
        for first in range(workers):
            started.append(_Worker(work, range(first, jobs, workers)))
        for job in range(jobs):
            yield started[job % workers].receive()
    finally:
        for worker in started:
            worker.end()


class _Worker:
    def __init__(self, work: Callable[[int], bytes], jobs: range) -> None:
        with failing_as("cannot start a worker", "lower --num-thread-synthesize"):
            reader, writer = os.pipe()
            self._pid = os.fork()
        if self._pid == 0:
            os.close(reader)
            _serve(work, jobs, writer)
        with suppress(OSError):  # Room for a few batches keeps workers from waiting on each other.
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 18)
        os.close(writer)
        self._results = os.fdopen(reader, "rb")

    def receive(self) -> bytes:
        return self._read(U64.unpack(self._read(U64.size))[0])

    def end(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._results.close()

    def _read(self, size: int) -> bytes:
        data = self._results.read(size)
        if len(data) < size:
            raise RefperfError(f"synthesis worker {self._pid} died before its work was done")
        return data


def _serve(work: Callable[[int], bytes], jobs: range, writer: int) -> None:
    try:
        system.signal_on_parent_death(signal.SIGKILL)
        with suppress(BrokenPipeError), open(writer, "wb") as results:
            for job in jobs:
                records = work(job)
                results.write(U64.pack(len(records)) + records)
                results.flush()
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)
