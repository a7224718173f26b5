"""Which file names a mapping's addresses, and which must not."""

import lzma
import os
import random
import re
import shutil
import subprocess
import time
from dataclasses import replace

import pytest
from symbol_programs import build, file_offset, inode_of, spinner, task_with, whole_file

from refperf.symbols.model import Inode, Mapping, Origin
from refperf.symbols.symbolizer import Symbolizer

OTHER_INODE = Inode(os.makedev(0, 4095), 2)
OTHER_NAMESPACE = 1


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    return {name: spinner(folder / name, name) for name in ("right", "wrong")}


@pytest.fixture
def binary(built, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / os.path.basename(shutil.copy(built["right"], tmp_path))


@pytest.fixture(scope="module")
def hot(built):
    return file_offset(built["right"], "right_hot")


def build_id(path):
    notes = subprocess.check_output(["readelf", "-n", path], text=True)
    return bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])


def name_at(mapping, offset, listed=(), task=None, warnings=None, finished=None, **options):
    origin = Origin(finished=finished or time.time(), build_ids={mapping.path: set(listed)})
    symbolizer = Symbolizer(origin, ([] if warnings is None else warnings).append, **options)
    symbol = symbolizer.locate(task or task_with(mapping), mapping.start + offset).symbol
    return symbol and symbol.name.decode()


def objcopy(*arguments):
    subprocess.run(["objcopy", *arguments], check=True)


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-static", "-shared", "-fcf-protection"])
def test_functions_are_where_binutils_finds_them(tmp_path, flags):
    path = spinner(tmp_path / "program", "a", "-fPIC", flags)
    stub = [] if flags == "-static" else ["write@plt"]
    for name in ("a_hot", "a_cool", "main", *stub):
        assert name_at(whole_file(path), file_offset(path, name) + 1) == name


def test_a_stripped_binary_still_has_its_exported_names(tmp_path):
    path = spinner(tmp_path / "program", "a", "-rdynamic")
    offsets = [file_offset(path, name) for name in ("a_hot", "a_cool")]
    objcopy("--strip-all", path)
    assert [name_at(whole_file(path), offset) for offset in offsets] == ["a_hot", None]


@pytest.mark.parametrize("remove", [[], ["--remove-section=.note.gnu.build-id"]])
def test_a_debuglink_is_followed_only_to_its_own_debug_file(binary, built, hot, remove):
    debug = binary.with_suffix(".debug")
    objcopy("--only-keep-debug", binary, debug)
    objcopy("--strip-all", *remove, f"--add-gnu-debuglink={debug}", binary)
    assert name_at(whole_file(binary), hot) == "right_hot"
    objcopy("--only-keep-debug", built["wrong"], debug)
    assert name_at(whole_file(binary), hot) is None


def test_a_debug_file_is_found_by_build_id(binary, hot, tmp_path):
    digits = build_id(binary).hex()
    debug = tmp_path / f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"
    debug.parent.mkdir(parents=True)
    objcopy("--only-keep-debug", binary, debug)
    objcopy("--strip-all", binary)
    assert name_at(whole_file("/right"), hot, symfs=str(tmp_path)) == "right_hot"


def test_minidebuginfo_is_read(binary, hot, tmp_path):
    objcopy("--only-keep-debug", binary, tmp_path / "mini")
    (tmp_path / "mini.xz").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    objcopy("--strip-all", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", binary)
    assert name_at(whole_file(binary), hot) == "right_hot"


def test_a_file_with_another_build_id_is_not_used(binary, built, hot):
    right, wrong, warnings = build_id(binary), build_id(built["wrong"]), []
    assert name_at(whole_file(binary, build_id=right), hot) == "right_hot"
    assert name_at(whole_file(binary, build_id=wrong), hot, warnings=warnings) is None
    assert warnings == [b"no symbols for %s: the file found there has another build id" % binary]
    same_inode = whole_file(binary, inode=inode_of(binary))
    assert name_at(same_inode, hot, [right]) == "right_hot"
    assert name_at(same_inode, hot, [wrong]) is None
    assert name_at(same_inode, hot, [wrong], force=True) is None


def test_without_a_build_id_the_inode_decides(binary, hot):
    assert name_at(whole_file(binary, inode=inode_of(binary)), hot) == "right_hot"
    assert name_at(whole_file(binary, inode=OTHER_INODE), hot) is None


def test_with_neither_the_namespace_decides(binary, hot):
    mapping = whole_file(binary)
    assert name_at(mapping, hot) == "right_hot"
    assert name_at(mapping, hot, task=task_with(mapping, mount_namespace=OTHER_NAMESPACE)) is None


def test_a_listed_id_that_was_read_from_the_outside_binary_is_not_believed(binary, hot):
    assert name_at(whole_file(binary, inode=OTHER_INODE), hot, [build_id(binary)]) is None


def test_a_binary_installed_again_since_the_recording_is_used(binary, hot):
    mapping = whole_file(binary, inode=OTHER_INODE)
    assert name_at(mapping, hot, [build_id(binary)], finished=time.time() - 60) == "right_hot"


def test_perfs_cache_holds_a_binary_that_was_replaced(binary, built, hot, tmp_path):
    mapping = whole_file(binary, build_id=build_id(binary))
    digits = mapping.build_id.hex()
    cached = tmp_path / f".debug/.build-id/{digits[:2]}/{digits[2:]}"
    cached.mkdir(parents=True)
    binary.rename(cached / "elf")
    shutil.copy(built["wrong"], binary)
    assert name_at(mapping, hot) == "right_hot"


def test_the_next_owner_of_a_pid_lends_neither_binary_nor_perf_map(binary, hot, tmp_path):
    with subprocess.Popen([binary], stdout=subprocess.PIPE) as owner:
        perf_map = f"/tmp/perf-{owner.pid}.map"
        try:
            owner.stdout.readline()
            with open(perf_map, "w") as file:
                file.write("1000 1000 the_next_owners\n")
            program = whole_file(binary, inode=OTHER_INODE)
            task = task_with(program, owner.pid)
            code = Mapping(0x1000, 0x2000, 0, b"//anon")
            task.process.mappings.add(code.start, code.end, code)
            assert name_at(program, hot, task=task) is None
            assert name_at(code, 0, task=task) is None
            # The same map is used for an exited task that did run our binary.
            ours = replace(program, inode=inode_of(binary))
            task.process.mappings.add(ours.start, ours.end, ours)
            assert name_at(code, 0, task=task) == "the_next_owners"
        finally:
            owner.kill()
            os.unlink(perf_map)


def test_a_damaged_binary_costs_only_its_symbols(binary, hot):
    whole, chance, found = binary.read_bytes(), random.Random(0), set()
    for _ in range(150):
        damaged = bytearray(whole[: chance.choice([len(whole)] * 9 + [chance.randrange(4000)])])
        for _ in range(8 if len(damaged) == len(whole) else 0):
            # The headers are at the start, and the section table at the end.
            damaged[chance.randrange(-2000, 900)] = chance.choice([0, 1, 2, 8, 0x7F, 0xFF])
        binary.write_bytes(damaged)
        found.add(name_at(whole_file(binary), hot))
    assert {"right_hot", None} <= found


def test_a_32_bit_binary_with_hand_written_code(tmp_path):
    source = 'void compiled(void) {} asm(".text; by_hand: nop; nop; ret");'
    path = build(tmp_path / "lib.so", source, "-m32", "-shared", "-nostdlib")
    for name in ("compiled", "by_hand"):
        assert name_at(whole_file(path), file_offset(path, name)) == name
