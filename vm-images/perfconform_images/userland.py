"""The programs of a guest that cannot run the host's: perf, Python and the tools around them.

They are unpacked as on a root file system, and none of them is run on the way.
"""

import shutil
from pathlib import Path

from perfconform_images import cache
from perfconform_images.architectures import ARCHITECTURES, Architecture
from perfconform_images.catalog import base_suite
from perfconform_images.errors import ImageError
from perfconform_images.fetch import Order, Recipe
from perfconform_images.perf_packages import perf_offers, with_libraries

TOOLS = ("busybox-static", "coreutils", "dash", "kmod", "procps", "python3-zstandard")
STAND_IN = "6.1"
"""The oldest series whose Python will do. Its programs run on any later kernel."""
IN_USR = ("bin", "lib", "lib64", "sbin")
"""The folders of / that are links into /usr."""
UNUSED = ("usr/share", "usr/lib/{machine}-linux-gnu/gconv")


def recipe(architecture: Architecture) -> Recipe:
    """Kernels that differ only in their page size share one."""
    plain = ARCHITECTURES[architecture.debian]
    return Recipe(f"userland-{plain.name}", perf_offers, _build, plain, stand_in=STAND_IN)


def _build(order: Order, entry: Path) -> cache.Manifest:
    indexes = [order.archive.index(suite) for suite in (base_suite(order.suite), order.suite)]
    default = indexes[0].newest("python3")
    python = "python" + ".".join(default.version.split(".")[:2] if default else "3")
    programs = [order.package]
    for name in (*TOOLS, f"{python}-minimal", f"lib{python}-minimal", f"lib{python}-stdlib"):
        if (package := indexes[0].newest(name)) is None:
            raise ImageError(f"{base_suite(order.suite)} on {order.archive.name} has no {name}")
        programs.append(package)

    root = entry.with_name("root")
    for folder in IN_USR:
        (root / "usr" / folder).mkdir(parents=True)
        (root / folder).symlink_to(f"usr/{folder}")
    packages = order.unpack(with_libraries(programs, indexes), root)
    architecture = order.archive.architecture
    for folder in UNUSED:
        shutil.rmtree(root / folder.format(machine=architecture.machine), ignore_errors=True)
    loader = architecture.loader.lstrip("/")
    # Unpacking leaves out every link that leads to another folder.
    links = {
        loader: f"../{architecture.library_folder}/{Path(loader).name}",
        "bin/python3": python,
        "bin/sh": "dash",
        **{f"sbin/{name}": "../bin/kmod" for name in ("insmod", "modprobe", "rmmod")},
    }
    for name, target in links.items():
        (root / name).unlink(missing_ok=True)
        (root / name).symlink_to(target)
    entry.mkdir()
    (root / "usr").rename(entry / "usr")
    return {"packages": packages}
