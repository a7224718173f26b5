"""The steps whose every event is known. Each runs a loop at the end of a known chain of calls."""

from collections.abc import Iterator

from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence.conditions import LINKS
from perfconform.evidence.schema import Act
from perfconform.perfdata import RecordType
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.steps.base import Step

_LONGEST_CHAIN = 1000
_MOST_EVENTS = 100_000


class Routines(Step, verb="routines"):
    """The role's process maps the code for these steps. The first of them implies it."""

    records = (RecordType.MMAP2,)
    weight = 0.2

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        name = script.acting(role)
        if not script.roles[name].has_routines:
            yield cls(name)
        for thread in script.threads(name):
            script.roles[thread].has_routines = True


class Loop(Step):
    weight, usual = 0.1, ("times",)
    links: tuple[str, ...]
    """The functions that call each other on the way to it, the outermost first."""

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        links = [link.choice(LINKS, "function") for link in fields.each("through")]
        links = links if "through" in fields else list(LINKS)
        if "recursion" in fields:
            links += (links or [LINKS[-1]])[-1:] * fields["recursion"].integer(1, _LONGEST_CHAIN)
        if len(links) > _LONGEST_CHAIN:
            fields.owner.fail(f"a chain has at most {_LONGEST_CHAIN} calls, not {len(links)}")
        yield from Routines.read(script, role, fields)
        yield cls.with_links(role.text(), tuple(links), fields)

    @classmethod
    def with_links(cls, role: str, links: tuple[str, ...], fields: Fields) -> "Loop":
        raise NotImplementedError

    def contradictions(self, act: Act) -> Iterator[str]:
        if act.series is None or len(act.series.callers) != len(self.links) + 1:
            yield f"the evidence lacks the chain of calls of `{self.verb}: {self.role}`"


class Counted(Loop):
    count: int

    @classmethod
    def with_links(cls, role: str, links: tuple[str, ...], fields: Fields) -> Loop:
        return cls(role, links, _times(fields))

    def contradictions(self, act: Act) -> Iterator[str]:
        yield from super().contradictions(act)
        if act.series and act.series.count != self.count:
            yield f"{self.role} caused {act.series.count} events, not {self.count}"


def _times(fields: Fields) -> int:
    return fields["times"].integer(1, _MOST_EVENTS) if "times" in fields else 1


def _in_kernel(fields: Fields) -> bool:
    return "in" in fields and fields["in"].choice(("user", "kernel"), "mode") == "kernel"


class Touch(Counted, verb="touch", keys="pages in through recursion"):
    """One page fault for each of some fresh pages."""

    kernel: bool
    """Whether a system call writes to them."""

    @classmethod
    def with_links(cls, role: str, links: tuple[str, ...], fields: Fields) -> Loop:
        return cls(role, links, fields["pages"].integer(1, _MOST_EVENTS), _in_kernel(fields))


class Write(Counted, verb="write", keys="times through recursion"):
    """It writes what a breakpoint calls VARIABLE."""


class Call(Counted, verb="call", keys="times through recursion"):
    """It executes what a breakpoint calls INSTRUCTION."""


class Syscall(Counted, verb="syscall", keys="times argument through recursion"):
    """getpgid(2), with an argument that grows by one each time."""

    argument: int

    @classmethod
    def with_links(cls, role: str, links: tuple[str, ...], fields: Fields) -> Loop:
        argument = fields["argument"].integer(0, 1 << 30) if "argument" in fields else 1000
        return cls(role, links, _times(fields), argument)


class Sleep(Counted, verb="sleep", keys="times milliseconds through recursion"):
    milliseconds: int

    @classmethod
    def with_links(cls, role: str, links: tuple[str, ...], fields: Fields) -> Loop:
        times, milliseconds = _times(fields), fields["milliseconds"].integer(1, 10_000)
        if times * milliseconds > 10_000:
            fields.owner.fail("a step may sleep for ten seconds in all")
        return cls(role, links, times, milliseconds)

    @property
    def amount(self) -> int:
        return self.milliseconds


class Work(Loop, verb="work", keys="milliseconds in rival through recursion"):
    """It uses that much CPU time, which clock events and hardware counters sample."""

    milliseconds: int
    kernel: bool
    rival: bool
    """Whether the agent competes for its CPU meanwhile."""

    @classmethod
    def with_links(cls, role: str, links: tuple[str, ...], fields: Fields) -> Loop:
        milliseconds = fields["milliseconds"].integer(1, 10_000)
        return cls(role, links, milliseconds, _in_kernel(fields), fields.boolean("rival"))

    def contradictions(self, act: Act) -> Iterator[str]:
        yield from super().contradictions(act)
        if act.series and act.series.steady_time < self.milliseconds * 1_000_000:
            yield f"{self.role} worked for less than {self.milliseconds} ms"
