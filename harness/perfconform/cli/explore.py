"""Generate scenarios, run recorders through them, and cut each failure down to a small file.

Exit status: 0 no new fault, 1 a fault was found, 2 wrong usage, 3 the harness could not find out.
"""

import argparse
import math
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice

from perfconform.cli import run as run_command
from perfconform.cli.shared import bisecting, conclude, fetching, out_folder
from perfconform.common.errors import Status
from perfconform.common.text import count, quoted
from perfconform.recorders.explore.draft import Draft
from perfconform.recorders.explore.found import Found
from perfconform.recorders.explore.generator import drafts
from perfconform.recorders.explore.search import Search
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import DOCKER, Plan
from perfconform.recorders.runner.progress import Progress
from perfconform.recorders.runner.resolve import resolve
from perfconform.results.result import at_level
from perfconform.results.rule import Level

EXAMPLES = """\
perfconform explore --recorder ./my-recorder
perfconform explore --kernel all --minutes 60
perfconform explore --seed 7 --cases 3 --print
"""

_DEFAULT_CASES = 300
_MILESTONE = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=int, metavar="N", help="which scenarios to make (default: a new seed)"
    )
    parser.add_argument(
        "--cases",
        type=run_command.positive,
        metavar="N",
        help="how many scenarios each recorder gets on each kernel "
        f"(default: {_DEFAULT_CASES}, or with --minutes no limit)",
    )
    parser.add_argument(
        "--minutes",
        type=_minutes,
        metavar="M",
        help="start no more cases after this long; the kernels share the time",
    )
    parser.add_argument(
        "--first", action="store_true", help="end each recorder's search at its first new fault"
    )
    parser.add_argument("--print", action="store_true", help="print the scenarios, and run none")
    run_command.add_target_arguments(parser)
    out_folder.add_argument(parser)
    conclude.add_level(parser)
    conclude.add_known_failures(parser)
    bisecting.add_argument(parser)
    parser.set_defaults(scenario=[], expressions=[], tx=[], workers=None, write_known_failures=None)


def run(args: argparse.Namespace) -> Status:
    args.seed = secrets.randbelow(1_000_000) if args.seed is None else args.seed
    args.cases = args.cases and min(args.cases, sys.maxsize)
    if args.print:
        for name, draft in islice(_scenarios(args, args.docker), args.cases or _DEFAULT_CASES):
            print(f"--- # {name}\n{draft.text()}", end="")
        return Status.CONFORMS
    args.cases = args.cases or (None if args.minutes else _DEFAULT_CASES)
    searches: list[Search] = []
    with out_folder.held(args.out):
        try:
            with Progress() as progress:
                _explore(args, searches, progress)
        except KeyboardInterrupt:
            _report(searches, args, finished=False)
            raise
        return _report(searches, args, finished=True)


def _minutes(text: str) -> float:
    try:
        if 0 < (minutes := float(text)) < math.inf:
            return minutes
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{quoted(text)} is not a number of minutes above 0")


def _scenarios(args: argparse.Namespace, with_engine: bool) -> Iterator[tuple[str, Draft]]:
    for number, draft in enumerate(islice(drafts(args.seed, with_engine), args.cases), 1):
        yield f"seed-{args.seed}-case-{number}", draft


def _explore(args: argparse.Namespace, searches: list[Search], progress: Progress) -> None:
    plan = replace(run_command.make_plan(args, progress.say), compares=False)
    conclude.prepare(args)
    recorders = {k: list(resolve(plan, k, progress.say).recorders) for k in plan.kernels}
    fetching.save_lock(plan.lock, progress.say)
    found = Found(args.out)
    if args.cases and not args.minutes:
        progress.expect(args.cases * len(plan.kernels))
    progress.say(f"seed {args.seed}")
    end = time.monotonic() + 60 * (args.minutes or math.inf)
    with run_command.gathering_evidence(plan), closing(CaseRunner(plan)) as runner:
        found.set_aside()
        for done, kernel in enumerate(plan.kernels):
            own = {}
            for recorder in recorders[kernel]:
                own[recorder] = Search(runner, kernel, recorder, found, progress.say, args.first)
                searches.append(own[recorder])
            seconds = (end - time.monotonic()) / (len(plan.kernels) - done)
            _on_kernel(plan, kernel, own, _scenarios(args, kernel == DOCKER), seconds, progress)


def _on_kernel(
    plan: Plan,
    kernel: str,
    searches: dict[str, Search],
    scenarios: Iterator[tuple[str, Draft]],
    seconds: float,
    progress: Progress,
) -> None:
    label, began = plan.kernel_labels[kernel], time.monotonic()
    try:
        for number, (name, draft) in enumerate(scenarios, 1):
            if number % _MILESTONE == 1 and number > 1:
                progress.say(f"{label}: {count(number - 1, 'scenario')} so far")
            for recorder, search in searches.items():
                if not search.is_over:
                    progress.begin(f"{label}  {plan.recorder_labels[recorder]}  {name}")
                    search.explore(draft, name)
            progress.advance()
            if time.monotonic() - began >= seconds or all(s.is_over for s in searches.values()):
                break
    finally:
        for recorder, search in searches.items():
            progress.say(f"{label}: {plan.recorder_labels[recorder]}: {search}")
        progress.say(f"{label}: ended after {time.monotonic() - began:.0f} s")


def _report(searches: list[Search], args: argparse.Namespace, finished: bool) -> Status:
    """Known failures have been applied. Here none is stale, since no scenario must show it."""
    level = Level(args.level)
    results = (at_level(level, result) for search in searches for result in search.results)
    return conclude.report([replace(r, unfinished_run=not finished) for r in results], args)
