"""Say what this machine can run, and how to get the rest. It changes and downloads nothing.

`yes` is what it has tried. `?` lacks nothing that it can see, but takes a download, a boot, a
recording or an engine to try; the line says which command does.

Exit status: 0 if `perfconform run` may have a kernel to run on, and 3 if it has none.
"""

import argparse
import os
import platform
import shutil
from typing import NamedTuple

import perfconform_images as images
from perfconform import vm
from perfconform.common import process
from perfconform.common.errors import Status, UsageError
from perfconform.common.programs import image_errors
from perfconform.common.text import printable
from perfconform.recorders.runner.which_perf import SUBSTITUTE, working_perf
from perfconform.targets.docker.connection import why_no_engine, why_not_users_engine
from perfconform.targets.local import why_not_local
from perfconform.targets.vm.host import missing_for
from perfconform_images.download import without_password
from perfconform_images.host import trusted_keyrings
from perfconform_images.mirror import choose_mirrors

EXAMPLES = """\
perfconform doctor
"""


YES, UNTRIED, NO = "yes", "?", "no"


class Ability(NamedTuple):
    name: str
    answer: str
    detail: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> Status:
    with image_errors():
        cached = [series for series in images.SERIES if images.cached_kernel(series)]
    fetching = _fetching(cached)
    local, machine = _local(), _virtual_machines(cached, fetching)
    abilities = [Ability("check, diff, judge, readers", YES, "need nothing else"), local, machine]
    abilities += [_docker(), fetching, _perf(), _converters()]
    width = max(len(ability.name) for ability in abilities)
    for name, answer, detail in abilities:
        print(f"{answer:3}  {name:{width}}  {printable(detail)}")
    return Status.UNDECIDED if local.answer == machine.answer == NO else Status.CONFORMS


def _install(missing: list[images.Requirement]) -> str:
    packages = " ".join(dict.fromkeys(requirement.package for requirement in missing))
    return f"on Debian or Ubuntu: apt-get install {packages}"


def _why_not_runs(program: str, package: str, *arguments: str) -> str:
    if (path := shutil.which(program)) is None:
        return _install([images.Requirement(program, package)])
    try:
        finished = process.run([path, *arguments], timeout=30)
    except UsageError as error:
        return str(error)
    return "" if finished.ending is process.Ending.ACCEPTED else f"{path}: {finished.detail}"


def _local() -> Ability:
    name = "run --kernel local"
    if reason := why_not_local():
        return Ability(name, NO, f"{reason}; use sudo, or a VM")
    if reason := _why_not_runs("ps", "procps", "axH"):
        return Ability(name, NO, reason)
    return Ability(name, YES, platform.release())


def _virtual_machines(cached: list[str], fetching: Ability) -> Ability:
    name = "run --kernel SERIES|PATH"
    if platform.machine() != "x86_64":
        return _guests_with_own_programs(name, fetching)
    if missing := vm.missing_programs():
        return Ability(name, NO, _install(missing))
    if not cached and fetching.answer == NO:
        return Ability(name, NO, "no kernel is cached, and none can be fetched; your own may boot")
    how = f"emulated, since {reason}" if (reason := vm.why_no_kvm()) else "with KVM, if it boots"
    trial = f"perfconform run --kernel {cached[-1] if cached else '6.12'} -k census"
    return Ability(name, UNTRIED, f"{how}; try: {trial}")


def _guests_with_own_programs(name: str, fetching: Ability) -> Ability:
    only = "only a series with an architecture, since this machine is not x86_64"
    if missing := missing_for("arm64"):
        return Ability(name, NO, f"{only}; {_install(missing)}")
    with image_errors():
        if fetching.answer == NO and not images.cached_kernel("6.12:arm64"):
            return Ability(name, NO, f"{only}; 6.12:arm64 is not cached, and cannot be fetched")
    return Ability(name, UNTRIED, f"{only}; try: perfconform run --kernel 6.12:arm64 -k census")


def _docker() -> Ability:
    name = "run --docker"
    if reason := why_not_local():
        return Ability(name, NO, f"{reason}; use sudo")
    if reason := why_no_engine():
        return Ability(name, NO, reason)
    reason = why_not_users_engine()
    how = f"with a private engine, since {reason}" if reason else "with your engine, which answers"
    return Ability(name, UNTRIED, f"{how}; try: perfconform run --docker")


def _fetching(cached: list[str]) -> Ability:
    name, have = "fetch kernels and perfs", f"cached: {', '.join(cached) or 'none'}"
    if missing := images.missing_requirements():
        return Ability(name, NO, f"{_install(missing)}; {have}")
    try:
        trusted_keyrings()
        mirrors = ", ".join(map(without_password, choose_mirrors()))
    except images.ImageError as error:
        return Ability(name, NO, f"{error}; {have}")
    cache = images.cache_folder()
    nearest = next(folder for folder in (cache, *cache.parents) if os.path.exists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        return Ability(name, NO, f"cannot write to {cache}: set PERFCONFORM_CACHE; {have}")
    return Ability(name, UNTRIED, f"from {mirrors}; {have}; try: perfconform kernels --fetch")


def _perf() -> Ability:
    name = "run --recorder perf, locally"
    if why_not_local():
        return Ability(name, NO, "the running kernel cannot be recorded")
    if perf := working_perf():
        trial = "perfconform run --recorder perf -k census"
        return Ability(name, UNTRIED, f"perf {perf.version}; try: {trial}")
    if path := shutil.which("perf"):
        return Ability(name, NO, f"{path} does not run; perf-{SUBSTITUTE} would take its place")
    return Ability(name, NO, f"not on PATH; use --recorder perf-{SUBSTITUTE}")


def _converters() -> Ability:
    reason = _why_not_runs("babeltrace2", "babeltrace2", "--version")
    return Ability("converters", NO if reason else YES, reason or str(shutil.which("babeltrace2")))
