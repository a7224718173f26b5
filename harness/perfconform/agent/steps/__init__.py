"""What the agent does for each step. `recorders.scenarios.steps` has modules of the same names.

A function whose name ends in `_in_actor` runs in the actor, through `Actors.call`. An actor imports
all of them before it first parks: a later import would map code that no step describes.
"""

import os
from importlib import import_module

from perfconform.agent.actor import main as play_role

__all__ = ["play_role"]

for _name in sorted(os.listdir(__path__[0])):
    if _name.endswith(".py") and _name != "__init__.py":
        import_module(f"{__name__}.{_name.removesuffix('.py')}")
