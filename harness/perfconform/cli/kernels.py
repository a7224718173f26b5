"""List the catalog of kernels and perf builds, and what the cache holds of it.

Without --fetch or --update, this uses no network.
"""

import argparse
import json
import sys
from dataclasses import asdict

import perfconform_images as images
from perfconform.cli.shared import fetching
from perfconform.common.errors import HarnessError, Status, UsageError
from perfconform.common.programs import image_errors, show_progress
from perfconform.common.text import printable

EXAMPLES = """\
perfconform kernels
perfconform kernels --fetch
perfconform kernels --fetch 6.12 --json
perfconform kernels --fetch --lock perfconform.lock
"""

Row = tuple[str, images.Kernel | None, images.PerfBuild | None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "series", nargs="*", metavar="SERIES", help="a series, such as 6.12 (default: all)"
    )
    parser.add_argument(
        "--fetch", action="store_true", help="download the kernels and perfs that the cache lacks"
    )
    parser.add_argument(
        "--update",
        action="store_true",
        help="as --fetch, and replace those of which the mirror has a newer version",
    )
    fetching.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with hashes and paths")


def run(args: argparse.Namespace) -> Status:
    chosen = [
        series
        for name in args.series or ["all"]
        for series in (images.SERIES if name == "all" else [name])
    ]
    if args.lock and not (args.fetch or args.update):
        raise UsageError("--lock goes with --fetch")
    lock = fetching.open_lock(args)
    rows = {series: _cached(series) for series in chosen}
    failures = []
    for series in rows if args.fetch or args.update else ():
        try:
            rows[series] = _fetched(series, args, lock)
        except HarnessError as error:
            failures.append(f"{series}: {error}")
    fetching.save_lock(lock, lambda line: print(printable(line), file=sys.stderr))
    if failures:
        raise HarnessError("\n".join(failures))
    print((_as_json if args.json else _as_table)(list(rows.values())))
    return Status.CONFORMS


def _cached(series: str) -> Row:
    with image_errors():
        return series, images.cached_kernel(series), images.cached_perf(series)


def _fetched(series: str, args: argparse.Namespace, lock: images.Lock | None) -> Row:
    terms = {"mirror": args.mirror, "progress": show_progress, "lock": lock, "update": args.update}
    with image_errors():
        return series, images.kernel(series, **terms), images.perf(series, **terms)


def _as_json(rows: list[Row]) -> str:
    kernels = [
        {"series": series, "kernel": kernel and asdict(kernel), "perf": perf and asdict(perf)}
        for series, kernel, perf in rows
    ]
    listing = {"format": 1, "cache": images.cache_folder(), "kernels": kernels}
    return json.dumps(listing, indent=2, default=str)


def _as_table(rows: list[Row]) -> str:
    cells = [("SERIES", "KERNEL", "PERF")] + [
        (series, kernel.release if kernel else "not cached", perf.version if perf else "not cached")
        for series, kernel, perf in rows
    ]
    width = max(len(kernel) for _, kernel, _ in cells)
    first = max(len(series) for series, _, _ in cells)
    lines = [f"{series:<{first}}  {kernel:<{width}}  {perf}" for series, kernel, perf in cells]
    lines += ["", f"cache: {images.cache_folder()}"]
    if not all(kernel and perf for _, kernel, perf in rows):
        lines.append("A run downloads what it needs; `perfconform kernels --fetch` does it now.")
    return "\n".join(map(printable, lines))
