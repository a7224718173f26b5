"""A user's image, build tree or package."""

import hashlib
import os
import re
from pathlib import Path

import pytest
from debian_archive import (
    NEEDED_MODULES,
    Deb,
    bzimage,
    module,
    modules_in,
    split_kernel,
    whole_kernel,
)

import perfconform_images as images
from perfconform_images import deb

pytestmark = pytest.mark.usefixtures("cache")


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def modules_of(kernel):
    return sorted(path.name for path in kernel.modules.rglob("*.ko*"))


def test_an_image_alone(tmp_path):
    write(tmp_path, {"my kernel": bzimage("7.4.0-rc1+")})
    kernel = images.kernel(str(tmp_path / "my kernel"))
    assert (kernel.series, kernel.release, kernel.package) == (None, "7.4.0-rc1+", None)
    assert kernel.sha256 == hashlib.sha256(kernel.image.read_bytes()).hexdigest()
    assert modules_of(kernel) == []


@pytest.mark.parametrize("lib", ["lib", "usr/lib"])
def test_an_installed_image_brings_its_modules(tmp_path, lib):
    write(tmp_path, {"boot/vmlinuz": bzimage("6.8.0-1"), **modules_in(f"{lib}/modules/6.8.0-1")})
    assert modules_of(images.kernel(tmp_path / "boot/vmlinuz")) == NEEDED_MODULES


@pytest.mark.parametrize("name", [".", "arch/x86/boot/bzImage", "vmlinux"])
def test_a_build_tree_is_read_again_after_each_build(tmp_path, name):
    tree = tmp_path / "linux"
    files = {
        "vmlinux": b"\x7fELF",
        "arch/x86/boot/bzImage": bzimage("7.4.0"),
        "modules.order": b"fs/9p/9p.o\nsound/snd.o\nnet/dummy.o\n",
        "fs/9p/9p.ko": module(),
        "sound/snd.ko": module(),
    }
    write(tree, files)
    first = images.kernel(tree / name)
    assert modules_of(first) == ["9p.ko"]
    assert images.kernel(tree / name) == first
    write(tree, {"fs/9p/9p.ko": module() + b"rebuilt"})
    assert (images.kernel(tree / name).modules / "kernel/9p.ko").read_bytes().endswith(b"rebuilt")
    write(tree, {"arch/x86/boot/bzImage": bzimage("7.4.0") + b"rebuilt"})
    assert images.kernel(tree / name).image.read_bytes().endswith(b"rebuilt")


def test_a_package(tmp_path):
    package = whole_kernel("6.12.9")
    kernel = images.kernel(package.save(tmp_path))
    assert (kernel.version, kernel.sha256) == ("6.12.9-1", package.sha256)
    assert modules_of(kernel) == NEEDED_MODULES


@pytest.mark.parametrize("given", range(3))
def test_any_part_of_a_split_package_finds_the_others(tmp_path, given):
    empty = Deb("linux-image-7.3.8+deb13-amd64", "7.3.8-1~bpo13+1", {})
    paths = [
        part.save(tmp_path) for part in (empty, *split_kernel("7.3.8"), *split_kernel("7.2.1"))
    ]
    (tmp_path / "broken.deb").write_text("not a package")
    kernel = images.kernel(paths[given])
    assert (kernel.release, modules_of(kernel)) == ("7.3.8+deb13-amd64", NEEDED_MODULES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "neither an x86 kernel image"),
        (bzimage("6.1.0")[:0x207], "neither an x86 kernel image"),
        (bzimage("../../6.1"), "neither an x86 kernel image"),
        (b"!<arch>\n", "not a whole Debian package"),
        (whole_kernel("6.1.1").content[:-40], "not a whole Debian package"),
        (split_kernel("7.3.8")[0].content, "needs the package linux-modules-7.3.8"),
        (split_kernel("7.3.8")[1].content, "holds no x86 kernel image"),
    ],
    ids=["empty", "cut image", "bad release", "no member", "cut deb", "no modules", "no image"],
)
def test_a_file_that_is_no_kernel(tmp_path, content, message):
    write(tmp_path, {"file": content})
    with pytest.raises(images.SpecError, match=message):
        images.kernel(tmp_path / "file")


def test_a_path_that_is_no_kernel(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for spec, message in [
        ("6.13", r"nor a series of the catalog \(5.10, "),
        (tmp_path, "not a built kernel tree"),
        (tmp_path / "pipe", "not a regular file"),
    ]:
        with pytest.raises(images.SpecError, match=message):
            images.kernel(spec)


def test_a_package_cannot_write_outside_its_folder(tmp_path):
    files = {"../up": b"", "out": str(tmp_path), "out/in": b"", "parent": "..", "parent/in": b""}
    package = Deb("stray", "1", files).save(tmp_path)
    deb.extract(package, tmp_path / "root")
    assert sorted(os.listdir(tmp_path)) == ["root", package.name]
    assert sorted(os.listdir(tmp_path / "root")) == ["out", "parent", "up"]


SMALL = (Path(__file__).parents[1] / "small-kernel.config").read_text()
ALWAYS = "CONFIG_PROC_FS=y\nCONFIG_SYSFS=y\nCONFIG_KALLSYMS=y\n"
"""What allnoconfig leaves on."""


def notes_on(path):
    lines = []
    images.kernel(path, progress=lines.append)
    return "\n".join(line for line in lines if not line.startswith("unpacking"))


@pytest.mark.parametrize(
    ("before", "after", "note"),
    [
        ("", "", r"\Z"),
        (
            "CONFIG_9P_FS=y",
            "# CONFIG_9P_FS is not set",
            "cannot run the suite without CONFIG_9P_FS",
        ),
        ("CONFIG_TMPFS=y", "CONFIG_TMPFS=m", "cannot run the suite without CONFIG_TMPFS=y, which"),
        (
            "CONFIG_9P_FS=y",
            "CONFIG_9P_FS=m",
            r"without 9p\.ko, .* not found through \S+/modules\.o",
        ),
        ("CONFIG_USER_NS=y", "", r"some scenarios need CONFIG_USER_NS=y, which \.config lacks\Z"),
    ],
)
def test_what_a_configuration_lacks_is_said(tmp_path, before, after, note):
    config = (SMALL + ALWAYS).replace(before, after).encode()
    write(tmp_path, {"arch/x86/boot/bzImage": bzimage("7.4.0"), ".config": config})
    assert re.match(f"7.4.0: .*{note}" if before else note, notes_on(tmp_path))


def test_an_image_without_modules_says_where_they_were_looked_for(tmp_path):
    write(tmp_path, {"vmlinuz": bzimage("7.4.0")})
    said = notes_on(tmp_path / "vmlinuz")
    assert "options were not checked" in said
    assert f"in lib/modules/7.4.0 or usr/lib/modules/7.4.0, under {tmp_path} or above" in said
    write(tmp_path, {"config-7.4.0": b"CONFIG_PCI=y\n"})
    assert "CONFIG_PERF_EVENTS=y" in notes_on(tmp_path / "vmlinuz")


def test_a_package_is_explained_also_once_it_is_cached(tmp_path):
    files = {"boot/vmlinuz-7.4.0": bzimage("7.4.0"), "boot/config-7.4.0": b"CONFIG_9P_FS=m\n"}
    package = Deb("linux-image-7.4.0", "1", files).save(tmp_path)
    for _ in range(2):
        assert "without 9p.ko, which was not found in the package" in notes_on(package)
