"""--switch-output: when one file of a recording ends, and what it is then called."""

import os
import time

from refperf.errors import failing_as
from refperf.record.options import Switching


class Parts:
    def __init__(self, path: str, switching: Switching) -> None:
        self._path, self._switching = path, switching
        self._began = time.monotonic()

    def is_due(self, size: int) -> bool:
        """Whether the present file is large enough or old enough."""
        most_bytes, most_seconds = self._switching.size, self._switching.seconds
        is_old = 0 < most_seconds <= time.monotonic() - self._began
        return is_old or 0 < most_bytes <= size

    def name_finished(self) -> str:
        """Rename the file as perf does, by the time to a hundredth of a second."""
        while os.path.lexists(name := f"{self._path}.{_timestamp()}"):
            time.sleep(0.01)
        with failing_as(f"cannot rename {self._path} to {name}"):
            os.rename(self._path, name)
        self._began = time.monotonic()
        return name


def _timestamp() -> str:
    seconds, hundredths = divmod(time.time_ns() // 10**7, 100)
    return time.strftime("%Y%m%d%H%M%S", time.localtime(seconds)) + f"{hundredths:02}"
