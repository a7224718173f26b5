"""C++ and Rust names as they were written, by binutils' c++filt where that is installed."""

import re
import subprocess
from collections.abc import Iterable

_MANGLED = re.compile(rb"_[ZR][\w.$@]+")


def demangle(names: Iterable[bytes]) -> dict[bytes, bytes]:
    """The readable form of those `names` that have one. As in perf, it has no parameters."""
    mangled = [name for name in set(names) if _MANGLED.fullmatch(name)]
    if not mangled:
        return {}
    try:
        filtered = subprocess.run(
            ["c++filt", "--no-params", "--no-verbose"],
            input=b"\n".join(mangled) + b"\n",
            capture_output=True,
            check=True,
            timeout=30,
        )
        return dict(zip(mangled, filtered.stdout.splitlines(), strict=True))
    except (OSError, ValueError, subprocess.SubprocessError):
        return {}
