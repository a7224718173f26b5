"""Run every reader of docs/reader-compatibility.md, and write the page's table again."""

import contextlib
import io
import re
import shlex
import sys
import tempfile
from pathlib import Path

from perfconform.cli import main

PAGE = Path(__file__).resolve().parents[1] / "docs/reader-compatibility.md"
COMMAND = re.compile(r"^\$ perfconform (readers (?:.*\\\n)*.*)", re.MULTILINE)
TABLE = re.compile(r"^\| +\|.*\n(\|.*\n)+", re.MULTILINE)


def write() -> int:
    page, printed = PAGE.read_text(), io.StringIO()
    command = COMMAND.search(page)
    assert command, "the page has lost its command"
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(printed):
        status = main([*shlex.split(command[1].replace("\\\n", "")), "--out", out])
    table = TABLE.search(printed.getvalue())
    if status or not table:
        print(printed.getvalue())
        print("the page is unchanged: first list each fault in known_failures/readers.yaml")
        return status or 1
    PAGE.write_text(TABLE.sub(lambda _: table[0], page, count=1))
    return 0


if __name__ == "__main__":
    sys.exit(write())
