"""The seven slots of a NAMESPACES record, from the links in /proc/PID/task/TID/ns."""

import os
from collections.abc import Callable

from refperf.abi import NAMESPACE_SLOT, NAMESPACE_SLOTS

_EMPTY = NAMESPACE_SLOT.pack(0, 0)
# The kernel lets no thread differ from its process in the first two.
_PROCESS_WIDE = [b"pid", b"user"]
_PER_THREAD = [b"net", b"uts", b"ipc", b"mnt", b"cgroup"]


class NamespaceReader:
    """This is most of the cost of a scan, so it makes as few system calls as it can."""

    def __init__(self) -> None:
        # All namespaces share one device, so a link's text is enough. stat would cost more.
        self._device = os.stat("/proc/self/ns/mnt").st_dev
        self._packed: dict[tuple[bytes, ...], bytes] = {}

    def for_process(self, tasks: int) -> Callable[[int], bytes]:
        """A function from a tid to its slots, given the process's open task folder."""
        shared: list[bytes] = []

        def read_slots(tid: int) -> bytes:
            folder = os.open(b"%d/ns" % tid, os.O_PATH, dir_fd=tasks)
            try:
                if not shared:
                    shared.extend(_read_each(_PROCESS_WIDE, folder))
                texts = (*shared, *_read_each(_PER_THREAD, folder))
            finally:
                os.close(folder)
            return self._packed.get(texts) or self._pack(texts)

        return read_slots

    def _pack(self, texts: tuple[bytes, ...]) -> bytes:
        inodes = dict(text.decode().rstrip("]").split(":[") for text in texts)  # net:[4026531840]
        self._packed[texts] = b"".join(
            NAMESPACE_SLOT.pack(self._device, int(inodes[name])) if name in inodes else _EMPTY
            for name in NAMESPACE_SLOTS
        )
        return self._packed[texts]


def _read_each(links: list[bytes], folder: int) -> list[bytes]:
    """A missing link leaves its slot zero. A zombie, for one, has only pid and user."""
    texts = []
    for link in links:
        try:
            texts.append(os.readlink(link, dir_fd=folder))
        except OSError:
            continue
    return texts
