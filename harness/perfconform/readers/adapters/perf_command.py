"""What the adapters for perf's commands share: running one, and telling whether perf gave up."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from perfconform.common import process
from perfconform.common.process import Ending, Finished

# perf exits with 0 after some of these, but it has told its user that the file is damaged.
COMPLAINT = re.compile(
    rb"^.*(failed to process|incompatible file format|Couldn't decompress|data size field is 0"
    rb"|processing failed for event|unexpected end of event stream|(exceeds|too small) .*, skipping"
    # It takes the empty record that ends an older perf's features for a damaged one, and reads on.
    rb"|Invalid HEADER_(?!.*too small \(0\))).*",
    re.MULTILINE,
)
# Some commands say no more than this when they stop reading, and exit with 0.
GAVE_UP = re.compile(
    rb"[Cc]an't parse .*|bad event header size|Found \d+ unknown events|Unknown --sort key: \S+"
)
# A complaint says where perf stopped. These say why, the first of them only under -v.
CAUSE = re.compile(
    rb"file uses a more recent and unsupported ABI|Unknown sample type"
    rb"|wrong feature ID: \d+|bad event header size|Found \d+ unknown events"
    rb"|non matching read_format"
)


def run_perf(command: Sequence[str], path: Path, timeout: float) -> Finished:
    """No configuration, build-id cache or debuginfod server of the user's takes part."""
    own = {
        "HOME": str(path.parent),
        "PERF_CONFIG": os.devnull,
        "DEBUGINFOD_URLS": "",
        "LC_ALL": "C",
    }
    command = [*command, "-i", str(path)]
    finished = process.run(command, timeout, os.environ | own)
    complaint = COMPLAINT.search(finished.stderr)
    if not complaint:
        complaint = (CAUSE if finished.ending is Ending.REJECTED else GAVE_UP).search(
            finished.stderr
        )
    if not complaint or finished.ending not in (Ending.ACCEPTED, Ending.REJECTED):
        return finished
    verbose = process.run([*command, "-v"], timeout, os.environ | own)
    said = dict.fromkeys(found[0] for found in (CAUSE.search(verbose.stderr), complaint) if found)
    detail = f"perf reported an error{''.join(map(process.last_words, said))}"
    return replace(finished, ending=Ending.REJECTED, detail=detail)
