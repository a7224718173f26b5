"""What a pass over a file notes for the question of which perf reads it."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from perfconform.files.perf_versions.catalog import PERFS, Perf
from perfconform.files.perf_versions.kernel_map import KernelMap
from perfconform.files.scan import Scan
from perfconform.perfdata import ReadFormat, RecordType, SampleType
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.constants import BRANCH_COUNTERS, CONTAINERS
from perfconform.perfdata.sample import Shape, shape_of

MAY_BE_UNALIGNED = *CONTAINERS, RecordType.HEADER_FEATURE, RecordType.HEADER_TRACING_DATA
"""perf wrote these without padding itself, so it takes them at any size."""

CORESIGHT = 3

_NOTED = RecordType.HEADER_FEATURE, RecordType.AUXTRACE_INFO
_AUX_FLAGS_AT, _UNFORMATTED = 24, 0x100


class Traits:
    """Pass `watch` to `check_file`. The header, attributes and counts are in `scan`."""

    def __init__(self) -> None:
        self.scan: Scan | None = None
        """None for a file without a header."""
        self.unaligned: set[int] = set()
        """The types of the records whose size is not a multiple of 8."""
        self.pipe_features: set[tuple[int, bool]] = set()
        """The number of each HEADER_FEATURE record, and whether it holds anything."""
        self.aux_types: set[int] = set()
        self.coresight_version = self.coresight_cpus = 0
        self.unformatted_trace = False
        self.last_sample_at = 0
        self.kernel = KernelMap()
        self.misparsed_by: set[Perf] = set()
        """The perfs that lose their place in a sample, over a field that they do not know."""

    def watch(self, scan: Scan) -> None:
        self.scan = scan
        self.kernel.watch(scan)
        if scan.ended:
            return
        columns = scan.columns
        if columns.samples.any():
            last = int(columns.starts[::-1][columns.samples[::-1].argmax()])
            self.last_sample_at = columns.batch.place(last).offset
        if np.bitwise_or.reduce(columns.sizes) & 7:
            self.unaligned.update(columns.types[columns.sizes & 7 != 0].tolist())
        for record in columns.batch.select(columns.rows(*_NOTED)):
            if record.damaged:
                continue
            if record.type == RecordType.AUXTRACE_INFO:
                self.aux_types.add(min(record["type"], 256))
                if record["type"] == CORESIGHT and len(header := record["priv"]) > 1:
                    self.coresight_version, self.coresight_cpus = header[0], header[1] & 0xFFFFFFFF
            else:
                self.pipe_features.add((min(record["feat_id"], 256), bool(record["data"])))
        if self.coresight_cpus:
            flags = columns.words(columns.starts[columns.rows(RecordType.AUX)] + _AUX_FLAGS_AT)
            self.unformatted_trace |= bool((flags & _UNFORMATTED).any())
        self._try_samples(columns)

    def _try_samples(self, columns: Columns) -> None:
        events = columns.batch.events
        for shape, samples, _ in columns.groups:
            attribute = events.attributes[events.shapes.index(shape)]
            fields = attribute.fields | {"branch_sample_type": shape.branch_sample_type}
            for perf in PERFS:
                if perf in self.misparsed_by or not unknown_fields(fields, perf):
                    continue
                # Fields of a fixed size cannot overrun a sample that only has more of them.
                seen = shape_of(as_known(fields, perf))
                if _shifts_a_count(shape, seen) and (columns.spare(seen, samples) < 0).any():
                    self.misparsed_by.add(perf)


def as_known(fields: Mapping[str, int], perf: Perf) -> dict[str, int]:
    """An attribute's fields, without the bits that are newer than this perf."""
    return {
        **fields,
        "sample_type": fields["sample_type"] & perf.sample_bits,
        "read_format": fields["read_format"] & perf.read_bits,
        "branch_sample_type": fields["branch_sample_type"] & perf.branch_bits,
    }


def unknown_fields(fields: Mapping[str, int], perf: Perf) -> list[str]:
    """The parts of an attribute's samples that this perf does not know."""
    bits = fields["sample_type"]
    names = [str(flag.name) for flag in SampleType(bits & ~perf.sample_bits & sum(SampleType))]
    if bits & SampleType.READ and fields["read_format"] & ReadFormat.LOST & ~perf.read_bits:
        names.append("the LOST count of READ")
    counters = fields["branch_sample_type"] & BRANCH_COUNTERS & ~perf.branch_bits
    if bits & SampleType.BRANCH_STACK and counters:
        names.append("the counters of BRANCH_STACK")
    if bits & (SampleType.REGS_USER | SampleType.REGS_INTR) and fields["sample_simd_regs_enabled"]:
        names.append("SIMD registers")
    return names


@lru_cache(maxsize=256)
def _shifts_a_count(true: Shape, seen: Shape) -> bool:
    """Whether a field of variable size may come after one that `seen` lacks."""
    if "values" in true.sample and true.read_format != seen.read_format:
        return True
    return not seen.sample.keys().isdisjoint({"regs_user", "stack_user", "regs_intr", "aux"})
