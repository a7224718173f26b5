"""Test a converter to CTF or JSON. It needs no root or VM, and for CTF it needs babeltrace2.

The converter is run as `PATH data convert --to-ctf DIR -i FILE [OPTIONS]`, and with `--to-json`
if it takes that. Every event or sample that it writes is compared with its record.
See docs/converter-author.md.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from perfconform.cli.shared import conclude, names, out_folder, suites
from perfconform.common import scratch
from perfconform.common.errors import Status, UsageError
from perfconform.converters.babeltrace import Babeltrace
from perfconform.converters.converter import find_converter
from perfconform.converters.judge import Judge
from perfconform.converters.places import beside_its_files
from perfconform.converters.scenarios import Format, Scenario, load_scenarios
from perfconform.readers import generated
from perfconform.readers.fixtures import Fixture

EXAMPLES = """\
perfconform converters --converter refperf
perfconform converters --converter perf-6.1 --converter ./my-converter -k tracepoint
perfconform converters --converter perf-7.x --format json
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
        "--format",
        action="append",
        choices=[format.value for format in Format],
        default=[],
        help="test this format, and fail a converter that lacks it. May be repeated "
        "(default: ctf, and json if the converter writes any)",
    )
    suites.add_arguments(parser, case="scenario", timeout=60)


def run(args: argparse.Namespace) -> Status:
    runs = suites.Runs()
    with out_folder.held(args.out), conclude.partial_if_interrupted(runs.results, args):
        _test(args, runs)
        return conclude.conclude(runs.results(), args)


def _test(args: argparse.Namespace, runs: suites.Runs) -> None:
    formats = [Format(name) for name in args.format]
    scenarios = _chosen(args.expressions, formats or list(Format))
    converters = [find_converter(spec, args.timeout) for spec in dict.fromkeys(args.converter)]
    conclude.prepare(args)
    babeltrace = Babeltrace() if any(each.format is Format.CTF for each in scenarios) else None
    with scratch.folder() as folder:
        scenarios = _with_recordings(scenarios, folder)
        for number, converter in enumerate(converters, 1):
            traces = Path("traces", f"{number}-{Path(converter.spec).name}")
            judge = Judge(converter, babeltrace, args.out, traces, args.timeout, formats)
            runs.add(judge.results(scenarios))


def _with_recordings(scenarios: list[Scenario], folder: Path) -> list[Scenario]:
    wanted = {each.recording.name for each in scenarios if each.generated}
    fixtures = {fixture.name: fixture for fixture in generated.generate(folder, wanted)}
    return [
        _with_fixture(each, fixtures[each.recording.name]) if each.generated else each
        for each in scenarios
    ]


def _with_fixture(scenario: Scenario, fixture: Fixture) -> Scenario:
    if not (scenario.symbols and fixture.root):
        return replace(scenario, recording=fixture.path)
    recording, places = beside_its_files(fixture.path, fixture.root, fixture.lines)
    return replace(scenario, recording=recording, places=places)


def _chosen(expressions: list[str], formats: list[Format]) -> list[Scenario]:
    scenarios = [each for each in load_scenarios() if each.format in formats]
    if chosen := [each for each in scenarios if names.is_chosen(each.name, expressions)]:
        return chosen
    known = ", ".join(scenario.name for scenario in scenarios)
    raise UsageError(f"{names.none_chosen('scenario', expressions)}; the scenarios are {known}")
