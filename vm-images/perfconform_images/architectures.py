"""All that a host must know of an architecture to fetch a guest and boot it.

What the guest itself must know, such as machine code, is in `perfconform.agent.machines`.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Architecture:
    name: str
    """As in `6.12:arm64`. It is also how the release of Debian's kernel ends."""
    debian: str
    """The archive's name for the architecture of its packages."""
    machine: str
    """As `uname -m` says it, and as QEMU and virtme-ng call it."""
    loader: str
    """The dynamic loader, by the path that programs name."""
    kernel_suffix: str
    """Ends the name of the kernel's package, where there is a signed one beside it."""
    qemu_package: str
    emulated_cpu: str
    virtio: str
    """Ends the names of QEMU's devices on the bus that the guest has."""
    virtio_module: str
    kernel_arguments: tuple[str, ...]

    @property
    def qemu(self) -> str:
        return f"qemu-system-{self.machine}"

    @property
    def library_folder(self) -> str:
        return f"lib/{self.machine}-linux-gnu"


AMD64 = Architecture(
    name="amd64",
    debian="amd64",
    machine="x86_64",
    loader="/lib64/ld-linux-x86-64.so.2",
    kernel_suffix="-unsigned",
    qemu_package="qemu-system-x86",
    # `max` runs programs built for any x86-64 level. The features left out only slow an emulator.
    emulated_cpu="max,erms=off,fsrm=off,la57=off,smap=off",
    virtio="pci",
    virtio_module="virtio_pci",
    # On a busy host, a guest takes its own timers for broken.
    kernel_arguments=("console=ttyS0", "earlyprintk=serial", "no_timer_check", "tsc=reliable"),
)
ARM64 = Architecture(
    name="arm64",
    debian="arm64",
    machine="aarch64",
    loader="/lib/ld-linux-aarch64.so.1",
    kernel_suffix="-unsigned",
    qemu_package="qemu-system-arm",
    # It has 16 KiB pages, and no pointer authentication, which is slow to emulate. QEMU's
    # counters count nothing but time, so they are left out.
    emulated_cpu="neoverse-n1,pmu=off",
    virtio="device",
    virtio_module="virtio_mmio",
    kernel_arguments=("console=ttyAMA0", "earlycon"),
)
S390X = Architecture(
    name="s390x",
    debian="s390x",
    machine="s390x",
    loader="/lib/ld64.so.1",
    kernel_suffix="",
    qemu_package="qemu-system-s390x",
    emulated_cpu="max",
    virtio="ccw",
    virtio_module="virtio_ccw",
    kernel_arguments=("console=ttysclp0",),
)

ARCHITECTURES = {
    each.name: each for each in (AMD64, ARM64, replace(ARM64, name="arm64-16k"), S390X)
}
