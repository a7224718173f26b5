"""What this machine has, and lacks, to run a guest."""

import os
import platform
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from perfconform.targets.vm.errors import VmError
from perfconform_images import ARCHITECTURES, Kernel, Requirement, find_program

# virtme-ng runs these, to find a kernel's release and the modules that it needs.
PACKAGE_OF = {"file": "file", "modprobe": "kmod"}
STRINGS = {"strings": "binutils"}
"""It runs this too, for any image but x86's."""
BUSYBOX = Requirement("a statically linked busybox", "busybox-static")
VIRTME = Requirement("virtme-run", "virtme-ng")
CPUINFO = Path("/proc/cpuinfo")
KVM_DEVICE = Path("/dev/kvm")


def missing_programs(kernel: Kernel | None = None) -> list[Requirement]:
    """What this machine lacks to boot a cached kernel. The functions below give "" for those."""
    missing = missing_for(kernel.architecture if kernel else "amd64")
    return missing if busybox(kernel) else [*missing, BUSYBOX]


def missing_for(guest: str) -> list[Requirement]:
    """The same for a guest of that architecture which brings its own programs."""
    architecture = ARCHITECTURES[guest]
    needed = {architecture.qemu: architecture.qemu_package, **PACKAGE_OF}
    needed |= {} if architecture.machine == "x86_64" else STRINGS
    missing = [Requirement(*pair) for pair in needed.items() if not find_program(pair[0])]
    return missing if virtme_run() else [*missing, VIRTME]


def check(kernel: Kernel | None = None) -> None:
    if platform.machine() != "x86_64" and not (kernel and kernel.userland):
        raise VmError(
            f"this kernel needs an x86_64 host, and this machine is {platform.machine()}; "
            "one with an architecture, such as 6.12:arm64, runs on any"
        )
    if missing := missing_programs(kernel):
        raise VmError(f"cannot start a VM without {', '.join(map(str, missing))}")


def why_emulated(kernel: Kernel) -> str | None:
    guest = ARCHITECTURES[kernel.architecture].machine
    if guest != platform.machine():
        return f"the guest is {guest}, and this machine {platform.machine()}"
    return why_no_kvm()


def why_no_kvm() -> str | None:
    """Why guests are emulated here, or None if KVM is worth a try.

    Some nested hosts have a /dev/kvm that creates guests which then hang. Their CPUs lack the flag.
    """
    if os.environ.get("PERFCONFORM_NO_KVM"):
        return "PERFCONFORM_NO_KVM is set"
    if not re.search(r"^flags\s*:.*\b(vmx|svm)\b", CPUINFO.read_text(), re.MULTILINE):
        return "the CPU shows neither vmx nor svm"
    if not os.access(KVM_DEVICE, os.R_OK | os.W_OK):
        return f"this user cannot open {KVM_DEVICE}"
    return None


def virtme_run() -> str:
    """pipx and uv do not put the scripts of a dependency on PATH."""
    folders = [os.path.dirname(sys.executable), sysconfig.get_path("scripts")]
    return (
        shutil.which(VIRTME.name, path=os.pathsep.join(folders)) or shutil.which(VIRTME.name) or ""
    )


def busybox(kernel: Kernel | None = None) -> str:
    if kernel and kernel.userland:
        return str(kernel.userland / "bin/busybox")
    paths = map(find_program, ("busybox-static", "busybox.static", "busybox"))
    return next((path for path in paths if path and _is_static(path)), "")


def _is_static(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return not any(ELFFile(file).iter_segments("PT_INTERP"))
    except (OSError, ELFError):
        return False
