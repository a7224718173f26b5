"""The small root that a guest starts on: busybox, init.sh, and a plan of the real root.

The real root is a tmpfs on which each of the host's top-level folders is mounted. So programs keep
the device and inode of a plain file system, where an overlay would change what MMAP2 reports.
"""

import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from perfconform.targets.vm import host, userland
from perfconform.targets.vm.errors import VmError
from perfconform_images import Kernel

HOME = "/run/home"
BUSYBOX = "/run/vm/busybox"
GUESTS_OWN = ("/proc", "/sys", "/dev", "/run", "/tmp", "/lib")
WRITABLE = ("/tmp", "/var/tmp")
EMPTY_FOLDERS = ("proc", "sys", "dev", "tmp", "run/vm/control", "run/vm/old", HOME.lstrip("/"))
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
APPLETS = ("chmod", "cp", "ln", "mkdir", "mount", "pivot_root", "sh", "umount")

Step = tuple[str | Path, ...]


def write(
    root: Path,
    kernel: Kernel,
    command: Sequence[str],
    *,
    shared: Path,
    visible: Iterable[Path],
    environment: Mapping[str, str],
) -> None:
    for folder in ("bin", "new", "proc", "dev"):
        (root / folder).mkdir(parents=True)
    shutil.copy(host.busybox(kernel), root / "bin/busybox")
    for applet in APPLETS:
        (root / "bin" / applet).symlink_to("busybox")
    shutil.copyfile(Path(__file__).with_name("init.sh"), root / "init")
    (root / "init").chmod(0o755)

    skeleton = root / "skeleton"
    seen = _must_be_seen([*visible, shared, *[userland.refperf_packages()] * bool(kernel.userland)])
    mounts = [
        *_lay_out(skeleton, kernel),
        *(("make_writable", folder) for folder in WRITABLE if os.path.isdir(folder)),
        *(("show_if_hidden", path) for path in sorted(set(seen.values()))),
        ("share", shared.resolve()),
    ]
    start: list[Step] = [
        *(("link_if_hidden", given, real) for given, real in seen.items() if given != real),
        ("cd", shared.resolve()),
        _exec(command, environment, kernel.userland),
    ]
    plan = f"{_shell(mounts)}run_command() {{\n{_shell(start)}}}\n"
    (root / "plan").write_bytes(os.fsencode(plan))


def _shell(steps: Iterable[Step]) -> str:
    return "".join(shlex.join(map(str, step)) + "\n" for step in steps)


def _lay_out(skeleton: Path, kernel: Kernel) -> list[Step]:
    """Make the folders and links of the guest's root, and return the mounts that complete it."""
    for folder in EMPTY_FOLDERS:
        (skeleton / folder).mkdir(parents=True)
    entries = [path for path in Path("/").iterdir() if str(path) not in GUESTS_OWN]
    steps: list[Step] = []
    if kernel.userland:
        steps += [("show", *pair) for pair in userland.lay_out(skeleton, kernel.userland)]
        entries = [path for path in entries if path.name not in ("usr", *userland.IN_USR)]
    else:
        # /lib is made here, not taken from the host, where it may have no `modules` to mount on.
        entries += [path for path in Path("/lib").iterdir() if path.name != "modules"]
    shutil.copytree(kernel.modules, skeleton / "lib/modules" / kernel.release)
    for path in sorted(entries):
        place, real = skeleton / path.relative_to("/"), Path(os.path.realpath(path))
        if real != path:
            place.symlink_to(real)
        elif os.path.isdir(path):
            place.mkdir()
            steps.append(("show", path))
        elif os.path.isfile(path):
            steps.append(("show", path))
    if os.path.isdir("/usr/lib/modules") and not kernel.userland:
        steps.append(("mount", "-o", "bind", "/new/lib/modules", "/new/usr/lib/modules"))
    for path in (skeleton, *skeleton.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() else 0o644)
    if kernel.userland:
        userland.write_refperf(skeleton)
    return steps


def _must_be_seen(visible: Iterable[Path]) -> dict[Path, Path]:
    """Each path as it was given, with its real path."""
    own = (Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[3])
    paths = sorted(Path(os.path.abspath(path)) for path in (*visible, *own))
    for path in paths:
        if not os.path.exists(path):
            raise VmError(f"cannot show {path} to the VM: it does not exist")
    for folder in set(paths) & {Path("/run"), Path("/dev/shm")}:
        # The guest keeps its own writable folder here, and gets the entries of the host's.
        paths += filter(os.path.exists, folder.iterdir())
    return {path: path.resolve() for path in paths}


def _exec(command: Sequence[str], extra: Mapping[str, str], usr: Path | None) -> Step:
    folders = [*os.get_exec_path(), os.path.dirname(sys.executable), *SYSTEM_PATH]
    search = os.pathsep.join(dict.fromkeys(filter(os.path.isabs, folders)))
    environment = {
        "PATH": userland.PATH if usr else search,
        "HOME": HOME,
        "LANG": "C.UTF-8",
        **extra,
    }
    # Given a bare name, busybox would run its own applet of that name.
    name = command[0]
    program = userland.which(name, usr) if usr else shutil.which(name, path=environment["PATH"])
    if program is None:
        raise VmError(f"cannot run {command[0]} in the VM: there is no such executable")
    return (
        *("exec", BUSYBOX, "env", "-i", *(f"{key}={value}" for key, value in environment.items())),
        *(BUSYBOX, "setsid", os.path.abspath(program), *command[1:]),
    )
