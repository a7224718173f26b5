"""docs/commands.md is current, and explains every argument."""

import runpy
from pathlib import Path

WRITER = runpy.run_path(str(Path(__file__).parents[1] / "write_commands.py"))


def test_the_page_is_what_the_help_gives():
    assert WRITER["page"]() == WRITER["PAGE"].read_text(), "run: python ci/write_commands.py"


def test_no_argument_lacks_its_meaning():
    assert "|  |" not in WRITER["page"]()
