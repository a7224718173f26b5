"""Cleaning up after a parent that cannot, because a signal has killed it."""

import contextlib
import os
import subprocess
from pathlib import Path

# The pipe closes when the parent ends, however it does. The last line is the process to end.
SCRIPT = """\
while read -r line; do pid=$line; done
[ -z "$pid" ] || kill -s KILL "$pid"
command -p rm -rf -- "$1"
"""


class Cleanup:
    """A small process that outlives this one, to end one child and remove one folder."""

    def __init__(self, folder: Path) -> None:
        reader, self._pipe = os.pipe()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", SCRIPT, "cleanup", folder],
            stdin=reader,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        os.close(reader)

    def watch(self, pid: int | None) -> None:
        """Name the child; or none, once it has been reaped and its pid may be reused."""
        with contextlib.suppress(BrokenPipeError):
            os.write(self._pipe, f"{pid or ''}\n".encode())

    def dismiss(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._pipe)
