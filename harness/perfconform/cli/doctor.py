"""Say what this machine can run, and how to get the rest. It changes and downloads nothing.

Exit status: 0 if `perfconform run` has a kernel to run on, and 3 if it has none.
"""

import argparse
import platform
import shutil
from collections.abc import Iterator
from typing import NamedTuple

import perfconform_images as images
from perfconform import vm
from perfconform.common.errors import Status
from perfconform.common.text import printable
from perfconform.recorders import profiles
from perfconform.targets.docker.connection import why_no_engine, why_not_users_engine
from perfconform.targets.local import why_not_local

EXAMPLES = """\
perfconform doctor
"""


class Ability(NamedTuple):
    name: str
    works: bool
    detail: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> Status:
    local, machine = _local(), _virtual_machines()
    abilities = [Ability("check, diff, judge, readers", True, "need nothing else"), local, machine]
    abilities += [_docker(), *_others()]
    width = max(len(ability.name) for ability in abilities)
    for name, works, detail in abilities:
        print(f"{'yes' if works else 'no':3}  {name:{width}}  {printable(detail)}")
    return Status.CONFORMS if local.works or machine.works else Status.UNDECIDED


def _install(missing: list[images.Requirement]) -> str:
    packages = " ".join(dict.fromkeys(requirement.package for requirement in missing))
    return f"on Debian or Ubuntu: apt-get install {packages}"


def _local() -> Ability:
    if reason := why_not_local():
        return Ability("run --kernel local", False, f"{reason}; use sudo, or a VM")
    if not shutil.which("ps"):
        return Ability("run --kernel local", False, _install([images.Requirement("ps", "procps")]))
    return Ability("run --kernel local", True, platform.release())


def _virtual_machines() -> Ability:
    name = "run --kernel SERIES|PATH"
    if platform.machine() != "x86_64":
        return Ability(
            name, False, "the kernels are for x86_64, and a guest runs this host's files"
        )
    if missing := vm.missing_programs():
        return Ability(name, False, _install(missing))
    reason = vm.why_no_kvm()
    return Ability(name, True, f"emulated, since {reason}" if reason else "with KVM, if it boots")


def _docker() -> Ability:
    if reason := why_not_local():
        return Ability("run --docker", False, f"{reason}; use sudo")
    if reason := why_no_engine():
        return Ability("run --docker", False, reason)
    reason = why_not_users_engine()
    detail = f"with a private engine, since {reason}" if reason else "with your engine"
    return Ability("run --docker", True, detail)


def _others() -> Iterator[Ability]:
    cached = ", ".join(series for series in images.SERIES if images.cached_kernel(series))
    missing = images.missing_requirements()
    detail = _install(missing) if missing else "perfconform kernels --fetch"
    yield Ability("fetch kernels and perfs", not missing, f"{detail}; cached: {cached or 'none'}")

    perf = profiles.perf_on_path()
    detail = f"perf {perf.version}" if perf else "not on PATH; use --recorder perf-6.12"
    yield Ability("run --recorder perf, locally", perf is not None, detail)

    babeltrace = shutil.which("babeltrace2")
    detail = babeltrace or _install([images.Requirement("babeltrace2", "babeltrace2")])
    yield Ability("converters", babeltrace is not None, detail)
