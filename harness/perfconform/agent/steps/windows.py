"""The steps that decide which events are counted: joining a cgroup, and steering the recorder."""

from perfconform.agent import cgroups
from perfconform.agent.actors import Actors
from perfconform.agent.steps.base import performs


@performs("join")
def join(actors: Actors, role: str, path: str) -> None:
    cgroups.join(actors.task(role).pid, path)


@performs("control")
def control(actors: Actors, role: str, command: str) -> None:
    actors.steer(command)
