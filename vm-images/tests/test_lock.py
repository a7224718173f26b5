"""Exact versions, lock files, and bringing a cache up to date."""

import json
import os
import shutil
import subprocess

import pytest
from debian_archive import Deb, perf_packages, split_kernel, whole_kernel

import perfconform_images as images
from perfconform.cli import _parser, main, run
from perfconform.recorders.runner.plan import catalog_series


def publish(mirror, *versions):
    """As in Debian, older kernels stay for a while, and only the newest perf does."""
    mirror.publish("trixie", [*map(whole_kernel, versions), *perf_packages(versions[-1])])


@pytest.fixture
def fetch(mirror, tmp_path, capsys):
    """The versions of kernel and perf that `kernels --fetch --lock` gives, or how it fails."""

    def command(*flags):
        status = main(["kernels", "--fetch", "--json", f"--lock={tmp_path}/lock", "6.12", *flags])
        out, err = capsys.readouterr()
        row = status or json.loads(out)["kernels"][0]
        return (status, err) if status else (row["kernel"]["version"], row["perf"]["version"])

    publish(mirror, "6.12.9")
    return command


@pytest.mark.parametrize("name", ["6.12.9", "6.12.9-1"])
def test_an_exact_version_leaves_the_series_and_its_perf_alone(mirror, name):
    publish(mirror, "6.12.9", "6.12.90")
    exact = images.kernel(name)
    assert (exact.version, images.kernel("6.12").version) == ("6.12.9-1", "6.12.90-1")
    assert images.perf(name).version == "6.12.90-1"
    mirror.requests.clear()
    assert images.kernel(name) == images.cached_kernel("6.12.9-1") == exact
    assert images.kernel("6.12.90") == images.kernel("6.12")
    assert mirror.requests == []


def test_no_other_version_is_taken_for_an_exact_one(mirror):
    mirror.publish("trixie-backports", split_kernel("7.4.1"))
    assert images.kernel("7.4.1").version == "7.4.1-1~bpo13+1"
    for name in ("6.12.8", "6.12.9-2", "7.3.8"):
        with pytest.raises(images.ImageError, match=rf"no kernel {name}, only \S+\. Add a snap"):
            images.kernel(name)


def test_a_release_that_the_pool_lacks_gives_way_to_the_one_before(mirror, cache, tmp_path):
    publish(mirror, "6.12.8", "6.12.9", "6.12.10")
    whole, said = mirror.copy_to(tmp_path / "whole"), []
    del mirror.files[f"pool/{whole_kernel('6.12.10').filename}"]
    assert images.kernel("6.12", progress=said.append).version == "6.12.9-1"
    assert any(line.endswith("404 Not Found; taking 6.12.9-1 instead") for line in said)
    with pytest.raises(images.ImageError, match="404"):
        images.kernel("6.12.10")
    shutil.rmtree(cache)
    assert images.kernel("6.12", mirror=[mirror.url, whole]).version == "6.12.10-1"


def test_a_perf_with_a_version_in_its_name_is_still_the_users_own():
    assert (catalog_series("perf-6.12"), catalog_series("perf-6.12.9")) == ("6.12", None)


def test_a_lock_records_and_then_insists(mirror, fetch, cache, tmp_path):
    assert fetch() == ("6.12.9-1", "6.12.9-1")
    written = (tmp_path / "lock").read_text()
    assert json.loads(written)["pins"]["kernel/6.12"]["sha256"] == whole_kernel("6.12.9").sha256
    snapshot = mirror.copy_to(tmp_path / "snapshot")
    publish(mirror, "6.12.9", "6.12.10")
    assert fetch("--update") == ("6.12.9-1", "6.12.9-1")

    shutil.rmtree(cache)
    assert images.kernel("6.12").version == images.perf("6.12").version == "6.12.10-1"
    status, said = fetch()
    assert status == 3
    assert "has no perf 6.12.9-1, only 6.12.10-1" in said
    assert "delete perf/6.12 from" in said
    assert fetch("--mirror", mirror.url, "--mirror", snapshot) == ("6.12.9-1", "6.12.9-1")
    assert (tmp_path / "lock").read_text() == written


def test_a_lock_refuses_the_same_version_with_other_content(mirror, fetch, cache):
    fetch()
    files = {"./boot/vmlinuz-x": images.kernel("6.12").image.read_bytes()}
    shutil.rmtree(cache)
    other = Deb("linux-image-6.12.9-amd64-unsigned", "6.12.9-1", files)
    mirror.publish("trixie", [other])
    assert images.kernel("6.12").sha256 == other.sha256
    status, said = fetch()
    assert (status, f"has the SHA-256 {other.sha256}, and " in said) == (3, True)


def pinned(version, sha256="0" * 64):
    pin = {"package": "linux", "version": version, "sha256": sha256}
    return json.dumps({"format": 1, "pins": {"kernel/6.12": pin}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cannot read the lock file"),
        ("[]", "is not a lock file"),
        ('{"format": 2}', "it has format 2"),
        (pinned(6.12), "is not a lock file"),
        (pinned("../6.12"), "not that of a Debian package"),
        (pinned("6.12.9-1", "abc"), "64 hexadecimal digits"),
        (pinned("6.1.9-1"), "6.1.9-1 is no version of kernel/6.12"),
    ],
)
def test_a_bad_lock_file_is_refused_and_kept(fetch, tmp_path, text, message):
    (tmp_path / "lock").write_text(text)
    status, said = fetch()
    assert (status, message in said, (tmp_path / "lock").read_text()) == (2, True, text)


def test_a_run_writes_its_lock_and_reruns_with_it(mirror, tmp_path):
    publish(mirror, "6.12.9")
    args = _parser("run").parse_args(
        ["run", "--kernel=6.12", "-kcensus", f"--lock={tmp_path}/lock"]
    )
    run.get_ready(plan := run.make_plan(args, print), args, print)
    assert set(images.Lock(tmp_path / "lock").pins) == {"kernel/6.12", "perf/6.12"}
    assert f"--lock {tmp_path}/lock" in plan.rerun(next(plan.cases()))


def test_an_update_replaces_only_what_is_older_and_loses_nothing(mirror):
    first = images.kernel("6.12")
    publish(mirror, "6.12.10")
    mirror.faults[".deb"] = lambda handler, _: handler.send_error(503)
    assert main(["kernels", "--update", "6.12"]) == 3
    assert images.cached_kernel("6.12") == first
    mirror.faults.clear()
    assert main(["kernels", "--update", "6.12"]) == 0
    publish(mirror, "6.12.9")
    assert images.kernel("6.12", update=True).version == "6.12.10-1"


def test_an_update_moves_on_to_the_next_series(mirror):
    for version in ("7.3.8", "7.4.1"):
        mirror.publish("trixie-backports", split_kernel(version))
        images.kernel("7.x", update=True)
    assert [images.cached_kernel(name).series for name in ("7.x", "7.3")] == ["7.4", "7.3"]


def test_a_split_kernel_takes_no_modules_of_another_version(mirror):
    binary, _ = split_kernel("7.4.1")
    modules = Deb("linux-modules-7.4.1+deb13-amd64", "7.4.1-9", {})
    mirror.publish("trixie-backports", [binary, modules])
    with pytest.raises(images.ImageError, match="trixie-backports has none"):
        images.kernel("7.x")


@pytest.mark.root
def test_a_lock_holds_for_the_perf_that_stands_in_for_a_broken_one(mirror, tmp_path, monkeypatch):
    publish(mirror, "6.12.9")
    (tmp_path / "perf").write_text("#!/bin/sh\nexit 2\n")
    (tmp_path / "perf").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    pin = {"package": "linux-perf", "version": "6.12.9-1", "sha256": "0" * 64}
    (tmp_path / "lock").write_text(json.dumps({"format": 1, "pins": {"perf/6.12": pin}}))
    flags = ["--kernel=local", "-kcensus-one-tid", f"--lock={tmp_path}/lock", f"--out={tmp_path}/o"]
    done = subprocess.run(["perfconform", "run", *flags], capture_output=True, text=True)
    assert done.returncode == 3 and "insists on" in done.stdout + done.stderr
