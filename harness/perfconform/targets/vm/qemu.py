"""QEMU's command line.

virtme-ng works it out, with an initramfs that loads the kernel's 9p drivers and mounts the root.
It is asked for a dry run: as our own child, QEMU can be told from a guest that merely stopped, and
leaves no process in between.
"""

import os
import shlex
import subprocess
from pathlib import Path

from perfconform.targets.vm import host
from perfconform.targets.vm.errors import VmDidNotBoot
from perfconform_images import ARCHITECTURES, Kernel

CPUS = 2
MEMORY = "2G"
VIRTME_SECONDS = 120

KERNEL_ARGUMENTS = (
    "loglevel=5",
    "init=/init",
    # With -no-reboot, an oops or a panic ends QEMU at once.
    "oops=panic",
    "panic=-1",
    # These only save time.
    "mitigations=off",
    "audit=0",
    "cryptomgr.notests",
    "init_on_alloc=0",
    # On a busy host, a guest takes itself for hung.
    "nowatchdog",
)

# With a thread for each CPU, one can keep running code that the other has since patched, and die on
# a stale int3. Opening a perf event patches the scheduler. One thread also leaves a core free.
EMULATOR = "tcg,thread=single"


def command_line(kernel: Kernel, scratch: Path, shared: Path, *, kvm: bool) -> list[str]:
    """For a guest that starts on `scratch`/root and reports in `scratch`/control."""
    architecture = ARCHITECTURES[kernel.architecture]
    initramfs = scratch / "initramfs"
    initramfs.unlink(missing_ok=True)
    words = _ask_virtme(
        scratch,
        *("--kimg", str(kernel.image), "--mods", "auto", "--root", str(scratch / "root")),
        *("--arch", architecture.machine, "--busybox", host.busybox(kernel)),
        *("--force-initramfs", "--save-initramfs", str(initramfs)),
        *("--cpus", str(CPUS), "--memory", MEMORY, "--force-9p", "--disable-monitor"),
        *("--overlay-rwdir", "/tmp"),  # Puts overlayfs in the initramfs.
        "--disable-kvm",  # Its own choice would fall back to emulation without a word.
    )
    words[words.index("-append") + 1] = " ".join(architecture.kernel_arguments + KERNEL_ARGUMENTS)
    if "-cpu" not in words:
        words += ["-cpu", ""]
    words[words.index("-cpu") + 1] = "host" if kvm else architecture.emulated_cpu
    device = f"virtio-9p-{architecture.virtio}"
    return [
        *words,
        *("-accel", "kvm" if kvm else EMULATOR),
        "-no-reboot",
        *_export(device, "host", Path("/"), ",readonly=on"),
        *_export(device, "shared", shared.resolve()),
        *_export(device, "control", scratch / "control"),
    ]


def _export(device: str, tag: str, folder: Path, options: str = "") -> list[str]:
    path = str(folder).replace(",", ",,")
    return [
        *("-fsdev", f"local,id={tag},path={path},security_model=none,multidevs=remap{options}"),
        *("-device", f"{device},fsdev={tag},mount_tag={tag}"),
    ]


def _ask_virtme(scratch: Path, *arguments: str) -> list[str]:
    try:
        done = subprocess.run(
            [host.virtme_run(), "--dry-run", "--show-command", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd=scratch,
            env={**os.environ, "TMPDIR": str(scratch)},
            timeout=VIRTME_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise VmDidNotBoot(f"the VM did not boot: cannot run virtme-ng: {error}") from error
    if done.returncode or b" -append " not in done.stdout:
        reason = os.fsdecode(done.stderr).strip().rpartition("\n")[2]
        raise VmDidNotBoot(f"the VM did not boot: virtme-ng failed: {reason}")
    return shlex.split(os.fsdecode(done.stdout))
