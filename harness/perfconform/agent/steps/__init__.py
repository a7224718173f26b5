"""What the agent does for each step. `recorders.scenarios.steps` has modules of the same names."""

from perfconform.common.modules import import_all

import_all(__name__)
