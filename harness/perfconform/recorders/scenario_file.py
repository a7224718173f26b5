"""From YAML to a `Scenario`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from perfconform.common import shipped, yamlfile
from perfconform.common.text import quoted
from perfconform.common.yamlfile import Fields, Value
from perfconform.evidence.conditions import NAMES_ROLES, WORKLOAD, Options
from perfconform.evidence.events import ADDRESSES, SOFTWARE, TRACEPOINT
from perfconform.files import rules as file
from perfconform.recorders import rules as recording
from perfconform.recorders.rules.recorder import recorder_finishes
from perfconform.recorders.scenarios import flags, spelling
from perfconform.recorders.scenarios.model import Scenario
from perfconform.recorders.scenarios.script import Role, Script
from perfconform.recorders.scenarios.steps import read_steps, read_watched
from perfconform.recorders.scenarios.steps.series import Loop
from perfconform.recorders.scenarios.steps.windows import Control, Join
from perfconform.results.registry import Registry

RULES = Registry([*file.RULES, *recording.RULES])
"""The rules that a scenario can name."""

_TOOLS = ("report", "top")
_OPTIONAL = ("-B", "--no-bpf-event")
_CLOCKS_OF_ANY_EVENT = ("monotonic", "monotonic_raw")
_CONFLICTS = (("threads", "pipe"), ("switch-output", "pipe"), ("threads", "switch-output"))
_KEYS = (
    *("name", "summary", "rules", "warns", "waive", "pass-through"),
    *("before", "record", "without", "workload", "mid-scan", "paused", "during", "stop"),
    *("unprivileged", "pid-namespace", "sysctl", "modules", "perfconfig"),
    *("in-container", "show", "watched", "force"),
)


def load(path: Path) -> Scenario:
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", path.stem).strip("-.") or "scenario"
    return parse(yamlfile.read_text(path), str(path), name)


def load_shipped() -> list[Scenario]:
    return [load(path) for path in shipped.files("scenarios")]


def parse(text: str, origin: str, default_name: str) -> Scenario:
    fields = yamlfile.parse(text, origin, _KEYS)
    name = fields.text("name", default_name)
    if "name" in fields and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}", name):
        fields["name"].fail("a scenario's name is letters, digits, dots, - and _")

    script = Script()
    before = tuple(read_steps(script, fields.each("before")))
    script.recording = True
    passed = tuple(pair for line in fields.each("pass-through") for pair in _passed(line))
    record = tuple(Options(_options(v, script).pairs + passed) for v in fields["record"].each())
    workload, workload_fields = _workload(fields, record)
    mid_scan = _section(fields, "mid-scan", ("hold", "steps"))
    hold = tuple(map(script.living, mid_scan["hold"].each())) if mid_scan else ()
    held = tuple(read_steps(script, mid_scan.each("steps")))
    workload_starts = "starts" not in workload_fields or workload_fields.boolean("starts")
    if workload and workload_starts:
        script.roles[WORKLOAD] = Role(WORKLOAD)
    config = _section(fields, "perfconfig", ("text", "foreign"))

    scenario = Scenario(
        name=name,
        summary=" ".join(fields.text("summary").split()),
        text=text,
        record=record,
        rules=tuple(
            RULES.by_name[v.choice(RULES.by_name, "rule")].id for v in fields.each("rules")
        ),
        waived=waivers(fields),
        without=tuple(
            flags.FEATURE_OF[v.choice(_OPTIONAL, "flag")] for v in fields.each("without")
        ),
        before=before,
        hold=hold,
        held=held,
        paused=tuple(read_steps(script, fields.each("paused"))),
        during=tuple(read_steps(script, fields.each("during"))),
        watched=tuple(read_watched(script, fields.each("watched"))),
        workload=workload,
        workload_starts=workload_starts,
        workload_status=(
            workload_fields["status"].integer(0, 125) if "status" in workload_fields else 0
        ),
        stop=fields["stop"].choice(("SIGINT", "SIGTERM"), "signal") if "stop" in fields else "",
        warns=fields["warns"].pattern().pattern if "warns" in fields else "",
        unprivileged=fields.boolean("unprivileged"),
        pid_namespace=fields.boolean("pid-namespace"),
        sysctls={
            _word(value, value.key, r"\w+(\.[\w-]+)+", "sysctl"): value.text()
            for value in _section(fields, "sysctl").values()
        },
        modules=tuple(_word(v, v.text(), r"\w[\w-]*", "module") for v in fields.each("modules")),
        perfconfig=config["text"].text() if config else None,
        foreign_perfconfig=config.boolean("foreign"),
        in_container=fields.boolean("in-container"),
        show=tuple(dict.fromkeys(tool.choice(_TOOLS, "tool") for tool in fields.each("show"))),
        force=fields.boolean("force"),
    )
    scenario = replace(
        scenario,
        joins_cgroups=any(isinstance(step, Join) for step in scenario.steps),
        has_series=any(isinstance(step, Loop) for step in scenario.steps),
    )
    _check_windows(scenario, fields)
    _check_clock(scenario, fields)
    _check_containers(scenario, fields)
    _check_tools(scenario, fields, script)
    return scenario


def waivers(fields: Fields) -> dict[str, str]:
    """The rules that a scenario or a profile lists under `waive`, each with its reason."""
    if not fields.each("waive"):
        return {}
    reasons = {}
    for name, value in fields["waive"].fields().items():
        if name not in RULES.by_name:
            value.fail(f"unknown rule {quoted(name)}{yamlfile.suggestion(name, RULES.by_name)}")
        if value.is_null or not value.text().strip():
            value.fail(f"say why {name} is waived")
        if RULES.by_name[name] is recorder_finishes:
            value.fail(f"{name} cannot be waived: without a recording, nothing is judged")
        reasons[RULES.by_name[name].id] = " ".join(value.text().split())
    return reasons


def _check_windows(scenario: Scenario, fields: Fields) -> None:
    earlier = {"before": scenario.before, "mid-scan": scenario.held, "paused": scenario.paused}
    for key, steps in earlier.items():
        if any(isinstance(step, Control) for step in steps):
            fields[key].fail("a control step belongs under `during`")
    if scenario.paused and any("delay" in options for options in scenario.record):
        fields["paused"].fail("a pause ends with `enable`, so it does not go with -D")
    switches = any(isinstance(s, Control) and s.command == "switch-output" for s in scenario.during)
    if switches and not all("switch-output" in options for options in scenario.record):
        fields["record"].fail("`control: switch-output` needs the flag --switch-output")
    joined = (step.path for step in scenario.before if isinstance(step, Join))
    existing = {
        "/",
        *(str(p) for path in map(PurePosixPath, joined) for p in (path, *path.parents)),
    }
    for name in (name for options in scenario.record for name in options.values("cgroup")):
        if name and f"/{name.strip('/')}" not in existing:
            fields["record"].fail(f"no step under `before` joins the cgroup {quoted(name)}")


def _check_clock(scenario: Scenario, fields: Fields) -> None:
    """The kernel would refuse the event, and the recorder be blamed."""
    for options in scenario.record:
        clock = options.last("clockid")
        for event in options.events if clock not in ("", *_CLOCKS_OF_ANY_EVENT) else ():
            if event.type not in (None, SOFTWARE):
                fields["record"].fail(
                    f"only a software event takes its times from {clock}; "
                    f"for {quoted(event.text)}, give -k {' or '.join(_CLOCKS_OF_ANY_EVENT)}"
                )


def _check_containers(scenario: Scenario, fields: Fields) -> None:
    if scenario.in_container and scenario.starts_containers(given_an_engine=True):
        fields["in-container"].fail("a scenario that is in a container cannot start others")
    if scenario.needs_engine and not scenario.can_use_engine:
        keys = ("pid-namespace", "sysctl", "modules")
        key = next((key for key in keys if key in fields), "")
        fields.get(key, fields["record"]).fail(
            f"containers run on this machine as it is, so they do not go with {key or 'cgroup'}"
        )


def _check_tools(scenario: Scenario, fields: Fields, script: Script) -> None:
    if scenario.force and not scenario.show:
        fields["force"].fail("force is a flag of report and top; add `show: [report, top]`")
    if scenario.watched and "top" not in scenario.show:
        fields["watched"].fail("these steps are taken while top runs; add `show: [top]`")
    if scenario.show and not set(scenario.code) - set(scenario.watched):
        fields["show"].fail("there is nothing to show without a library or jit step")
    gone = [c for c in scenario.code if script.roles[c.role].exited or script.roles[c.role].inert]
    for code in gone if scenario.show else ():
        if code.hidden or ("top" in scenario.show and gone == scenario.code):
            fields["show"].fail(f"{code.role} no longer runs its code when that is to be shown")


def _section(fields: Fields, key: str, known: tuple[str, ...] | None = None) -> Fields:
    return fields[key].fields(known) if key in fields else Fields(fields.owner, {})


def _word(value: Value, word: str, pattern: str, what: str) -> str:
    if not re.fullmatch(pattern, word):
        value.fail(f"{quoted(word)} is not the name of a {what}")
    return word


def _options(value: Value, script: Script) -> Options:
    try:
        parsed = spelling.parse(value.text())
    except ValueError as error:
        value.fail(str(error))
    for mistake in _refusals(parsed):
        value.fail(mistake)
    for feature in NAMES_ROLES:
        for role in parsed.values(feature):
            script.living(value, role)
    return parsed


def _refusals(options: Options) -> Iterator[str]:
    """Why a correct recorder would refuse the flags, and then be blamed."""
    for feature in ("period", "frequency"):
        if re.fullmatch("0+", options.last(feature)):
            yield f"{flags.title(feature)} 0 takes no sample; give 1 or more, or use -e dummy"
    for event in options.events:
        name = re.match(r"mem:([^\d:/][^:/]*)", event.text)
        if name and name[1] not in ADDRESSES:
            yield f"mem: takes {', '.join(ADDRESSES)} or an address, not {quoted(name[1])}"
        for term, value in event.terms:
            if term in ("period", "freq") and re.fullmatch("0+", value):
                yield f"{term}=0 takes no sample; give 1 or more, or use -e dummy"
        if event.filter and event.type not in (None, TRACEPOINT):
            yield f"--filter is for a tracepoint, and the event before it is {quoted(event.text)}"
    if "filter" in options and not any(event.filter for event in options.events):
        yield "--filter must come after the -e of its tracepoint"
    for one, other in _CONFLICTS:
        if one in options and other in options:
            yield f"{flags.title(one)} does not go with {flags.title(other)}"


def _passed(value: Value) -> tuple[tuple[str, str], ...]:
    try:
        return spelling.passed_through(value.text())
    except ValueError as error:
        value.fail(str(error))


def _workload(fields: Fields, record: tuple[Options, ...]) -> tuple[bool | None, Fields]:
    """Whether there is a workload, and its settings."""
    if not record:
        fields["record"].fail("record needs the recorder's flags, such as -a --namespaces")
    given, settings = fields.get("workload"), Fields(fields.owner, {})
    wanted = None
    if given is not None and given.is_mapping:
        wanted, settings = True, given.fields(("starts", "status"))
    elif given is not None:
        wanted = given.boolean()
    if not all(options.cpu_wide or options.attaches for options in record):
        if wanted is False:
            fields["record"].fail("with no workload, give -a, -C, -p or -t")
        wanted = True
    if any("delay" in options for options in record):
        if wanted is False:
            fields["record"].fail("with -D, only a workload can show that the recorder is ready")
        wanted = True
    if len(record) > 1 and (wanted or "mid-scan" in fields):
        fields["record"].fail(
            "each item of a list is one more recorder, and several recorders have no workload "
            "and no mid-scan; write one recorder's flags on one line"
        )
    return wanted, settings
