"""A live stream of records, for `refperf record` to store and `refperf top` to show."""

import select
from collections.abc import Generator
from contextlib import ExitStack, closing

from refperf.abi import Flag
from refperf.record import events, records
from refperf.record.counters import Counters
from refperf.record.options import Options
from refperf.record.output import is_standard_output
from refperf.record.synthesis.scan import Scan
from refperf.record.target import EVERY_TASK, Target
from refperf.record.workload import Workload


class Session:
    """Open it, take all of `synthesize()`, `start()` it, then `wait()` and `drain()` in turn.

    Every `bytes` that it gives holds whole records.
    """

    def __init__(self, options: Options) -> None:
        self._options = options
        self._target = Target(options)
        self.events, self._tracker = events.plan(options, self._target)
        self._leaders = [event for event in self.events if event.is_leader]
        self._backlog: list[dict[int, bytes]] = []
        self._met: set[int] = set()
        self._poll = select.poll()
        self._counters = Counters()
        self.workload = None
        self._has_started = False
        self._workload_at_start = b""
        with ExitStack() as cleanup:
            if options.workload:
                stdout_is_taken = is_standard_output(options.output)
                self.workload = Workload(options.workload, stdout_is_taken)
                cleanup.callback(self.workload.close)
            cleanup.callback(self._counters.close)
            self._open_counters()
            self._scan = Scan(options, self._target, self.events)
            self.kernels = self._scan.kernels
            self.bpf_programs = self._scan.bpf_programs
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    def synthesize(self) -> Generator[bytes, None, None]:
        """Switch tracking on, and describe what is there already."""
        self.track()
        yield self.describe_counters()
        yield from self.describe_tasks()

    def track(self) -> None:
        if not self._tracker.flags & Flag.ENABLE_ON_EXEC:
            self._counters.switch([self._tracker], on=True)

    def describe_counters(self) -> bytes:
        counters = self._counters.all
        rings = {cpu: index for index, cpu in enumerate(self._counters.rings)}
        return (
            records.id_index([(c.id, rings[c.cpu], c.cpu, c.tid) for c in counters])
            + records.thread_map(list(dict.fromkeys(c.tid for c in counters)))
            + records.cpu_map(sorted(rings))
        )

    def describe_tasks(self) -> Generator[bytes, None, None]:
        """As they are now. Later in a recording, that includes those which it has met since."""
        workload = self.workload.pid if self.workload else None
        if self._has_started:
            if self.workload and self._workload_at_start and self.workload.has_ended():
                yield self._workload_at_start  # The kernel never tells of its first namespaces.
            runs_alone = workload and not self._target.attached
            scan = self._scan.records(
                None, self._met | ({workload} if workload and runs_alone else set())
            )
        else:
            scan = self._scan.records(workload)
        with closing(scan):
            for chunk in scan:
                if not self._options.overwrite:  # A long scan must not let the rings overflow.
                    self._backlog.append(self._counters.drain())
                yield chunk

    def start(self) -> None:
        """Start sampling, unless it is to be delayed, and let the workload run."""
        self._has_started = True
        if not self._options.delay_ms:
            waiting = [event for event in self._leaders if not event.flags & Flag.ENABLE_ON_EXEC]
            self._counters.switch(waiting, on=True)
        if self.workload:
            if self._options.tail_synthesis and not self._target.cpu_wide:
                self._workload_at_start = self._scan.of_workload(self.workload.pid)
            self.workload.start()

    def set_sampling(self, on: bool, name: str | None = None) -> bool:
        """Switch the event of this name, or all. Returns whether there was one.

        A dummy event goes on tracking, since later samples will need what it sees. A group is
        switched as one, through its leader.
        """
        if name:
            chosen = [event for event in self.events if event.name == name]
        else:
            chosen = [e for e in self._leaders if not all(each.is_dummy for each in e.group)]
        self._counters.switch(chosen, on)
        return bool(chosen)

    def wait(self, seconds: float, others: list[int]) -> list[int]:
        """Sleep until a ring is half full or one of `others` is readable. Returns those."""
        for fd in others:
            self._poll.register(fd, select.POLLIN)
        ready = dict(self._poll.poll(max(0, seconds) * 1000))
        for fd in others:
            self._poll.unregister(fd)
        for fd, happened in ready.items():
            if fd in self._live and happened & (select.POLLHUP | select.POLLERR):
                self._live.remove(fd)
                self._poll.unregister(fd)
        return [fd for fd in others if fd in ready]

    def drain(self) -> bytes:
        """What the kernel has written since the last call: CPU after CPU, not in time order."""
        return b"".join(self.drain_by_cpu().values())

    def drain_by_cpu(self) -> dict[int, bytes]:
        passes, self._backlog = [*self._backlog, self._counters.drain()], []
        drained = {cpu: b"".join(own[cpu] for own in passes) for cpu in self._counters.rings}
        scans_later = self._options.tail_synthesis or self._options.switching
        if scans_later and not self._target.cpu_wide:
            for data in drained.values():
                self._met.update(records.processes(data, self.events[0].sample_type))
        return drained

    def has_ended(self) -> bool:
        """Whether the workload has exited, or every task of -p and -t has."""
        if self.workload and self.workload.has_ended():
            return True
        return self._target.attached and not self._live

    def stop(self) -> None:
        self._counters.switch(self._leaders, on=False)

    def lost_samples(self) -> bytes:
        """LOST needs room in the ring and a later record to carry it. These counts do not."""
        return b"".join(
            records.lost_samples(lost, counter.event.sample_type, counter.id)
            for counter in self._counters.all
            if (lost := counter.lost())
        )

    def _open_counters(self) -> None:
        target = self._target
        if target.cpu_wide:
            tids = [EVERY_TASK]
        elif self.workload and not target.attached:
            tids = [self.workload.pid]
        else:
            tids = [tid for threads in target.threads().values() for tid in threads]
        # A task may map a file on one CPU and be sampled on another, so tracking covers all.
        cpus = {e: target.online if e is self._tracker else target.cpus for e in self.events}
        self._counters.open(cpus, tids, self._options.ring_pages)
        self._live = {c.fd for c in self._counters.all if c.event is self._tracker}
        for fd in self._live:
            self._poll.register(fd, select.POLLIN)
