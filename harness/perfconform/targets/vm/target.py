"""A kernel of the catalog, or the user's own, in a virtual machine."""

import compileall
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from perfconform.agent import python_command
from perfconform.agent.job import Job
from perfconform.targets.base import Target
from perfconform.targets.vm import userland
from perfconform.targets.vm.errors import VmDidNotBoot, VmExited, VmPanicked
from perfconform.targets.vm.machine import VirtualMachine
from perfconform_images import Kernel


class VmTarget(Target):
    in_vm = True
    timeout = 90

    def __init__(self, console_log: Path, kernel: Kernel, visible: Sequence[Path]) -> None:
        super().__init__(console_log)
        self._kernel, self._visible = kernel, visible
        self.versions = {"kernel": f"{kernel.package or ''} {kernel.version or ''}".strip()}
        self.versions["kernel-sha256"] = kernel.sha256 or ""

    def __enter__(self) -> Self:
        """An early crash can be the emulator's fault, so only one that repeats is the kernel's."""
        try:
            return super().__enter__()
        except (VmDidNotBoot, VmPanicked, VmExited) as error:
            first, console = str(error), self.console_log.read_bytes()
        try:
            super().__enter__()
        except BaseException:
            self._keep_first(console)
            raise
        self._cleanup.callback(self._keep_first, console)
        self.notice = "; ".join(filter(None, [f"booted again, since {first}", self.notice]))
        return self

    def _keep_first(self, console: bytes) -> None:
        with self.console_log.open("ab") as log:
            log.write(b"\nThe console of the first boot, which failed:\n" + console)

    def _start_agent(self, mailbox: Path) -> None:
        command = python_command("serve", str(mailbox), "/run/stage")
        if self._kernel.userland:
            command[:1] = userland.PYTHON
        else:
            _compile("perfconform", "refperf")
        machine = VirtualMachine(
            self._kernel,
            command,
            shared=mailbox,
            console_log=self.console_log,
            visible=self._visible,
        )
        self._machine = self._cleanup.enter_context(machine)
        if self._machine.why_emulated:
            self.notice = f"emulated, which is slow: {self._machine.why_emulated}"

    def _adapted(self, job: Job) -> Job:
        if self._kernel.userland:  # The user's PATH leads to programs that cannot run there.
            job = replace(job, environment=job.environment | {"PATH": userland.PATH})
        return replace(job, emulated=bool(self._machine.why_emulated))

    def _wait_for(self, path: Path, seconds: float) -> None:
        self._machine.wait_for(path, seconds)


def _compile(*packages: str) -> None:
    """The guest cannot store byte code, and would compile a checkout's modules at every start."""
    for package in packages:
        if (spec := find_spec(package)) and spec.origin:
            compileall.compile_dir(Path(spec.origin).parent, quiet=2)
