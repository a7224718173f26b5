"""The names of the files that the agent puts into a bundle."""

from collections.abc import Iterable

EVIDENCE = "evidence.json"

ANY = r"(?:perf(?:-\d+)?\.data/)?\w[\w.-]*"
"""A pattern for every name in a bundle. Its only folders are directory recordings."""


def recording_name(index: int) -> str:
    return f"perf-{index + 1}.data" if index else "perf.data"


def parts_of(index: int, names: Iterable[str]) -> list[str]:
    """A recorder's files or directory, oldest first. --switch-output adds a time to each name."""
    name, tops = recording_name(index), {own.partition("/")[0] for own in names}
    timed = (top.rpartition(".") for top in tops)
    finished = sorted(
        f"{name}.{time}" for stem, _, time in timed if stem == name and time.isdecimal()
    )
    return finished + [name] * (name in tops)


def log_name(index: int) -> str:
    return f"recorder-{index + 1}.log" if index else "recorder.log"


def output_name(tool: str) -> str:
    return f"{tool}.log"


def errors_name(tool: str) -> str:
    return f"{tool}-errors.log"
