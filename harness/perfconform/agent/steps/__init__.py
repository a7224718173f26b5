"""What the agent does for each step. `recorders.scenarios.steps` has modules of the same names.

A function whose name ends in `_in_actor` runs in the actor, through `Actors.call`. An actor imports
all of them before it first parks: a later import would map code that no step describes.
"""

from perfconform.agent.actor import main as play_role
from perfconform.common.modules import import_all

__all__ = ["play_role"]

import_all(__name__)
