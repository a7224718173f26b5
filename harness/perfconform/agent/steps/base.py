"""Carrying out steps, and writing down what each did."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from perfconform.agent import AgentError
from perfconform.agent.actors import Actors
from perfconform.evidence.schema import Act, Mapping
from perfconform.evidence.series import Series

Maps = tuple[Mapping, ...]
Handler = TypeVar("Handler", bound=Callable[..., Maps | Series | None])

HANDLERS: dict[str, Callable[..., Maps | Series | None]] = {}


def performs(verb: str) -> Callable[[Handler], Handler]:
    """The function gets the actors and the step's fields, and may return its maps or its series."""

    def register(handler: Handler) -> Handler:
        if HANDLERS.setdefault(verb, handler) is not handler:
            raise ValueError(f"two functions perform {verb}")
        return handler

    return register


def perform(actors: Actors, planned: str, phase: str = "") -> None:
    """Take the steps that were planned for one phase, in that phase unless another is given."""
    for verb, role, performer, amount, arguments in actors.job.orders[planned]:
        if verb not in HANDLERS:
            raise AgentError(f"the agent has no function for the step `{verb}`")
        tid = actors.tids.get(performer)  # none yet, if the engine is to start it
        cpus = tuple(sorted(os.sched_getaffinity(tid))) if tid else ()
        began = time.monotonic_ns()
        try:
            made = HANDLERS[verb](actors, **arguments) or ()
        except OSError as error:
            raise AgentError(f"{verb} {role}: {error.strerror}") from None
        ended = time.monotonic_ns()
        task = actors.exited.get(role) or actors.task(role)
        act = Act(verb, role, performer, phase or planned, task, began, ended, cpus, amount)
        actors.acts.append(
            replace(act, series=made) if isinstance(made, Series) else replace(act, maps=made)
        )
