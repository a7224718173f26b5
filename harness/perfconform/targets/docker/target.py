"""The running kernel with a Docker engine. Recorders see the whole machine, as a user's would."""

import json
import subprocess
import sys
from pathlib import Path

from perfconform.agent import docker, waiting
from perfconform.common.errors import HarnessError
from perfconform.targets.local import LocalTarget, why_not_local

_SUPERVISOR = "perfconform.targets.docker.supervisor"


class DockerTarget(LocalTarget):
    works_ahead = False  # Its recordings see the machine's own tasks, and would see the judge.

    def _start_agent(self, mailbox: Path) -> None:
        if reason := why_not_local():
            raise HarnessError(f"{reason}; run --docker as root")
        self.engine_socket = str(mailbox / docker.SOCKET)
        self._start(
            [sys.executable, "-P", "-m", _SUPERVISOR, mailbox, self.console_log], subprocess.PIPE
        )
        self._wait_for(mailbox / docker.ABOUT, self.timeout * 4)
        about = json.loads((mailbox / docker.ABOUT).read_text())
        if "error" in about:
            where = f"; see {self.console_log}" if self.console_log.stat().st_size else ""
            raise HarnessError(about["error"] + where)
        self.notice, self.versions = about["notice"], {"docker": about["version"]}

    def _end_agent(self) -> None:
        """Wait for the supervisor to clean up, even through an impatient second Ctrl-C."""
        assert self._agent.stdin is not None
        self._agent.stdin.close()
        try:
            self._agent.wait()
        except KeyboardInterrupt:
            waiting.until(lambda: self._agent.poll() is not None, self.timeout)
            raise
