"""The flags of the commands that fetch kernels and perf builds."""

import argparse
from collections.abc import Callable
from pathlib import Path

import perfconform_images as images
from perfconform.common.programs import image_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mirror",
        action="append",
        default=[],
        metavar="URL",
        help="a Debian mirror to fetch from; give several to have them tried in turn "
        "(default: PERFCONFORM_MIRROR, then apt's, then Debian's own)",
    )
    parser.add_argument(
        "--lock",
        type=Path,
        metavar="FILE",
        help="insist on the versions and hashes of kernels and perf builds that FILE has, "
        "and add those that it lacks",
    )


def open_lock(args: argparse.Namespace) -> images.Lock | None:
    with image_errors():
        return images.Lock(args.lock) if args.lock else None


def save_lock(lock: images.Lock | None, say: Callable[[str], None]) -> None:
    if lock is None:
        return
    with image_errors():
        for name in lock.save():
            say(f"{lock.path}: added {name} {lock.pins[name].version}")
