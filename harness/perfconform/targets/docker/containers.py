"""The image and containers of one run. Each has the run's label, and only those are removed."""

import secrets
from contextlib import suppress
from typing import Any

import docker
from docker.errors import NotFound
from docker.types import LogConfig

from perfconform.agent import procfs, waiting
from perfconform.common.errors import HarnessError
from perfconform.evidence.schema import Container
from perfconform.targets.docker import image

LABEL = "perfconform.run"

_SETTINGS = {
    "pid": "PidMode",
    "net": "NetworkMode",
    "ipc": "IpcMode",
    "uts": "UTSMode",
    "cgroup": "CgroupnsMode",
    "user": "UsernsMode",
}
_OWN = {"net": "none", "ipc": "shareable", "cgroup": "private", "user": "host"}
"""Said outright, since the defaults differ between engines, and a bridge is not ours to join."""
_ADMIN_CAPABILITIES = ["SYS_ADMIN", "SYS_PTRACE", "SYSLOG", "IPC_LOCK", "DAC_READ_SEARCH"]
"""Enough to record and to change namespaces. `--privileged` fails where root lacks any other."""
_UNCONFINED = ("apparmor=unconfined", "seccomp=unconfined")
_EXEC_SECONDS = 30


class Containers:
    """Its public methods, but for `close`, are the requests that the agent can make."""

    def __init__(self, api: docker.APIClient) -> None:
        self._api = api
        self._run = secrets.token_hex(6)
        self._filters: dict[str, Any] = {"label": f"{LABEL}={self._run}"}
        self._image = ""

    def start(
        self,
        command: list[str],
        writable: list[str],
        shares: dict[str, str],
        admin: bool = False,
        for_recorder: bool = False,
    ) -> tuple[str, int]:
        """Start a container. `shares` gives `host` or a container's id for a kind of namespace."""
        mounts = image.mounts_for_recorder if for_recorder else image.mounts_for_actors
        config = self._api.create_host_config(
            mounts=mounts(writable),
            cap_add=_ADMIN_CAPABILITIES if admin else [],
            security_opt=["label=disable", *(_UNCONFINED if admin else ())],
            log_config=LogConfig(type="json-file"),
        )
        modes = {k: "host" if v == "host" else f"container:{v}" for k, v in shares.items()}
        config.update({_SETTINGS[kind]: mode for kind, mode in (_OWN | modes).items()})
        config["Init"] = False
        id = self._api.create_container(
            self._built_image(),
            command,
            labels={LABEL: self._run},
            host_config=config,
            use_config_proxy=False,
        )["Id"]
        self._api.start(id)
        return id, self._api.inspect_container(id)["State"]["Pid"]

    def enter(self, id: str, command: list[str]) -> int:
        """`docker exec`. Gives the new process's id."""
        execution = self._api.exec_create(id, command, stdout=False, stderr=False)["Id"]
        self._api.exec_start(execution, detach=True)
        if not waiting.until(lambda: self._api.exec_inspect(execution)["Pid"], _EXEC_SECONDS):
            raise HarnessError("docker exec started no process")
        return int(self._api.exec_inspect(execution)["Pid"])

    def describe(self, id: str, role: str, from_inside: bool) -> Container:
        details = self._api.inspect_container(id)
        pid = details["State"]["Pid"]
        first = procfs.task(pid, pid)
        shim = first and procfs.task(first.ppid, first.ppid)
        if not shim:
            raise HarnessError(f"the container {role} has ended: {self.last_words(id)}")
        tids = [int(row[1]) for row in self._api.top(id, "axH -o pid,tid,comm")["Processes"]]
        if from_inside:
            depth = len(procfs.nested_ids(pid)) - 1
            tids = [ids[depth] for ids in map(procfs.nested_ids, tids) if ids]
        settings = {kind: details["HostConfig"][key] for kind, key in _SETTINGS.items()}
        return Container(role, id, settings, shim.namespaces, tuple(tids))

    def last_words(self, id: str) -> str:
        text = self._api.logs(id, tail=5).decode(errors="replace")
        return text.strip() or "it printed nothing"

    def clear(self) -> None:
        for container in self._api.containers(all=True, filters=self._filters):
            with suppress(NotFound):
                self._api.remove_container(container["Id"], force=True)

    def close(self) -> None:
        self.clear()
        for built in self._api.images(filters=self._filters):
            self._api.remove_image(built["Id"], force=True)

    def _built_image(self) -> str:
        if not self._image:
            self._api.import_image_from_data(
                image.archive(), "perfconform", self._run, [f"LABEL {LABEL}={self._run}"]
            )
            self._image = f"perfconform:{self._run}"
        return self._image
