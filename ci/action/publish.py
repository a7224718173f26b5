"""Sorting a run's output into what may be uploaded, without host data unless it is asked for.

A scenario that ran outside a VM leaves the machine's names, paths and kernel addresses in its
bundle, and findings, notes and logs quote them. Its outcomes are published, and nothing else.
"""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from perfconform.cli.shared.all_rules import RULES
from perfconform.common.errors import UsageError
from perfconform.evidence.bundle import read_manifest
from perfconform.results.reports import files
from perfconform.results.result import HOST_TARGETS, RESULTS, Outcome, Result, read_results
from perfconform.results.rule import Finding

WITHHELD = "withheld, since it may quote data of the machine that ran the job"


@dataclass(frozen=True)
class Published:
    results: list[Result]
    withheld: bool


def publish(out: Path, reports: Path, evidence: Path, with_host_data: bool) -> Published:
    """A run that broke off has no results, but its bundles and logs are published all the same."""
    bundles, logs = sorted(out.glob("bundles/[!.]*")), sorted(out.glob("logs/*.log"))
    private: set[Path] = set()
    if not with_host_data:
        private.update(filter(_holds_host_data, bundles))
        private.update(log for log in logs if log.stem in HOST_TARGETS)
    for path in [*bundles, *logs, *out.glob("traces"), *out.glob("found")]:
        if path not in private:
            _copy(path, evidence / path.relative_to(out))

    if not (out / RESULTS).exists():
        return Published([], withheld=bool(private))
    results = read_results(out / RESULTS)
    public = [
        _bare(r) if not with_host_data and (r.on_host or out / r.bundle in private) else r
        for r in results
    ]
    reports.mkdir()
    files.write(reports, public, RULES)
    return Published(public, withheld=public != results)


def _holds_host_data(bundle: Path) -> bool:
    try:
        return read_manifest(bundle).host_data
    except UsageError:
        return True


def _copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, destination, ignore=_links)
    else:
        shutil.copyfile(source, destination)


def _links(folder: str, names: list[str]) -> list[str]:
    """The upload would follow them, out of the bundle."""
    return [name for name in names if Path(folder, name).is_symlink()]


def _bare(result: Result) -> Result:
    """The reason of an error is what the machine said. Other reasons are the suite's own words."""
    number = sum(1 + finding.repeats for finding in result.findings)
    return replace(
        result,
        findings=(Finding(WITHHELD, repeats=number - 1),) if number else (),
        reason=WITHHELD if result.outcome is Outcome.ERROR else result.reason,
        notes=(),
        bundle="",
    )
