"""The conformance suite for Linux perf.data.

The names of `perfconform.perfdata` are the public API, described in docs/api.md.
They are loaded here on first use, because the reader needs numpy and most commands do not.
"""

from importlib import import_module

TYPE_CHECKING = False  # `typing` would double the time that an actor takes to start
if TYPE_CHECKING:
    from perfconform.perfdata import *  # noqa: F403


def __getattr__(name: str) -> object:
    # Python also asks for the name of any subpackage that it is about to import.
    is_public = name in ("__all__", "open") or name[:1].isupper()
    if not (is_public and hasattr(reader := import_module("perfconform.perfdata"), name)):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(reader, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *import_module("perfconform.perfdata").__all__})
