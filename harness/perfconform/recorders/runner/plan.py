"""What a run is to do, in the user's own words. It is sent whole to every pytest worker."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import perfconform_images as images
from perfconform.agent import allowance
from perfconform.common.text import distinct
from perfconform.recorders.profiles import is_called_perf
from perfconform.recorders.scenarios.model import Scenario
from perfconform.results.known_failures import KnownFailure
from perfconform.results.rule import Level
from perfconform_images.catalog import without_version

LOCAL = "local"
DOCKER = "docker"
PERF = "perf"
REFPERF = "refperf"


def catalog_series(recorder: str) -> str | None:
    """`6.12` for `perf-6.12`. `perf-6.12.117` is a program of the user's."""
    series = recorder.removeprefix("perf-")
    is_bare = series != recorder and series == without_version(series)
    return series if is_bare and images.is_series(series) else None


def is_perf(recorder: str) -> bool:
    return is_called_perf(recorder) or catalog_series(recorder) is not None


def labels(specs: Sequence[str]) -> dict[str, str]:
    """For each kernel or recorder, a short name that is safe in a file name, and its alone."""
    names = [Path(spec).absolute().name for spec in specs]
    safe = [re.sub(r"[^\w.+-]+", "_", name, flags=re.ASCII).lstrip(".") for name in names]
    return dict(zip(specs, distinct(safe, "."), strict=True))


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
    mirror: tuple[str, ...] = ()
    lock: images.Lock | None = None
    unavailable: dict[str, str] = field(default_factory=dict)
    """Why a kernel or its perf could not be had before the run, so that nobody tries again."""
    timeout: float | None = None
    max_output: int = allowance.DEFAULT
    level: Level = Level.SAME_AS_PERF
    """The mildest that fails a case."""
    compares: bool = True
    """Whether the other recorders are compared with perf."""
    guests: int = 1
    """Among how many VMs each kernel's scenarios are shared out."""

    @property
    def reference(self) -> str | None:
        """The perf with which the other recorders are compared."""
        return next(filter(is_perf, self.recorders), None) if self.compares else None

    # Once made, these travel with the plan: `.` is another folder on another machine.
    kernel_labels = cached_property(lambda self: labels(self.kernels))
    recorder_labels = cached_property(lambda self: labels(self.recorders))

    @cached_property
    def _places(self) -> dict[tuple[str, str], int]:
        """The number of each scenario among those of a kernel that boots in a VM."""
        return {
            (kernel, scenario.name): number
            for kernel in self.kernels
            if kernel not in (LOCAL, DOCKER)
            for number, scenario in enumerate(s for s in self.scenarios if runs_on(s, kernel))
        }

    def guest(self, planned: PlannedCase) -> int:
        """Which VM of its kernel runs it. Recorders that are to be compared share one."""
        return self._places.get((planned.kernel, planned.scenario.name), 0) % self.guests

    def targets(self) -> list[tuple[str, int]]:
        """Each kernel and guest that has a case."""
        return list(dict.fromkeys((each.kernel, self.guest(each)) for each in self.cases()))

    def cases(self) -> Iterator[PlannedCase]:
        for kernel in self.kernels:
            for scenario in (s for s in self.scenarios if runs_on(s, kernel)):
                for recorder in self.recorders:
                    yield PlannedCase(kernel, recorder, scenario)

    def test_id(self, planned: PlannedCase) -> str:
        kernel, recorder = (
            self.kernel_labels[planned.kernel],
            self.recorder_labels[planned.recorder],
        )
        return f"{kernel}--{recorder}--{planned.scenario.name}"

    def bundle_path(self, planned: PlannedCase) -> Path:
        return self.out / "bundles" / self.test_id(planned)

    def console_log(self, kernel: str, guest: int = 0) -> Path:
        number = f"@{guest + 1}" if guest else ""
        return self.out / "logs" / f"{self.kernel_labels[kernel]}{number}.log"

    def rerun(self, planned: PlannedCase) -> str:
        name = planned.scenario.name
        own = self.scenario_files.get(name)
        target = ["--docker"] if planned.kernel == DOCKER else ["--kernel", planned.kernel]
        words = ["perfconform", "run", *target]
        words += ["--lock", str(self.lock.path)] if self.lock else []
        words += ["--recorder", planned.recorder]
        if self.reference and not (is_perf(planned.recorder) or self.perf_is_optional):
            words += ["--recorder", self.reference]
        elif planned.recorder == REFPERF and self.perf_is_optional:
            del words[-2:]
        return shlex.join([*words, *(("--scenario", str(own)) if own else ("-k", name))])
