"""FORK, NAMESPACES and COMM for each thread, and MMAP2 once for each process."""

import os
from collections.abc import Iterator

from refperf.abi import COMM_MAX, Misc
from refperf.record.build_ids import BuildIds
from refperf.record.options import Options
from refperf.record.records import Encoder, Mapping
from refperf.record.synthesis.maps import MapReader
from refperf.record.synthesis.namespaces import NamespaceReader
from refperf.record.target import list_threads


class TaskDescriber:
    """Any task may exit at any moment. It is then left out, and costs the others nothing."""

    def __init__(self, options: Options, encoder: Encoder, forks: bool) -> None:
        self._encoder = encoder
        self._forks = forks
        self._namespaces = NamespaceReader() if options.namespaces else None
        self._maps = MapReader(options, Misc.USER)
        self._build_ids = BuildIds() if options.build_id_mmap else None

    def describe(self, pid: int, tids: list[int], with_maps: bool) -> bytes:
        """The records of these threads of one process. Its maps go with its leader."""
        encode = self._encoder
        records: list[bytes] = []
        for tid, parent, name, slots in self._read_threads(pid, tids):
            comm = encode.comm(pid, tid, name)
            namespaces = encode.namespaces(pid, tid, slots) if slots else b""
            if self._forks:
                records += (encode.fork(pid, tid, parent), namespaces, comm)
            else:
                records += (comm, namespaces)
            if tid == pid and with_maps:
                records += [encode.mmap2(pid, pid, each) for each in self._read_maps(pid)]
        return b"".join(records)

    def _read_threads(self, pid: int, tids: list[int]) -> Iterator[tuple[int, int, bytes, bytes]]:
        """The id, parent, name and namespace slots of each thread that is still there."""
        try:
            tasks = os.open(b"/proc/%d/task" % pid, os.O_PATH)
        except OSError:
            return
        read_slots = self._namespaces.for_process(tasks) if self._namespaces else None
        try:
            for tid in tids:
                try:
                    parent = _parent(tasks, pid) if tid == pid else pid
                    slots = read_slots(tid) if read_slots else b""
                    # The name comes last: that it can be read shows that the thread was there
                    # throughout. `comm` holds it as it is, where `status` escapes it.
                    name = _read(b"%d/comm" % tid, tasks)[:-1]
                except OSError:
                    continue
                yield tid, parent, name[:COMM_MAX], slots  # A kernel thread's can be longer.
        finally:
            os.close(tasks)

    def _read_maps(self, pid: int) -> list[Mapping]:
        if mappings := self._read_maps_through(pid, pid):
            return mappings
        # A leader that has exited shows no maps, though its threads still run in them.
        for tid in list_threads(pid)[1:]:
            if mappings := self._read_maps_through(pid, tid):
                return mappings
        return []

    def _read_maps_through(self, pid: int, tid: int) -> list[Mapping]:
        mappings = self._maps.read(f"/proc/{pid}/task/{tid}/maps", tid)
        if self._build_ids:
            for mapping in mappings:
                mapping.build_id = self._build_ids.of(tid, mapping)
        return mappings


def _parent(tasks: int, pid: int) -> int:
    # pid (name) state ppid ...: the name may hold anything, so count from the last parenthesis.
    return int(_read(b"%d/stat" % pid, tasks).rpartition(b")")[2].split(None, 2)[1])


def _read(path: bytes, folder: int) -> bytes:
    fd = os.open(path, os.O_RDONLY, dir_fd=folder)
    try:
        return os.read(fd, 256)
    finally:
        os.close(fd)
