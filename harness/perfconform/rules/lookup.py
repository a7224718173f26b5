"""Finding a rule by the id that a result or a known failure gives."""

from functools import cache

from perfconform.rule import Rule
from perfconform.rules.catalog import GROUPS, rules_of


@cache
def rules_by_id() -> dict[str, Rule]:
    return {rule.id: rule for group in GROUPS for rule in rules_of(group)}
