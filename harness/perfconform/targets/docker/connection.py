"""Choosing the engine: the user's if it answers and runs on this kernel, or else a private one."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import docker
from docker.errors import DockerException
from docker.utils import kwargs_from_env

from perfconform.common.errors import HarnessError
from perfconform.targets.docker.private import private_engine, why_no_private_engine

ENGINE_ERRORS = (DockerException, OSError)
"""What the SDK raises. Those of `requests` are kinds of OSError."""

_API_VERSION = "1.41"
"""Docker 20.10, the first to offer cgroup namespaces."""
_DEFAULT_ADDRESS = "unix:///var/run/docker.sock"
_GREETING_SECONDS, _CALL_SECONDS = 5, 60


@dataclass(frozen=True)
class Connection:
    api: docker.APIClient
    notice: str = ""


def why_not_users_engine() -> str:
    """Why the engine that DOCKER_HOST names, or the default one, will not do. Empty if it will."""
    address = os.environ.get("DOCKER_HOST") or _DEFAULT_ADDRESS
    try:
        with closing(docker.APIClient(timeout=_GREETING_SECONDS, **kwargs_from_env())) as api:
            about = api.version()
    except (*ENGINE_ERRORS, ValueError, ImportError):
        return f"no Docker engine answers at {address}"
    if any("podman" in part.get("Name", "").lower() for part in about.get("Components") or ()):
        return f"the engine at {address} is Podman, which is not supported"
    if (kernel := about.get("KernelVersion")) != os.uname().release:
        return f"the Docker engine at {address} runs on another kernel, {kernel}"
    if docker.utils.version_lt(about["ApiVersion"], _API_VERSION):
        return f"the Docker engine at {address} is older than 20.10"
    return ""


def why_no_engine() -> str:
    """Why there is no engine to use and none can be started, and what to do. Empty if there is."""
    if (theirs := why_not_users_engine()) and (ours := why_no_private_engine()):
        return (
            f"{theirs}, and {ours}; start a Docker engine on this machine and name it in "
            "DOCKER_HOST, or install one (in Debian, docker.io) and run as root"
        )
    return ""


def answers(address: str) -> bool:
    try:
        docker.APIClient(address, timeout=_GREETING_SECONDS).close()
    except ENGINE_ERRORS:
        return False
    return True


@contextmanager
def connect(log: BinaryIO, shared: Path) -> Iterator[Connection]:
    if not (reason := why_not_users_engine()):
        with closing(docker.APIClient(timeout=_CALL_SECONDS, **kwargs_from_env())) as api:
            yield Connection(api)
        return
    if hopeless := why_no_engine():
        raise HarnessError(hopeless)
    with (
        private_engine(log, shared, answers) as address,
        closing(docker.APIClient(address, timeout=_CALL_SECONDS)) as api,
    ):
        yield Connection(api, f"{reason}; using a private one")
