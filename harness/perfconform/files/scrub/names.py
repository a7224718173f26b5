"""Stand-ins for names and build ids. Equal ones get the same, and different ones do not."""

import os
import re
from collections.abc import Iterator
from hashlib import blake2b
from itertools import product
from string import ascii_uppercase

PUBLIC_NAMES = re.compile(
    rb"|/|//anon|/anon_hugepage( \(deleted\))?|/dev/zero( \(deleted\))?"
    rb"|\[(heap|stack|vdso|vvar|vsyscall|vectors|sigpage|uprobes)\]"
    rb"|\[(guest\.)?kernel\.kallsyms\](_text|_stext)?"
)
"""What the kernel and perf call mappings that have no file. Readers act on these."""
CPUS = re.compile(rb"(\d{1,4}([,-]\d{1,4})*)?")
HARDWARE = re.compile(
    rb"|x86_64|i[3-6]86|aarch64(_be)?|arm(64|v[5-8]\w?[lb])?|ppc(64(le)?)?|s390x?|riscv(32|64)"
    rb"|mips(64)?|sparc(64)?|loongarch64"
    rb"|cpu(_core|_atom)?|software|tracepoint|breakpoint|[ku]probe|msr|power|intel_(pt|bts)"
    rb"|ibs_(op|fetch)|cs_etm|arm_spe_\d|armv8_pmuv3(_\d)?"
    rb"|Data|Instruction|Unified|\d{1,7}K"
)
_VERSION = re.compile(rb"\d{1,2}\.\d{1,2}(\.\d{1,3})?(?!\d)")

_MOST_REMEMBERED = 300_000
"""A bound on memory. Past it, a long name's stand-in is a hash whose key is thrown away."""
_HASHED_LENGTH = 16


class Names:
    def __init__(self) -> None:
        self.kept: set[bytes] = set()
        self._stand_ins: dict[bytes, bytes] = {}
        self._build_ids: dict[bytes, bytes] = {}
        self._short: dict[tuple[bytes, int], Iterator[bytes]] = {}
        self._key = os.urandom(16)

    def unless(self, public: re.Pattern[bytes], name: bytes) -> bytes:
        if public.fullmatch(name):
            self.kept.add(name)
            return name
        return self.stand_in(name)

    def version(self, text: bytes) -> bytes:
        """The numbers at the start. What follows is up to whoever built the program."""
        if numbers := _VERSION.match(text):
            self.kept.add(numbers[0])
            return numbers[0]
        return self.stand_in(text)

    def stand_in(self, name: bytes) -> bytes:
        """Never longer than the name. A path stays a path, and a kernel module a module.

        It fills as many words, since some readers find a record's trailer by the name's length.
        """
        if not name or name in self._stand_ins:
            return self._stand_ins.get(name, name)
        start = name[:1] if name[:1] in b"/[" and len(name) > 1 else b""
        end = b"]" if start == b"[" else b".ko" if start and name.endswith(b".ko") else b""
        least = len(name) // 8 * 8 - len(start) - len(end)
        if len(self._stand_ins) >= _MOST_REMEMBERED and len(name) >= _HASHED_LENGTH:
            hashed = self._hash(name).hex().encode()[: _HASHED_LENGTH - 4]
            return start + hashed.ljust(least, b"_") + end
        stand_in = start + (b"name%d" % (len(self._stand_ins) + 1)).ljust(least, b"_") + end
        if len(stand_in) > len(name):
            end = end if len(name) > len(start) + len(end) + 1 else b""
            size = len(name) - len(start) - len(end)
            stand_in = (
                start + next(self._short.setdefault((start, size), _words(start, size))) + end
            )
        self._stand_ins[name] = stand_in
        return stand_in

    def build_id(self, build_id: bytes) -> bytes:
        """A number, as long as the id. Zeros after an id are padding, and zeros alone are none."""
        key = build_id.rstrip(b"\0")
        if key and key not in self._build_ids and len(self._build_ids) < _MOST_REMEMBERED:
            self._build_ids[key] = (len(self._build_ids) + 1).to_bytes(4, "little")
        stand_in = key and (self._build_ids.get(key) or self._hash(key))
        return stand_in.ljust(len(build_id), b"\0")

    def _hash(self, name: bytes) -> bytes:
        return blake2b(name, key=self._key, digest_size=8).digest()


def _words(start: bytes, size: int) -> Iterator[bytes]:
    """All that can follow `start` in a name, those in capital letters first."""
    capitals = ascii_uppercase.encode()
    yield from map(bytes, product(capitals, repeat=size))
    for word in map(bytes, product(range(1, 256), repeat=size)):
        is_path = not start and size > 1 and word[:1] in b"/["
        if word.strip(capitals) and not is_path:
            yield word
