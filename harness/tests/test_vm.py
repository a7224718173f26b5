"""Real guests: what one offers, and each way of losing one."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import perfconform_images as images
from perfconform import vm as vms
from perfconform.targets.vm import host, machine, qemu
from perfconform.targets.vm.target import VmTarget
from perfconform.vm import VirtualMachine, run_in_vm

SERIES = images.SERIES[0]
PATIENCE = 120

SURVEY = """
uname -r >release; nproc >cpus; id -u >uid
ps -eo ppid=,pid=,comm= | awk '$1 != 2 && $2 != 2 {print $3}' >processes
grep SigIgn /proc/self/status >ignored
touch /usr/new 2>/dev/null; echo $? >write-to-host
echo guest >"$OUTSIDE" && cat "$OUTSIDE" >overlaid
cat "$HIDDEN" >hidden
modprobe dummy; cut -d' ' -f1 /proc/modules >modules
find /lib/modules/ -type f | wc -l >module-files
ls /sys/kernel/tracing >tracefs
unshare --user --map-root-user true; echo $? >user-namespace
setpriv --reuid=65534 --regid=65534 --clear-groups head -n1 /etc/passwd >nobody
"$PERF" record -q -a -B -N --no-bpf-event -e cpu-clock -o /run/perf.data \
    sh -c 'cat /proc/$PPID/comm; env' >workload
echo first >question; touch asked
until [ -e answered ]; do sleep 0.1; done
cat question >answer
echo 'last words'
exit 7
"""


@pytest.fixture(scope="module")
def kernel():
    return images.kernel(SERIES)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder for temporary files, which every test must leave empty."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert eventually(lambda: not os.listdir(folder))


@pytest.fixture
def guest(kernel, tmp_path, scratch):
    def make(script, kernel=kernel, **options):
        log = tmp_path / "console.log"
        command = ["sh", "-c", script]
        return VirtualMachine(kernel, command, shared=tmp_path / "out", console_log=log, **options)

    return make


@pytest.fixture
def stand_in(monkeypatch):
    """Run a shell script in QEMU's place, for faults that need no guest to show."""

    def use(script):
        def command_line(_kernel, scratch, shared, *, kvm):
            return ["sh", "-c", f'cd "$0"; kvm={kvm}; {script}', scratch / "control", shared]

        monkeypatch.setattr(qemu, "command_line", command_line)

    return use


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def assert_lost(vm, error):
    assert str(vm.console_log) in str(error.value)
    assert vm.console_log.exists()
    assert has_ended(vm.pid)


@pytest.mark.vm
def test_what_a_guest_offers(kernel, tmp_path, scratch):
    shared, outside, log = tmp_path / "it's a, $folder", tmp_path / "outside", tmp_path / "log"
    outside.write_text("host")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as hidden:
        Path(hidden, "link").symlink_to(Path(hidden, "file"))
        Path(hidden, "file").write_text("seen")
        environment = {
            "OUTSIDE": str(outside),
            "HIDDEN": f"{hidden}/link",
            "PERF": str(images.perf(images.SERIES[-1]).executable),
        }
        with VirtualMachine(
            kernel,
            ["sh", "-c", SURVEY],
            shared=shared,
            console_log=log,
            visible=[f"{hidden}/link"],
            environment=environment,
        ) as vm:
            vm.wait_for("asked", PATIENCE)
            assert (shared / "question").read_text() == "first\n"
            (shared / "question").write_text("second, and longer")
            (shared / "answered").touch()
            assert vm.wait(PATIENCE) == 7
    found = {path.name: path.read_text().strip() for path in shared.iterdir()}
    expected = {
        "release": kernel.release,
        "cpus": "2",
        "uid": "0",
        "ignored": "SigIgn:\t0000000000000000",
        "write-to-host": "1",
        "hidden": "seen",
        "user-namespace": "0",
        "nobody": Path("/etc/passwd").read_text().splitlines()[0],
        "answer": "second, and longer",
    }
    assert {name: found[name] for name in expected} == expected
    assert outside.read_text() == "host"
    assert found["overlaid"] == "guest" or not tmp_path.is_relative_to("/tmp")
    assert set(found["processes"].split()) <= {"init", "sh", "ps", "awk"}
    assert {"dummy", "overlay"} <= set(found["modules"].split())
    assert int(found["module-files"]) < 50
    assert "events" in found["tracefs"].split()
    assert found["workload"].startswith("perf\n")
    assert "LD_" not in found["workload"]
    assert "last words" in log.read_text()
    assert has_ended(vm.pid)


@pytest.mark.vm
def test_a_script_on_a_users_image(tmp_path, scratch, monkeypatch):
    newest = images.kernel(images.SERIES[-1])
    monkeypatch.setenv("PERFCONFORM_CACHE", str(tmp_path / "a cache"))
    own = images.kernel(newest.image)
    assert run_in_vm(own, "uname -r >release; exit 3", tmp_path / "out", PATIENCE) == 3
    assert (tmp_path / "out/release").read_text() == newest.release + "\n"


@pytest.mark.vm
def test_a_panic(guest):
    with guest("echo c >/proc/sysrq-trigger") as vm, pytest.raises(vms.VmPanicked) as error:
        vm.wait_for("never", PATIENCE)
    assert "panicked: sysrq triggered crash" in str(error.value)
    assert "Call Trace" in vm.console_log.read_text()
    assert_lost(vm, error)


@pytest.mark.vm
def test_a_hang(guest):
    with guest("sleep 1000") as vm:
        with pytest.raises(vms.VmHung, match="hung: 1 s passed before it wrote never") as error:
            vm.wait_for("never", 1)
        assert_lost(vm, error)


@pytest.mark.vm
def test_a_kill(guest):
    with guest("sleep 1000") as vm, pytest.raises(vms.VmKilled, match="by signal 15") as error:
        os.kill(vm.pid, signal.SIGTERM)
        vm.wait(PATIENCE)
    assert_lost(vm, error)


@pytest.mark.vm
def test_a_kernel_without_9p(guest, kernel, tmp_path, monkeypatch):
    (tmp_path / "bzImage").write_bytes(kernel.image.read_bytes())
    monkeypatch.setenv("PERFCONFORM_CACHE", str(tmp_path / "cache"))
    vm = guest("true", kernel=images.kernel(tmp_path / "bzImage"))
    with pytest.raises(vms.VmDidNotBoot, match="did not boot: its kernel lacks 9p") as error, vm:
        pass
    assert_lost(vm, error)


PARENT = """
import sys, perfconform_images
from perfconform.vm import run_in_vm
run_in_vm(perfconform_images.kernel(sys.argv[1]), "sleep 1000", sys.argv[2], 1000)
"""


@pytest.mark.vm
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_parent(kernel, tmp_path, scratch, number):
    log = tmp_path / "console.log"
    with subprocess.Popen(
        [sys.executable, "-c", PARENT, SERIES, tmp_path],
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        booting = eventually(lambda: log.exists() and log.stat().st_size)
        listing = ["ps", "-o", "pid=", "--ppid", str(parent.pid)]
        children = subprocess.run(listing, capture_output=True, text=True).stdout.split()
        os.killpg(parent.pid, number)
    assert booting
    assert len(children) == 2
    assert parent.returncode == -number
    assert eventually(lambda: all(map(has_ended, children)))


@pytest.mark.vm
@pytest.mark.parametrize(
    ("script", "kind", "message"),
    [
        ("exec sleep 1000", vms.VmDidNotBoot, "did not boot: no sign of life in 2 s"),
        ("echo no memory >&2; exit 1", vms.VmDidNotBoot, "did not boot: QEMU failed: no memory"),
        ("echo Kernel panic - not syncing: x", vms.VmDidNotBoot, "its kernel panicked: x"),
        ("kill -KILL $$", vms.VmKilled, "killed by signal 9 .* while it booted"),
        (": >alive; kill -KILL $$", vms.VmKilled, "killed by signal 9"),
        (": >alive; echo broken >&2; exit 1", vms.VmKilled, "a failure of QEMU: broken"),
        (": >alive; echo 4 >status", vms.VmExited, "before it wrote never: .* exited with 4"),
        (": >alive", vms.VmExited, "reset or shut down"),
    ],
)
def test_other_ends(guest, stand_in, script, kind, message):
    stand_in(script)
    vm = guest("true", boot_timeout=2 if "sleep" in script else PATIENCE)
    with pytest.raises(kind, match=message) as error, vm:
        vm.wait_for("never", PATIENCE)
    assert_lost(vm, error)


@pytest.mark.vm
@pytest.mark.parametrize(
    ("under_kvm", "accelerator"),
    [(":", "kvm"), ("exec sleep 1000", "emulation"), ("exit 1", "emulation")],
)
def test_kvm_is_used_only_if_a_boot_shows_life(
    guest, stand_in, monkeypatch, under_kvm, accelerator
):
    monkeypatch.setattr(host, "why_no_kvm", lambda: None)
    monkeypatch.setattr(machine, "KVM_BOOT_SECONDS", 2 if "sleep" in under_kvm else PATIENCE)
    stand_in(f"if [ $kvm = True ]; then {under_kvm}; fi; : >alive; exec sleep 1000")
    with guest("true") as vm:
        assert vm.accelerator == accelerator
        assert bool(vm.why_emulated) == (accelerator == "emulation")


def test_kvm_needs_the_cpu_flag(tmp_path, monkeypatch):
    monkeypatch.delenv("PERFCONFORM_NO_KVM", raising=False)
    monkeypatch.setattr(host, "CPUINFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(host, "KVM_DEVICE", tmp_path / "kvm")
    host.CPUINFO.write_text("flags\t\t: fpu svm_lock hypervisor\n")
    assert vms.why_no_kvm() == "the CPU shows neither vmx nor svm"
    host.CPUINFO.write_text("flags\t\t: fpu vmx\n")
    assert "cannot open" in vms.why_no_kvm()
    host.KVM_DEVICE.touch()
    assert vms.why_no_kvm() is None
    monkeypatch.setenv("PERFCONFORM_NO_KVM", "1")
    assert vms.why_no_kvm() == "PERFCONFORM_NO_KVM is set"


def test_missing_programs_are_named_with_their_packages(tmp_path, monkeypatch):
    (tmp_path / "busybox").symlink_to("/bin/sh")
    monkeypatch.setenv("PATH", str(tmp_path))
    packages = {missing.package for missing in vms.missing_programs()}
    assert {"qemu-system-x86", "busybox-static", "file"} <= packages
    assert "virtme-ng" not in packages
    with pytest.raises(vms.VmError, match=r"without qemu-system-x86_64 \(package qemu-system-x86"):
        host.check()


@pytest.mark.parametrize("crashes", [1, 2])
def test_a_crash_before_any_scenario_is_tried_once_more(kernel, stand_in, tmp_path, crashes):
    boots = tmp_path / "boots"
    stand_in(
        f"echo >>{boots}; boot=$(wc -l <{boots}); "
        f'[ "$boot" -gt {crashes} ] || {{ echo "Kernel panic - not syncing: boot $boot"; exit; }}; '
        'touch alive "$1/ready"; exec sleep 1000'
    )
    target = VmTarget(tmp_path / "console.log", kernel, [])
    with ExitStack() as stack:
        if crashes == 2:
            stack.enter_context(pytest.raises(vms.VmDidNotBoot, match="panicked: boot 2"))
        with target:
            assert re.match("booted again, since .*panicked: boot 1", target.notice)
    assert boots.read_text() == "\n\n"
    assert "not syncing: boot 1" in target.console_log.read_text()
