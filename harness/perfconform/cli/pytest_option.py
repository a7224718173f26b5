"""`--perfconform`, with which a user's own pytest runs the recorder suite.

Every pytest that is installed beside perfconform loads this module, so it imports little.
"""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import pytest

from perfconform.common.errors import HarnessError, UsageError

if TYPE_CHECKING:
    from perfconform.recorders.runner.plan import Plan


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--perfconform",
        default="",
        metavar="FLAGS",
        help="what `--pyargs perfconform_suites` tests, in the flags of `perfconform run`: "
        "--perfconform='--kernel 6.12 --recorder ./my-recorder'",
    )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def plan_of(config: pytest.Config) -> "Plan":
    from perfconform.cli import run
    from perfconform.cli.shared import conclude

    parser = _Parser(add_help=False, allow_abbrev=False)
    run.add_plan_arguments(parser)
    conclude.add_level(parser)
    conclude.add_known_failures(parser)
    parser.set_defaults(out=Path(), tx=[], workers=None, write_known_failures=None)
    try:
        args = parser.parse_args(shlex.split(config.getoption("perfconform", "")))
        run.get_ready(plan := run.make_plan(args, print), args, print)
        return plan
    except (UsageError, HarnessError, ValueError) as error:
        problem = f"--perfconform: {error}"
    pytest.fail(problem, pytrace=False)
