"""Freeze a release. Usage: python ci/freeze_release.py ci/releases/COMMIT STORED

Run it with the release's own Python. ci/releases/README.md has the whole procedure.
"""

import enum
import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

MODULES = ("perfconform", "perfconform.perfdata", "perfconform.vm", "perfconform_images")
PROTOCOLS = ("__enter__", "__exit__", "__getitem__")
MADE_BY_THE_READER = ("Feature", "Record", "Recording")
"""Their constructors take internal objects, so no program can call them."""
TAR = "tar --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 --anchored --exclude=./out"


def run(line: str, folder: Path) -> subprocess.CompletedProcess[str]:
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    words, env = shlex.split(line), os.environ | {"PATH": path, "COLUMNS": "100", "NO_COLOR": "1"}
    return subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, timeout=300)


def flags(text: str) -> Iterator[str]:
    for entry in re.findall(r"^  (-\S+(?: \S+)*)", text, re.MULTILINE):
        value = " VALUE" if " " in entry.split(", ")[-1] else ""
        for flag in re.findall(r"(?:^|, )(--?\w[\w-]*)", entry):
            yield flag + value
            for choices in re.findall(r"\{(.*?)\}", entry):
                yield from (f"{flag} {choice}" for choice in choices.split(","))
    positionals = text.partition("positional arguments:\n")[2].partition("\n\n")[0]
    for number, _ in enumerate(re.findall(r"^  \S", positionals, re.MULTILINE), 1):
        yield f"positional {number}"


def fields(value: Any, path: str = "") -> Iterator[str]:
    yield path or "."
    if isinstance(value, dict):
        for key, item in value.items():
            yield from fields(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")
    elif value is not None:
        yield f"{path}: {type(value).__name__}"


def command_facts(lines: list[str], folder: Path) -> dict[str, list[str]]:
    def facts(line: str) -> list[str]:
        done = run(line, folder)
        found = [f"exit status {done.returncode}"]
        if "--help" in line:
            found += flags(done.stdout)
        elif "--json" in line or line.startswith("refperf dump"):
            documents = re.split(r"\n(?=\{)", done.stdout) if done.stdout else []
            found += fields([json.loads(document) for document in documents])
        elif (out := re.search(r"--out (\S+)", line)) and (folder / out[1]).exists():
            found += fields(json.loads((folder / out[1] / "results.json").read_text()))
        return sorted(set(found))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(lines, pool.map(facts, lines), strict=True))


def parameters(name: str, function: Any) -> Iterator[str]:
    given = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    for position, each in enumerate(given):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name} takes any {each.kind.description}"
            continue
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} at {position}"
        if each.kind is not each.POSITIONAL_ONLY:
            yield f"{name} takes {each.name} by name"
        if each.default is each.empty:
            yield f"{name} needs {each.name}"


def members(name: str, value: Any) -> Iterator[str]:
    yield name
    if inspect.isfunction(value) and not name.endswith(PROTOCOLS):
        yield from parameters(name, value)
    elif isinstance(value, enum.EnumType):
        yield from (f"{name}.{key} = {value[key].value}" for key in value.__members__)
    elif inspect.isclass(value):
        public = {key for module in MODULES for key in import_module(module).__all__}
        for base in value.__mro__[:-1]:
            if base is not value and (base.__name__ in public or base.__module__ == "builtins"):
                yield f"{name} is a {base.__name__}"
            if base.__module__.startswith("perfconform"):
                assigned = re.findall(r"self\.(\w+)", inspect.getsource(base))
                for key in {*vars(base), *inspect.get_annotations(base), *assigned}:
                    if key in PROTOCOLS or not key.startswith("_"):
                        yield from members(f"{name}.{key}", getattr(value, key, None))
        if name not in MADE_BY_THE_READER and not issubclass(value, Exception):
            yield from parameters(name, value)


def python_facts(name: str) -> list[str]:
    module = import_module(name)
    return sorted({fact for key in module.__all__ for fact in members(key, getattr(module, key))})


def freeze(release: Path, stored: Path) -> None:
    lines = re.findall(r"^\w.*", (release / "commands.txt").read_text(), re.MULTILINE)
    command_facts(lines, stored)  # some commands read the results of others
    for results in stored.glob("out/*/results.json"):
        if not (kept := stored / "runs" / results.parent.name).exists():
            kept.mkdir()
            shutil.copy(results, kept)
    interface: dict[str, Any] = {"commands": command_facts(lines, stored)}
    if any(stored.glob("runs/*/bundles")):
        interface |= names(stored)
    (release / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")
    subprocess.run([*TAR.split(), "-cJf", release / "stored.tar.xz", "-C", stored, "."], check=True)


def names(stored: Path) -> dict[str, Any]:
    """What a whole release freezes besides its commands. One that adds a format has no bundles."""
    rules = json.loads(run("perfconform rules --json", stored).stdout)["rules"]
    manual = "".join(page.read_text() for page in Path(__file__).parents[1].glob("docs/*.md"))
    return {
        "python": {name: python_facts(name) for name in MODULES},
        "rules": {rule["id"]: rule["group"] for rule in rules},
        "verbs": sorted(re.findall(r"^\| `(\w+): ROLE`", manual, re.MULTILINE)),
    }


if __name__ == "__main__":
    freeze(*map(Path, sys.argv[1:]))
