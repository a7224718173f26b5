"""The ring's barriers, against a model of a CPU that reorders loads as far as they let it."""

import struct

import pytest

from refperf.record import ring, system

HEAD, TAIL = 1024, 1032
RECORD = struct.pack("IHHQ", 9, 0, 16, 0x1234)


@pytest.mark.parametrize(
    ("kind", "head", "start"),
    [(ring.Ring, 16, 0), (ring.OverwrittenRing, (1 << 64) - 16, system.PAGE_SIZE - 16)],
)
def test_records_are_loaded_between_two_barriers(tmp_path, monkeypatch, kind, head, start):
    def store(offset, data):
        file.seek(offset)
        file.write(data)

    def records_arrive():
        store(HEAD, struct.pack("Q", 48))  # too late for this read
        store(system.PAGE_SIZE + start, RECORD)

    def records_are_overwritten():
        file.seek(TAIL)
        assert file.read(8) == bytes(8)
        store(system.PAGE_SIZE + start, b"\xff" * 16)

    barriers = [records_arrive, records_are_overwritten]
    monkeypatch.setattr(ring, "order_loads", lambda: (system.order_loads(), barriers.pop(0)()))
    with (tmp_path / "ring").open("w+b", buffering=0) as file:
        file.truncate(2 * system.PAGE_SIZE)
        store(HEAD, struct.pack("Q", head))
        assert kind(file.fileno(), 1).read() == RECORD
    assert barriers == []
