"""Address ranges, perf maps, kallsyms and demangling."""

import os
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refperf.symbols.demangle import demangle
from refperf.symbols.kernel import KERNEL, Kernel
from refperf.symbols.model import Mapping, Origin
from refperf.symbols.perfmap import parse_perf_map
from refperf.symbols.ranges import SharedRanges


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20))))
def test_a_new_range_covers_older_ones(spans):
    ranges, owners = SharedRanges(), {}
    for value, (start, end) in enumerate(spans):
        before, owners_before = ranges.copy(), dict(owners)
        ranges.add(start, end, value)
        owners.update(dict.fromkeys(range(start, end), value))
        for address in range(-1, 22):
            assert ranges.find(address) == owners.get(address)
            assert before.find(address) == owners_before.get(address)
        assert list(dict.fromkeys(ranges.values)) == list(
            dict.fromkeys(owners[address] for address in sorted(owners))
        )


def test_a_perf_map_skips_bad_lines_and_prefers_late_ones():
    table = parse_perf_map(
        b"1000 100 old code\nnot a line\n\n0x1040 0x10 new code\r\n2000 10\n3000 8 no newline"
    )
    names = {address: table.find(address) for address in (0x1000, 0x1040, 0x1050, 0x3007)}
    assert [symbol.name for symbol in names.values()] == [
        b"old code",
        b"new code",
        b"old code",
        b"no newline",
    ]
    assert table.find(0x1100) is table.find(0x2000) is None


def test_only_mangled_names_are_demangled():
    assert demangle([b"_ZN5space4workEi", b"main", b"_Zone\nline"]) == {
        b"_ZN5space4workEi": b"space::work"
    }


KALLSYMS = b"""\
ffffffff81000000 T _text
ffffffff81000100 T schedule
ffffffff81000180 d some_data
ffffffff81000200 t idle
ffffffffc0000000 t snd_write\t[snd_pcm]
"""
OURS, OTHER = b"\x11" * 20, b"\x22" * 20
MODULE = b"/lib/modules/6.1/snd-pcm.ko.xz"
TEXT, MODULE_BASE = 0xFFFFFFFF9A000000, 0xFFFFFFFFC0500000  # Another boot, so other addresses.


@pytest.fixture
def system(tmp_path):
    note = struct.pack("3I", 4, 20, 3) + b"GNU\0" + OURS
    for path, contents in {
        "proc/kallsyms": KALLSYMS,
        "proc/modules": b"snd_pcm 4096 0 - Live 0xffffffffc0000000\n",
        "sys/kernel/notes": note,
        "sys/module/snd_pcm/notes/.note.gnu.build-id": note,
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(contents)
    return tmp_path


def names(system, origin, kallsyms=None):
    warnings = []
    kernel = Kernel(origin, kallsyms, warnings.append, system)
    kernel.add_mapping(Mapping(TEXT, TEXT + 0x1000, TEXT, KERNEL + b"_text"))
    kernel.add_mapping(Mapping(MODULE_BASE, MODULE_BASE + 0x1000, 0, MODULE))
    found = [kernel.locate(address) for address in (TEXT + 0x190, MODULE_BASE + 8)]
    assert [location.dso for location in found] == [KERNEL, b"[snd_pcm]"]
    return [location.symbol and location.symbol.name for location in found], b"".join(warnings)


def test_the_same_kernel_is_used_wherever_it_was_loaded(system):
    origin = Origin(build_ids={KERNEL: {OURS}, MODULE: {OURS}})
    assert names(system, origin) == ([b"schedule", b"snd_write"], b"")


def test_without_build_ids_the_host_and_release_tell(system):
    here = os.uname()
    assert names(system, Origin(here.nodename, here.release))[0] == [b"schedule", b"snd_write"]
    assert names(system, Origin(here.nodename, "2.6.32"))[0] == [None, None]
    assert names(system, Origin())[0] == [None, None]


def test_another_kernel_is_not_used(system):
    here = os.uname()
    found, warning = names(system, Origin(here.nodename, here.release, 0, {KERNEL: {OTHER}}))
    assert found == [None, None]
    assert b"not the kernel that recorded" in warning


def test_another_build_of_a_module_is_not_used(system):
    origin = Origin(build_ids={KERNEL: {OURS}, MODULE: {OTHER}})
    assert names(system, origin)[0] == [b"schedule", None]


def test_a_given_kallsyms_is_believed(system):
    given = KALLSYMS.replace(b"schedule", b"theirs")
    assert names(system, Origin(build_ids={KERNEL: {OTHER}}), given)[0][0] == b"theirs"


def test_hidden_addresses_are_explained(system):
    (system / "proc/kallsyms").write_bytes(b"0000000000000000 T _text\n")
    found, warning = names(system, Origin(build_ids={KERNEL: {OURS}}))
    assert found == [None, None]
    assert b"kptr_restrict" in warning


def test_a_bpf_program_is_its_own_object(system):
    kernel = Kernel(Origin(), None, print, system)
    kernel.add_symbol(b"bpf_prog_1", 0x5000, 0x20)
    location = kernel.locate(0x5010)
    assert location.dso == location.symbol.name == b"bpf_prog_1"


def test_a_modules_map_may_start_with_its_code_as_on_s390x(system):
    (system / "sys/module/snd_pcm/sections").mkdir()
    (system / "sys/module/snd_pcm/sections/.text").write_text("0xffffffffc0000004\n")
    kernel = Kernel(Origin(build_ids={KERNEL: {OURS}, MODULE: {OURS}}), None, print, system)
    kernel.add_mapping(Mapping(TEXT, TEXT + 0x1000, TEXT, KERNEL + b"_text"))
    kernel.add_mapping(Mapping(MODULE_BASE + 4, MODULE_BASE + 0x1000, 0, MODULE))
    location = kernel.locate(MODULE_BASE + 8)
    assert (location.symbol.name, location.into) == (b"snd_write", 8)
