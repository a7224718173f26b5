"""Test a converter to CTF on the shipped recordings. It needs babeltrace2, and no root or VM.

The converter is run as `PATH data convert --to-ctf DIR -i FILE [OPTIONS]`. babeltrace2 reads the
trace, and every event is compared with its record. See docs/converter-author.md.
"""

import argparse
from fnmatch import fnmatchcase
from pathlib import Path

from perfconform import conclude
from perfconform.converters.babeltrace import Babeltrace
from perfconform.converters.converter import find_converter
from perfconform.converters.judge import Judge
from perfconform.converters.scenarios import Scenario, load_scenarios
from perfconform.errors import Status, UsageError
from perfconform.results import Result
from perfconform.text import quoted

EXAMPLES = """\
perfconform converters --converter refperf
perfconform converters --converter perf-6.1 --converter ./my-converter -k tracepoint
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--converter",
        action="append",
        required=True,
        metavar="NAME|PATH",
        help="refperf; perf, from PATH; a catalog build such as perf-6.1; "
        "or an executable that takes perf's arguments. May be repeated",
    )
    parser.add_argument(
        "-k",
        dest="patterns",
        action="append",
        metavar="TEXT",
        help="only the scenarios with TEXT in their names; * matches anything. May be repeated",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=60,
        metavar="SECONDS",
        help="how long one conversion may take before it counts as a hang (default: %(default)s)",
    )
    conclude.add_arguments(parser)


def run(args: argparse.Namespace) -> Status:
    if not args.timeout > 0:
        raise UsageError("--timeout takes a number of seconds above 0")
    scenarios = _chosen(args.patterns or [""])
    converters = [find_converter(spec, args.timeout) for spec in dict.fromkeys(args.converter)]
    out = conclude.prepare(args)
    babeltrace = Babeltrace()
    results: list[Result] = []
    for number, converter in enumerate(converters, 1):
        traces = Path("traces", f"{number}-{Path(converter.spec).name}")
        results += Judge(converter, babeltrace, out, traces, args.timeout).results(scenarios)
    return conclude.conclude(results, args)


def _chosen(patterns: list[str]) -> list[Scenario]:
    scenarios = load_scenarios()
    chosen = [s for s in scenarios if any(fnmatchcase(s.name, f"*{text}*") for text in patterns)]
    if not chosen:
        raise UsageError(
            f"no scenario has {' or '.join(map(quoted, patterns))} in its name; "
            f"the scenarios are {', '.join(scenario.name for scenario in scenarios)}"
        )
    return chosen
