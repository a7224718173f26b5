"""The steps that load and unload a BPF program."""

import os
from dataclasses import replace

from perfconform.agent import AgentError, LackingError, bpf, waiting
from perfconform.agent.actors import Actors
from perfconform.agent.in_actor import bpf as in_actor
from perfconform.agent.steps.base import performs


@performs("bpf")
def load(actors: Actors, role: str, name: str, btf: bool) -> None:
    id = actors.call(role, in_actor.load, name, btf)
    if id < 0:
        raise LackingError(f"this kernel does not load the BPF program: {os.strerror(-id)}")
    program = bpf.describe(id, name, btf, loaded=len(actors.acts))
    # One that is interpreted has the interpreter's address, and no size.
    if not (program.symbols and program.symbols[0].address and program.symbols[0].size):
        raise LackingError("this kernel does not compile BPF programs, or hides their addresses")
    actors.programs[name] = program


@performs("bpf-unload")
def unload(actors: Actors, role: str, name: str) -> None:
    program = actors.programs[name]
    actors.call(role, in_actor.unload, name)
    if not waiting.until(lambda: not bpf.exists(program.id), actors.job.timeout):
        raise AgentError(f"another process, such as a child of {role}, still holds {name}")
    actors.programs[name] = replace(program, unloaded=len(actors.acts))
