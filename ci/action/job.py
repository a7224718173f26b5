"""The steps of the GitHub Action. Usage: job.py plan|fetch|test

The action's inputs come as a JSON object in PERFCONFORM_INPUTS, so no shell ever reads them.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import perfconform_images as images
from perfconform.common.errors import Status, UsageError
from perfconform.common.text import printable, quoted
from perfconform.results.reports import files, terminal
from publish import publish

PERFCONFORM = str(Path(sys.executable).with_name("perfconform"))
IMPLEMENTATION_FLAGS = {
    "run": "--recorder",
    "explore": "--recorder",
    "readers": "--reader",
    "converters": "--converter",
}


@dataclass(frozen=True)
class Job:
    command: str
    kernel: str
    arguments: list[str]
    sudo: bool
    host_data: bool
    name: str
    mirrors: list[str]
    lock: str

    @classmethod
    def of(cls, inputs: dict[str, str]) -> "Job":
        command = inputs["command"]
        if command not in IMPLEMENTATION_FLAGS:
            raise UsageError(
                f"command is run, explore, readers or converters, not {quoted(command)}"
            )
        kernel = inputs["kernel"].strip() if command in ("run", "explore") else ""
        if kernel == "5.1":
            raise UsageError('YAML reads 5.10 as the number 5.1: write "5.10", in quotes')
        lock = inputs["lock"].strip() if command in ("run", "explore") else ""
        if lock and not os.path.isfile(lock):
            raise UsageError(f"there is no lock file {quoted(lock)}: make one, and commit it")
        options = [
            ("--kernel", kernel),
            ("--lock", lock),
            ("--known-failures", inputs["known-failures"]),
        ]
        options += [
            (IMPLEMENTATION_FLAGS[command], i) for i in inputs["implementation"].split("\n")
        ]
        arguments = [f"{flag}={value.strip()}" for flag, value in options if value.strip()]
        try:
            arguments += shlex.split(inputs["arguments"])
        except ValueError as error:
            raise UsageError(f"arguments: {str(error).lower()}") from None
        name = re.sub(r"[^\w.+-]+", "_", inputs["name"] or f"perfconform-{kernel or command}")
        sudo, host_data = (_switch(inputs, key) for key in ("sudo", "host-data"))
        mirrors = inputs["mirror"].split()
        return cls(command, kernel, arguments, sudo, host_data, name, mirrors, lock)


def _switch(inputs: dict[str, str], key: str) -> bool:
    if inputs[key].lower() not in ("true", "false"):
        raise UsageError(f"{key} is true or false, not {quoted(inputs[key])}")
    return inputs[key].lower() == "true"


def plan(job: Job) -> int:
    # A saved cache is never replaced. A new key starts from the last one with the same prefix.
    prefix = key = ""
    if job.kernel == "all" or images.is_series(job.kernel):
        prefix = f"perfconform-{job.kernel}_"
        key = prefix + time.strftime("%G-W%V", time.gmtime())
        if job.lock:
            key = prefix + hashlib.sha256(Path(job.lock).read_bytes()).hexdigest()[:16]
    cache = {"cache": images.cache_folder(), "cache-key": key, "cache-prefix": prefix}
    _set_outputs({"name": job.name, **cache})
    return 0


def fetch(job: Job) -> int:
    """If no mirror answers, the test uses what was restored, and the next job asks again."""
    lock = [f"--lock={job.lock}"] if job.lock else []
    status = subprocess.run([PERFCONFORM, "kernels", "--update", *lock, job.kernel]).returncode
    if status == Status.UNDECIDED:
        print("::warning::The kernel could not be fetched. Going on with the cached one, if any.")
    _set_outputs({"current": str(status == 0).lower()})
    return 0 if status == Status.UNDECIDED else status


def test(job: Job) -> int:
    folder = Path(tempfile.mkdtemp(prefix="perfconform-", dir=os.environ["RUNNER_TEMP"]))
    out, reports, evidence = folder / "out", folder / "reports", folder / "evidence"
    argv = [PERFCONFORM, job.command, *job.arguments, f"--out={out}"]
    # The job's log is as public as its artifacts, so the findings wait until they are sifted.
    ended = subprocess.run(_as_root(argv) if job.sudo else argv, stdout=subprocess.PIPE)
    if job.sudo and out.exists():
        subprocess.run(["sudo", "chown", "-R", f"{os.getuid()}:{os.getgid()}", out], check=True)

    published = publish(out, reports, evidence, with_host_data=job.host_data)
    with _without_workflow_commands():
        if published.withheld:
            terminal.show(published.results, reports)
            print("Details of what ran outside a VM are withheld; see the input host-data.")
        else:
            print(ended.stdout.decode(errors="backslashreplace"), end="")
    if (reports / files.SUMMARY).exists():
        _append("GITHUB_STEP_SUMMARY", (reports / files.SUMMARY).read_text(encoding="utf-8"))
    status = ended.returncode if ended.returncode in list(Status) else Status.UNDECIDED.value
    _set_outputs({"status": status, "reports": reports, "evidence": evidence})
    return status


@contextmanager
def _without_workflow_commands() -> Iterator[None]:
    """The runner obeys a line such as `::error::`, which a finding could quote."""
    token = uuid.uuid4().hex
    print(f"::stop-commands::{token}")
    yield
    print(f"::{token}::")


def _as_root(argv: list[str]) -> list[str]:
    """With the user's PATH and cache, and leaving no files of root's in the installation."""
    kept = {"PATH": os.environ["PATH"], "PERFCONFORM_CACHE": images.cache_folder()}
    settings = (f"{name}={value}" for name, value in kept.items())
    return ["sudo", "--preserve-env", "env", *settings, "PYTHONDONTWRITEBYTECODE=1", *argv]


def _set_outputs(outputs: dict[str, object]) -> None:
    end = uuid.uuid4().hex
    _append("GITHUB_OUTPUT", "".join(f"{k}<<{end}\n{v}\n{end}\n" for k, v in outputs.items()))


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def main(step: str) -> int:
    try:
        job = Job.of(json.loads(os.environ["PERFCONFORM_INPUTS"]))
        if job.mirrors:
            os.environ["PERFCONFORM_MIRROR"] = " ".join(job.mirrors)
        return {"plan": plan, "fetch": fetch, "test": test}[step](job)
    except UsageError as error:
        print(f"perfconform: {printable(str(error))}", file=sys.stderr)
        return Status.USAGE


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
