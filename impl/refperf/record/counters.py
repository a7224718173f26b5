"""The open events: one counter for each event, CPU and thread, and one ring for each CPU."""

import fcntl
import os
import resource
import struct
from contextlib import suppress

from refperf.abi import U64, Flag, ReadFormat
from refperf.errors import RefperfError
from refperf.record import negotiate, system
from refperf.record.attribute import Event
from refperf.record.ring import OverwrittenRing, Ring

_DEFAULT_RING_PAGES = (2 << 20) // system.PAGE_SIZE

# PERF_EVENT_IOC_*. PowerPC encodes an ioctl's direction in its own way.
_IS_POWERPC = os.uname().machine.startswith("ppc")
_NONE, _READ, _WRITE = (1 << 29, 1 << 30, 1 << 31) if _IS_POWERPC else (0, 1 << 31, 1 << 30)
_ENABLE, _DISABLE, _SET_OUTPUT = _NONE | 0x2400, _NONE | 0x2401, _NONE | 0x2405
_SET_FILTER = _WRITE | struct.calcsize("P") << 16 | 0x2406
_PAUSE_OUTPUT = _WRITE | 4 << 16 | 0x2409
_ID = _READ | struct.calcsize("P") << 16 | 0x2407


class Counter:
    def __init__(self, event: Event, tid: int, cpu: int, fd: int) -> None:
        self.event = event
        self.tid = tid
        self.cpu = cpu
        self.fd = fd
        self.id: int = U64.unpack(fcntl.ioctl(self.fd, _ID, bytes(U64.size)))[0]

    def lost(self) -> int:
        """How many records found the ring full. Kernels before 6.0 do not say."""
        if not self.event.read_format & ReadFormat.LOST:
            return 0
        lost: int = U64.unpack(os.read(self.fd, 64)[-U64.size :])[0]
        return lost

    def set_filter(self) -> None:
        try:
            # As a bytearray, the text may be longer than the 1,024 bytes that Python would copy.
            fcntl.ioctl(self.fd, _SET_FILTER, bytearray(os.fsencode(self.event.filter) + b"\0"))
        except OSError as error:
            raise RefperfError(
                f"the kernel refused the filter {self.event.filter!r} for {self.event.name}: "
                f"{error.strerror}; compare it with the fields in the tracepoint's format"
            ) from None


class Counters:
    def __init__(self) -> None:
        self.all: list[Counter] = []
        self.rings: dict[int, Ring] = {}
        self._attrs: dict[Event, bytes] = {}  # Once an event has a counter, its own is settled.
        self._cgroups: dict[str, int] = {}

    def open(self, cpus: dict[Event, tuple[int, ...]], tids: list[int], pages: int | None) -> None:
        """Open each event, disabled, on its CPUs. A thread that has exited is passed over."""
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        negotiate.drop_unknown_features(list(cpus))
        namespaces = any(event.flags & Flag.NAMESPACES for event in cpus)
        for name in dict.fromkeys(event.cgroup for event in cpus if event.cgroup):
            from refperf.record import cgroups

            self._cgroups[name] = cgroups.open_folder(name)
        for tid in tids:
            opened: dict[tuple[Event, int], int] = {}
            for event in cpus:
                try:
                    for cpu in cpus[event]:
                        leader = opened.get((event.group[0], cpu), -1)
                        opened[event, cpu] = self._open_one(event, tid, cpu, leader)
                except ProcessLookupError:
                    break
                except OSError as error:
                    raise negotiate.refusal(event, tid, error, namespaces) from None
        if not all(event.ids for event in cpus):
            raise RefperfError("nothing to record: the tasks have exited")
        self._map_rings(pages)
        for counter in self.all:
            if counter.fd != self.rings[counter.cpu].fd:
                fcntl.ioctl(counter.fd, _SET_OUTPUT, self.rings[counter.cpu].fd)

    def switch(self, events: list[Event], on: bool) -> None:
        for counter in self.all:
            if counter.event in events:
                fcntl.ioctl(counter.fd, _ENABLE if on else _DISABLE, 0)

    def drain(self) -> dict[int, bytes]:
        """By CPU."""
        return {cpu: self._read(ring) for cpu, ring in self.rings.items()}

    def _read(self, ring: Ring) -> bytes:
        if not isinstance(ring, OverwrittenRing):
            return ring.read()
        fcntl.ioctl(ring.fd, _PAUSE_OUTPUT, 1)
        try:
            return ring.read()
        finally:
            fcntl.ioctl(ring.fd, _PAUSE_OUTPUT, 0)

    def close(self) -> None:
        self._unmap_rings()
        while self.all:
            os.close(self.all.pop().fd)
        while self._cgroups:
            os.close(self._cgroups.popitem()[1])

    def _open_one(self, event: Event, tid: int, cpu: int, leader: int) -> int:
        while True:
            attr = self._attrs.get(event) or event.attr
            try:
                fd = system.perf_event_open(attr, tid, cpu, leader, self._cgroups.get(event.cgroup))
                break
            except OSError as error:
                if event.ids or not negotiate.fall_back(event, error):
                    raise
        self._attrs[event] = attr
        counter = Counter(event, tid, cpu, fd)
        self.all.append(counter)
        event.ids.append(counter.id)
        if event.filter:
            counter.set_filter()
        return fd

    def _map_rings(self, wanted: int | None) -> None:
        """Without -m, halve the size until it fits in the memory that the user may lock."""
        pages = wanted or _DEFAULT_RING_PAGES
        while True:
            try:
                for counter in self.all:
                    if counter.cpu not in self.rings:
                        kind = (
                            OverwrittenRing if counter.event.flags & Flag.WRITE_BACKWARD else Ring
                        )
                        self.rings[counter.cpu] = kind(counter.fd, pages)
                return
            except OSError as error:
                self._unmap_rings()
                if wanted or pages == 1:
                    raise RefperfError(
                        f"cannot map a ring buffer of {pages} pages for each CPU: {error.strerror}."
                        " Give a smaller -m, or raise kernel.perf_event_mlock_kb or `ulimit -l`."
                    ) from None
                pages //= 2

    def _unmap_rings(self) -> None:
        while self.rings:
            self.rings.popitem()[1].close()
