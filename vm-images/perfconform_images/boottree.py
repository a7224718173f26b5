"""A kernel image with the few modules that a guest needs, laid out as on a root file system.

perf walks all of /lib/modules/RELEASE at each start. A distribution's 4,000 modules make that take
most of a minute under emulation, so a tree holds about ten.
"""

import gzip
import lzma
import re
import shutil
import struct
from collections.abc import Callable, Iterable
from pathlib import Path

import zstandard

from perfconform_images import deb, host
from perfconform_images.architectures import AMD64, Architecture
from perfconform_images.errors import ImageError

BOOT_MODULES = ("9pnet_virtio", "9p", "overlay", "unix")
HARMLESS_MODULES = ("dummy", "nlmon")

DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".ko": bytes,
    ".gz": gzip.decompress,
    ".xz": lzma.decompress,
    ".zst": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
}
MODULE_NAME = re.compile(r"([\w-]+)\.ko(\.gz|\.xz|\.zst)?")
RELEASE = rb"(\d+\.\d+[\w.+~-]*) "

# The x86 boot protocol: Documentation/arch/x86/boot.rst.
SETUP_MAGIC = slice(0x202, 0x206)
VERSION_POINTER = 0x20E
SETUP_START = 0x200


def image_path(tree: Path, release: str) -> Path:
    return tree / "boot" / f"vmlinuz-{release}"


def modules_path(tree: Path, release: str) -> Path:
    return tree / "lib" / "modules" / release


def release_of(image: Path) -> str | None:
    """What `uname -r` will say, if `image` is a bzImage."""
    with image.open("rb") as file:
        setup = file.read(SETUP_START + 0x10000)
    if setup[SETUP_MAGIC] != b"HdrS" or len(setup) < VERSION_POINTER + 2:
        return None
    (pointer,) = struct.unpack_from("<H", setup, VERSION_POINTER)
    match = re.match(RELEASE, setup[SETUP_START + pointer :])
    return match[1].decode() if match else None


def installed_modules(root: Path, release: str) -> list[Path]:
    """The module files that a package, or `make modules_install`, has put under `root`."""
    for folder in (modules_path(root, release), modules_path(root / "usr", release)):
        if found := sorted(folder.rglob("*.ko*")):
            return found
    return []


def needed_modules(
    available: Iterable[Path], architecture: Architecture = AMD64
) -> dict[str, bytes]:
    """The modules to keep, by file name and uncompressed. One that is absent may be built in."""
    files = {
        match[1].replace("-", "_"): (f"{match[1]}.ko", path)
        for path in available
        if (match := MODULE_NAME.fullmatch(path.name))
    }
    kept = {}
    pending = [architecture.virtio_module, *BOOT_MODULES, *HARMLESS_MODULES]
    while pending:
        if found := files.pop(pending.pop().replace("-", "_"), None):
            name, path = found
            kept[name] = _read_module(path)
            if depends := re.search(rb"(?<![\w.])depends=([\w,-]+)\0", kept[name]):
                pending += depends[1].decode().split(",")
    return kept


def write(tree: Path, image: Path, release: str, modules: dict[str, bytes]) -> None:
    image_path(tree, release).parent.mkdir(parents=True)
    shutil.copyfile(image, image_path(tree, release))
    folder = modules_path(tree, release)
    (folder / "kernel").mkdir(parents=True)
    for name, content in modules.items():
        (folder / "kernel" / name).write_bytes(content)
    for listing in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
        (folder / listing).touch()
    # Depending on how kmod was built, depmod looks in lib or in usr/lib.
    (tree / "usr").symlink_to(".")
    host.run(host.program("depmod"), "-b", tree, release)
    (tree / "usr").unlink()


def find_image(root: Path, named: str | None = None) -> tuple[Path, str] | None:
    """The kernel image among the unpacked files of packages, and its release.

    Only a bzImage has a header that gives its release. Any other has the one `named`.
    """
    for pattern in ("boot/vmlinuz-*", "usr/lib/modules/*/vmlinuz*", "lib/modules/*/vmlinuz*"):
        for image in sorted(root.glob(pattern)):
            if image.is_file() and (release := release_of(image) or named):
                return image, release
    return None


def _read_module(path: Path) -> bytes:
    try:
        return DECOMPRESSORS[path.suffix](path.read_bytes())
    except (OSError, *deb.DAMAGE) as error:
        raise ImageError(f"cannot read the module {path}: {error}") from error
