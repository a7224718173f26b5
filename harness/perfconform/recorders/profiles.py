"""What `--recorder` names: refperf, a build of perf, an executable, or a YAML profile."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from importlib import metadata
from pathlib import Path

from perfconform.agent.recorder import Recorder
from perfconform.common import process, programs, yamlfile
from perfconform.common.errors import UsageError
from perfconform.common.text import quoted
from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence import overhead
from perfconform.evidence.events import Event, read_event
from perfconform.evidence.schema import DESIGNS
from perfconform.recorders.scenario_file import waivers
from perfconform.recorders.scenarios.flags import ABILITIES, FLAGS, TRIALS, USAGES, Flag

_KEYS: tuple[str, ...] = ("name", "version", "command", "features")
_KEYS += ("design", "events", "default-event", "ready", "stop", "waive")
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")

_BEFORE_STOP = re.compile(r"5\.(9|10|11)\b")
"""The versions of perf that have a control pipe, and not yet its command `stop`."""
_PERF_TEMPLATE = ("record", "{options}", "-o", "{output}", "{workload}")


def _perf_spelling(flag: Flag) -> tuple[str, ...]:
    word = flag.spellings.split()[0]
    if flag.values is None:
        return (word,)
    if word.startswith("--"):
        return (f"{word}={{value}}",)
    return (f"{word}{{value}}",) if flag.values.optional else (word, "{value}")


_PERF_FEATURES: dict[str, tuple[str, ...]] = dict.fromkeys(ABILITIES, ())
_PERF_FEATURES |= {feature: _perf_spelling(flag) for feature, flag in FLAGS.items()}
_PERF_FEATURES |= {"workload": ("--",), "force": ("--force",)}

_COLUMNS = ("--sort", overhead.SORT)
_TOP_SAMPLING = ("-e", "cpu-clock:u", "-F", "499", "-d", "1")
_PERF_TOOLS = {
    "report": ("report", "--stdio", "-i", "{input}", *_COLUMNS),
    "top": ("top", "--stdio", "-p", "{pid}", *_TOP_SAMPLING, *_COLUMNS),
}
_TOOL_PLACEHOLDERS = {"report": "input", "top": "pid"}


def _like_perf(*program: str) -> dict[str, tuple[str, ...]]:
    """Every feature of a program that takes perf's arguments."""
    return _PERF_FEATURES | {tool: (*program, *words) for tool, words in _PERF_TOOLS.items()}


def refperf(in_guest: str = "") -> Recorder:
    """The refperf that was installed with this harness, run as a command like any other."""
    script = Path(sys.executable).with_name("refperf")  # gives the process its own name
    command = (str(script),) if script.exists() else programs.REFPERF
    command = (in_guest,) if in_guest else command
    version = metadata.version("perfconform")
    return Recorder("refperf", version, (*command, *_PERF_TEMPLATE), _like_perf(*command))


def is_called_perf(path: str | Path) -> bool:
    return re.fullmatch(r"perf([-_]\d[\w.-]*)?", os.path.basename(path)) is not None


def executable(path: Path) -> Recorder:
    """A program that takes perf's arguments, and so has every feature that it does not refuse.

    Real perf declares those that its own help lists. No other program is asked anything: one that
    is meant for a VM must not run on the host.
    """
    program, recorder = str(path.absolute()), unasked(path)
    banner = programs.banner([program]) if is_called_perf(path) else None
    if not (banner and banner.name == "perf" and banner.version):
        return recorder
    offered = set(re.findall(r"(?<![\w-])--?\w[\w-]*", _output(program, "record", "-h")))
    absent = {name for name, flag in FLAGS.items() if offered.isdisjoint(flag.spellings.split())}
    if re.search(r"zstd: \[ *OFF", _output(program, "version", "--build-options")):
        absent.add("compression")
    features = {name: words for name, words in recorder.features.items() if name not in absent}
    return as_perf(replace(recorder, features=features), banner.version)


def unasked(path: Path) -> Recorder:
    """A program that takes perf's arguments, of which only trials can tell more."""
    program = str(path.absolute())
    recorder = Recorder(path.name, "", (program, *_PERF_TEMPLATE), _like_perf(program))
    return replace(recorder, unsure=frozenset(TRIALS))


def as_perf(recorder: Recorder, version: str) -> Recorder:
    kvm = (recorder.command[0], "kvm", "--host", "--guest", "--guestmount={guestmount}")
    recorder = replace(recorder, name="perf", version=version, guest_command=kvm + _PERF_TEMPLATE)
    features = recorder.features | {"guestmount": ()}
    return replace(recorder, features=features, ignores_stop=bool(_BEFORE_STOP.match(version)))


def perf_on_path() -> Recorder | None:
    """The machine's perf, unless it is only a script that asks for another package."""
    found = shutil.which("perf")
    recorder = executable(Path(found)) if found else None
    return recorder if recorder and recorder.version else None


def named(spec: str, of_program: Callable[[Path], Recorder] = executable) -> Recorder:
    """The recorder at a path or on PATH."""
    if spec.endswith((".yaml", ".yml")):
        return profile(Path(spec))
    if (program := programs.executable(spec)) is None:
        raise UsageError(
            f"there is no recorder {quoted(spec)}: give refperf, perf, a catalog build such as "
            "perf-6.12, a YAML profile or an executable"
        )
    return of_program(Path(program))


def profile(path: Path) -> Recorder:
    fields = yamlfile.load(path, _KEYS)
    command = _words(fields["command"], ("options", "output", "workload"))
    if "{options}" not in command or not any("{output}" in word for word in command):
        fields["command"].fail("command needs {output}, and {options} as a word of its own")
    command = _located(command, fields["command"], path)
    like_perf = _like_perf(*command[: command.index("record") if "record" in command else 1])

    declared = fields["features"].fields((*FLAGS, *ABILITIES, *_PERF_TOOLS))
    unsure = frozenset(USAGES.keys() - declared.keys())
    features: dict[str, tuple[str, ...]] = dict.fromkeys(unsure, ())
    for feature, value in declared.items():
        said = "" if value.is_null or value.each() != [value] else value.text().lower()
        if said in ("true", "yes"):
            features[feature] = like_perf[feature]
        elif said in ("false", "no"):
            continue
        elif placeholder := _TOOL_PLACEHOLDERS.get(feature):
            words = _words(value, (placeholder,))
            if f"{{{placeholder}}}" not in "".join(words):
                value.fail(f"{feature} takes true, or a whole command with {{{placeholder}}}")
            features[feature] = _located(words, value, path)
        elif feature in USAGES:
            value.fail(f"{feature} takes true or false; it is spelled in the value of another flag")
        else:
            values = FLAGS[feature].values if feature in FLAGS else None
            features[feature] = _words(value, ("value",) if values else ())
            if values and not values.optional and "{value}" not in "".join(features[feature]):
                value.fail(f"{feature} takes a value: say where with {{value}}")
    if "workload" in features and "{workload}" not in command:
        fields["command"].fail("command needs {workload} as a word of its own")
    name, version = fields.text("name", path.stem), fields.text("version")
    recorder = Recorder(
        name,
        version,
        command,
        features,
        unsure=unsure,
        design=tuple(value.choice(DESIGNS, "design") for value in fields.each("design")),
        stop_signals=tuple(value.choice(_SIGNALS, "signal") for value in fields.each("stop")),
        waived=waivers(fields),
    )
    return _with_readiness(_with_events(recorder, fields), fields)


def can_record(recorder: Recorder, event: Event) -> bool:
    return any(fnmatchcase(event.name or event.text, pattern) for pattern in recorder.events)


def _with_events(recorder: Recorder, fields: Fields) -> Recorder:
    for key in ("events", "default-event"):
        if key in fields and "event" not in recorder.features:
            fields[key].fail(f"{key} needs the feature `event`, which says how one is asked for")
    if "events" in fields:
        recorder = replace(recorder, events=tuple(map(_event_pattern, fields.each("events"))))
    if "default-event" in fields:
        given = fields["default-event"]
        if not can_record(recorder, read_event(given.text())):
            given.fail(f"{quoted(given.text())} is not among the profile's events")
        return replace(recorder, default_event=given.text())
    if not can_record(recorder, read_event(recorder.default_event)):
        fields["events"].fail("without cpu-clock, say which to use instead, in `default-event`")
    return recorder


def _event_pattern(value: Value) -> str:
    text = value.text()
    if text == "mem" or set(text) & set("*?["):
        return text
    event = read_event(text)
    if not event.name or event.modifiers or event.terms:
        value.fail(
            f"{quoted(text)} is not the name of an event, such as cpu-clock, sched:sched_switch, "
            'mem for breakpoints, or "*:*" for every tracepoint'
        )
    return event.name


def _with_readiness(recorder: Recorder, fields: Fields) -> Recorder:
    if (ready := fields.get("ready")) is None:
        return recorder
    if ready.is_mapping:
        line = ready.fields(("prints",))["prints"]
        if line.pattern().search(""):
            line.fail("prints matches even when nothing has been printed")
        return replace(recorder, ready_line=line.text())
    if ready.text() != "opens-events":
        ready.fail("ready takes opens-events, or a line such as {prints: recording}")
    return replace(recorder, ready_with_events=True)


def _located(command: tuple[str, ...], value: Value, profile: Path) -> tuple[str, ...]:
    """With its program's full path, which a profile gives relative to itself."""
    beside = profile.absolute().parent / command[0]
    program = shutil.which(beside if "/" in command[0] else command[0])
    if program is None:
        value.fail(f"{quoted(command[0])} is not an executable, here or on PATH")
    return os.path.abspath(program), *command[1:]


def _words(value: Value, placeholders: Sequence[str]) -> tuple[str, ...]:
    """A list of words, or one line that is split as a shell would."""
    items = value.each()
    try:
        words = shlex.split(value.text()) if items == [value] else [v.text() for v in items]
    except ValueError as error:
        value.fail(f"{value.key}: {str(error).lower()}")
    for name in re.findall(r"\{(\w+)\}", " ".join(words)):
        if name not in placeholders:
            value.fail(f"unknown placeholder {{{name}}}{yamlfile.suggestion(name, placeholders)}")
    return tuple(words)


def _output(*argv: str) -> str:
    finished = process.run(argv, timeout=30)
    return (finished.stdout + finished.stderr).decode(errors="replace")
