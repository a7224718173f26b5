"""The running kernel. The agent gives each scenario a pid and a mount namespace of its own."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from perfconform.agent import kernel, linux, python_command, waiting
from perfconform.common.errors import HarnessError
from perfconform.targets.base import Target


def why_not_local() -> str:
    """Why scenarios cannot run on this kernel as this user. Empty if they can."""
    if not kernel.may_record_everything():
        return "no permission to record system-wide with namespaces (it takes root)"
    if not kernel.in_child(_can_isolate):
        return "no permission to make a private pid and mount namespace (it takes root)"
    return ""


def _can_isolate() -> bool:
    with suppress(OSError):
        linux.unshare("mnt", "pid")
        linux.mount("none", "/", flags=linux.MS_REC | linux.MS_PRIVATE)
        return True
    return False


class LocalTarget(Target):
    in_vm = False
    timeout = 30

    def _start_agent(self, mailbox: Path) -> None:
        if reason := why_not_local():
            raise HarnessError(f"{reason}; run as root, or use a VM with --kernel 6.12")
        self._start(python_command("serve", str(mailbox), str(mailbox / "stage")))

    def _start(self, command: Sequence[str | Path], stdin: int = subprocess.DEVNULL) -> None:
        self.console_log.write_bytes(b"")
        with self.console_log.open("ab") as log:
            self._agent = subprocess.Popen(
                command, stdin=stdin, stdout=log, stderr=log, start_new_session=True
            )
        self._cleanup.callback(self._end_agent)

    def _end_agent(self) -> None:
        # The group holds the init of the scenario's pid namespace, whose death ends all the rest.
        with suppress(ProcessLookupError):
            os.killpg(self._agent.pid, signal.SIGKILL)
        self._agent.wait()

    def _wait_for(self, path: Path, seconds: float) -> None:
        waiting.until(lambda: path.exists() or self._agent.poll() is not None, seconds)
        if not path.exists():
            what = "died" if self._agent.poll() is not None else f"hung for {seconds:.0f} s"
            raise HarnessError(f"the agent {what}; its log is {self.console_log}")
