"""Builds of perf: which libraries come with one, and that the real ones run on their own."""

import os
import shutil
import subprocess

import pytest
from debian_archive import Deb

import perfconform_images as images
from perfconform_images.perfs import LOADER

LIB = "usr/lib/x86_64-linux-gnu"


def library(name, version, depends=""):
    files = {f"{LIB}/{name}.so.1.0.0": version.encode(), f"{LIB}/{name}.so.1": f"{name}.so.1.0.0"}
    return Deb(name, version, files, depends=depends, section="libs")


def test_a_backport_takes_its_libraries_from_the_base_suite_where_it_can(mirror):
    base = [
        Deb("patchelf", "1", {"usr/bin/patchelf": b""}),
        Deb("libc6", "2.41", {f"{LIB}/{LOADER}": b"#!/bin/sh\n"}, section="libs"),
        Deb("perl", "5", {f"{LIB}/libunwanted.so.1": b""}, section="perl"),
        library("libdw", "1", depends="libc6 (>= 2.38) | other"),
        library("libelf", "1"),
    ]
    depends = "perl:any, libdw (>= 1), libelf (>= 2~)"
    perf = Deb("linux-perf", "7.3.8-1", {"usr/bin/perf": b"perf"}, depends=depends)
    mirror.publish("trixie", base)
    mirror.publish("trixie-backports", [perf, library("libdw", "2"), library("libelf", "2")])
    build = images.perf("7.x")
    assert (build.series, build.version, build.sha256) == ("7.3", "7.3.8-1", perf.sha256)
    found = {path.name: path.read_text() for path in (build.folder / "lib").glob("lib*")}
    assert found == {"libdw.so.1": "1", "libelf.so.1": "2"}
    mirror.requests.clear()
    assert images.perf("7.3") == images.cached_perf("7") == build
    assert mirror.requests == []


def output(build, *arguments, **environment):
    command = [build.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


def assert_self_contained(build):
    assert output(build, "--version").startswith(f"perf version {build.series}")
    lines = output(build, LD_TRACE_LOADED_OBJECTS="1").splitlines()
    assert len(lines) > 10
    assert [line for line in lines if str(build.folder) not in line and "vdso" not in line] == []


@pytest.mark.vm
@pytest.mark.parametrize("series", [images.SERIES[0], images.SERIES[-1]])
def test_a_real_perf_uses_no_library_of_the_host(series):
    assert_self_contained(images.perf(series))


@pytest.mark.vm
def test_a_real_perf_still_runs_after_its_cache_has_moved(tmp_path, monkeypatch):
    series = images.SERIES[0]
    moved = tmp_path / "a: cache"
    shutil.copytree(images.perf(series).folder, moved / "perf" / series)
    monkeypatch.setenv("PERFCONFORM_CACHE", str(moved))
    build = images.cached_perf(series)
    assert build.executable.is_relative_to(moved)
    assert os.path.basename(build.executable) == "perf"
    assert_self_contained(build)
    shutil.rmtree(moved)
