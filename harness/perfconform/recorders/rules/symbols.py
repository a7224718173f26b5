"""What `report` and `top` call the code that actors spin in, and what share they give it."""

import re
from collections.abc import Iterable, Iterator
from os.path import basename

from perfconform.common.text import quoted
from perfconform.evidence import overhead
from perfconform.evidence.overhead import Row
from perfconform.recorders.rules.base import printed
from perfconform.recorders.rules.profile import profile
from perfconform.recorders.rules.run import Printout, Run
from perfconform.recorders.scenarios.steps.maps import Borrow, Code, InFile, Jit, Library
from perfconform.recorders.scenarios.steps.tasks import Birth
from perfconform.results.rule import Check, Finding, Level, Policy, Skipped, rule

_JIT_INTERFACE = "jit-interface.txt"
_TOLERANCE = 1.0
_ROUNDING = 0.05
"""The most that a row with one decimal gains."""
_WARNING = re.compile(r"perf-\d+\.map.*(own|ignor)|(own|ignor).*perf-\d+\.map", re.IGNORECASE)
_LINES_SHOWN = 4


def _is_foreign(run: Run, code: Code) -> bool:
    return isinstance(code, Jit) and code.foreign and not run.scenario.force


def _rows(printout: Printout) -> list[Row]:
    return [row for table in overhead.tables(printout.output) for row in table]


def _first_table(run: Run) -> list[Row]:
    printout = run.printouts.get("report")
    return next(iter(overhead.tables(printout.output)), []) if printout else []


def _unsupported(run: Run, tool: str) -> Iterator[Check]:
    if tool in run.scenario.show and tool not in (run.first or run).printouts:
        yield Skipped(f"{run.implementation} does not support: {tool}")


def _names(run: Run, tool: str, busy: set[str]) -> Iterator[Check]:
    yield from _unsupported(run, tool)
    if (printout := run.printouts.get(tool)) is None or not busy:
        return
    rows, status = _rows(printout), printout.view.status
    if not rows or (tool == "report" and status != 0):
        ending = "hung" if status is None else f"ended with status {status}"
        last_words = (printout.errors or printout.output).strip().splitlines()[-_LINES_SHOWN:]
        yield printed(f"{tool} {ending}{'' if rows else ' and showed no table'}", last_words)
        return
    shown, lines = {row.symbol for row in rows}, [row.line for row in rows[:_LINES_SHOWN]]
    for code in run.scenario.code:
        hot = code.functions[0]
        if outside := shown.intersection(code.outside if isinstance(code, Library) else ()):
            message = f"{tool} names {min(outside)}, from the binary outside {code.role}'s root"
            yield printed(f"{message}; expected {hot}", lines, code.role)
        elif _is_foreign(run, code):
            yield None
        elif hot in busy and not isinstance(code, Borrow):
            message = f"{tool} does not name {hot}, in which {code.role} spins"
            yield None if hot in shown else printed(message, lines, code.role)


@rule(
    "symbols.report",
    Level.REQUIRED,
    source=f"perf-report(1); {_JIT_INTERFACE}",
    policy=Policy.UPSET_BY_LOSS,
)
def symbols_report(run: Run) -> Iterator[Check]:
    """`report` names a hot function from the task's own binary or perf map, never from outside."""
    return _names(
        run, "report", {f.name for f in run.evidence.functions if profile(run).share(f.name)}
    )


@rule("symbols.top", Level.REQUIRED, source=f"perf-top(1); {_JIT_INTERFACE}")
def symbols_top(run: Run) -> Iterator[Check]:
    """`top` names a hot function from the task's own binary or perf map, never from outside."""
    running, unseen = profile(run).running, _unseen_by_top(run)
    return _names(run, "top", {name for (name, _), role in running.items() if role not in unseen})


def _unseen_by_top(run: Run) -> set[str]:
    """The roles born while it ran that it has no row for. perf's `top -p` follows no new task."""
    printout = run.printouts.get("top")
    commands = {row.command for row in _rows(printout)} if printout else set()
    born = {act.role for act in run.acts(Birth) if act.phase == "watched"}
    return born - {role for (_, name), role in profile(run).running.items() if name in commands}


@rule(
    "symbols.share",
    Level.REQUIRED,
    source="perf-report(1), OVERHEAD CALCULATION",
    policy=Policy.UPSET_BY_LOSS,
)
def symbols_share(run: Run) -> Iterator[Check]:
    """`report` gives a function its share of the recording's samples, within one point, and its
    rows add up to no more than the whole.
    """
    yield from _unsupported(run, "report")
    table, true = _first_table(run), profile(run)
    if (total := sum(row.percent for row in table)) > 100 + _TOLERANCE + _ROUNDING * len(table):
        lines = [row.line for row in table[:_LINES_SHOWN]]
        yield printed(f"report's rows add up to {total:.2f}%", lines)
    for name, role in _named_functions(run).items():
        shown = sum(row.percent for row in table if row.symbol == name)
        yield from _compare(name, role, shown, true.share(name), table)


def _named_functions(run: Run) -> dict[str, str]:
    """Those that `report` is to name, each with the first role that had it."""
    named: dict[str, str] = {}
    for code in run.scenario.code if "report" in run.printouts else ():
        if not _is_foreign(run, code):
            named = dict.fromkeys(code.names, code.role) | named
    return {f.name: named[f.name] for f in run.evidence.functions if f.name in named}


def _compare(what: str, role: str, shown: float, true: float, rows: list[Row]) -> Iterator[Check]:
    if abs(shown - true) > _TOLERANCE:
        message = f"report gives {what} {shown:.2f}%; its samples make {true:.2f}%"
        yield printed(message, [row.line for row in rows[:_LINES_SHOWN]], role)
    elif shown or true:
        yield None


@rule(
    "symbols.children",
    Level.REQUIRED,
    source="perf-report(1), OVERHEAD CALCULATION",
    needs=("call-graph",),
    policy=Policy.UPSET_BY_LOSS,
)
def symbols_children(run: Run) -> Iterator[Check]:
    """Under Children, `report` counts each sample once for every function in its call chain."""
    if not any(isinstance(code, Library) and code.caller for code in run.scenario.code):
        return
    yield from _unsupported(run, "report")
    table, true = _first_table(run), profile(run)
    if table and all(row.children is None for row in table):
        yield Skipped(f"{run.implementation}'s report has no Children column")
        return
    for name, role in _named_functions(run).items():
        shown = sum(row.children or 0 for row in table if row.symbol == name)
        yield from _compare(f"{name} and its callees", role, shown, true.with_callees(name), table)


@rule(
    "symbols.owner",
    Level.REQUIRED,
    source="perf-report(1) and perf-top(1), --sort",
    policy=Policy.UPSET_BY_LOSS,
)
def symbols_owner(run: Run) -> Iterator[Check]:
    """A library's function is listed under its file, and under each task's name of that time."""
    shared = [code for code in run.scenario.code if isinstance(code, InFile) and not code.hidden]
    files = {name: code for code in reversed(shared) for name in code.names}
    for tool in run.scenario.show if files else ():
        yield from _unsupported(run, tool)
        if (printout := run.printouts.get(tool)) is None:
            continue
        if overhead.SORT not in printout.view.argv:
            yield Skipped(f"{run.implementation}'s {tool} is not run with --sort {overhead.SORT}")
            continue
        rows = _first_table(run) if tool == "report" else _rows(printout)
        for name, code in files.items():
            own = [row for row in rows if row.symbol == name]
            if wrong := [row for row in own if basename(row.file) != code.file]:
                message = f"{tool} does not put {name} in {code.file}"
                yield printed(message, [wrong[0].line], code.role)
            elif own:
                yield from (_commands_in_report if tool == "report" else _commands_in_top)(run, own)


def _are_plain(commands: Iterable[str]) -> bool:
    """Whether a table can show these names in one way only."""
    return all(re.fullmatch(r"[!-\[\]-~]+", command) for command in commands)


def _commands_in_report(run: Run, rows: list[Row]) -> Iterator[Check]:
    name, true = rows[0].symbol, profile(run)
    commands = true.commands(name)
    for command in (
        sorted({*commands, *(row.command for row in rows)}) if _are_plain(commands) else ()
    ):
        shown = sum(row.percent for row in rows if row.command == command)
        what, role = f"{name} in {quoted(command)}", _named_functions(run)[name]
        yield from _compare(what, role, shown, true.share(name, command), rows)


def _commands_in_top(run: Run, rows: list[Row]) -> Iterator[Check]:
    name, lines = rows[0].symbol, [row.line for row in rows[-_LINES_SHOWN:]]
    roles = {command: role for (own, command), role in profile(run).running.items() if own == name}
    shown = {row.command for row in rows}
    is_hot = any(code.functions[0] == name for code in run.scenario.code)
    for command in sorted({*roles, *shown}) if _are_plain(roles) else ():
        if command not in roles:
            yield printed(f"top shows {name} in {quoted(command)}, which does not run it", lines)
        elif is_hot and command not in shown and roles[command] not in _unseen_by_top(run):
            message = f"top does not show {name} in {quoted(command)}, which spins in it"
            yield printed(message, lines, roles[command])
        else:
            yield None


@rule("symbols.foreign-map", Level.RECOMMENDED, source="perf-report(1) and perf-top(1), --force")
def symbols_foreign_map(run: Run) -> Iterator[Check]:
    """Without `--force`, a perf map of neither the user nor root is ignored, with a warning."""
    for tool, printout in run.printouts.items():
        rows = _rows(printout)
        for code in (code for code in run.scenario.code if rows and _is_foreign(run, code)):
            if used := [row.line for row in rows if row.symbol in code.functions]:
                yield printed(
                    f"{tool} uses {code.role}'s perf map, which is another user's",
                    used[:1],
                    code.role,
                )
            elif not _WARNING.search(printout.errors + printout.output):
                yield Finding(
                    f"{tool} ignores {code.role}'s perf map without a warning", role=code.role
                )
            else:
                yield None
