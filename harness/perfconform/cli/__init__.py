"""The `perfconform` command.

Each subcommand is a module of this package with `add_arguments(parser)` and `run(args) -> Status`.
Its docstring is its help, and `EXAMPLES` ends that help. Only the chosen one is imported.
"""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TextIO

from perfconform.cli.shared import bisecting
from perfconform.common.errors import HarnessError, Status, UsageError
from perfconform.common.text import printable

COMMANDS = {
    "run": "run recorders on real kernels and judge what they write",
    "explore": "generate scenarios, and shrink those that show a fault",
    "judge": "judge evidence bundles again, without root or a VM",
    "check": "say what is wrong with a perf.data file",
    "show": "print a perf.data file's header, features or records",
    "repair": "save what can be saved of a damaged file, or rewrite one for an older perf",
    "scrub": "make a copy of a file that is safe to publish",
    "reduce": "cut a file down to the least that still shows a fault",
    "diff": "say how two perf.data files differ",
    "readers": "test a reader against the fixtures",
    "converters": "test a converter to CTF or JSON",
    "compare": "say what broke and what was fixed between two results files",
    "rules": "list the rules",
    "scenarios": "list the scenarios",
    "kernels": "list the catalog of kernels and perf builds",
    "doctor": "say what this machine can run, and how to get the rest",
}

EXAMPLES = """\
perfconform run -k census
perfconform check perf.data
"""

INTERRUPTED = 128 + signal.SIGINT

_WITH_OUT = ("run", "explore", "judge", "readers", "converters")


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may be ASCII
    if sys.stderr is None:  # `print` would take standard output for it
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    try:
        return _for_bisect(argv) if bisecting.FLAG in argv else _dispatch(argv)
    except Exception:
        sys.excepthook(*sys.exc_info())
        status = bisecting.ABORT if bisecting.FLAG in argv else Status.UNDECIDED
        return _fail("this is a bug in perfconform, and no verdict; please report it", status)


def _for_bisect(argv: Sequence[str]) -> int:
    """Neither a mistyped flag nor a crash of the harness may mark a commit as bad."""
    try:
        return bisecting.exit_status(_dispatch(argv))
    except SystemExit as ending:
        return bisecting.ABORT if ending.code else 0


def _dispatch(argv: Sequence[str]) -> int:
    try:
        args = _arguments(argv)
        status = int(args.run(args))
        sys.stdout.flush()
        return status
    except UsageError as error:
        return _fail(str(error), Status.USAGE)
    except HarnessError as error:
        return _fail(str(error), Status.UNDECIDED)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except MemoryError:
        return _fail("out of memory", Status.UNDECIDED)
    except (OSError, SystemExit) as error:
        # rich turns a broken pipe into exit status 1, which would be a verdict.
        cause = error.__context__ if isinstance(error, SystemExit) else error
        if isinstance(cause, BrokenPipeError):
            _discard(sys.stdout)
            return 128 + signal.SIGPIPE
        if isinstance(error, SystemExit):
            raise
        return _fail(_why_output_fails() or str(error), Status.UNDECIDED)


def _arguments(argv: Sequence[str]) -> argparse.Namespace:
    command = argv[0] if argv else None
    try:
        with _quick_imports():
            parser = _parser(command)
        if sys.stdout is None:
            raise UsageError("standard output is closed; to discard it, send it to /dev/null")
        return parser.parse_args(argv)
    except BaseException as refusal:
        if getattr(refusal, "code", Status.USAGE) and command in _WITH_OUT:
            import_module(f"{__name__}.shared.out_folder").withdraw_verdict(argv[1:])
        raise


def _why_output_fails() -> str:
    """An error in writing does not say which file it was."""
    try:
        sys.stdout.flush()
        with suppress(io.UnsupportedOperation):  # a caller's own stream has no descriptor
            os.write(sys.stdout.fileno(), b"")
    except OSError as error:
        _discard(sys.stdout)
        return f"cannot write to standard output: {error.strerror}"
    return ""


def _discard(stream: TextIO) -> None:
    """Or Python would fail to write it once more as it exits, and change the status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _quick_imports() -> Iterator[None]:
    """numpy's threads, and collecting garbage among modules, take a quarter of a short `check`."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _fail(message: str, status: int) -> int:
    try:
        print("perfconform:", "\n".join(map(printable, message.splitlines())), file=sys.stderr)
    except OSError:
        _discard(sys.stderr)
    return status


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print("perfconform", import_module("importlib.metadata").version("perfconform"))
        parser.exit()


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="perfconform")
    _describe(parser, "The conformance suite for Linux perf.data.", EXAMPLES)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, allow_abbrev=False)
        if name == chosen:
            module = import_module(f"{__name__}.{name}")
            _describe(command, module.__doc__ or summary, module.EXAMPLES)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _describe(parser: argparse.ArgumentParser, description: str, examples: str) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.description = description
    parser.epilog = "examples:\n" + "".join(f"  {line}\n" for line in examples.splitlines())
