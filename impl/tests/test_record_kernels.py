"""What depends on the kernel's age, or changes the machine: cgroups, BPF programs and modules."""

import os
import shlex

import pytest
from record_tools import RECORD, Recording, counted_program, in_pages, perf
from symbol_programs import build

import perfconform_images as images
from perfconform.vm import run_in_vm

pytestmark = pytest.mark.vm

# It loads a program of two functions that BTF names, and one without BTF. Then it runs its
# arguments, which inherit both.
LOADER = r"""
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
static int call(int command, union bpf_attr *request) {
    int fd = syscall(SYS_bpf, command, request, sizeof *request);
    if (fd < 0) _exit(9);
    fcntl(fd, F_SETFD, 0);
    return fd;
}
int main(int argc, char **argv) {
    struct { struct btf_header header; __u32 types[13]; char names[20]; } btf = {
        {BTF_MAGIC, 1, 0, sizeof btf.header, 0, 52, 52, 20},
        {1, BTF_KIND_INT << 24, 4, 32, 0, BTF_KIND_FUNC_PROTO << 24, 1,
         5, BTF_KIND_FUNC << 24, 2, 12, BTF_KIND_FUNC << 24, 2},
        "\0int\0caller\0callee"};
    struct bpf_insn code[] = {
        {BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 1}, {BPF_JMP | BPF_EXIT},
        {BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, argc}, {BPF_JMP | BPF_EXIT}};
    struct bpf_func_info functions[] = {{0, 3}, {2, 4}};
    static union bpf_attr types, program, plain;
    types.btf = (long)&btf, types.btf_size = sizeof btf;
    plain.prog_type = BPF_PROG_TYPE_SOCKET_FILTER, plain.license = (long)"GPL";
    plain.insns = (long)(code + 2), plain.insn_cnt = 2;
    strcpy(plain.prog_name, "plain");
    program = plain;
    program.insns = (long)code, program.insn_cnt = 4;
    program.prog_btf_fd = call(BPF_BTF_LOAD, &types);
    program.func_info = (long)functions, program.func_info_cnt = 2, program.func_info_rec_size = 8;
    call(BPF_PROG_LOAD, &program);
    call(BPF_PROG_LOAD, &plain);
    execvp(argv[1], argv + 1);
}
"""

# The second ping is answered after a pass over the rings that began after the first.
SCRIPT = """
set -ex
group=/run/cgroup; mkdir $group; mount -t {hierarchy} none $group
# In version 2, no child gets the perf_event controller until the root has enabled some other.
[ ! -e $group/cgroup.subtree_control ] || echo +pids > $group/cgroup.subtree_control
mkdir $group/old
echo 1 > /proc/sys/net/core/bpf_jit_enable; echo 1 > /proc/sys/net/core/bpf_jit_kallsyms
ulimit -l unlimited  # Linux 5.10 counts BPF programs as locked memory.
mkfifo /run/ctl /run/ack
modprobe -a dummy nlmon
for name in dummy nlmon; do cat /sys/module/$name/notes/.note.gnu.build-id > $name.note; done

./loader {record} -o bpf.data -e cpu-clock -F99 --control fifo:/run/ctl,/run/ack ./loader sh -c '
    grep -F "[bpf]" /proc/kallsyms > kallsyms
    for _ in 1 2; do echo ping > /run/ctl; head -c 5 /run/ack; done'
{record} -o cgroups.data -a --synth cgroup --all-cgroups -d -c1 \
    -e faults:u -G old -e syscalls:sys_enter_getpgid:u --filter pid==77 sh -c "
    ./counted; mkdir $group/old/new; echo 0 > $group/old/new/cgroup.procs; ./counted"
stat -c %i $group $group/old $group/old/new > inodes
{record} -o group.data -e '{{faults,minor-faults}}:Su' -c1 -d sh -c './counted; exec ./counted'
{record} -o sizes.data -e cs:u --data-page-size true 2> sizes.err || true
"""


def record_in_guest(series, hierarchy, folder):
    counted_program(folder / "counted")
    build(folder / "loader", LOADER)
    script = SCRIPT.format(record=shlex.join(RECORD), hierarchy=hierarchy)
    status = run_in_vm(images.kernel(series), script, folder, 600)
    assert status == 0, (folder / "console.log").read_text()


def check_bpf(folder):
    recording = Recording(folder / "bpf.data")
    lines = map(bytes.split, (folder / "kallsyms").read_bytes().splitlines())
    truth = {(int(address, 16), name) for address, _, name, *_ in lines}
    loaded = recording.of("KSYMBOL", flags=0)
    # Linux 5.10 has two names for a program's first function.
    assert {(r["addr"], r["name"]) for r in loaded} <= truth
    assert {r["addr"] for r in loaded} == {address for address, _ in truth}
    old = recording.synthesized("KSYMBOL")
    assert [r["name"].split(b"_")[-1] for r in old] == [b"caller", b"callee", b"plain"]
    assert [r["len"] for r in loaded] == [r["len"] for r in old] * 2
    programs = [r["id"] for r in recording.of("BPF_EVENT", type=1)]
    assert len(programs) == 4
    for series in images.SERIES:
        executable = images.perf(series).executable
        header = perf("report", "--header-only", "-I", "-i", recording.path, executable=executable)
        assert all(f"bpf_prog_info {number}:" in header for number in programs)
        for symbol in loaded:
            function = symbol["name"].split(b"_")[-1].decode()
            assert f"_{function} addr {symbol['addr']:#x} size {symbol['len']}" in header
        perf("report", "--stdio", "-i", recording.path, executable=executable)


def check_modules(folder):
    table = Recording(folder / "bpf.data").features["build_id"]
    found = {os.path.basename(e["filename"]).partition(b".")[0]: e["build_id"] for e in table}
    for name in ("dummy", "nlmon"):
        assert found[name.encode()] == (folder / f"{name}.note").read_bytes()[16:]


def check_cgroups(folder):
    recording = Recording(folder / "cgroups.data")
    root, old, new = map(int, (folder / "inodes").read_text().split())
    described = [(r["id"], r["path"], r.time == 0) for r in recording.of("CGROUP")]
    assert described == [(root, b"/", True), (old, b"/old", True), (new, b"/old/new", False)]
    assert [sample["cgroup"] for sample in in_pages(recording.samples_of(0))] == [new] * 100
    assert (
        sorted(sample["cgroup"] for sample in recording.samples_of(1)) == [root] * 50 + [new] * 50
    )
    assert "/old/new" in perf("report", "--stdio", "--sort", "cgroup", "-i", recording.path)


@pytest.mark.parametrize(
    ("series", "hierarchy"), [("5.10", "cgroup -o perf_event"), ("7.x", "cgroup2")]
)
def test_on_the_oldest_and_the_newest_kernel(tmp_path, series, hierarchy):
    folder = tmp_path
    record_in_guest(series, hierarchy, folder)
    check_bpf(folder)
    check_modules(folder)
    check_cgroups(folder)
    is_old = series == "5.10"
    # A group that is read follows the child only where the kernel can.
    assert len(in_pages(Recording(folder / "group.data").of("SAMPLE"))) == (100 if is_old else 200)
    assert ("it takes Linux 5.11" in (folder / "sizes.err").read_text()) == is_old
