"""Which architectures have machine code for the steps."""

import os

from perfconform.agent import LackingError
from perfconform.agent.machines import aarch64, s390x, x86_64
from perfconform.agent.machines.base import Code

CODES = {"x86_64": x86_64.CODE, "aarch64": aarch64.CODE, "s390x": s390x.CODE}
"""By what `uname -m` says."""


def current() -> Code:
    if (name := os.uname().machine) not in CODES:
        raise LackingError(f"there is machine code for {', '.join(CODES)}, not for {name}")
    return CODES[name]
