"""Booting a kernel under QEMU, without root, on a read-only view of this machine's files."""

from perfconform.vm.errors import VmDidNotBoot, VmError, VmExited, VmHung, VmKilled, VmPanicked
from perfconform.vm.host import missing_programs, why_no_kvm
from perfconform.vm.machine import VirtualMachine, run_in_vm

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
