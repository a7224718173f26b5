"""The steps that decide which events are counted: joining a cgroup, and steering the recorder."""

import re
from collections.abc import Iterator

from perfconform.common.text import quoted
from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence.conditions import STAGE
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.steps.base import Step


class Join(Step, verb="join", keys="cgroup"):
    """The role's process moves to a cgroup, which is made if it is new."""

    weight, examples = 0.2, {"cgroup": ("/", "/web", "/web/api")}
    path: str

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        path = fields["cgroup"].text()
        if not re.fullmatch(r"/|(/[A-Za-z0-9][\w-]{0,99}){1,8}", path, re.ASCII):
            fields["cgroup"].fail(f"{quoted(path)} is not a cgroup's path, such as /web/api")
        yield cls(script.living(role), path)


class Control(Step, verb="control"):
    """A command to the recorder. It stands where other steps name a role.

    `switch-output` is SIGUSR2, and then `enable`, whose answer shows that the next file is ready.
    """

    weight = 0.1
    command: str

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        yield cls(STAGE, role.choice(("enable", "disable", "switch-output"), "command"))
