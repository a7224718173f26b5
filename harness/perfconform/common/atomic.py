"""Replacing files so that a full disk or a signal leaves the old ones whole."""

import shutil
import signal
from collections.abc import Mapping
from pathlib import Path

_ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def write_text(path: Path, text: str) -> None:
    write_all({path: text})


def write_all(texts: Mapping[Path, str]) -> None:
    """No file gets its name until all have been written."""
    partials = {path: path.with_name(f".{path.name}.partial") for path in texts}
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        for path, partial in partials.items():
            partial.write_text(texts[path], encoding="utf-8")
            if path.exists():
                shutil.copymode(path, partial)
        signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING_SIGNALS)
        for path, partial in partials.items():
            partial.replace(path)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        for partial in partials.values():
            partial.unlink(missing_ok=True)
