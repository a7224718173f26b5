"""The steps that move a task into other namespaces."""

from collections.abc import Iterator

from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence.conditions import SLOTS
from perfconform.perfdata import RecordType
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.steps.base import Step
from perfconform.recorders.scenarios.steps.tasks import NAMESPACES
from perfconform.recorders.scenarios.world import World


class Unshare(Step, verb="unshare", keys="namespaces"):
    records = (RecordType.NAMESPACES,)
    namespaces: tuple[str, ...]

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        name = script.acting(role)
        kinds = tuple(
            v.choice((*NAMESPACES, "fs"), "namespace") for v in fields["namespaces"].each()
        )
        if not kinds:
            fields["namespaces"].fail("namespaces is empty")
        if "user" in kinds and len(script.threads(name)) > 1:
            role.fail(f"{name} has other threads, so the kernel gives it no new user namespace")
        script.require_admin(role, name)
        script.roles[name].own_mounts |= "mnt" in kinds
        yield cls(name, kinds)

    def apply(self, world: World) -> None:
        for kind in self.namespaces:
            world.join(self.role, kind, world.new_namespace())


class Setns(Step, verb="setns", keys="namespace of"):
    records = (RecordType.NAMESPACES,)
    namespace: str
    other: str

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        name = script.acting(role)
        kind = fields["namespace"].choice(SLOTS, "namespace")
        if kind in ("user", "mnt") and len(script.threads(name)) > 1:
            role.fail(f"{name} has other threads, so it cannot join another {kind} namespace")
        script.require_host(role, "join a namespace")
        other = script.living(fields["of"])
        if kind == "mnt":
            script.roles[name].own_mounts = script.roles[other].own_mounts
        yield cls(name, kind, other)

    def apply(self, world: World) -> None:
        world.join(self.role, self.namespace, world[self.other].namespaces[self.namespace])
