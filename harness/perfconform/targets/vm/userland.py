"""A guest that has a /usr of its own, since it cannot run the host's programs.

The agent and refperf are Python, so the guest's own Python runs them from the host's folders.
"""

import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

IN_USR = ("bin", "lib", "lib64", "sbin")
"""The folders of / that are links into /usr."""
PATH = "/usr/bin:/usr/sbin"
PERF = "/usr/bin/perf"
REFPERF = "/run/vm/refperf"

BYTE_CODE = "/run/vm/byte-code"
"""Debian's packages hold none, and without any, each start of Python takes many seconds."""
PYTHON = ("/usr/bin/python3", f"-Xpycache_prefix={BYTE_CODE}")

_REFPERF_SCRIPT = """\
#!/usr/bin/python3 -ISXpycache_prefix={byte_code}
import sys
sys.path += ["/usr/lib/python3/dist-packages", {packages!a}]
from refperf.cli import main
sys.exit(main())
"""


def refperf_packages() -> Path:
    """The host's folder that holds the package refperf."""
    spec = find_spec("refperf")
    assert spec and spec.origin
    return Path(spec.origin).parents[1]


def lay_out(skeleton: Path, usr: Path) -> Iterator[tuple[Path, Path]]:
    """Make the frame of /usr, and yield what to mount in it, from where on the host.

    /usr and /usr/lib stay writable, for the kernel's modules and for packages installed there.
    """
    (skeleton / "usr/lib").mkdir(parents=True)
    for name in IN_USR:
        (skeleton / name).symlink_to(f"usr/{name}")
    for path in sorted({*usr.iterdir(), *(usr / "lib").iterdir()} - {usr / "lib"}):
        inside = "usr" / path.relative_to(usr)
        if path.is_symlink():
            (skeleton / inside).symlink_to(path.readlink())
        else:
            yield path, "/" / inside


def write_refperf(skeleton: Path) -> None:
    """A script, since that gives the process its own name."""
    script = skeleton / REFPERF.lstrip("/")
    script.write_text(_REFPERF_SCRIPT.format(byte_code=BYTE_CODE, packages=str(refperf_packages())))
    script.chmod(0o755)


def which(program: str, usr: Path) -> str | None:
    """The guest's path for a program of its own, or for a file of the host that is named by one."""
    folder, _, name = program.rpartition("/")
    if program == REFPERF:
        return program
    if folder.removeprefix("/usr") not in ("", "/bin", "/sbin"):
        return shutil.which(program)
    found = (own for own in ("bin", "sbin") if (usr / own / name).is_file())
    return next((f"/usr/{own}/{name}" for own in found), None)
