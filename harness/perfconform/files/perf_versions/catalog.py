"""What each perf of the catalog knows, as Debian built it for x86-64."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from perfconform.common.errors import UsageError
from perfconform.common.text import quoted
from perfconform.common.versions import Release, dotted
from perfconform.perfdata import ReadFormat, RecordType, SampleType
from perfconform.perfdata.constants import BRANCH_COUNTERS, BRANCH_HW_INDEX, USER_TYPE_START


@dataclass(frozen=True)
class Perf:
    release: Release
    attr_size: int
    last_kernel_type: int
    last_user_type: int
    last_feature: int
    last_aux_type: int
    """The highest kind of hardware trace, in AUXTRACE_INFO."""
    sample_bits: int
    read_bits: int
    branch_bits: int
    last_coresight_version: int = 0
    zstd: bool = False
    directories: bool = False
    aux_in_pipe: bool = False
    """It steps over an AUX trace in a pipe that was saved to a file."""
    swaps_pipe_ids: bool = False
    swaps_pipe_features: bool = False
    needs_print_fmt: bool = True
    """Its libtraceevent crashes on a tracepoint whose format has no `print fmt`."""
    needs_aux_index: bool = False
    """It crashes on a CoreSight trace if it could not read the AUXTRACE feature."""
    needs_trace_ids: bool = False
    """Without AUX_OUTPUT_HW_ID it cannot tell whose an unformatted CoreSight trace is."""
    loses_kernel_map: bool = False
    """It crashes on a kernel sample if it must guess the kernel's place, and there are modules."""
    skips_unknown: bool = False
    """It passes over a recorder's record, and a feature in a pipe, that it does not know."""
    validates: bool = False
    """It refuses a malformed feature and an unaligned record, which older ones put up with."""

    def knows(self, type: int) -> bool:
        return 0 < type <= self.last_kernel_type or USER_TYPE_START <= type <= self.last_user_type

    def __str__(self) -> str:
        return f"perf {dotted(self.release)}"


def _up_to(bit: int) -> int:
    return 2 * int(bit) - 1


_5_10 = Perf(
    (5, 10),
    attr_size=120,
    last_kernel_type=RecordType.TEXT_POKE,
    last_user_type=RecordType.COMPRESSED,
    last_feature=29,
    last_aux_type=5,
    sample_bits=_up_to(SampleType.CGROUP),
    read_bits=_up_to(ReadFormat.GROUP),
    branch_bits=_up_to(BRANCH_HW_INDEX),
)
_6_1 = replace(
    _5_10,
    release=(6, 1),
    attr_size=128,
    last_kernel_type=RecordType.AUX_OUTPUT_HW_ID,
    last_user_type=RecordType.FINISHED_INIT,
    last_feature=31,
    last_aux_type=6,
    sample_bits=_up_to(SampleType.WEIGHT_STRUCT),
    read_bits=_up_to(ReadFormat.LOST),
    branch_bits=BRANCH_COUNTERS - 1,
    last_coresight_version=1,
    zstd=True,
    directories=True,
)
_6_12 = replace(
    _6_1,
    release=(6, 12),
    attr_size=136,
    branch_bits=_up_to(BRANCH_COUNTERS),
    aux_in_pipe=True,
    swaps_pipe_ids=True,
    needs_print_fmt=False,
    last_coresight_version=2,
    needs_aux_index=True,
    needs_trace_ids=True,
    loses_kernel_map=True,
)
_7_3 = replace(
    _6_12,
    release=(7, 3),
    attr_size=144,
    last_kernel_type=RecordType.CALLCHAIN_DEFERRED,
    last_user_type=RecordType.SCHEDSTAT_DOMAIN,
    last_feature=34,
    last_aux_type=7,
    swaps_pipe_features=True,
    needs_trace_ids=False,
    loses_kernel_map=False,
    skips_unknown=True,
    validates=True,
)
PERFS = _5_10, _6_1, _6_12, _7_3
"""Oldest first."""

_VERSION = re.compile(r"(?:perf[- ]?(?:version )?)?v?([0-9]{1,3})(?:\.(x|[0-9]{1,3})([.+~-].*)?)?")


class Target(NamedTuple):
    """The perf that a user named, which need not be in the catalog."""

    release: Release

    @property
    def nearest(self) -> tuple[Perf, ...]:
        """Itself, or else the catalog's perfs on either side of it."""
        older = [perf for perf in PERFS if perf.release <= self.release][-1:]
        newer = [perf for perf in PERFS if perf.release >= self.release][:1]
        return tuple(dict.fromkeys(older + newer))

    @property
    def in_catalog(self) -> bool:
        return self.nearest[0].release == self.release

    def __str__(self) -> str:
        return f"perf {dotted(self.release)}"


def target_named(name: str) -> Target:
    """`perf-6.1`, `6.1.176` and `perf-7.x` all name one."""
    if match := _VERSION.fullmatch(name):
        major, minor = int(match[1]), match[2]
        if minor not in (None, "x"):
            return Target((major, int(minor)))
        if major == PERFS[-1].release[0]:
            return Target(PERFS[-1].release)
    names = ", ".join(f"perf-{dotted(perf.release)}" for perf in PERFS)
    raise UsageError(
        f"--for needs a perf and its version, not {quoted(name)}: `perf --version` prints it, "
        f"and the catalog has {names}"
    )
