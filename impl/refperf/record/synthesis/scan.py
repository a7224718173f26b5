"""What is synthesized for each kind of target, and in which order."""

import os
from collections.abc import Collection, Generator, Iterator

from refperf.abi import Flag, Misc
from refperf.errors import RefperfError, warn
from refperf.record import system
from refperf.record.attribute import Event
from refperf.record.options import Options
from refperf.record.records import Encoder
from refperf.record.synthesis import workers
from refperf.record.synthesis.kernel import Kernel
from refperf.record.synthesis.maps import MapReader
from refperf.record.synthesis.tasks import TaskDescriber
from refperf.record.target import Target, list_threads

_BATCH_THREADS = 64
_THREADS_PER_WORKER = 1000  # With fewer, starting a worker costs about what it saves.
_WORKERS_MAX = 8

# A process and some of its threads; None stands for all that it has when its turn comes.
_Job = tuple[int, list[int] | None]


class Scan:
    def __init__(self, options: Options, target: Target, events: list[Event]) -> None:
        self._options = options
        self._target = target
        self._encoder = Encoder(events[0].sample_type)
        self._with_maps = "mmap" in options.synthesize
        self._guests = _find_guests(options.guestmount) if options.guestmount else []
        samples_kernel = any(event.counts_kernel for event in events)
        self.kernels = ([Kernel()] if samples_kernel else []) + self._guests
        self.bpf_programs = None
        if any(event.flags & Flag.BPF_EVENT for event in events):
            from refperf.record.bpf import Programs

            self.bpf_programs = Programs()

    def records(
        self, workload: int | None, others: Collection[int] = ()
    ) -> Generator[bytes, None, None]:
        """Whole records, a few at a time, as the scan proceeds. `others` are further processes."""
        encode = self._encoder.mmap2 if self._options.build_id_mmap else self._encoder.mmap
        for kernel in self.kernels:
            yield b"".join(encode(kernel.pid, 0, mapping) for mapping in kernel.maps())
        if self._with_maps:
            for guest in self._guests:
                yield from self._guest_processes(guest)
        if self.bpf_programs:
            yield from self.bpf_programs.synthesize(self._encoder)
        if self._options.all_cgroups and "cgroup" in self._options.synthesize:
            from refperf.record import cgroups

            yield b"".join(self._encoder.cgroup(*cgroup) for cgroup in cgroups.existing())

        with_tasks = "task" in self._options.synthesize
        # Only a scan of all tasks describes every parent, so only it writes FORK.
        scans_all = with_tasks and self._target.cpu_wide
        describer = TaskDescriber(self._options, self._encoder, forks=scans_all)
        if with_tasks:
            yield from self._tasks(describer)
        if with_tasks and not scans_all:
            for pid in sorted(set(others) - self._target.threads().keys()):
                yield describer.describe(pid, list_threads(pid), self._with_maps)
        # The workload waits to be started, so a scan of all tasks has met it already.
        if workload and not scans_all:
            yield self.of_workload(workload)

    def of_workload(self, pid: int) -> bytes:
        """While it waits to be started. Its maps are then still the recorder's."""
        describer = TaskDescriber(self._options, self._encoder, forks=False)
        return describer.describe(pid, [pid], with_maps=False)

    def _tasks(self, describer: TaskDescriber) -> Generator[bytes, None, None]:
        batches: list[list[_Job]] = []
        threads = room = 0
        for job, size in self._jobs():
            if room <= 0:
                batches.append([])
                room = _BATCH_THREADS
            batches[-1].append(job)
            room -= size
            threads += size

        def describe(batch: int) -> bytes:
            return b"".join(
                describer.describe(pid, tids or list_threads(pid), self._with_maps)
                for pid, tids in batches[batch]
            )

        count = self._options.synthesis_workers or min(
            len(os.sched_getaffinity(0)), threads // _THREADS_PER_WORKER, _WORKERS_MAX
        )
        return workers.in_order(describe, len(batches), count)

    def _jobs(self) -> Iterator[tuple[_Job, int]]:
        """Each job with its number of threads. A large process is split, for workers to share."""
        if not self._target.cpu_wide:
            for pid, tids in self._target.threads().items():
                # Readers hang a process's maps on its leader, so -t describes that too.
                yield from _split(pid, [pid, *(tid for tid in tids if tid != pid)])
            return
        for pid in system.numbered_entries("/proc"):
            try:
                threads = os.stat(f"/proc/{pid}/task").st_nlink - 2
            except OSError:
                continue
            if threads > _BATCH_THREADS:
                yield from _split(pid, list_threads(pid))
            else:
                yield (pid, None), threads

    def _guest_processes(self, guest: Kernel) -> Iterator[bytes]:
        """A reader finds the guest by a record's pid, so the guest's own pid goes in the tid."""
        reader = MapReader(self._options, Misc.GUEST_USER)
        for pid in system.numbered_entries(f"{guest.root}/proc"):
            folder = f"{guest.root}/proc/{pid}"
            mappings = reader.read(f"{folder}/task/{pid}/maps", pid) or reader.read(
                f"{folder}/maps", pid
            )
            yield b"".join(self._encoder.mmap2(guest.pid, pid, each) for each in mappings)


def _split(pid: int, tids: list[int]) -> Iterator[tuple[_Job, int]]:
    for first in range(0, len(tids), _BATCH_THREADS):
        part = tids[first : first + _BATCH_THREADS]
        yield (pid, part), len(part)


def _find_guests(guestmount: str) -> list[Kernel]:
    if not os.path.isdir(guestmount):
        raise RefperfError(f"--guestmount: {guestmount!r} is not a folder")
    pids = [pid for pid in system.numbered_entries(guestmount) if 0 < pid < 1 << 31]
    roots = {pid: os.path.abspath(f"{guestmount}/{pid}") for pid in pids}
    guests = [Kernel(pid, root) for pid, root in roots.items() if os.path.isdir(f"{root}/proc")]
    if not guests:
        warn(f"no guest in {guestmount}: it should hold PID/proc for each virtual machine")
    return guests
