"""Guests of other architectures: all that can be shown without booting one."""

import io
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile

import perfconform_images as images
from perfconform.agent import LackingError, cgroups, events, linux, routines
from perfconform.agent.machines.codes import CODES
from perfconform.common.errors import UsageError
from perfconform.evidence.events import ADDRESSES
from perfconform.recorders.runner import guests
from perfconform.recorders.scenarios import spelling
from perfconform.targets.vm import boot_root, host, userland
from perfconform.targets.vm.errors import VmError

GUESTS = sorted({each.machine for each in images.ARCHITECTURES.values()})


def pretend(monkeypatch, machine):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("", "", "", "", machine)))


@pytest.mark.parametrize("machine", GUESTS)
def test_each_routine_has_a_symbol_and_unwinding_rules(monkeypatch, machine):
    pretend(monkeypatch, machine)
    image, code = routines.library(), CODES[machine]
    file = ELFFile(io.BytesIO(image))
    symbols = list(file.get_section_by_name(".symtab").iter_symbols())[1:]
    held = {s.name: image[s["st_value"] :][: s["st_size"]] for s in symbols}
    for name, own in {"enter": code.enter, "inner": code.link}.items():
        assert held[name].startswith(own)
    described = [e for e in file.get_dwarf_info().EH_CFI_entries() if isinstance(e, FDE)]
    assert [e["initial_location"] for e in described] == sorted(s["st_value"] for s in symbols)
    assert all(entry.get_decoded().table for entry in described)


@pytest.mark.parametrize("machine", GUESTS)
def test_a_plan_has_the_watched_instruction_and_writes_no_word_twice(monkeypatch, machine):
    pretend(monkeypatch, machine)
    series, memory = routines.plan("visit", ["inner"] * 1000, 1)
    assert series.ip == ADDRESSES["INSTRUCTION"]
    words = [at for start, data in memory.items() for at in range(start, start + len(data), 8)]
    assert len(words) == len(set(words))


def test_a_big_endian_machine_fills_bit_fields_from_the_other_end(monkeypatch):
    monkeypatch.setattr(sys, "byteorder", "big")
    assert struct.pack(">Q", linux.bit_fields(0b110_0001)) == b"\x86" + bytes(7)


def test_a_call_chain_that_the_kernel_cannot_make_is_a_skip(monkeypatch):
    pretend(monkeypatch, "s390x")
    events.require_call_chain(spelling.parse("-a --call-graph dwarf"))
    with pytest.raises(LackingError, match="call chain"):
        events.require_call_chain(spelling.parse("-a -g"))


@pytest.fixture
def kernel(tmp_path):
    usr = tmp_path / "usr"
    for name in ("bin/busybox", "bin/sh", "sbin/modprobe", "lib/python3/os.py", "../modules/9p.ko"):
        (usr / name).parent.mkdir(parents=True, exist_ok=True)
        (usr / name).write_text(name)
    (usr / "lib/ld64.so.1").symlink_to("s390x-linux-gnu/ld64.so.1")
    paths = tmp_path / "image", tmp_path / "modules"
    fields = {"image": paths[0], "modules": paths[1], "architecture": "s390x", "userland": usr}
    return images.Kernel(series="6.1", release="6.1.0", package="", version="", sha256="", **fields)


def write_root(kernel, folder, program):
    boot_root.write(folder / "root", kernel, [program], shared=folder, visible=[], environment={})
    return folder / "root"


def test_the_guest_gets_its_own_usr_and_none_of_the_hosts_programs(kernel, tmp_path):
    root = write_root(kernel, tmp_path, "/bin/sh")
    plan = (root / "plan").read_text().splitlines()
    assert (root / "bin/busybox").read_text() == "bin/busybox"
    assert f"show {kernel.userland}/bin /usr/bin" in plan
    assert f"show {kernel.userland}/lib/python3 /usr/lib/python3" in plan
    assert not {"show /usr", "show /bin", "show /lib64"} & set(plan)
    assert plan[-2].endswith("setsid /usr/bin/sh")
    assert (root / "skeleton/lib/ld64.so.1").is_symlink()
    assert (root / "skeleton/usr/lib/modules/6.1.0/9p.ko").is_file()
    script = root / "skeleton" / userland.REFPERF.lstrip("/")
    said = subprocess.check_output([sys.executable, "-IS", script, "--version"])
    assert said.startswith(b"refperf version")


def test_a_program_that_only_the_host_has_is_refused(kernel, tmp_path):
    with pytest.raises(VmError, match="cannot run env"):
        write_root(kernel, tmp_path, "env")


def test_the_guests_own_qemu_is_asked_for(kernel, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(VmError, match=r"qemu-system-s390x \(package qemu-system-s390x\)"):
        host.check(kernel)


@pytest.fixture
def build(tmp_path):
    fields = {"package": "linux-perf", "version": "6.12.9-1", "sha256": ""}
    return images.PerfBuild(series="6.12", folder=tmp_path, executable=tmp_path / "perf", **fields)


@pytest.mark.parametrize("spec", ["perf", "perf-6.12", "perf-6.12:s390x"])
def test_the_guests_perf_is_known_without_being_run(build, spec):
    perf = guests.recorder(spec, "6.12:s390x", build)
    assert (perf.name, perf.version, perf.command[0]) == ("perf", "6.12.9", "/usr/bin/perf")


def test_a_recorder_must_be_built_for_the_guest(build, tmp_path):
    program = tmp_path / "perf"
    program.write_bytes(b"\x7fELF\2\2".ljust(16, b"\0") + struct.pack(">HH", 2, 22))
    program.chmod(0o755)
    assert Path(guests.recorder(str(program), "6.12:s390x", build).command[0]) == program
    with pytest.raises(UsageError, match="build it for aarch64"):
        guests.recorder(str(program), "6.12:arm64-16k", build)
    with pytest.raises(UsageError, match="only its own perf"):
        guests.recorder("perf-6.1", "6.12:s390x", build)


def test_a_kernel_without_a_cgroup_controller_cannot_run_a_scenario_of_cgroups(
    tmp_path, monkeypatch
):
    (tmp_path / "cgroup.controllers").write_text("\n")
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(cgroups.linux, "mount", lambda *_: None)
    with pytest.raises(LackingError, match="no cgroup controller"):
        cgroups.mount()
