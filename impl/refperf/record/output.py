"""The three shapes of perf.data.

file:       header | ids | attributes | records | index of feature sections | feature sections
pipe:       short header | attributes and features, as records | records
directory:  `data`, a file with the synthesized records | `data.N`, the bare records of one CPU

None has FINISHED_INIT, and the pipe has no mark after its last feature: perf 5.10 stops at
the first, and each perf expects its own number in the second.
"""

import os
import select
import signal
import stat
import sys
from bisect import bisect_right
from contextlib import suppress

from refperf import abi
from refperf.abi import SECTION, Feature
from refperf.errors import RefperfError, UsageError, failing_as
from refperf.record import records
from refperf.record.attribute import Event
from refperf.record.features import packed_ids

_DISPENSABLE = (Feature.BUILD_ID, Feature.SAMPLE_TIME, Feature.BPF_PROG_INFO, Feature.BPF_BTF)
# Where /dev/stdout and its kind lead. To keep one as FILE.old would take it from the whole system.
_DESCRIPTORS = ("/proc/self/fd/", "/dev/fd/")
_STALL_SECONDS = 3


class FileOutput:
    """The header is kept up to date, so even a killed recorder leaves its records readable."""

    def __init__(self, path: str, events: list[Event]) -> None:
        self._path = path
        self._fd = _create(path)
        self._entry_size = len(events[0].attr) + SECTION.size
        ids = attributes = b""
        for event in events:
            own = packed_ids(event)
            attributes += event.attr + SECTION.pack(abi.FILE_HEADER.size + len(ids), len(own))
            ids += own
        self._attributes = SECTION.pack(abi.FILE_HEADER.size + len(ids), len(attributes))
        self._start = self._end = self.size = abi.FILE_HEADER.size + len(ids) + len(attributes)
        self._writes = [self._start]  # Each is the offset of a record.
        self._put(self._header({}) + ids + attributes, 0)

    def write(self, data: bytes) -> None:
        self._writes.append(self._end)
        try:
            self._put(data, self._end)
        except RefperfError:
            self._cut_to(os.fstat(self._fd).st_size)
            raise
        self._end = self.size = self._end + len(data)
        self._put(self._header({}), 0)

    def finish(self, features: dict[int, bytes]) -> None:
        """On a full disk, the last records make way for the features that explain the rest."""
        try:
            self._put_features(features)
        except RefperfError as error:
            features = {bit: each for bit, each in features.items() if bit not in _DISPENSABLE}
            room = os.fstat(self._fd).st_size - len(self._feature_sections(features))
            if room > self._start:
                self._cut_to(min(room, self._end))
            self._put_features(features if room > self._start else {})
            raise RefperfError(f"{error}; the file is readable up to there") from None
        finally:
            os.close(self._fd)

    def _put_features(self, features: dict[int, bytes]) -> None:
        sections = self._feature_sections(features)
        self._put(sections, self._end)
        self.size = self._end + len(sections)
        os.ftruncate(self._fd, self.size)
        self._put(self._header(features), 0)

    def _header(self, features: dict[int, bytes]) -> bytes:
        bits = sum(1 << feature for feature in features)
        return abi.FILE_HEADER.pack(
            abi.MAGIC,
            abi.FILE_HEADER.size,
            self._entry_size,
            self._attributes,
            SECTION.pack(self._start, self._end - self._start),
            SECTION.pack(0, 0),
            *(bits, 0, 0, 0),
        )

    def _feature_sections(self, features: dict[int, bytes]) -> bytes:
        """The index has no keys: its entries go with the header's bits, from the lowest up."""
        first = self._end + SECTION.size * len(features)
        index = contents = b""
        for _, content in sorted(features.items()):
            index += SECTION.pack(first + len(contents), len(content))
            contents += content
        return index + contents

    def _cut_to(self, limit: int) -> None:
        """End the data with the last whole record before `limit`."""
        start = self._writes[bisect_right(self._writes, limit) - 1]
        written = os.pread(self._fd, limit - start, start)
        self._end = start + max(records.boundaries(written), default=0)

    def _put(self, data: bytes, offset: int) -> None:
        with failing_as(f"cannot write to {self._path}"):
            done = 0
            while done < len(data):
                done += os.pwrite(self._fd, data[done:], offset + done)


class CpuFile:
    """One of a directory's."""

    def __init__(self, path: str) -> None:
        self._path, self._fd, self.size = path, _create(path), 0

    def write(self, data: bytes) -> None:
        with failing_as(f"cannot write to {self._path}"):
            try:
                done = 0
                while done < len(data):
                    done += os.write(self._fd, data[done:])
            except OSError:
                os.ftruncate(self._fd, self.size)  # to whole records
                raise
        self.size += len(data)

    def close(self) -> None:
        os.close(self._fd)


class StalledError(RefperfError):
    """The pipe's reader takes nothing, and the recording has been told to end."""


class PipeOutput:
    """Opening a FIFO waits for its reader."""

    def __init__(self, path: str) -> None:
        if path == "-" and not sys.stdout:  # Its number could go to any file that we open.
            raise RefperfError("standard output is closed")
        self._path = "standard output" if path == "-" else path
        self._fd = 1 if path == "-" else _open(path, os.O_WRONLY)
        if os.isatty(self._fd):
            raise UsageError("perf.data is not for a terminal: pipe it, or give -o FILE")
        self.size = 0
        self._seconds_blocked: int | None = None  # None between writes

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        with failing_as(f"cannot write to {self._path}"):
            try:
                while rest:
                    self._seconds_blocked = 0
                    try:
                        rest = rest[os.write(self._fd, rest) :]
                    except BlockingIOError:
                        select.select([], [self._fd], [])
            finally:
                self._seconds_blocked = None
        self.size += len(data)

    def stop_waiting(self) -> None:
        """From now on, `write` gives up on a reader that has stalled. A slow one gets it all.

        A timer interrupts the write, since others may share the descriptor and rely on it to block.
        """
        signal.signal(signal.SIGALRM, self._tick)
        signal.setitimer(signal.ITIMER_REAL, 1, 1)

    def _tick(self, *_: object) -> None:
        if self._seconds_blocked is not None:
            self._seconds_blocked += 1
            if self._seconds_blocked >= _STALL_SECONDS:
                raise StalledError(f"the reader of {self._path} has stalled; the recording is cut")


def is_pipe(path: str) -> bool:
    """Whether the output has to be written without seeking."""
    with suppress(OSError):
        return path == "-" or stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    return False


def is_standard_output(path: str) -> bool:
    """Under any name, such as /dev/fd/1. But all may share a device such as /dev/null."""
    with suppress(OSError):
        ours = os.fstat(1)
        return path == "-" or (
            os.path.samestat(os.stat(path), ours) and not stat.S_ISCHR(ours.st_mode)
        )
    return False


def pipe_header(events: list[Event], features: dict[int, bytes]) -> bytes:
    room = abi.RECORD_MAX - abi.HEADER.size
    parts = [abi.PIPE_HEADER.pack(abi.MAGIC, abi.PIPE_HEADER.size)]
    for event in events:
        if len(event.attr) + len(packed_ids(event)) > room:
            raise RefperfError("too many threads and CPUs for a pipe's header; give -o FILE, or -a")
        parts.append(records.header_attr(event.attr, packed_ids(event)))
    for feature, content in sorted(features.items()):
        if feature != Feature.TRACING_DATA and abi.U64.size + len(content) <= room:
            parts.append(records.header_feature(feature, content))
    if Feature.TRACING_DATA in features:
        parts.append(records.header_tracing_data(features[Feature.TRACING_DATA]))
    parts += (records.event_name(event.ids[0], event.name) for event in events)
    return b"".join(parts)


def make_directory(path: str) -> None:
    _keep_as_old(path)
    with failing_as(f"cannot make the directory {path}"):
        if os.path.isfile(path):  # and empty
            os.unlink(path)
        os.mkdir(path, 0o700)


def _keep_as_old(path: str) -> None:
    """A directory is moved or removed only if it holds nothing but a recording's files."""
    if not ((os.path.isfile(path) and os.path.getsize(path)) or _is_recording_directory(path)):
        return
    if os.path.islink(path) and os.readlink(path).startswith(_DESCRIPTORS):
        raise RefperfError(f"{path} stands for an open file that is not empty; give its name")
    old = f"{path.rstrip('/')}.old"
    with failing_as(f"cannot keep {path} as {old}"):
        if _is_recording_directory(old) and not os.path.islink(old):
            for name in os.listdir(old):
                os.unlink(f"{old}/{name}")
            os.rmdir(old)
        elif os.path.isdir(path) and not os.path.isdir(old):
            with suppress(FileNotFoundError):
                os.unlink(old)
        os.replace(path.rstrip("/"), old)


def _is_recording_directory(path: str) -> bool:
    with suppress(OSError), open(f"{path}/data", "rb") as file:
        others = (name for name in os.listdir(path) if name != "data")
        numbered = all(name[:5] == "data." and name[5:].isdigit() for name in others)
        return numbered and file.read(8) == abi.U64.pack(abi.MAGIC)
    return False


def _create(path: str) -> int:
    """A recording shows what everyone was doing, so only its owner may read it."""
    _keep_as_old(path)
    fd = _open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC)
    with suppress(OSError):  # Some filesystems have no modes.
        os.fchmod(fd, 0o600)
    return fd


def _open(path: str, flags: int) -> int:
    with failing_as(f"cannot write to {path}"):
        return os.open(path, flags, 0o600)
