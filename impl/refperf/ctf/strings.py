"""Many CTF strings at once."""

from functools import lru_cache

import numpy as np

from refperf.bulk.arrays import Pieces, everywhere, groups
from refperf.ctf.text import encode_string

_encoded = lru_cache(maxsize=1024)(encode_string)


def encode_strings(fields: Pieces) -> Pieces:
    """`encode_string` of each. One that is printable ASCII up to its NUL is used where it lies."""
    sizes = np.zeros(len(fields.sizes), np.int64)
    for size, rows in groups(fields.sizes):
        if size:
            chars = everywhere(fields.data, f"V{size}")[fields.starts[rows]].view(np.uint8)
            chars = chars.reshape(len(rows), size)
            ends = (chars - np.uint8(ord(" ")) > ord("~") - ord(" ")).argmax(axis=1)
            sizes[rows] = (ends + 1) * (fields.data[fields.starts[rows] + ends] == 0)
    plain = fields._replace(sizes=sizes)
    if sizes.all():
        return plain
    rows = np.flatnonzero(sizes == 0)
    data, starts, room = fields.select(rows)
    spans = zip(starts.tolist(), (starts + room).tolist(), strict=True)
    others = Pieces.of([_encoded(bytes(data.data[start:end])) for start, end in spans])
    joined = Pieces.packed(plain.joined(), sizes)
    joined.starts[rows], joined.sizes[rows] = len(joined.data) + others.starts, others.sizes
    return joined._replace(data=np.append(joined.data, others.data))
