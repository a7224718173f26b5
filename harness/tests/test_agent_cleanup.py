"""The agent ends all that a case has left."""

import subprocess
import sys

import pytest

# The init of that pid namespace cannot end until its siblings, who are orphans too, are reaped.
SIBLINGS_OF_AN_INIT = """
import os, signal
from perfconform.agent import linux, procfs, serve
linux.adopt_orphans()
told, tell = os.pipe()
if os.fork() == 0:
    linux.unshare("pid")
    if all(os.fork() for _ in range(3)):
        os.write(tell, b".")
    signal.pause()
os.read(told, 1)
print(len(procfs.descendants(os.getpid())))
serve.end_descendants()
print(len(procfs.descendants(os.getpid())))
"""


@pytest.mark.root
def test_a_pid_namespace_whose_tasks_have_parents_outside_is_ended():
    command = [sys.executable, "-c", SIBLINGS_OF_AN_INIT]
    assert subprocess.check_output(command, timeout=60).split() == [b"5", b"1"]
