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
    parser.add_argument("--no-vm", action="store_true", help="keep the real recordings as they are")
    args = parser.parse_args()
    try:
        fixtures = [*build_all(), *([] if args.no_vm else recorded.record_all())]
    except (HarnessError, ImageError) as error:
        sys.exit(f"no fixture was changed: {error}")
    for old in list(FIXTURES.glob("*.json")):
        if not (args.no_vm and old.name.startswith(recorded.PREFIX)):
            remove(old.with_suffix(".data"))
            old.unlink()
    for fixture in fixtures:
        store(fixture)
    print(f"wrote {len(fixtures)} fixtures to {FIXTURES}")


if __name__ == "__main__":
    main()
