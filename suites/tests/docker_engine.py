"""An engine that a test starts for itself, and names in DOCKER_HOST as a user would theirs."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import docker
import pytest

from perfconform.targets.docker.connection import answers
from perfconform.targets.docker.private import private_engine


@contextmanager
def users_engine(folder):
    """Raises where none can be started: a missing engine is a failure, never a skip."""
    with (
        (folder / "engine.log").open("wb") as log,
        private_engine(log, Path(tempfile.gettempdir()), answers) as address,
        closing(docker.APIClient(address)) as api,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("DOCKER_HOST", address)
        yield api
