"""A set of rules, to go through in the order of their ids or to look one up."""

from collections.abc import Iterable, Iterator
from typing import Any

from perfconform.common.modules import import_all
from perfconform.results.rule import Rule


class Registry:
    def __init__(self, rules: Iterable[Rule[Any]]) -> None:
        self._rules = sorted(set(rules), key=lambda rule: rule.id)
        self.by_name: dict[str, Rule[Any]] = {}
        """By id, and by each alias."""
        for rule in self._rules:
            for name in (rule.id, *rule.aliases):
                if self.by_name.setdefault(name, rule) is not rule:
                    raise ValueError(f"two rules are called {name}")

    @classmethod
    def defined_in(cls, name: str) -> "Registry":
        """Every rule of a module, or of a package's modules."""
        return cls(
            v for module in import_all(name) for v in vars(module).values() if isinstance(v, Rule)
        )

    def __iter__(self) -> Iterator[Rule[Any]]:
        return iter(self._rules)
