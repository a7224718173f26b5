"""The guest agent: carries scenarios out on a target, runs recorders and gathers evidence.

It reaches no verdict. It imports the standard library alone, since every import costs seconds
under emulation, and one agent serves a whole boot.
"""

import os
import sys


def python_command(module: str, *arguments: str, function: str = "main") -> list[str]:
    """A command that calls a function of a module here, whatever the environment."""
    packages = os.path.normpath(f"{__file__}/../../..")
    code = (
        "import sys; sys.path.append(sys.argv[1]); "
        f"from {__name__}.{module} import {function}; {function}(*sys.argv[2:])"
    )
    options = ["-IS", "-Xutf8"]
    if byte_code := sys._xoptions.get("pycache_prefix"):
        options.append(f"-Xpycache_prefix={byte_code}")
    return [os.path.realpath(sys.executable), *options, "-c", code, packages, *arguments]


class LackingError(Exception):
    """The kernel or machine lacks something that the scenario needs."""


class AgentError(Exception):
    """The scenario could not be carried out, through no fault of the recorder."""
