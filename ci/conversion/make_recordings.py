"""Make the recordings of `perfconform converters` again, in a virtual machine. It needs gcc.

.venv/bin/python ci/conversion/make_recordings.py
"""

import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import perfconform_images as images
from perfconform import perfdata
from perfconform.converters.scenarios import FOLDER
from perfconform.vm import run_in_vm

KERNEL = "6.1"
PERFS = "5.10", "6.1"
"""The oldest that can make each recording: perf refuses the attributes of a newer one."""

HERE = Path(__file__).resolve().parent


def traces_of_host(recording: Path, private: list[str]) -> list[str]:
    files = list(recording.iterdir()) if recording.is_dir() else [recording]
    with perfdata.open(recording) as opened:
        contents = [path.read_bytes() for path in files] + [r.raw for r in opened.records()]
    return [text for text in private if any(text.encode() in content for content in contents)]


def main() -> None:
    kernel = images.kernel(KERNEL)
    script = "sh guest.sh"
    for perf in map(images.perf, PERFS):
        script += " " + shlex.join(
            map(str, [perf.folder, perf.executable.relative_to(perf.folder)])
        )
    with tempfile.TemporaryDirectory() as name:
        shared = Path(name)
        flags = ["-static", "-O0", "-Wall", "-fno-omit-frame-pointer"]
        subprocess.run(["gcc", *flags, "-o", shared / "workload", HERE / "workload.c"], check=True)
        shutil.copy(HERE / "guest.sh", shared)
        if run_in_vm(kernel, script, shared, 240):
            sys.exit((shared / "console.log").read_text(errors="replace"))

        private = [name, f"{Path.home()}/", str(HERE.parents[1]), f"\0{socket.gethostname()}\0"]
        recordings = sorted((shared / "out").iterdir())
        for recording in recordings:
            if found := traces_of_host(recording, private):
                sys.exit(f"{recording.name} holds {found} of this machine")
        for old in FOLDER.glob("*.data"):
            shutil.rmtree(old) if old.is_dir() else old.unlink()
        for recording in recordings:
            for file in recording.iterdir() if recording.is_dir() else [recording]:
                target = FOLDER / file.relative_to(shared / "out")
                target.parent.mkdir(exist_ok=True)
                shutil.copyfile(file, target)


if __name__ == "__main__":
    main()
