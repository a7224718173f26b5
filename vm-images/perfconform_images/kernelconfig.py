"""What the configuration of a user's kernel lacks.

These are only notes, and the kernel is booted all the same: a configuration may be out of date,
and an option may have another name in the next release.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

BUILT_IN = (
    *("64BIT", "PCI", "BLK_DEV_INITRD", "BINFMT_ELF", "BINFMT_SCRIPT", "DEVTMPFS", "TMPFS"),
    *("PROC_FS", "SYSFS", "SERIAL_8250_CONSOLE", "PERF_EVENTS"),
)
MODULE_OF = {
    "VIRTIO_PCI": "virtio_pci",
    "NET_9P": "9pnet",
    "NET_9P_VIRTIO": "9pnet_virtio",
    "9P_FS": "9p",
}
"""These may also be modules."""
FOR_SCENARIOS = (
    *("SMP", "UTS_NS", "IPC_NS", "USER_NS", "PID_NS", "NET_NS", "CGROUPS", "CGROUP_PERF"),
    *("KALLSYMS", "HUGETLBFS", "MODULES", "BPF_SYSCALL", "BPF_JIT", "FTRACE_SYSCALLS"),
)


def notes(config: Path | None, modules: Collection[str], searched: str) -> Iterator[str]:
    """`modules` are the names of the files that were found, and `searched` says where."""
    if config is None:
        yield "there is no configuration beside it, so its options were not checked"
        if not modules:
            yield f"no modules were found {searched}, so 9p must be built in"
        return
    text = config.read_text(errors="replace")
    options = dict(re.findall(r"^CONFIG_(\w+)=([ym])$", text, re.MULTILINE))
    lacking = [f"CONFIG_{name}=y" for name in BUILT_IN if options.get(name) != "y"]
    lacking += [f"CONFIG_{name}=y" for name in MODULE_OF if name not in options]
    if lacking:
        yield f"it cannot run the suite without {' '.join(lacking)}, which {config.name} lacks"
    wanted = [f"{file}.ko" for name, file in MODULE_OF.items() if options.get(name) == "m"]
    if absent := [file for file in wanted if file not in modules]:
        yield f"it cannot boot without {' '.join(absent)}, which was not found {searched}"
    if optional := [f"CONFIG_{name}=y" for name in FOR_SCENARIOS if name not in options]:
        yield f"some scenarios need {' '.join(optional)}, which {config.name} lacks"
