"""Waiting for a condition, with a deadline."""

import select
import time
from collections.abc import Callable, Sequence

_LONGEST_PAUSE, _PAUSE_WITH_FILES = 0.03, 0.25


def until(condition: Callable[[], object], seconds: float, files: Sequence[int] = ()) -> bool:
    """Whether the condition came true in time. No verdict depends on how long that took.

    If it is true whenever one of `files` is readable, it is asked only then, and now and then.
    """
    began, poller = time.monotonic(), select.poll()
    for file in files:
        poller.register(file, select.POLLIN)
    while not condition():
        if (waited := time.monotonic() - began) > seconds:
            return False
        pause = _PAUSE_WITH_FILES if files else min(max(waited / 10, 0.001), _LONGEST_PAUSE)
        poller.poll(pause * 1000)
    return True
