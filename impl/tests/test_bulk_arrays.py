"""The shortcuts of the bulk path, each against the plain way."""

import random

import numpy as np
import pytest

from refperf.bulk import sorter
from refperf.bulk.arrays import distinct
from refperf.bulk.batch import ENTRY
from refperf.symbols.kallsyms import Kallsyms


@pytest.mark.parametrize("count", [0, 1, 2, 255, 256, 1000])
def test_distinct_gives_each_row_one_with_its_values(count):
    chance = np.random.default_rng(count)
    columns = [chance.integers(-1, 2, count), np.full(count, 7), chance.integers(0, 3, count) << 61]
    firsts, numbers = distinct(columns)
    rows = np.column_stack(columns)
    assert rows[firsts][numbers].tolist() == rows.tolist()
    assert len(firsts) == len(set(map(tuple, rows.tolist())))


@pytest.mark.parametrize("times", [3, 10**9])
def test_entries_of_one_time_keep_the_order_of_the_file(times):
    chance = random.Random(times)
    pairs = [(chance.randrange(times), serial) for serial in chance.sample(range(200), 200)]
    entries = np.zeros(len(pairs), ENTRY)
    entries["time"], entries["serial"] = zip(*pairs, strict=True)
    ordered = sorter._sorted([entries[:50], entries[50:]])
    assert ordered[["time", "serial"]].tolist() == sorted(pairs)


@pytest.mark.parametrize("width", [8, 16])
def test_kallsyms_is_searched_by_number_whatever_its_widths(width):
    text = b"%0*x T last\n0000000000000100 T z_alias\n0000000000000100 t first\n" % (width, 0x200)
    text += b"0000000000000300 T beyond\n"
    found = [Kallsyms(text).find(address, None) for address in (0xFF, 0x1FF, 0x200, 0x300)]
    assert [symbol and symbol.name for symbol in found] == [None, b"first", b"last", b"beyond"]
