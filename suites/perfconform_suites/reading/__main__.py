"""Rebuild the reader fixtures in place, from their descriptions and by recording in VMs."""

import argparse
import sys

from perfconform.common.copying import remove
from perfconform.common.errors import HarnessError
from perfconform.readers.builder import recorded
from perfconform.readers.builder.descriptions import build_all
from perfconform.readers.builder.store import store
from perfconform.readers.fixtures import FIXTURES
from perfconform_images import ImageError


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m perfconform_suites.reading",
        description=__doc__,
        epilog="example: python -m perfconform_suites.reading --no-vm",
    )
    some = parser.add_mutually_exclusive_group()
    some.add_argument("--no-vm", action="store_true", help="keep the real recordings as they are")
    some.add_argument(
        "--kernel",
        action="append",
        choices=recorded.KERNELS,
        help="record on this one, and keep the other real recordings; can be repeated",
    )
    args = parser.parse_args()
    kernels = [] if args.no_vm else args.kernel or recorded.KERNELS
    try:
        fixtures = [*build_all(), *recorded.record_on(kernels)]
    except (HarnessError, ImageError) as error:
        sys.exit(f"no fixture was changed: {error}")
    keeps_others, made = args.no_vm or args.kernel, {fixture.name for fixture in fixtures}
    for old in list(FIXTURES.glob("*.json")):
        if old.stem in made or not (keeps_others and old.name.startswith(recorded.PREFIX)):
            remove(old.with_suffix(".data"))
            old.unlink()
    for fixture in fixtures:
        store(fixture)
    print(f"wrote {len(fixtures)} fixtures to {FIXTURES}")


if __name__ == "__main__":
    main()
