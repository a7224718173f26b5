"""A Docker engine of our own, started from the installed dockerd.

All its files are on a tmpfs in a mount namespace of its own, so they go when its last process does.
"""

import os
import secrets
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from perfconform.agent import linux, procfs, waiting
from perfconform.common.errors import HarnessError

_START_SECONDS, _STOP_SECONDS = 60, 20
_SOCKET, _CONTAINERD_SOCKET = "/run/docker.sock", "/run/containerd/containerd.sock"

_FILES = {
    "/run/daemon.json": "{}",
    # The opt plugin would create /opt/containerd.
    "/run/containerd.toml": """\
version = 2
root = "/run/containerd-data"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
""",
}
_CONTAINERD = ("containerd", "--config=/run/containerd.toml", "--log-level=error")
_DOCKERD = (
    "dockerd",
    "--config-file=/run/daemon.json",
    f"--host=unix://{_SOCKET}",
    f"--containerd={_CONTAINERD_SOCKET}",
    "--data-root=/run/docker-data",
    "--exec-opt=native.cgroupdriver=cgroupfs",
    *("--bridge=none", "--iptables=false", "--ip-forward=false"),
    "--log-level=error",
)


def _search_path() -> str:
    return f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"


def why_no_private_engine() -> str:
    """Empty if this user can start one."""
    for program in ("dockerd", "containerd"):
        if not shutil.which(program, path=_search_path()):
            return f"{program} is not installed"
    return "starting dockerd takes root" if os.geteuid() else ""


@contextmanager
def private_engine(log: BinaryIO, shared: Path, answers: Callable[[str], bool]) -> Iterator[str]:
    """Give the engine's address, once it `answers` there. Containers can mount from `shared`."""
    cgroup = f"perfconform-{secrets.token_hex(6)}"
    with ExitStack() as undo:
        undo.callback(_remove_cgroups, cgroup)
        containerd = _start(_CONTAINERD, log, partial(_hide_machine_state, shared))
        undo.callback(_stop, containerd)
        root, namespace = f"/proc/{containerd.pid}/root", f"/proc/{containerd.pid}/ns/mnt"
        _wait_for(containerd, Path(root + _CONTAINERD_SOCKET).exists, log)
        undo.callback(_end_shims, undo.enter_context(open(namespace, "rb")), containerd.pid)

        argv = (*_DOCKERD, f"--cgroup-parent=/{cgroup}")
        dockerd = _start(argv, log, partial(_join, containerd.pid))
        undo.callback(_stop, dockerd)
        address = f"unix://{root}{_SOCKET}"
        _wait_for(dockerd, partial(answers, address), log)
        yield address


def _hide_machine_state(shared: Path) -> None:
    """dockerd deletes a docker0 bridge that it does not want, so it gets its own network too."""
    linux.unshare("mnt", "net")
    linux.mount("none", "/", flags=linux.MS_REC | linux.MS_PRIVATE)
    linux.cover("/run", keep=str(shared))
    if os.path.isdir("/etc/docker"):  # older engines write a key there
        linux.mount("tmpfs", "/etc/docker", "tmpfs")
    for path, text in _FILES.items():
        Path(path).write_text(text)


def _join(pid: int) -> None:
    for kind in ("net", "mnt"):
        linux.setns(f"/proc/{pid}/ns/{kind}")


def _start(
    argv: tuple[str, ...], log: BinaryIO, isolate: Callable[[], None]
) -> subprocess.Popen[bytes]:
    def prepare() -> None:
        linux.die_with_parent()
        isolate()

    try:
        return subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env={"PATH": _search_path(), "TMPDIR": "/run"},
            start_new_session=True,
            preexec_fn=prepare,
        )
    except OSError as error:
        raise HarnessError(f"cannot start {argv[0]}: {error.strerror}") from None
    except subprocess.SubprocessError:
        raise HarnessError(f"no permission to give {argv[0]} namespaces of its own") from None


def _wait_for(daemon: subprocess.Popen[bytes], is_up: Callable[[], bool], log: BinaryIO) -> None:
    in_time = waiting.until(lambda: daemon.poll() is not None or is_up(), _START_SECONDS)
    if not in_time or daemon.poll() is not None:
        what = f"ended with status {daemon.returncode}" if in_time else "does not answer"
        last_words = Path(log.name).read_text(errors="replace").strip().rpartition("\n")[2]
        raise HarnessError(f"the private engine {what}: {last_words or 'it printed nothing'}")


def _stop(daemon: subprocess.Popen[bytes]) -> None:
    daemon.terminate()
    with suppress(subprocess.TimeoutExpired):
        daemon.wait(_STOP_SECONDS)
    daemon.kill()
    daemon.wait()


def _end_shims(namespace: BinaryIO, containerd: int) -> None:
    """Shims outlive a dockerd that crashed. They are known by the engine's mount namespace."""
    own = os.fstat(namespace.fileno())
    for pid in procfs.ids("/proc"):
        with suppress(OSError):
            if pid != containerd and os.path.samestat(own, os.stat(f"/proc/{pid}/ns/mnt")):
                os.kill(pid, signal.SIGKILL)


def _remove_cgroups(name: str) -> None:
    mounts = (line.split() for line in procfs.read("/proc/self/mounts").splitlines())
    for hierarchy in (words[1] for words in mounts if words[2] in ("cgroup", "cgroup2")):
        for folder, _, _ in os.walk(f"{hierarchy}/{name}", topdown=False):
            waiting.until(partial(_empty_and_remove, folder), _STOP_SECONDS)


def _empty_and_remove(cgroup: str) -> bool:
    with suppress(OSError):
        for pid in procfs.read(f"{cgroup}/cgroup.procs").split():
            if int(pid):  # 0 stands for a task outside our pid namespace
                os.kill(int(pid), signal.SIGKILL)
        os.rmdir(cgroup)
    return not os.path.exists(cgroup)
