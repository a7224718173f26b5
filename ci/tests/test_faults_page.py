"""docs/perf-faults.md is current, and its commands are ones that perfconform takes."""

import re
import runpy
import shlex
from pathlib import Path

from perfconform import cli
from perfconform.cli.shared.all_rules import RULES
from perfconform.results import known_failures

WRITER = runpy.run_path(str(Path(__file__).parents[1] / "write_faults.py"))
PAGE = WRITER["PAGE"].read_text()


def test_the_page_is_what_the_known_failures_give():
    assert WRITER["page"]() == PAGE, "run: python ci/write_faults.py"


def test_every_fault_has_a_row_with_a_command_that_parses():
    commands = re.findall(r"\| `perfconform (.*)` \|$", PAGE, re.MULTILINE)
    reasons = {" ".join(entry.reason.split()) for entry in known_failures.load_shipped(RULES)}
    assert len(commands) >= len(reasons) > 0
    for arguments in map(shlex.split, commands):
        assert cli._parser(arguments[0]).parse_args(arguments).run
