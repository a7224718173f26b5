"""A set of rules, to go through in the order of their ids or to look one up."""

import pkgutil
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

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
        """Every rule of a module, or of a package's modules. No list has to name them."""
        top = import_module(name)
        below = pkgutil.iter_modules(getattr(top, "__path__", []), f"{name}.")
        modules = [top, *(import_module(module.name) for module in below)]
        return cls(v for module in modules for v in vars(module).values() if isinstance(v, Rule))

    def __iter__(self) -> Iterator[Rule[Any]]:
        return iter(self._rules)
