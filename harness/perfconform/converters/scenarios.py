"""The shipped recordings, and the options to convert each with."""

from dataclasses import dataclass
from pathlib import Path

from perfconform.common import shipped, yamlfile

FOLDER = shipped.SUITES / "conversion"


@dataclass(frozen=True)
class Scenario:
    name: str
    recording: Path
    options: tuple[str, ...]
    optional: bool
    """It has an option that perf lacks, so a converter that refuses it is skipped."""
    about: str


def load_scenarios() -> list[Scenario]:
    document = yamlfile.load(FOLDER / "scenarios.yaml", ["scenarios"])
    return [_scenario(value) for value in document.each("scenarios")]


def _scenario(value: yamlfile.Value) -> Scenario:
    fields = value.fields(("name", "recording", "options", "optional", "about"))
    return Scenario(
        name=fields["name"].text(),
        recording=FOLDER / fields["recording"].text(),
        options=tuple(option.text() for option in fields.each("options")),
        optional=fields.boolean("optional"),
        about=fields["about"].text(),
    )
