"""A kernel that is mapped from address 0 over its modules, as recorders write a hidden one."""

from perfconform.files.scan import Scan
from perfconform.perfdata import Record, RecordType
from perfconform.perfdata.chains import Indexes
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import MISC_CPUMODE_MASK

_KERNEL = b"[kernel.kallsyms]"
_KERNEL_MODE = 1
_ADDRESS_AT = 16
_END_OF_MEMORY = 1 << 64


class KernelMap:
    def __init__(self) -> None:
        self._end = 0
        """Of the kernel's map, if that starts at 0."""
        self._covers_modules = self._sampled = self._has_build_id = False

    @property
    def unplaced(self) -> bool:
        """Whether it covers modules and has samples, and no build id says which kernel it is."""
        return self._covers_modules and self._sampled and not self._has_build_id

    def watch(self, scan: Scan) -> None:
        if scan.ended:
            listed = (scan.value_of("build_id") if self._covers_modules else None) or ()
            self._has_build_id |= any(entry["filename"] == _KERNEL for entry in listed)
            return
        columns = scan.columns
        for record in columns.batch.select(columns.rows(RecordType.HEADER_BUILD_ID)):
            self._has_build_id |= _name(record) == _KERNEL
        maps = _kernel_maps(columns)
        at_zero = maps[columns.words(columns.starts[maps] + _ADDRESS_AT) == 0]
        for record in columns.batch.select(at_zero[:1]):
            if _name(record).startswith(_KERNEL):
                self._end = record["len"] or _END_OF_MEMORY
        if self._end:
            self._covers_modules = self._covers_modules or bool(len(self.covered(columns)))
            modes = columns.misc[columns.samples] & MISC_CPUMODE_MASK
            self._sampled |= bool((modes == _KERNEL_MODE).any())

    def covered(self, columns: Columns) -> Indexes:
        """The maps of the modules that lie inside the kernel's."""
        maps = _kernel_maps(columns)
        inside = [
            index
            for index, record in enumerate(columns.batch.select(maps))
            if _is_module(_name(record)) and 0 < record["addr"] < self._end
        ]
        return maps[inside]


def _kernel_maps(columns: Columns) -> Indexes:
    rows = columns.rows(RecordType.MMAP, RecordType.MMAP2)
    maps: Indexes = rows[columns.misc[rows] & MISC_CPUMODE_MASK == _KERNEL_MODE]
    return maps


def _name(record: Record) -> bytes:
    return b"" if record.damaged else record["filename"]


def _is_module(name: bytes) -> bool:
    """perf passes over a bare name."""
    return name.startswith((b"/", b"[")) and not name.startswith(_KERNEL)
