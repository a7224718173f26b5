"""A scenario as the runner and the rules see it. docs/scenarios.md describes the YAML."""

from dataclasses import dataclass, field

from perfconform.evidence.conditions import Conditions
from perfconform.recorders.scenarios.flags import features_in
from perfconform.recorders.scenarios.steps.base import Step
from perfconform.recorders.scenarios.steps.containers import Container
from perfconform.recorders.scenarios.steps.maps import Code
from perfconform.recorders.scenarios.steps.windows import Control


@dataclass(frozen=True, kw_only=True)
class Scenario(Conditions):
    name: str
    summary: str
    text: str
    """The YAML, which goes into the bundle."""
    rules: tuple[str, ...] = ()
    """Rules that must find something to examine. All the others apply too.

    What the first one needs of a recorder is the scenario's subject."""
    waived: dict[str, str] = field(default_factory=dict)
    """Rules that do not apply, each with the reason."""
    warns: str = ""
    without: tuple[str, ...] = ()
    """Features that the harness would add to the flags, and must not."""

    before: tuple[Step, ...] = ()
    held: tuple[Step, ...] = ()
    paused: tuple[Step, ...] = ()
    """Steps that run while the recorder is stopped and drains nothing."""
    during: tuple[Step, ...] = ()
    watched: tuple[Step, ...] = ()
    """Steps that run after the recording, once `top` shows the code that there is."""

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.before + self.held + self.paused + self.during + self.watched

    @property
    def code(self) -> list[Code]:
        return [step for step in self.steps if isinstance(step, Code)]

    def starts_containers(self, given_an_engine: bool) -> bool:
        return any(isinstance(step.resolved(given_an_engine), Container) for step in self.steps)

    @property
    def needs_engine(self) -> bool:
        return self.in_container or self.starts_containers(given_an_engine=False)

    @property
    def can_use_engine(self) -> bool:
        confined = self.needs_vm or self.pid_namespace
        return not confined and (self.in_container or self.starts_containers(given_an_engine=True))

    @property
    def steers(self) -> bool:
        """Whether it sends commands while recording, which only the control pipe can carry."""
        return bool(self.paused) or any(isinstance(step, Control) for step in self.during)

    @property
    def needs_control(self) -> bool:
        """Of a recorder that has no other way to show that it is ready."""
        return self.workload is False or len(self.record) > 1 or self.steers

    @property
    def features(self) -> set[str]:
        """What a recorder must support to take part."""
        abilities = {
            "workload": self.workload,
            "control": self.needs_control,
            "perfconfig": self.perfconfig is not None,
            "force": self.force,
        }
        flags = {feature for options in self.record for feature in features_in(options)}
        return flags | {feature for feature, needed in abilities.items() if needed}
