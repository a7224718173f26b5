"""The recordings that a converter is given, and the options to convert each with."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from perfconform.common import shipped, yamlfile
from perfconform.converters.places import Place

FOLDER = shipped.SUITES / "conversion"
_KEYS: tuple[str, ...] = ("name", "recording", "generated", "options", "optional", "twin", "cut")
_KEYS += ("json", "symbols", "about")


class Format(StrEnum):
    CTF = "ctf"
    JSON = "json"


@dataclass(frozen=True)
class Scenario:
    name: str
    recording: Path
    options: tuple[str, ...]
    optional: bool
    """It has an option that perf lacks, so a converter that does not take that is skipped."""
    about: str
    format: Format = Format.CTF
    generated: bool = False
    """Its recording is the name of a reader fixture that has to be built first."""
    twin: Path | None = None
    """If the recording is damaged, the same without its damage."""
    cut: bool = False
    """The damage is an early end, so that all before it can be converted."""
    symbols: bool = False
    """Its fixture comes with ELF files. Only JSON has a use for them."""
    places: dict[int, Place] = field(default_factory=dict, compare=False)
    """Where its samples were, by their times, once that fixture is built."""


def load_scenarios() -> list[Scenario]:
    document = yamlfile.load(FOLDER / "scenarios.yaml", ["scenarios"])
    scenarios = [each for value in document.each("scenarios") for each in _scenarios(value)]
    return sorted(scenarios, key=lambda scenario: scenario.format)


def _scenarios(value: yamlfile.Value) -> Iterator[Scenario]:
    fields = value.fields(_KEYS)
    name, generated = fields["name"].text(), fields.boolean("generated")
    scenario = Scenario(
        name=name,
        recording=Path(name) if generated else FOLDER / fields["recording"].text(),
        options=tuple(option.text() for option in fields.each("options")),
        optional=fields.boolean("optional"),
        about=fields["about"].text(),
        generated=generated,
        twin=FOLDER / fields["twin"].text() if "twin" in fields else None,
        cut=fields.boolean("cut"),
        symbols=fields.boolean("symbols"),
    )
    if not scenario.symbols:
        yield scenario
    if scenario.symbols or fields.boolean("json"):
        yield replace(scenario, name=f"json-{name}", options=(), format=Format.JSON)
