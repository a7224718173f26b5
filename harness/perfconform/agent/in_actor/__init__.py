"""What actors do, through `Actors.call`. `agent.steps` has modules of the same names.

An actor imports all of them before it first parks: a later import would map code that no step
describes. They import little themselves, since every exec and container starts a new Python.
"""

from perfconform.agent.actor import main as play_role
from perfconform.agent.actor import play_workload
from perfconform.common.modules import import_all

__all__ = ["play_role", "play_workload"]

import_all(__name__)
