"""Rebuild the reader fixtures in place, from their descriptions and by recording in VMs."""

import argparse
import sys

from perfconform.errors import HarnessError
from perfconform_images import ImageError
from perfconform_suites.reading import FIXTURES, recorded
from perfconform_suites.reading.builder.descriptions import build_all
from perfconform_suites.reading.store import remove, store


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m perfconform_suites.reading",
        description=__doc__,
        epilog="example: python -m perfconform_suites.reading --no-vm",
    )
    parser.add_argument("--no-vm", action="store_true", help="keep the real recordings as they are")
    args = parser.parse_args()
    try:
        fixtures = [*build_all(), *([] if args.no_vm else recorded.record_all())]
    except (HarnessError, ImageError) as error:
        sys.exit(f"no fixture was changed: {error}")
    for old in list(FIXTURES.glob("*.json")):
        if not (args.no_vm and old.name.startswith(recorded.PREFIX)):
            remove(old.stem)
    for fixture in fixtures:
        store(fixture)
    print(f"wrote {len(fixtures)} fixtures to {FIXTURES}")


if __name__ == "__main__":
    main()
