"""What actors do, through `Actors.call`. `agent.steps` has modules of the same names.

An actor imports all of them before it first parks: a later import would map code that no step
describes. Every exec and container starts a new Python, so they and `agent.linux` do without the
modules that are slow to import, such as `typing`, `enum` and `re`.
"""

from perfconform.agent.actor import main as play_role
from perfconform.agent.actor import play_workload
from perfconform.common.modules import import_all

__all__ = ["play_role", "play_workload"]

import_all(__name__)
