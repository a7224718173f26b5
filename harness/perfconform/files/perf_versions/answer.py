"""Whether the perf that a user named can read a file."""

from typing import NamedTuple

from perfconform.files.check import FileReport, check_file
from perfconform.files.perf_versions.catalog import PERFS, Perf, Target
from perfconform.files.perf_versions.obstacles import Obstacle, misread, obstacles
from perfconform.files.perf_versions.traits import Traits
from perfconform.perfdata.store import File
from perfconform.results.rule import Finding, Level


class Answer(NamedTuple):
    readable: bool | None
    """None if it cannot be told."""
    obstacles: list[tuple[Perf, Obstacle]]
    misread: list[str]


class Examination:
    """A file's findings, and from the same pass what stands in the way of each catalog perf."""

    def __init__(self, file: File, max_decompressed: int | None = None) -> None:
        self.traits = Traits()
        self.report: FileReport = check_file(
            file, max_decompressed=max_decompressed, watch=self.traits.watch
        )
        self.obstacles = {perf: obstacles(self.traits, self.report, perf) for perf in PERFS}

    @property
    def faults(self) -> dict[str, Finding]:
        """The first finding of each required rule that is broken, as they lie in the file."""
        required = [v for v in self.report.verdicts if v.rule.level == Level.REQUIRED]
        firsts = [
            (verdict.rule.id, verdict.findings[0]) for verdict in required if verdict.findings
        ]
        return dict(sorted(firsts, key=lambda pair: pair[1].offset or 0))

    @property
    def readers(self) -> list[Perf]:
        """Oldest first. A newer perf does not always read what an older one does."""
        return [] if self.report.incomplete else [p for p in PERFS if not self.obstacles[p]]

    def answer(self, target: Target) -> Answer:
        """A perf outside the catalog is taken to do what its neighbours in it agree on."""
        nearest = target.nearest
        found = [(perf, obstacle) for perf in nearest for obstacle in self.obstacles[perf]]
        shared = set.intersection(*({o.trait for o in self.obstacles[perf]} for perf in nearest))
        readable = None
        if shared and (target.release <= PERFS[-1].release or "damage" in shared):
            readable = False
        elif not found and target.release >= PERFS[0].release and not self.report.incomplete:
            readable = True
        return Answer(readable, found, misread(self.traits, nearest[0]))
