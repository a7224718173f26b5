"""The `refperf` command. A subcommand's module is imported only when it runs."""

import atexit
import gc
import os
import sys

from refperf import __version__
from refperf.errors import RefperfError, UsageError, tell

# name: (the module with its `main(argv) -> int`, summary)
COMMANDS = {
    "record": ("refperf.record.command", "record a workload or the system into perf.data"),
    "report": ("refperf.report.command", "show what a perf.data file holds"),
    "script": ("refperf.script.command", "print each sample of a perf.data file"),
    "top": ("refperf.report.top", "show a live profile"),
    "data": ("refperf.data", "convert perf.data to CTF or JSON (data convert)"),
    "dump": ("refperf.dump", "print a perf.data file as JSON, for `perfconform readers`"),
}
_START_PROGRAMS = ("record", "top")
"""Their workloads inherit the environment."""
_OBJECTS_BETWEEN_COLLECTIONS = 500_000
"""A reader makes many objects and few cycles. At Python's 700, it spends a fifth on looking."""


def main(argv: list[str] | None = None) -> int:
    try:
        try:
            return _dispatch(sys.argv[1:] if argv is None else argv)
        finally:
            _flush_output()
    except RefperfError as error:
        tell(f"refperf: {error}")
        return error.exit_status
    except BrokenPipeError:  # The reader has seen enough.
        return 141
    except OSError as error:
        tell(f"refperf: {error}")
        return 1
    except KeyboardInterrupt:
        return 130


def _flush_output() -> None:
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        raise


def _dispatch(argv: list[str]) -> int:
    match argv:
        case []:
            print(_usage(), file=sys.stderr)
            return UsageError.exit_status
        case ["--version" | "-v" | "version", *_]:
            print(f"refperf version {__version__}")
            return 0
        case ["help", name] if name in COMMANDS:
            return _run(name, ["--help"])
        case ["--help" | "-h" | "help", *_]:
            print(_usage())
            return 0
        case [name, *arguments] if name in COMMANDS:
            return _run(name, arguments)
        case _:
            raise UsageError(f"{argv[0]!r} is not a command; choose from {', '.join(COMMANDS)}")


def _run(name: str, arguments: list[str]) -> int:
    (module, _), usual = COMMANDS[name], gc.get_threshold()
    if name not in _START_PROGRAMS:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # they start slowly, and are not used
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # the process's end frees its objects sooner than a collection
    try:
        status: int = __import__(module, fromlist=["main"]).main(arguments)
    finally:
        gc.set_threshold(*usual)
    return status


def _usage() -> str:
    commands = "\n".join(f"  {name:8}{summary}" for name, (_, summary) in COMMANDS.items())
    return (
        "usage: refperf COMMAND [OPTIONS]\n\n"
        "The reference recorder, reader and converter for perf.data. It takes perf's flags.\n\n"
        f"commands:\n{commands}\n\n"
        "example:\n  refperf record -g -- make && refperf report"
    )
