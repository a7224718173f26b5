"""The steps that load and unload a BPF program."""

import errno
import os
import resource
from contextlib import suppress
from dataclasses import replace

from perfconform.agent import AgentError, LackingError, bpf, waiting
from perfconform.agent.actors import Actors
from perfconform.agent.steps.base import performs

_REFUSALS = (errno.ENOSYS, errno.EPERM, errno.EINVAL, errno.EOPNOTSUPP)

_DESCRIPTORS: dict[str, int] = {}
"""In an actor: those of its programs, by name."""


@performs("bpf")
def load(actors: Actors, role: str, name: str, btf: bool) -> None:
    id = actors.call(role, _load_in_actor, name, btf)
    if id < 0:
        raise LackingError(f"this kernel does not load the BPF program: {os.strerror(-id)}")
    program = bpf.describe(id, name, btf, loaded=len(actors.acts))
    # One that is interpreted has the interpreter's address, and no size.
    if not (program.symbols and program.symbols[0].address and program.symbols[0].size):
        raise LackingError("this kernel does not compile BPF programs, or hides their addresses")
    actors.programs[name] = program


def _load_in_actor(name: str, btf: bool) -> int:
    """The program's id, or minus the error with which the kernel refuses."""
    with suppress(OSError, ValueError):  # before Linux 5.11, a program counts as locked memory
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (resource.RLIM_INFINITY,) * 2)
    try:
        _DESCRIPTORS[name] = bpf.load(name, btf)
    except OSError as error:
        if error.errno in _REFUSALS:
            return -error.errno
        raise
    return bpf.id_of(_DESCRIPTORS[name])


@performs("bpf-unload")
def unload(actors: Actors, role: str, name: str) -> None:
    program = actors.programs[name]
    actors.call(role, _unload_in_actor, name)
    if not waiting.until(lambda: not bpf.exists(program.id), actors.job.timeout):
        raise AgentError(f"another process, such as a child of {role}, still holds {name}")
    actors.programs[name] = replace(program, unloaded=len(actors.acts))


def _unload_in_actor(name: str) -> None:
    os.close(_DESCRIPTORS.pop(name))
