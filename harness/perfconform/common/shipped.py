"""Where the installed suites keep their files."""

from importlib import resources
from pathlib import Path

SUITES = Path(str(resources.files("perfconform_suites")))


def files(folder: str) -> list[Path]:
    """The YAML files in and below one of the suites' folders."""
    return sorted((SUITES / folder).rglob("*.yaml"))
