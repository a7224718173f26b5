"""Where the installed suites keep their files."""

from pathlib import Path

import perfconform_suites

SUITES = Path(perfconform_suites.__file__).parent


def files(folder: str) -> list[Path]:
    """The YAML files in and below one of the suites' folders."""
    return sorted((SUITES / folder).rglob("*.yaml"))
