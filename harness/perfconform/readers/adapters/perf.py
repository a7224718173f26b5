"""The adapter for every build of perf. It takes the values from `perf report -D`."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from perfconform.common import process
from perfconform.common.process import Ending
from perfconform.common.versions import release
from perfconform.readers.adapters import perf_dump
from perfconform.readers.adapters.base import Reading, version_of
from perfconform.readers.protocol import Declaration

DUMPS_IN_TIME_ORDER = (6, 1)
"""perf 5.10 sorts records for a report, but not for -D."""

# perf exits with 0 after some of these, but it has told its user that the file is damaged.
COMPLAINT = re.compile(
    rb"^.*(failed to process|incompatible file format|Couldn't decompress|data size field is 0"
    rb"|unexpected end of event stream|(exceeds|too small) .*, skipping"
    # It takes the empty record that ends an older perf's features for a damaged one, and reads on.
    rb"|Invalid HEADER_(?!.*too small \(0\))).*",
    re.MULTILINE,
)
# A complaint says where perf stopped. These say why, the first of them only under -v.
CAUSE = re.compile(
    rb"file uses a more recent and unsupported ABI|Unknown sample type"
    rb"|wrong feature ID: \d+|bad event header size|Found \d+ unknown events"
)


@dataclass(frozen=True)
class PerfReader:
    executable: str

    def describe(self, timeout: float) -> Declaration:
        version = version_of(self.executable, "perf", timeout)
        in_time_order = release(version) >= DUMPS_IN_TIME_ORDER
        return Declaration("perf", version, perf_dump.FIELDS, in_time_order)

    def read(self, path: Path, timeout: float) -> Reading:
        command = [self.executable, "report", "-D", "--header", "--stdio", "-i", str(path)]
        finished = process.run(command, timeout, _environment(path.parent))
        complaint = COMPLAINT.search(finished.stderr)
        if complaint and finished.ending in (Ending.ACCEPTED, Ending.REJECTED):
            verbose = process.run([*command, "-v"], timeout, _environment(path.parent))
            said = [found[0] for found in (CAUSE.search(verbose.stderr), complaint) if found]
            detail = f"perf reported an error{''.join(map(process.last_words, said))}"
            finished = replace(finished, ending=Ending.REJECTED, detail=detail)
        return Reading.of(finished, perf_dump.parse)


def _environment(home: Path) -> dict[str, str]:
    """No configuration, build-id cache or debuginfod server of the user's takes part."""
    own = {"HOME": str(home), "PERF_CONFIG": os.devnull, "DEBUGINFOD_URLS": "", "LC_ALL": "C"}
    return os.environ | own
