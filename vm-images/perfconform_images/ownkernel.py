"""A user's own kernel: an image, a build tree or a .deb, copied into the cache as a boot tree."""

import hashlib
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from perfconform_images import boottree, cache, deb, kernelconfig
from perfconform_images.download import file_sha256
from perfconform_images.errors import ImageError, Progress, SpecError

KIND = "own-kernel"
IMAGE_IN_TREE = Path("arch/x86/boot/bzImage")
SPLIT_PACKAGE = re.compile(r"linux-(?:image|binary|modules)-(?:unsigned-)?(\d.*?)(?:-unsigned)?")


def prepare(path: Path, progress: Progress) -> cache.Entry:
    """Entries are named by content, so a kernel that was rebuilt in place is never stale."""
    try:
        if path.name == "vmlinux" and (path.parent / IMAGE_IN_TREE).is_file():
            path = path.parent
        if path.is_dir():
            if not (path / IMAGE_IN_TREE).is_file():
                raise SpecError(f"{path} is not a built kernel tree: it has no {IMAGE_IN_TREE}")
            return _from_image(path / IMAGE_IN_TREE, progress)
        if not path.is_file():
            raise SpecError(f"{path} is not a regular file")
        if not deb.is_deb(path):
            return _from_image(path, progress)
        entry = _from_deb(path, progress)
        for note in entry.manifest.get("notes", ()):
            progress(f"{entry.manifest['release']}: {note}")
        return entry
    except OSError as error:
        raise SpecError(f"cannot read the kernel {path}: {error}") from error


def _from_image(image: Path, progress: Progress) -> cache.Entry:
    release = boottree.release_of(image)
    if release is None:
        raise SpecError(f"{image} is neither an x86 kernel image (bzImage, vmlinuz) nor a .deb")
    modules = boottree.needed_modules(_modules_of(image.resolve(), release))
    for note in _notes_on_image(image.resolve(), release, modules):
        progress(f"{release}: {note}")
    sha256 = file_sha256(image)
    key = _key(sha256.encode(), *(modules[name] for name in sorted(modules)))
    if entry := cache.lookup(KIND, key):
        return entry
    with cache.workspace(KIND, key, progress) as scratch:
        if entry := cache.lookup(KIND, key):
            return entry
        boottree.write(scratch / "entry", image, release, modules)
        return cache.publish(KIND, key, scratch / "entry", {"release": release, "sha256": sha256})


def _notes_on_image(image: Path, release: str, modules: Collection[str]) -> Iterator[str]:
    tree = next((folder for folder in image.parents if folder / IMAGE_IN_TREE == image), None)
    configs = [tree / ".config"] if tree else []
    configs += [image.with_name(f"config-{release}"), image.with_name("config")]
    searched = (
        f"in lib/modules/{release} or usr/lib/modules/{release}, under {image.parent} or above"
    )
    if tree:
        searched = f"through {tree / 'modules.order'}, nor {searched}"
    return kernelconfig.notes(next(filter(Path.is_file, configs), None), modules, searched)


def _modules_of(image: Path, release: str) -> list[Path]:
    """Those of the build tree that holds `image`, or else the nearest installed ones."""
    for folder in image.parents:
        if folder / IMAGE_IN_TREE == image and (folder / "modules.order").is_file():
            names = (folder / "modules.order").read_text(errors="replace").split()
            built = ((folder / name).with_suffix(".ko") for name in names)
            return [module for module in built if module.is_file()]
        if installed := boottree.installed_modules(folder, release):
            return installed
    return []


def _from_deb(path: Path, progress: Progress) -> cache.Entry:
    try:
        fields = deb.control_fields(path)
    except ImageError as error:
        raise SpecError(str(error)) from error
    parts = [path, *_companions(path, fields)]
    hashes = [file_sha256(part) for part in parts]
    key = _key(*map(str.encode, hashes))
    if entry := cache.lookup(KIND, key):
        return entry
    with cache.workspace(KIND, key, progress) as scratch:
        if entry := cache.lookup(KIND, key):
            return entry
        root = scratch / "root"
        for part in parts:
            progress(f"unpacking {part}")
            try:
                deb.extract(part, root)
            except ImageError as error:
                raise SpecError(str(error)) from error
        found = boottree.find_image(root)
        if found is None:
            raise SpecError(
                f"{path} holds no x86 kernel image. If the kernel is split into several packages, "
                "put its linux-binary and linux-modules packages in the same folder"
            )
        image, release = found
        modules = boottree.needed_modules(boottree.installed_modules(root, release))
        if not modules and f"linux-base-{release}" in fields.get("Depends", ""):
            raise SpecError(f"{path} needs the package linux-modules-{release} in the same folder")
        boottree.write(scratch / "entry", image, release, modules)
        origin = {"package": fields.get("Package"), "version": fields.get("Version")}
        config = next(
            filter(Path.is_file, [root / f"boot/config-{release}", image.with_name("config")]), None
        )
        notes = list(kernelconfig.notes(config, modules, "in the package"))
        manifest = {"release": release, "sha256": hashes[0], "notes": notes, **origin}
        return cache.publish(KIND, key, scratch / "entry", manifest)


def _companions(path: Path, fields: dict[str, str]) -> list[Path]:
    """The other packages of a split kernel: in the same folder, of one release and version."""
    own = _identity(fields)
    found = []
    for other in sorted(path.parent.glob("*.deb")) if own else ():
        try:
            theirs = deb.control_fields(other)
        except (ImageError, OSError):
            continue
        if _identity(theirs) == own and _role(theirs) != _role(fields):
            found.append(other)
    return found


def _identity(fields: dict[str, str]) -> tuple[str, str | None] | None:
    match = SPLIT_PACKAGE.fullmatch(fields.get("Package", ""))
    return (match[1], fields.get("Version")) if match else None


def _role(fields: dict[str, str]) -> str:
    return fields["Package"].split("-")[1]


def _key(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]
