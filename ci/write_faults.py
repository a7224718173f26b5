"""Write docs/perf-faults.md from the shipped known failures. One reason is one fault."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import perfconform_images as images
from perfconform.cli.shared.all_rules import GROUPS, RULES
from perfconform.common.grouping import by
from perfconform.converters.scenarios import load_scenarios
from perfconform.readers import generated
from perfconform.readers.fixtures import load_fixtures
from perfconform.recorders.scenario_file import load_shipped
from perfconform.results import known_failures
from perfconform.results.known_failures import KnownFailure
from perfconform.results.selection import VersionRange, is_within

PAGE = Path(__file__).resolve().parents[1] / "docs/perf-faults.md"
INTRODUCTION = """\
# Faults in real tools

Each fault here is a [known failure](results.md#known-failures). Its command shows it on the
smallest scenario or fixture that has it, with the bytes in `perfconform-out/report.html`.

The versions of perf were found with Debian's builds 5.10, 6.1, 6.12 and 7.3, and without a VM with
7.2 and conda-forge's 6.3 too. A build between two of those may have the faults of either.
Debian's 7.3 cannot write CTF, so it was tried as a converter to JSON alone. Where a command names
plain `perf`, the one on PATH must be of the row's version.
Functions and files are perf's; a function without a file is in `util/synthetic-events.c`.

`python ci/write_faults.py` writes this page from
[the lists of known failures](../suites/perfconform_suites/known_failures). Edit those instead.
"""
SUITES = {"Recorders": ("recording", "file"), "Readers": ("reader",), "Converters": ("converter",)}
"""Each section, and the groups of its rules."""
PREFERRED_SERIES = ("6.12", *reversed(images.SERIES))
"""6.12 is the default kernel, and its perf is the newest that is built with every feature."""


@dataclass(frozen=True)
class Example:
    entry: KnownFailure
    name: str

    def command(self, section: str) -> str:
        tool, selection = self.entry.implementation, self.entry.cases
        if tool.partition("-")[0] == "perf":
            series = _series_within(selection.versions)
            tool += f"-{series}" if series else ""
        if section == "Readers":
            return f"perfconform readers --reader {tool} -k {self.name}"
        if section == "Converters":
            return f"perfconform converters --converter {tool} -k {self.name}"
        needs_engine = {scenario.name: scenario.needs_engine for scenario in _scenarios()}
        kernels = [s for s in PREFERRED_SERIES if _is_target(s, selection.targets)]
        kernel = _series_within(selection.kernels, kernels)
        if needs_engine[self.name] or selection.targets == ("docker",):
            return f"perfconform run --docker --recorder {tool} -k {self.name}"
        return f"perfconform run --kernel {kernel or 'local'} --recorder {tool} -k {self.name}"


def page() -> str:
    entries = known_failures.load_shipped(RULES)
    lines = [INTRODUCTION]
    for section, groups in SUITES.items():
        own = [e for e in entries if any(e.rules[0] in GROUPS[group].by_name for group in groups)]
        lines.append(f"## {section}\n")
        for tool, of_tool in by(
            lambda e: re.sub("^perf-.*", "perf", e.implementation), own
        ).items():
            faults = by(lambda entry: " ".join(entry.reason.split()), of_tool)
            lines += [f"### {tool}, {len(faults)} faults\n", *_table(section, faults), ""]
    return "\n".join(lines)


def _table(section: str, faults: dict[str, list[KnownFailure]]) -> Iterator[str]:
    yield "| Fault | Versions | Shown by |"
    yield "| --- | --- | --- |"
    for reason, entries in faults.items():
        causes = dict.fromkeys(" ".join(entry.cause.split()) for entry in entries if entry.cause)
        fault = " ".join([reason, *(f"*Cause:* {cause}" for cause in causes)])
        command = _smallest(section, entries).command(section)
        yield f"| {_text(fault)} | {_versions(entries)} | `{command}` |"


def _text(text: str) -> str:
    """Only what stands in backticks is Markdown."""
    parts = text.split("`")
    parts[::2] = (re.sub(r"([\\<])", r"\\\1", part) for part in parts[::2])
    return "`".join(parts).replace("|", r"\|")


def _versions(entries: Sequence[KnownFailure]) -> str:
    """For each of the tool's commands, the ranges that no other of them contains."""
    ranges = {
        name: " or ".join(_widest(own))
        for name, own in by(lambda e: e.implementation, entries).items()
    }
    if all(entry.cases.kernels for entry in entries):
        kernels = " or ".join(dict.fromkeys(f"`{r}`" for e in entries for r in e.cases.kernels))
        ranges = {name: f"{versions}, on Linux {kernels}" for name, versions in ranges.items()}
    if all(entry.cases.architectures for entry in entries):
        machines = " or ".join(dict.fromkeys(a for e in entries for a in e.cases.architectures))
        ranges = {name: f"{versions}, on {machines}" for name, versions in ranges.items()}
    if not any(name.startswith("perf-") for name in ranges):
        return "; ".join(ranges.values())
    return "; ".join(
        f"{', '.join(names)}: {text}" for text, names in by(ranges.get, ranges).items()
    )


def _widest(entries: Sequence[KnownFailure]) -> list[str]:
    if not all(entry.cases.versions for entry in entries):
        return ["all"]
    ranges = list(dict.fromkeys(each for entry in entries for each in entry.cases.versions))
    held = {each: {s for s in images.SERIES if _version(s) in each} for each in ranges}
    return [
        f"`{each}`" for each in ranges if not any(held[each] < other for other in held.values())
    ]


def _smallest(section: str, entries: Sequence[KnownFailure]) -> Example:
    examples = [
        Example(entry, name)
        for entry in entries
        for name in _names(section)
        if any(fnmatchcase(name, glob) for glob in _showing(entry))
    ]
    if not examples:
        raise ValueError(f"no shipped scenario or fixture shows this: {entries[0].reason}")
    if len({example.name for example in examples}) == 1:
        return examples[0]
    stored = [example for example in examples if example.name not in generated.NAMES]
    return min(stored or examples, key=lambda example: _size(section, example.name))


def _showing(entry: KnownFailure) -> Sequence[str]:
    """A race can happen anywhere, and its entry names first where that is likely."""
    return entry.cases.scenarios[: 1 if entry.intermittent else None] or ["*"]


def _size(section: str, name: str) -> int:
    if section == "Recorders":
        return next(len(scenario.text) for scenario in _scenarios() if scenario.name == name)
    if name in generated.NAMES:
        with tempfile.TemporaryDirectory() as folder:
            return _bytes_in(generated.generate(Path(folder), [name])[0].path)
    return _bytes_in(_recordings(section)[name])


def _bytes_in(path: Path) -> int:
    return sum(part.stat().st_size for part in (path.iterdir() if path.is_dir() else [path]))


def _series_within(ranges: Sequence[VersionRange], among: Sequence[str] = PREFERRED_SERIES) -> str:
    return next((series for series in among if is_within(_version(series), ranges)), "")


def _version(series: str) -> str:
    return series.replace("x", "99")


def _is_target(series: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(series, glob) for glob in globs or ["*"])


def _names(section: str) -> list[str]:
    if section == "Recorders":
        return [scenario.name for scenario in _scenarios()]
    return [*_recordings(section), *(generated.NAMES if section == "Readers" else ())]


@cache
def _recordings(section: str) -> dict[str, Path]:
    if section == "Readers":
        return {fixture.name: fixture.path for fixture in load_fixtures()}
    return {scenario.name: scenario.recording for scenario in load_scenarios()}


_scenarios = cache(load_shipped)

if __name__ == "__main__":
    PAGE.write_text(page())
