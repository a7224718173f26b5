"""From the words of a plan to the programs and kernels of this machine."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import perfconform_images as images
from perfconform.agent.recorder import Recorder
from perfconform.common.errors import HarnessError
from perfconform.common.programs import image_errors
from perfconform.recorders import profiles
from perfconform.recorders.runner import guests, which_perf
from perfconform.recorders.runner.plan import (
    DOCKER,
    LOCAL,
    PERF,
    REFPERF,
    Plan,
    catalog_series,
    is_perf,
    labels,
)
from perfconform.targets.base import Target
from perfconform.targets.docker.target import DockerTarget
from perfconform.targets.local import LocalTarget
from perfconform.targets.vm import userland
from perfconform.targets.vm.target import VmTarget


@dataclass(frozen=True)
class Resolved:
    """One kernel's target, not yet started, and its recorders by the names in the plan."""

    target: Target
    recorders: dict[str, Recorder]


def resolve(
    plan: Plan, kernel: str, progress: images.Progress | None = None, guest: int = 0
) -> Resolved:
    """Fetch what is not cached. Raises UsageError for a name that stands for nothing."""
    if kernel in plan.unavailable:
        raise HarnessError(plan.unavailable[kernel])
    with image_errors():
        found = {spec: _recorder(plan, kernel, spec, progress) for spec in plan.recorders}
        recorders = {spec: recorder for spec, recorder in found.items() if recorder}
        if kernel == LOCAL:
            return Resolved(LocalTarget(plan.console_log(kernel)), recorders)
        if kernel == DOCKER:
            return Resolved(DockerTarget(plan.console_log(kernel)), recorders)
        image = images.kernel(kernel, mirror=plan.mirror, progress=progress, lock=plan.lock)
    programs = [Path(recorder.command[0]).parent for recorder in recorders.values()]
    programs = [path for path in programs if path != Path(userland.REFPERF).parent]
    return Resolved(VmTarget(plan.console_log(kernel, guest), image, programs), recorders)


def _recorder(
    plan: Plan, kernel: str, spec: str, progress: images.Progress | None
) -> Recorder | None:
    if guests.has_own_programs(kernel):
        build = images.perf(kernel, mirror=plan.mirror, progress=progress, lock=plan.lock)
        return _distinct(plan, spec, guests.recorder(spec, kernel, build))
    if spec == REFPERF:
        return profiles.refperf()
    if series := catalog_series(spec) or (spec == PERF and images.is_series(kernel) and kernel):
        return which_perf.from_catalog(plan, series, progress)
    if spec == PERF:
        return which_perf.from_path(plan, kernel, progress)
    return _distinct(plan, spec, profiles.named(spec))


def _distinct(plan: Plan, spec: str, recorder: Recorder) -> Recorder:
    """Under another name, if it is the user's own and shares its name with another."""
    if recorder.name == os.path.basename(spec) and spec != REFPERF and not is_perf(spec):
        namesakes = sorted(plan.recorders, key=lambda other: other != REFPERF)
        if sum(os.path.basename(other) == recorder.name for other in namesakes) > 1:
            return replace(recorder, name=labels(namesakes)[spec])
    return recorder
