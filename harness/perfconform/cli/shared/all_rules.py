"""The rules of every suite, together."""

from typing import NamedTuple

from perfconform.converters import rules as converter_rules
from perfconform.converters.scenarios import load_scenarios
from perfconform.files import rules as file_rules
from perfconform.readers import rules as reader_rules
from perfconform.readers.fixtures import load_fixtures
from perfconform.recorders import rules as recording_rules
from perfconform.recorders.scenario_file import load_shipped
from perfconform.results.registry import Registry


class Group(NamedTuple):
    rules: Registry
    purpose: str


GROUPS = {
    "file": Group(
        file_rules.RULES,
        "Judged from a file alone: by `perfconform check`, and on every recording of a run.",
    ),
    "recording": Group(
        recording_rules.RULES,
        "Judged from a scenario's evidence, by `perfconform run` and `perfconform judge`.",
    ),
    "reader": Group(
        reader_rules.RULES,
        "Judged from a reader's answers to the fixtures, by `perfconform readers`.",
    ),
    "converter": Group(
        converter_rules.RULES, "Judged from a converter's trace, by `perfconform converters`."
    ),
}
RULES = Registry(rule for group in GROUPS.values() for rule in group.rules)


def shipped_scenarios(rule: str) -> list[str]:
    if rule in reader_rules.RULES.by_name:
        return [fixture.name for fixture in load_fixtures()]
    if rule in converter_rules.RULES.by_name:
        return [scenario.name for scenario in load_scenarios()]
    return [scenario.name for scenario in load_shipped()]
