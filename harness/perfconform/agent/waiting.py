"""Waiting for a condition, with a deadline."""

import time
from collections.abc import Callable


def until(condition: Callable[[], object], seconds: float) -> bool:
    """Whether the condition came true in time. No verdict depends on how long that took."""
    began = time.monotonic()
    while not condition():
        if (waited := time.monotonic() - began) > seconds:
            return False
        time.sleep(min(max(waited / 10, 0.001), 0.03))
    return True
