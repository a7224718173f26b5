"""What `--recorder perf` stands for: a build of the catalog, or the machine's own."""

import platform
import shutil
from dataclasses import replace

import perfconform_images as images
from perfconform.agent.recorder import Recorder
from perfconform.common import programs
from perfconform.common.errors import HarnessError, UsageError
from perfconform.recorders import profiles
from perfconform.recorders.runner.plan import DOCKER, LOCAL, Plan
from perfconform_images.errors import silent

SUBSTITUTE = "6.12"
"""The series whose perf records in place of one that cannot run."""


def from_catalog(plan: Plan, series: str, progress: images.Progress | None) -> Recorder:
    build = images.perf(series, mirror=plan.mirror, progress=progress, lock=plan.lock)
    origin = f"{build.package} {build.version}, sha256 {build.sha256}"
    return replace(profiles.executable(build.executable), origin=origin)


def from_path(plan: Plan, kernel: str, progress: images.Progress | None) -> Recorder | None:
    """For a kernel that brings no perf. None if there is none, and the user asked for none."""
    if (path := shutil.which("perf")) is None:
        if plan.perf_is_optional:
            return None
        raise HarnessError("there is no perf on PATH; install it, or use --recorder perf-6.12")
    perf = working_perf()
    if perf and (kernel in (LOCAL, DOCKER) or _runs_on_any_kernel(path)):
        return perf
    why = f"{path} {'runs only on the kernels that it knows' if perf else 'does not run'}"
    say = progress or silent
    try:
        substitute = from_catalog(plan, SUBSTITUTE, progress)
    except images.SpecError:
        raise
    except images.ImageError as error:
        failure = f"{why}, and perf-{SUBSTITUTE} could not be fetched: {error}"
        if plan.lock or not plan.perf_is_optional:
            raise HarnessError(failure) from None
        say(f"{kernel}: {failure}")
        return None
    say(f"{kernel}: {why}, so the catalog's perf {substitute.version} records in its place")
    return substitute


def working_perf() -> Recorder | None:
    """The one on PATH, if it runs on this machine."""
    try:
        return profiles.perf_on_path()
    except UsageError:  # it lacks its interpreter, or is for another architecture
        return None


def _runs_on_any_kernel(path: str) -> bool:
    """Ubuntu's perf is a script that picks a binary by `uname -r`. setarch gives it a false one."""
    with open(path, "rb") as file:
        if file.read(2) != b"#!":
            return True
    if (setarch := shutil.which("setarch")) is None:
        return False
    return programs.banner([setarch, platform.machine(), "--uname-2.6", path]).name == "perf"
