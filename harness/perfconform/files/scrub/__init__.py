"""A copy of a recording that is safe to publish.

The copy has the layout of the original, damage included, so that `check` says the same about both.
Every byte of it is a zero, filler, or comes from a field that `allowed.py` lists.
"""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from perfconform.files.scrub.parts import Parts
from perfconform.files.scrub.sections import write_file
from perfconform.files.scrub.stencil import Scrubber
from perfconform.files.scrub.streams import filler, write_records
from perfconform.files.scrub.survey import Survey
from perfconform.perfdata import FormatError, Place, Recording, RecordType, Writer
from perfconform.perfdata.columns import Columns
from perfconform.perfdata.framing import payload_size
from perfconform.perfdata.header import HEAD_SIZE
from perfconform.perfdata.store import File, Store


@dataclass(frozen=True)
class Scrubbed:
    fields: dict[str, list[str]]
    """The fields that were kept, by record type or feature."""
    texts: list[bytes]
    """The strings that were kept."""
    had_dates: bool
    was_directory: bool
    damaged: bool


def scrub(file: File, out: BinaryIO, *, max_decompressed: int | None = None) -> Scrubbed:
    """Write to `out`, which is empty and can be sought.

    Raises `FormatError` only for a file without a header, and otherwise as `perfconform.open` does.
    """
    damaged = False

    def on_damage(_: FormatError) -> None:
        nonlocal damaged
        damaged = True

    with ExitStack() as stack:

        def opened(file: File, limit: int | None) -> tuple[Store, Recording]:
            store = Store(file, on_damage, single_pass=False, max_decompressed=limit)
            return store, stack.enter_context(Recording(store, on_damage, limit))

        store, recording = opened(file, max_decompressed)
        was_directory = recording.mode == "directory"
        if was_directory:
            joined = stack.enter_context(tempfile.TemporaryFile())
            _join(recording, joined)
            store, recording = opened(joined, 2**64)
        order = store.header.byte_order
        walk = store.walk(on_damage, recording.max_decompressed)
        survey = Survey(store.batches(walk))
        scrubber = Scrubber(survey, order)
        parts = Parts(scrubber, walk.features, damaged)
        if store.sections:
            write_file(recording, store.sections, parts, out)
        else:
            before = store.read(Place(0), HEAD_SIZE).partition(store.header.raw)[0]
            out.writelines([*filler([before], order, as_record=False), store.header.raw])
            write_records(recording, parts, out.tell(), None, out)
    fields = {owner: list(names) for owner, names in scrubber.kept.items()}
    texts = sorted(scrubber.names.kept - {b""})
    return Scrubbed(fields, texts, survey.has_dates, was_directory, damaged)


def _join(directory: Recording, file: BinaryIO) -> None:
    """Make one file of the whole records of a directory."""
    with Writer.like(directory, file, compressed="compressed" in directory.features) as writer:
        for batch in directory.batches():
            keep = np.ones(len(batch.starts), bool)
            for row in Columns(batch).rows(RecordType.AUXTRACE, RecordType.HEADER_TRACING_DATA):
                present = sum(map(len, directory.payload_chunks(batch[row])))
                keep[row] = present == payload_size(batch[row].raw, batch.order)
            writer.write_batch(batch, keep)
    file.seek(0)
