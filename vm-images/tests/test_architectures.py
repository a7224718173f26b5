"""A series with an architecture: its kernel, and the programs that come with it."""

import platform

import pytest
from debian_archive import NEEDED_MODULES, Deb, module, modules_in

import perfconform_images as images
from perfconform_images.userland import TOOLS

LIB = "usr/lib/aarch64-linux-gnu"


def kernel_package(release):
    folder = f"usr/lib/modules/{release}"
    files = {f"boot/vmlinuz-{release}": release.encode(), **modules_in(folder)}
    files |= {f"{folder}/kernel/{name}.ko": module() for name in ("virtio_mmio", "virtio_pci")}
    return Deb(f"linux-image-{release}-unsigned", "6.12.9-1", files)


PACKAGES = [
    *(kernel_package(f"6.12.9-{flavour}") for flavour in ("arm64", "arm64-16k", "cloud-arm64")),
    Deb("linux-perf", "6.12.9-1", {"usr/bin/perf": b"perf"}, depends="libc6"),
    Deb("libc6", "2.41", {f"{LIB}/ld-linux-aarch64.so.1": b"loader"}, section="libs"),
    Deb("python3", "3.13.5-1", {}),
    Deb("python3.13-minimal", "3.13.5-2", {"usr/bin/python3.13": b"python"}),
    *(Deb(f"libpython3.13-{part}", "3.13.5-2", {}) for part in ("minimal", "stdlib")),
    *(Deb(name, "1", {f"bin/{name}": name.encode()}, first="libacl1") for name in TOOLS),
    Deb("libacl1", "2", {f"{LIB}/libacl.so.1": b"acl"}, section="libs"),
]


@pytest.fixture
def arm64(mirror):
    mirror.publish("trixie", PACKAGES, architecture="arm64")
    return mirror


def test_a_guest_comes_with_its_own_programs_on_any_host(arm64, monkeypatch, cache):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    kernel = images.kernel("6.12:arm64")
    assert (kernel.release, kernel.architecture) == ("6.12.9-arm64", "arm64")
    kept = sorted(path.name for path in kernel.modules.rglob("*.ko"))
    assert kept == [*NEEDED_MODULES, "virtio_mmio.ko"]
    links = {"bin/python3": "python", "bin/sh": "dash", "lib/ld-linux-aarch64.so.1": "loader"}
    assert list(kernel.userland.rglob("libacl.so.1"))
    assert {name: (kernel.userland / name).read_text() for name in links} == links
    arm64.requests.clear()
    assert images.perf("6.12:arm64").executable == kernel.userland / "bin/perf"
    assert images.cached_kernel("6.12:arm64") == kernel
    assert arm64.requests == []
    assert not (cache / "kernel").exists()
    assert not (cache / "perf").exists()


def test_another_page_size_takes_only_another_kernel(arm64):
    plain = images.kernel("6.12:arm64")
    arm64.requests.clear()
    large = images.kernel("6.12:arm64-16k")
    assert (large.release, large.userland) == ("6.12.9-arm64-16k", plain.userland)
    assert sum(path.endswith(".deb") for path in arm64.requests) == 1


def test_a_guest_whose_programs_could_not_be_fetched_is_not_cached(arm64):
    del arm64.files["pool/libc6_2.41_amd64.deb"]
    with pytest.raises(images.ImageError, match=r"libc6.*404"):
        images.kernel("6.12:arm64")
    assert images.cached_kernel("6.12:arm64") is images.cached_perf("6.12:arm64") is None


def test_a_perf_that_the_pool_lacks_has_a_stand_in_but_not_under_a_lock(arm64, tmp_path):
    old = Deb("linux-perf", "6.1.9-1", {"usr/bin/perf": b"old"}, depends="libc6")
    others = [deb for deb in PACKAGES if not deb.filename.startswith("linux-")]
    arm64.publish("bookworm", [old, *others], architecture="arm64")
    content, said = arm64.files.pop(path := "pool/linux-perf_6.12.9-1_amd64.deb"), []
    assert images.kernel("6.12:arm64", progress=said.append).release == "6.12.9-arm64"
    arm64.requests.clear()
    said.clear()
    assert images.perf("6.12:arm64", progress=said.append).version == "6.1.9-1"
    assert "lacked userland-arm64/6.12: using 6.1.9-1" in said[0] and not arm64.requests
    with pytest.raises(images.ImageError, match="404"):
        images.perf("6.12:arm64", lock=images.Lock(tmp_path / "lock"))
    arm64.files[path] = content
    assert images.perf("6.12:arm64", update=True).version == "6.12.9-1"
    assert images.perf("6.1:arm64").executable.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("spec", "message"),
    [("6.12:vax", "arm64, arm64-16k, s390x"), ("6.12:", "architectures"), ("5.10:arm64", "Python")],
)
def test_a_guest_that_cannot_be_had_is_explained(spec, message):
    with pytest.raises(images.SpecError, match=message):
        images.kernel(spec)
