"""What the running kernel is, allows and supports. All of it is found by asking, not by version."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from perfconform.agent import AgentError, LackingError, build_ids, events, linux, procfs
from perfconform.evidence.conditions import Conditions, Options
from perfconform.evidence.schema import KernelImage, Machine, Module

_LANDMARKS = ("_text", "_stext", "_etext", "_edata", "_end")


def machine() -> Machine:
    name = os.uname()
    present = procfs.read("/sys/devices/system/cpu/present").replace("-", ",").split(",")[-1]
    online = os.sysconf("SC_NPROCESSORS_ONLN")
    memory = procfs.meminfo("MemTotal")
    return Machine(name.nodename, name.release, name.machine, online, int(present) + 1, memory)


@cache
def kallsyms() -> bytes:
    """Read once: under emulation, the kernel takes seconds to produce it."""
    with suppress(FileNotFoundError), open("/proc/kallsyms", "rb") as file:
        return file.read()
    return b""


@cache
def symbols() -> dict[str, int]:
    """Where the kernel's text begins and ends."""
    text, found = kallsyms(), {}
    for name in _LANDMARKS:
        if (end := text.find(f" {name}\n".encode())) >= 0:
            found[name] = int(text[text.rfind(b"\n", 0, end) + 1 : end].split()[0], 16)
    return found


def image() -> KernelImage:
    lines = procfs.read("/proc/modules").splitlines() if os.path.exists("/proc/modules") else []
    return KernelImage(symbols(), tuple(map(_module, lines)), build_id=build_ids.of_kernel())


@cache
def _module(line: str) -> Module:
    name, size, _, _, _, address, *_ = line.split()
    text = 0
    if os.uname().machine == "s390x":
        with suppress(OSError):
            text = int(procfs.read(f"/sys/module/{name}/sections/.text"), 16)
    return Module(name, int(address, 16), int(size), build_ids.of_module(name), text)


def write_guest(folder: str, pid: int) -> KernelImage:
    """Lay out what `--guestmount` expects: the /proc of a guest that process `pid` runs."""
    text = 0xFFFFFFFF91000000
    landmarks = {"_text": text, "_stext": text, "_etext": text + 0xE00000}
    modules = (Module("guestfs", 0xFFFFFFFFC0A00000, 0x8000),)
    os.makedirs(f"{folder}/{pid}/proc")
    files = {
        "kallsyms": [f"{address:x} T {name}" for name, address in landmarks.items()],
        "modules": [f"{m.name} {m.size} 0 - Live {m.address:#x}" for m in modules],
        "version": ["Linux version 6.0.0-guest (builder@guest) #1 SMP"],
    }
    for name, lines in files.items():
        with open(f"{folder}/{pid}/proc/{name}", "w") as file:
            file.writelines(f"{line}\n" for line in lines)
    return KernelImage(landmarks, modules, pid)


def may_record_everything() -> bool:
    return not events.open_error("namespaces", cpu_wide=True)


def permits_nobody(options: Options) -> bool:
    """Whether an unprivileged user may open the least that these options need."""
    feature = "namespaces" if "namespaces" in options else ""
    return not options.attaches and in_child(
        lambda: not events.open_error(feature, options.cpu_wide), unprivileged=True
    )


def hides_addresses(conditions: Conditions) -> bool:
    """From a recorder that runs under these conditions."""

    def hidden() -> bool:
        with open("/proc/kallsyms") as lines:
            return not int(next(line for line in lines if line.split()[1] in "Tt").split()[0], 16)

    if symbols() and (conditions.unprivileged or conditions.sysctls):
        return in_child(hidden, conditions.unprivileged)
    return not any(symbols().values())


def sampling_limit(name: str) -> int:
    return int(procfs.read(f"/proc/sys/kernel/perf_event_{name}"))


def in_child(question: Callable[[], bool], unprivileged: bool = False) -> bool:
    """Answer a question in a process of its own, which may change its privileges."""
    if (child := linux.fork()) == 0:
        status = 2
        try:
            if unprivileged:
                linux.become_nobody()
            status = int(question())
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status not in (0, 1):
        raise AgentError("a probe of the kernel failed")
    return bool(status)


@contextmanager
def configured(conditions: Conditions) -> Iterator[KernelImage]:
    """Load the scenario's modules and set its sysctls, and undo both afterwards."""
    with ExitStack() as undo:
        for module in conditions.modules:
            if not os.path.exists(f"/sys/module/{module}"):
                if subprocess.run(["modprobe", "-q", module]).returncode:
                    raise LackingError(f"this kernel has no module {module}")
                undo.callback(subprocess.run, ["rmmod", module])
        addresses = image()  # before kptr_restrict can hide them
        for name, value in conditions.sysctls.items():
            path = f"/proc/sys/{name.replace('.', '/')}"
            if not os.path.isfile(path):
                raise LackingError(f"this kernel has no sysctl {name}")
            undo.callback(_write, path, procfs.read(path))
            _write(path, value)
        yield addresses


def _write(path: str, value: str) -> None:
    try:
        with open(path, "wb", buffering=0) as file:
            file.write(value.encode())
    except OSError as error:
        raise AgentError(f"cannot set {path} to {value}: {error.strerror}") from None
