"""The steps that load and unload a BPF program."""

import re
from collections.abc import Iterator

from perfconform.common.text import quoted
from perfconform.common.yamlfile import Fields, Value, suggestion
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.steps.base import Step


class Load(Step, verb="bpf", keys="name btf"):
    weight, examples = 0.2, {"name": ("first", "second")}
    name: str
    btf: bool
    """Whether it has type information, and with it two functions instead of one."""

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        actor, name = script.acting(role), fields["name"].text()
        if not script.roles[actor].admin:
            role.fail("to load a BPF program, a container needs `admin: true`")
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,14}", name):
            fields["name"].fail(
                f"a program's name is up to 15 letters, digits and _: {quoted(name)}"
            )
        if name in script.programs:
            fields["name"].fail(f"there is already a program {name}")
        script.programs[name] = actor
        yield cls(actor, name, fields.boolean("btf"))


class Unload(Step, verb="bpf-unload", keys="name"):
    weight, examples = 1, Load.examples
    name: str

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        actor, name = script.acting(role), fields["name"].text()
        own = [program for program, holder in script.programs.items() if holder == actor]
        if name not in own:
            fields["name"].fail(f"{actor} holds no program {quoted(name)}{suggestion(name, own)}")
        script.programs[name] = ""
        yield cls(actor, name)
