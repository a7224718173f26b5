"""Judge evidence bundles again, without root, a VM or the recorder.

A recorder is compared with real perf where perf's bundle of the same scenario and target is
among those given. Exit status: 0 conforms, 1 does not, 2 a bundle cannot be used, 3 undecided.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from perfconform.cli.shared import conclude, out_folder
from perfconform.common.errors import Status
from perfconform.evidence.bundle import (
    MANIFEST,
    bundles_in,
    is_of_unfinished_run,
    open_bundle,
    read_manifest,
)
from perfconform.recorders.judge import judge
from perfconform.results.result import Result

EXAMPLES = """\
perfconform judge perfconform-out/bundles/* --out again
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bundles", nargs="+", type=Path, metavar="BUNDLE", help="a bundle, or a folder of bundles"
    )
    conclude.add_arguments(parser)


def run(args: argparse.Namespace) -> Status:
    results: list[Result] = []
    with out_folder.held(args.out), conclude.partial_if_interrupted(lambda: results, args):
        conclude.prepare(args)
        for judged in _judge_each([p for given in args.bundles for p in _bundles(given)], args.out):
            results += judged
        return conclude.conclude(results, args)


def _judge_each(paths: list[Path], out: Path) -> Iterator[list[Result]]:
    manifests = {path: read_manifest(path) for path in paths}
    perfs = defaultdict(list)
    for path, manifest in manifests.items():
        if manifest.implementation == "perf":
            perfs[manifest.target, manifest.scenario].append(path)
    for path, manifest in manifests.items():
        own, candidates = open_bundle(path), perfs[manifest.target, manifest.scenario]
        peers = map(open_bundle, [] if path in candidates else candidates)
        perf = next((p for p in peers if p.evidence.machine == own.evidence.machine), None)
        unfinished = is_of_unfinished_run(path)
        yield [replace(result, unfinished_run=unfinished) for result in judge(own, out, perf)]


def _bundles(given: Path) -> list[Path]:
    return [given] if (given / MANIFEST).exists() else bundles_in(given) or [given]
