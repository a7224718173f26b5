"""List the catalog of kernels and perf builds, and what the cache holds of it.

Without --fetch, this uses no network.
"""

import argparse
import json
from dataclasses import asdict

import perfconform_images as images
from perfconform.common.errors import Status
from perfconform.common.programs import image_errors, show_progress
from perfconform.common.text import printable

EXAMPLES = """\
perfconform kernels
perfconform kernels --fetch
perfconform kernels --fetch 6.12 --json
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
        "--mirror",
        metavar="URL",
        help="the Debian mirror (default: PERFCONFORM_MIRROR, then apt's, then mmdebstrap's)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with hashes and paths")


def run(args: argparse.Namespace) -> Status:
    chosen = [
        series
        for name in args.series or ["all"]
        for series in (images.SERIES if name == "all" else [name])
    ]
    with image_errors():
        rows = [_row(series, args) for series in dict.fromkeys(chosen)]
    print(_as_json(rows) if args.json else _as_table(rows))
    return Status.CONFORMS


def _row(series: str, args: argparse.Namespace) -> Row:
    cached = series, images.cached_kernel(series), images.cached_perf(series)
    if not args.fetch:
        return cached
    return (
        series,
        images.kernel(series, mirror=args.mirror, progress=show_progress),
        images.perf(series, mirror=args.mirror, progress=show_progress),
    )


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
