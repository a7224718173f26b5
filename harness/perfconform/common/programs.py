"""From a word on the command line to a program: refperf, a build of perf, or the user's own."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import perfconform_images as images
from perfconform.common import process
from perfconform.common.errors import HarnessError, UsageError
from perfconform.common.text import printable

REFPERF = (sys.executable, "-P", "-m", "refperf")
"""The one that was installed with this harness, whatever PATH and the current folder hold."""

_CATALOG_BUILD = re.compile(r"perf-(\d+(\.(\d+|x))?)")
_BANNER = re.compile(r"(\S+) (?:version\b ?|(?=\d))(\S*)")


class Banner(NamedTuple):
    """What a program says for --version. The name and version are empty if it gives none."""

    name: str
    version: str
    ending: str


def banner(command: Sequence[str], timeout: float = 30) -> Banner:
    """From `perf version 6.1.187` or `samply 0.13.1`."""
    finished = process.run([*command, "--version"], timeout)
    said = _BANNER.match(finished.stdout.decode(errors="replace"))
    return Banner(said[1] if said else "", printable(said[2]) if said else "", finished.detail)


def perf(spec: str) -> str | None:
    """The executable that `perf` or `perf-SERIES` stands for. None for any other word."""
    if build := _CATALOG_BUILD.fullmatch(spec):
        with image_errors():
            return str(images.perf(build[1], progress=show_progress).executable)
    if spec != "perf":
        return None
    found = shutil.which(spec)
    # A distribution's perf may be only a script that asks for another package.
    if found and banner([found]).name == "perf":
        return found
    raise HarnessError(
        "there is no working perf on PATH; install it, or name a catalog build such as perf-6.1"
    )


def executable(spec: str) -> str | None:
    """The full path of a program on PATH or, failing that, of an executable file."""
    found = shutil.which(spec) or shutil.which(os.path.join(os.curdir, spec))
    if not found and os.path.isfile(spec):
        raise UsageError(f"{spec} is not executable")
    return found and str(Path(found).absolute())


@contextmanager
def image_errors() -> Iterator[None]:
    """Give each error of the catalog its exit status."""
    try:
        yield
    except images.SpecError as error:
        raise UsageError(str(error)) from None
    except images.ImageError as error:
        raise HarnessError(str(error)) from None


def show_progress(line: str) -> None:
    if sys.stderr.isatty():
        print(printable(line), file=sys.stderr)
