"""The steps that move a task into other namespaces."""

import os
from collections.abc import Iterable, Sequence

from perfconform.agent import LackingError, linux
from perfconform.agent.actors import Actors
from perfconform.agent.steps.base import performs


def require_namespaces(kinds: Iterable[str]) -> None:
    for kind in kinds:
        if kind != "fs" and not os.path.exists(f"/proc/self/ns/{kind}"):
            raise LackingError(f"this kernel has no {kind} namespaces")


@performs("unshare")
def unshare(actors: Actors, role: str, namespaces: Sequence[str]) -> None:
    require_namespaces(namespaces)
    actors.call(role, linux.unshare, *namespaces)


@performs("setns")
def setns(actors: Actors, role: str, namespace: str, other: str) -> None:
    actors.call(role, linux.setns, f"/proc/{actors.tids[other]}/ns/{namespace}")
