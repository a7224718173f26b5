"""FORK, NAMESPACES and COMM for each thread, and MMAP2 once for each process."""

import os

from refperf.abi import COMM_MAX
from refperf.record import system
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
        self._maps = MapReader(options.data, options.proc_map_timeout_ms)
        self._build_ids = BuildIds() if options.build_id_mmap else None

    def describe(self, pid: int, tids: list[int], with_maps: bool) -> bytes:
        """The records of these threads of one process. Its maps go with its leader."""
        records: list[bytes] = []
        slots = None
        for tid in tids:
            try:
                parent = _parent(pid) if self._forks and tid == pid else pid
                name, slots = self._read_thread(pid, tid, slots)
            except OSError:
                continue
            comm = self._encoder.comm(pid, tid, name)
            namespaces = self._encoder.namespaces(pid, tid, b"".join(slots)) if slots else b""
            if self._forks:
                records += (self._encoder.fork(pid, tid, parent), namespaces, comm)
            else:
                records += (comm, namespaces)
            if tid == pid and with_maps:
                records += (self._encoder.mmap2(pid, pid, each) for each in self._read_maps(pid))
        return b"".join(records)

    def _read_thread(
        self, pid: int, tid: int, sibling: list[bytes] | None
    ) -> tuple[bytes, list[bytes] | None]:
        folder = os.open(b"/proc/%d/task/%d" % (pid, tid), os.O_PATH)
        try:
            slots = self._namespaces.read(folder, sibling) if self._namespaces else None
            # The name comes last: that it can be read shows that the thread was there throughout.
            # `comm` holds it as it is, where `status` escapes it.
            comm = os.open(b"comm", os.O_RDONLY, dir_fd=folder)
            try:
                name = os.read(comm, 128).removesuffix(b"\n")
            finally:
                os.close(comm)
        finally:
            os.close(folder)
        return name[:COMM_MAX], slots  # /proc has longer names for kernel threads.

    def _read_maps(self, pid: int) -> list[Mapping]:
        if mappings := self._read_maps_through(pid, pid):
            return mappings
        # A leader that has exited shows no maps, though its threads still run in them.
        for tid in list_threads(pid)[1:]:
            if mappings := self._read_maps_through(pid, tid):
                return mappings
        return []

    def _read_maps_through(self, pid: int, tid: int) -> list[Mapping]:
        try:
            mappings = self._maps.of_thread(pid, tid)
        except OSError:
            return []
        if self._build_ids:
            for mapping in mappings:
                mapping.build_id = self._build_ids.of(tid, mapping)
        return mappings


def _parent(pid: int) -> int:
    # pid (name) state ppid ...: the name may hold anything, so count from the last parenthesis.
    fields = system.read(f"/proc/{pid}/task/{pid}/stat").rpartition(b")")[2].split(None, 2)
    if not fields:
        raise ProcessLookupError
    return int(fields[1])
