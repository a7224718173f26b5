"""The public names for booting a kernel under QEMU. docs/kernels.md describes them."""

from perfconform.targets.vm.errors import (
    VmDidNotBoot,
    VmError,
    VmExited,
    VmHung,
    VmKilled,
    VmPanicked,
)
from perfconform.targets.vm.host import missing_programs, why_no_kvm
from perfconform.targets.vm.machine import VirtualMachine, run_in_vm

__all__ = [
    "VirtualMachine",
    "VmDidNotBoot",
    "VmError",
    "VmExited",
    "VmHung",
    "VmKilled",
    "VmPanicked",
    "missing_programs",
    "run_in_vm",
    "why_no_kvm",
]
