"""A lock file: the version and hash for which each name of the catalog stands."""

import json
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from perfconform_images.errors import SpecError

FORMAT = 1


@dataclass(frozen=True)
class Pin:
    package: str
    version: str
    sha256: str


class Lock:
    """A fetch insists on the pin of its name, or else adds one. Only `save` writes the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._saved = _read(self.path)
        self.pins = dict(self._saved)
        """By kind and series, such as `kernel/6.12`."""

    def save(self) -> list[str]:
        """Write the pins that are new, if any, and return their names."""
        added = sorted(self.pins.keys() - self._saved.keys())
        if not added:
            return []
        target = Path(os.path.realpath(self.path))
        partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
        pins = self.pins | _read(self.path)  # another run may have added some since
        stored = {"format": FORMAT, "pins": {name: asdict(pins[name]) for name in sorted(pins)}}
        try:
            partial.write_text(json.dumps(stored, indent=2) + "\n")
            partial.replace(target)
        except OSError as error:
            if partial.exists():
                partial.unlink()
            raise SpecError(f"cannot write the lock file {self.path}: {error.strerror}") from None
        self._saved = dict(self.pins)
        return added


def _read(path: Path) -> dict[str, Pin]:
    if not path.exists():
        return {}
    if not path.is_file():
        raise SpecError(f"the lock file {path} is not a plain file")
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(f"it has format {stored['format']}, and this version reads {FORMAT}")
        return {name: _checked(name, Pin(**pin)) for name, pin in stored["pins"].items()}
    except (OSError, ValueError) as error:
        raise SpecError(f"cannot read the lock file {path}: {error}") from None
    except (KeyError, TypeError, AttributeError, RecursionError):
        raise SpecError(
            f"{path} is not a lock file: it needs `format` and `pins`, "
            "and each pin its package, version and sha256"
        ) from None


def _checked(name: str, pin: Pin) -> Pin:
    if not re.fullmatch(r"\d+\.\d+[\w.+~-]*", pin.version):
        raise ValueError(f"the version of {name} is not that of a Debian package")
    if not re.fullmatch(r"[0-9a-f]{64}", pin.sha256):
        raise ValueError(f"the sha256 of {name} is not 64 hexadecimal digits")
    return pin
