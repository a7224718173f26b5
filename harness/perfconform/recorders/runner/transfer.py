"""Bringing evidence back from a worker on another machine, inside its test reports."""

import re

from perfconform.common import written
from perfconform.common.errors import HarnessError
from perfconform.evidence.bundle import names_in, partial_path
from perfconform.evidence.names import ANY
from perfconform.recorders.runner.plan import Plan, PlannedCase

Files = tuple[dict[str, bytes], bytes]
"""The files of a bundle by name, and the console log so far."""


def pack(plan: Plan, planned: PlannedCase) -> Files:
    folder = plan.bundle_path(planned)
    files = {name: (folder / name).read_bytes() for name in names_in(folder)}
    log = plan.console_log(planned.kernel, plan.guest(planned))
    return files, log.read_bytes() if log.exists() else b""


def unpack(plan: Plan, planned: PlannedCase, sent: Files) -> None:
    """This side chooses the folders, so that a worker can write nowhere else."""
    files, console = sent
    if odd := [name for name in files if not re.fullmatch(ANY, name)]:
        raise HarnessError(f"a worker sent a file named {odd[0]!r}, which no bundle holds")
    log = plan.console_log(planned.kernel, plan.guest(planned))
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(console)
    if files:
        partial = partial_path(folder := plan.bundle_path(planned))
        for name, content in files.items():
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            (partial / name).write_bytes(content)
        written.make_way(folder)
        partial.rename(folder)
