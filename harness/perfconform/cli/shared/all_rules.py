"""The rules of every suite, together."""

from functools import cache

from perfconform.converters import rules as converter_rules
from perfconform.converters.scenarios import load_scenarios
from perfconform.files import rules as file_rules
from perfconform.readers import generated
from perfconform.readers import rules as reader_rules
from perfconform.readers.fixtures import load_fixtures
from perfconform.recorders import rules as recording_rules
from perfconform.recorders.scenario_file import load_shipped
from perfconform.results.registry import Registry

GROUPS = {
    "file": file_rules.RULES,
    "recording": recording_rules.RULES,
    "reader": reader_rules.RULES,
    "converter": converter_rules.RULES,
}
RULES = Registry(rule for rules in GROUPS.values() for rule in rules)


@cache
def shipped_scenarios(rule: str) -> list[str]:
    if rule in reader_rules.RULES.by_name:
        return [*(fixture.name for fixture in load_fixtures()), *generated.NAMES]
    if rule in converter_rules.RULES.by_name:
        return [scenario.name for scenario in load_scenarios()]
    return [scenario.name for scenario in load_shipped()]
