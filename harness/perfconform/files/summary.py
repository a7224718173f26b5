"""What a file is, to say before what is wrong with it."""

from dataclasses import dataclass

from perfconform.common.text import printable
from perfconform.files.scan import Scan
from perfconform.perfdata.attribute import KNOWN_SIZE
from perfconform.perfdata.constants import TYPE_NAMES, RecordType
from perfconform.perfdata.features import FEATURES, dialects


@dataclass(frozen=True)
class Summary:
    mode: str
    byte_order: str
    producer: str | None
    arch: str | None
    events: int
    not_judged: tuple[str, ...]
    """Extensions that this reader does not know, and passed over."""
    part_of_directory: bool
    """It is the `data` file of a directory, without the files that hold the samples."""
    compression: str | None
    """`gzip`, `xz`, `bzip2` or `zstd`, if the file is compressed as a whole."""


def summarize(scan: Scan) -> Summary:
    def text(name: str) -> str | None:
        return printable(scan.value_of(name) or "") or None

    version = text("version")
    unknown = {
        "record types": [type for type in sorted(scan.counts) if type and type not in TYPE_NAMES],
        "feature bits": [f.bit for f in scan.features.values() if f.bit not in FEATURES],
        "attribute sizes": sorted({len(a.raw) for a in scan.attributes if len(a.raw) > KNOWN_SIZE}),
    }
    return Summary(
        scan.store.mode,
        scan.store.header.byte_order,
        next(dialects(scan.features), None) or (version and f"version {version}"),
        text("arch"),
        len(scan.attributes),
        tuple(
            f"{what} {', '.join(map(str, numbers[:8]))}" + ", ..." * (len(numbers) > 8)
            for what, numbers in unknown.items()
            if numbers
        ),
        scan.store.mode != "directory"
        and scan.value_of("dir_format") == 1
        and RecordType.SAMPLE not in scan.counts,
        scan.store.compression,
    )
