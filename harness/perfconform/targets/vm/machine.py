"""The life of one guest."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from perfconform.agent import waiting
from perfconform.common.text import printable
from perfconform.targets.vm import boot_root, errors, host, qemu
from perfconform.targets.vm.cleanup import Cleanup
from perfconform_images import Kernel

BOOT_SECONDS = 180.0
KVM_BOOT_SECONDS = 30.0
SHUTDOWN_SECONDS = 5.0

PANIC = re.compile(r"Kernel panic - not syncing: ([^\r\n]*)")
# QEMU catches SIGTERM, SIGINT and SIGHUP, says so, and exits 0.
CAUGHT_SIGNAL = re.compile(r"terminating on signal (\d+)")
CRASH_SIGNALS = (signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGSEGV)

StrPath = str | os.PathLike[str]


class VirtualMachine:
    """A guest that runs `command` as root, in `shared`, and stops when it ends.

    Entering the context boots it. Leaving the context ends it at once, and keeps `console_log`,
    which holds the kernel's messages and the command's output.
    """

    def __init__(
        self,
        kernel: Kernel,
        command: Sequence[StrPath],
        *,
        shared: StrPath,
        console_log: StrPath,
        visible: Iterable[StrPath] = (),
        environment: Mapping[str, str] | None = None,
        boot_timeout: float = BOOT_SECONDS,
    ) -> None:
        self.kernel = kernel
        self.shared = Path(shared).absolute()
        self.console_log = Path(console_log).absolute()
        self.why_emulated = host.why_emulated(kernel)
        self._command = [os.fspath(word) for word in command]
        self._visible = [Path(path) for path in visible]
        self._environment = environment or {}
        self._boot_timeout = boot_timeout
        self._cleanup = ExitStack()

    @property
    def accelerator(self) -> str:
        """`kvm` or `emulation`."""
        return "emulation" if self.why_emulated else "kvm"

    @property
    def pid(self) -> int:
        """QEMU's process id."""
        return self._qemu.pid

    def __enter__(self) -> Self:
        host.check(self.kernel)
        with ExitStack() as self._cleanup:
            self._prepare()
            if not self.why_emulated:
                try:
                    self._boot(min(KVM_BOOT_SECONDS, self._boot_timeout))
                except errors.VmDidNotBoot:
                    self.why_emulated = "the kernel did not boot under KVM"
            if self.why_emulated:
                self._boot(self._boot_timeout)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def wait_for(self, path: StrPath, timeout: float) -> None:
        """Wait until the guest creates `path`, which is in the shared folder or relative to it."""
        awaited = self.shared / path
        self._wait(awaited.exists, timeout, f"it wrote {awaited.name}")

    def wait(self, timeout: float) -> int:
        """Wait until the command ends, and return its exit status."""
        self._wait(lambda: self._status() is not None, timeout, "its command ended")
        self._poll(lambda: False, SHUTDOWN_SECONDS)
        status = self._status()
        assert status is not None
        return status

    def _prepare(self) -> None:
        self.shared.mkdir(parents=True, exist_ok=True)
        self.console_log.parent.mkdir(parents=True, exist_ok=True)
        self.console_log.write_bytes(b"")
        self._scratch = Path(tempfile.mkdtemp(prefix="perfconform-vm-"))
        self._cleaner = Cleanup(self._scratch)
        self._cleanup.callback(self._cleaner.dismiss)
        self._cleanup.callback(shutil.rmtree, self._scratch, ignore_errors=True)
        (self._scratch / "control").mkdir()
        boot_root.write(
            self._scratch / "root",
            self.kernel,
            self._command,
            shared=self.shared,
            visible=self._visible,
            environment=self._environment,
        )

    def _boot(self, timeout: float) -> None:
        words = qemu.command_line(
            self.kernel, self._scratch, self.shared, kvm=not self.why_emulated
        )
        # QEMU reopens its standard error and truncates it, so that cannot be the log too.
        with self.console_log.open("ab") as log, (self._scratch / "stderr").open("wb") as stderr:
            self._log_start = log.tell()
            # In its own session, QEMU does not get the terminal's Ctrl-C and look killed.
            self._qemu = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=log, stderr=stderr, start_new_session=True
            )
        self._cleaner.watch(self._qemu.pid)
        self._cleanup.callback(self._stop)
        if self._poll((self._scratch / "control/alive").exists, timeout):
            return
        if self._qemu.returncode is None:
            self._stop()
            raise self._error(
                errors.VmDidNotBoot, f"did not boot: no sign of life in {timeout:g} s"
            )
        if name := self._outside_signal():
            raise self._error(errors.VmKilled, f"was killed by {name} while it booted")
        raise self._error(errors.VmDidNotBoot, f"did not boot: {self._why_not_booted()}")

    def _wait(self, done: Callable[[], bool], timeout: float, event: str) -> None:
        if self._poll(done, timeout):
            return
        hung = self._qemu.returncode is None
        self._stop()
        if (status := self._status()) is not None:
            raise self._error(
                errors.VmExited, f"stopped before {event}: its command exited with {status}"
            )
        if not hung and (name := self._outside_signal()):
            raise self._error(errors.VmKilled, f"was killed by {name}")
        if panic := PANIC.search(self._console()):
            raise self._error(errors.VmPanicked, f"panicked: {panic[1]}")
        if hung:
            raise self._error(errors.VmHung, f"hung: {timeout:g} s passed before {event}")
        if self._qemu.returncode:
            raise self._error(
                errors.VmKilled, f"was killed by a failure of QEMU: {self._qemu_said()}"
            )
        raise self._error(
            errors.VmExited, f"stopped before {event}: the guest was reset or shut down"
        )

    def _poll(self, done: Callable[[], bool], timeout: float) -> bool:
        """Whether `done` came true before the deadline, and before QEMU ended."""
        waiting.until(lambda: done() or self._qemu.poll() is not None, timeout)
        if self._qemu.returncode is not None:
            self._cleaner.watch(None)
        return done()

    def _stop(self) -> None:
        self._qemu.kill()
        self._cleaner.watch(None)
        self._qemu.wait()

    def _status(self) -> int | None:
        file = self._scratch / "control/status"
        text = file.read_text() if file.exists() else ""
        return int(text) if text.endswith("\n") else None

    def _outside_signal(self) -> str | None:
        caught = CAUGHT_SIGNAL.search(self._qemu_said())
        number = int(caught[1]) if caught else -self._qemu.returncode
        if number <= 0 or number in CRASH_SIGNALS:
            return None
        return f"signal {number} ({signal.strsignal(number)})"

    def _why_not_booted(self) -> str:
        console = self._console()
        if "Failed to mount real root" in console:
            return "its kernel lacks 9p over virtio-pci, built in or as modules"
        if panic := PANIC.search(console):
            return f"its kernel panicked: {panic[1]}"
        if self._qemu.returncode:
            return f"QEMU failed: {self._qemu_said()}"
        return "its kernel reset the machine"

    def _console(self) -> str:
        return self.console_log.read_bytes()[self._log_start :].decode(errors="replace")

    def _qemu_said(self) -> str:
        lines = (self._scratch / "stderr").read_text(errors="replace").strip("\0\n").splitlines()
        return lines[-1] if lines else f"exit status {self._qemu.returncode}"

    def _error(self, kind: type[errors.VmError], what: str) -> errors.VmError:
        what = printable(what)
        return kind(f"the VM ({self.kernel.release}) {what}; console log: {self.console_log}")


def run_in_vm(kernel: Kernel, shell_script: str, shared: StrPath, timeout: float) -> int:
    """Run a script with /bin/sh in `shared`, and return its exit status.

    Its output goes to `shared`/console.log. The `timeout` starts once the guest has booted.
    """
    command = ["/bin/sh", "-c", shell_script]
    log = Path(shared, "console.log")
    with VirtualMachine(kernel, command, shared=shared, console_log=log) as vm:
        return vm.wait(timeout)
