"""Test a converter to CTF on the shipped recordings. It needs babeltrace2, and no root or VM.

The converter is run as `PATH data convert --to-ctf DIR -i FILE [OPTIONS]`. babeltrace2 reads the
trace, and every event is compared with its record. See docs/converter-author.md.
"""

import argparse
from itertools import chain
from pathlib import Path

from perfconform.cli.shared import conclude, names, suites
from perfconform.common.errors import Status, UsageError
from perfconform.common.process import interrupt_on_termination
from perfconform.converters.babeltrace import Babeltrace
from perfconform.converters.converter import find_converter
from perfconform.converters.judge import Judge
from perfconform.converters.scenarios import Scenario, load_scenarios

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
    suites.add_arguments(parser, case="scenario", timeout=60)


@interrupt_on_termination()
def run(args: argparse.Namespace) -> Status:
    scenarios = _chosen(args.expressions)
    converters = [find_converter(spec, args.timeout) for spec in dict.fromkeys(args.converter)]
    out = conclude.prepare(args)
    babeltrace = Babeltrace()
    runs = []
    for number, converter in enumerate(converters, 1):
        traces = Path("traces", f"{number}-{Path(converter.spec).name}")
        runs.append(Judge(converter, babeltrace, out, traces, args.timeout).results(scenarios))
    return conclude.conclude(chain.from_iterable(suites.told_apart(runs)), args)


def _chosen(expressions: list[str]) -> list[Scenario]:
    scenarios = load_scenarios()
    if chosen := [each for each in scenarios if names.is_chosen(each.name, expressions)]:
        return chosen
    known = ", ".join(scenario.name for scenario in scenarios)
    raise UsageError(f"{names.none_chosen('scenario', expressions)}; the scenarios are {known}")
