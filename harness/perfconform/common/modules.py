"""Finding the modules that define rules and steps, so that no list has to name them."""

import os
from importlib import import_module
from types import ModuleType


def import_all(name: str) -> list[ModuleType]:
    """A module and, if it is a package, the modules in it."""
    top = import_module(name)
    files = sorted(file for folder in getattr(top, "__path__", ()) for file in os.listdir(folder))
    below = (file[:-3] for file in files if file.endswith(".py") and file[0].isalpha())
    return [top, *(import_module(f"{name}.{module}") for module in below)]
