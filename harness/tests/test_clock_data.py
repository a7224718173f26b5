"""CLOCK_DATA may be of any moment: LinuxTracepoints gives the wall clock at time 0."""

import pytest

from perfconform.recorders.rules import events

SECOND = 10**9
BOOT = 1_700_000_000 * SECOND
BEGAN, ENDED = ({"monotonic": n * SECOND, "realtime": BOOT + n * SECOND} for n in (30, 32))


class ClockData:
    def __init__(self, time, wall):
        self.value = {"clockid_time_ns": time * SECOND, "wall_clock_ns": BOOT + wall * SECOND}


@pytest.mark.parametrize(
    ("time", "wall", "blamed"),
    [(31, 31, None), (0, 0, None), (0, 31, "clockid_time_ns"), (31, 0, "wall_clock_ns")],
)
def test_only_the_difference_between_the_clocks_counts(time, wall, blamed, monkeypatch):
    monkeypatch.setattr(events, "_says", lambda feature, field, *values: field)
    assert events._readings(ClockData(time, wall), "monotonic", BEGAN, ENDED) == blamed
