"""List the suite's scenarios, or check your own and list those."""

import argparse
import json
from pathlib import Path

from perfconform.common.errors import Status
from perfconform.common.text import printable
from perfconform.recorders import scenario_file

EXAMPLES = """\
perfconform scenarios
perfconform scenarios --json bug.yaml
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="a scenario of yours")
    parser.add_argument("--json", action="store_true", help="print a JSON list")


def run(args: argparse.Namespace) -> Status:
    scenarios = [scenario_file.load(path) for path in args.files] or scenario_file.load_shipped()
    if args.json:
        rows = [
            {
                "name": scenario.name,
                "summary": scenario.summary,
                "rules": scenario.rules,
                "features": sorted(scenario.features),
                "needs_vm": scenario.needs_vm,
                "needs_docker": scenario.needs_engine,
            }
            for scenario in scenarios
        ]
        print(json.dumps(rows, indent=1))
        return Status.CONFORMS
    width = max(len(scenario.name) for scenario in scenarios)
    for scenario in scenarios:
        only = " (VM only)" * scenario.needs_vm + " (--docker only)" * scenario.needs_engine
        print(f"{scenario.name:{width}}  {printable(scenario.summary)}{only}")
    return Status.CONFORMS
