"""The seven slots of a NAMESPACES record, from the links in /proc/PID/task/TID/ns."""

import os

from refperf.abi import NAMESPACE_SLOT, NAMESPACE_SLOTS

_EMPTY = NAMESPACE_SLOT.pack(0, 0)
# The kernel lets no thread differ from its process in these. In the other five it may.
_PROCESS_WIDE = ("pid", "user")


class NamespaceReader:
    """This is most of the cost of a scan, so it makes as few system calls as it can."""

    def __init__(self) -> None:
        # All namespaces share one device, so a link's text is enough. stat would cost more.
        self._device = os.stat("/proc/self/ns/mnt").st_dev
        self._slots: dict[bytes, bytes] = {}
        self._links = [
            (index, f"ns/{name}".encode(), name in _PROCESS_WIDE)
            for index, name in enumerate(NAMESPACE_SLOTS)
            if os.path.lexists(f"/proc/self/ns/{name}")
        ]

    def read(self, thread_fd: int, sibling: list[bytes] | None) -> list[bytes]:
        """`sibling` is the result for another thread of the process, if there is one yet.

        A slot stays zero if the kernel lacks that kind, or if the thread has let go of it: a
        zombie keeps only its pid and user namespaces.
        """
        slots = [_EMPTY] * len(NAMESPACE_SLOTS)
        for index, link, process_wide in self._links:
            if process_wide and sibling and sibling[index] is not _EMPTY:
                slots[index] = sibling[index]
                continue
            try:
                text = os.readlink(link, dir_fd=thread_fd)
            except OSError:
                continue
            slots[index] = self._slots.get(text) or self._learn(text)
        return slots

    def _learn(self, text: bytes) -> bytes:
        inode = int(text.partition(b"[")[2].rstrip(b"]"))  # net:[4026531840]
        self._slots[text] = NAMESPACE_SLOT.pack(self._device, inode)
        return self._slots[text]
