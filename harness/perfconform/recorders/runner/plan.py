"""What a run is to do, in the user's own words. It is sent whole to every pytest worker."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import perfconform_images as images
from perfconform.recorders.profiles import is_called_perf
from perfconform.recorders.scenarios.model import Scenario
from perfconform.results.known_failures import KnownFailure

LOCAL = "local"
DOCKER = "docker"
PERF = "perf"
REFPERF = "refperf"


def catalog_series(recorder: str) -> str | None:
    """`6.12` for `perf-6.12`."""
    series = recorder.removeprefix("perf-")
    return series if series != recorder and images.is_series(series) else None


def is_perf(recorder: str) -> bool:
    return is_called_perf(recorder) or catalog_series(recorder) is not None


def label(spec: str, among: Sequence[str]) -> str:
    """A short name for a kernel or a recorder that is safe in a file name, and its alone."""

    def short(spec: str) -> str:
        return re.sub(r"[^\w.+-]+", "_", Path(spec).absolute().name, flags=re.ASCII).lstrip(".")

    namesakes = [other for other in among if short(other) == short(spec)]
    number = namesakes.index(spec) + 1
    return short(spec) if number == 1 else f"{short(spec)}.{number}"


def runs_on(scenario: Scenario, kernel: str) -> bool:
    return scenario.can_use_engine if kernel == DOCKER else not scenario.needs_engine


@dataclass(frozen=True)
class PlannedCase:
    """One recorder in one scenario on one kernel."""

    kernel: str
    recorder: str
    scenario: Scenario


@dataclass(frozen=True)
class Plan:
    kernels: tuple[str, ...]
    """The targets: DOCKER, or what `--kernel` names."""
    recorders: tuple[str, ...]
    scenarios: tuple[Scenario, ...]
    out: Path
    perf_is_optional: bool = False
    """Whether perf is in the plan by default, and so is left out where there is none."""
    scenario_files: dict[str, Path] = field(default_factory=dict)
    """Where the user's own scenarios came from."""
    known_failures: tuple[KnownFailure, ...] = ()
    mirror: str | None = None
    patience: float | None = None

    @property
    def reference(self) -> str | None:
        """The perf with which the other recorders are compared."""
        return next(filter(is_perf, self.recorders), None)

    def assignments(self) -> Iterator[PlannedCase]:
        for kernel in self.kernels:
            for scenario in (s for s in self.scenarios if runs_on(s, kernel)):
                for recorder in self.recorders:
                    yield PlannedCase(kernel, recorder, scenario)

    def test_id(self, assignment: PlannedCase) -> str:
        """What `-k` sees. A user's path is left out, since it could hold any group's name."""
        kernel, recorder = assignment.kernel, assignment.recorder
        if kernel not in (LOCAL, DOCKER) and not images.is_series(kernel):
            kernel = f"K{self.kernels.index(kernel) + 1}"
        if recorder not in (REFPERF, PERF) and not catalog_series(recorder):
            recorder = f"R{self.recorders.index(recorder) + 1}"
        return f"{kernel}:{assignment.scenario.name}:{recorder}"

    def bundle_path(self, assignment: PlannedCase) -> Path:
        kernel = label(assignment.kernel, self.kernels)
        recorder = label(assignment.recorder, self.recorders)
        return self.out / "bundles" / f"{kernel}--{recorder}--{assignment.scenario.name}"

    def console_log(self, kernel: str) -> Path:
        return self.out / "logs" / f"{label(kernel, self.kernels)}.log"

    def rerun(self, assignment: PlannedCase) -> str:
        name = assignment.scenario.name
        own = self.scenario_files.get(name)
        target = ["--docker"] if assignment.kernel == DOCKER else ["--kernel", assignment.kernel]
        words = ["perfconform", "run", *target]
        words += ["--recorder", assignment.recorder]
        if self.reference and not (is_perf(assignment.recorder) or self.perf_is_optional):
            words += ["--recorder", self.reference]
        elif assignment.recorder == REFPERF and self.perf_is_optional:
            del words[-2:]
        return shlex.join([*words, *(("--scenario", str(own)) if own else ("-k", name))])
