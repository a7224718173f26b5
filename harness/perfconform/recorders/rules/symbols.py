"""What `report` and `top` call the code that actors spin in, and what share they give it."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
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

_OWN_SYMBOLS = "jit-interface.txt; tools/perf/util/symbol.c, dso__load"
_TOLERANCE = 1.0
_ROUNDING = 0.05
"""The most that a row with one decimal gains."""
_WARNING = re.compile(r"perf-\d+\.map.*(own|ignor)|(own|ignor).*perf-\d+\.map", re.IGNORECASE)
_LINES_SHOWN = 4
_FEW_ROWS = 10
"""No `top` cuts a table off before this. A longer one may leave rows out, but not half the time."""
_SIGMAS = 5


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
    source=f"perf-report(1); {_OWN_SYMBOLS}",
    policy=Policy.UPSET_BY_LOSS,
)
def symbols_report(run: Run) -> Iterator[Check]:
    """`report` names a hot function from the task's own binary or perf map, never from outside."""
    return _names(
        run, "report", {f.name for f in run.evidence.functions if profile(run).share(f.name)}
    )


@rule("symbols.top", Level.REQUIRED, source=f"perf-top(1); {_OWN_SYMBOLS}")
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
    if _total(table) > 100 + _slack(table):
        yield _wrong_total("report", table)
    for name, role in _named_functions(run).items():
        shown = sum(row.percent for row in table if row.symbol == name)
        yield from _compare(name, role, shown, true.share(name), table)


def _total(table: list[Row]) -> float:
    return sum(row.percent for row in table)


def _slack(table: list[Row]) -> float:
    return _TOLERANCE + _ROUNDING * len(table)


def _wrong_total(tool: str, table: list[Row]) -> Finding:
    lines = [row.line for row in table[:_LINES_SHOWN]]
    return printed(f"{tool}'s rows add up to {_total(table):.2f}%", lines)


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


@rule("symbols.top-share", Level.REQUIRED, source="perf-top(1), OVERHEAD CALCULATION")
def symbols_top_share(run: Run) -> Iterator[Check]:
    """The rows of a table of `top` add up to the whole. A function that runs half as long as
    another does not get the larger share, where there are samples enough to tell."""
    yield from _not_in_perfs_layout(run, "top")
    if not (tables := _tables_in_perfs_layout(run, "top")):
        return
    too_much = [table for table in tables if _total(table) > 100 + _slack(table)]
    # Only the fullest is held to the lower bound, since the end of `top` may cut one short.
    fullest = max(tables, key=_total)
    least = 100 - _slack(fullest) if len(fullest) < _FEW_ROWS else 50
    if too_much or _total(fullest) < least:
        yield _wrong_total("top", too_much[0] if too_much else fullest)
    else:
        yield _warm_above_hot(run, fullest)


def _warm_above_hot(run: Run, shown: list[Row]) -> Finding | None:
    """A step's second function has a third of the time of its first two, give or take chance."""
    pairs = [code.functions[:2] for code in run.scenario.code if len(code.functions) > 1]
    firsts, seconds = ({pair[rank] for pair in pairs} for rank in (0, 1))
    # A table is for one second, except that the last may be for less.
    tables = overhead.with_sample_rates(run.printouts["top"].output)[:-1]
    hot, warm = (
        sum(n * row.percent / 100 for n, rows in tables for row in rows if row.symbol in names)
        for names in (firsts, seconds)
    )
    samples = hot + warm
    if firsts & seconds or warm <= max(hot, samples / 3 + _SIGMAS * math.sqrt(samples * 2 / 9)):
        return None
    return printed(
        f"top gives {', '.join(sorted(seconds))} {100 * warm / samples:.0f}% of the time that they "
        f"share with {', '.join(sorted(firsts))}; expected a third",
        [row.line for row in shown[:_LINES_SHOWN]],
    )


def _tables_in_perfs_layout(run: Run, tool: str) -> list[list[Row]]:
    """A command of a profile's own may sort as it likes, and need not part its tables."""
    printout = run.printouts.get(tool)
    return overhead.tables(printout.output) if printout and _asked_as_perf(printout) else []


def _asked_as_perf(printout: Printout) -> bool:
    return overhead.SORT in printout.view.argv


def _not_in_perfs_layout(run: Run, tool: str) -> Iterator[Check]:
    yield from _unsupported(run, tool)
    if (printout := run.printouts.get(tool)) and not _asked_as_perf(printout):
        yield Skipped(f"{run.implementation}'s {tool} is not run with --sort {overhead.SORT}")


@rule("symbols.order", Level.RECOMMENDED, source="perf-report(1), OVERHEAD CALCULATION")
def symbols_order(run: Run) -> Iterator[Check]:
    """`report` and `top` list the largest share first: that under Children, if they show it."""
    for tool in run.scenario.show:
        yield from _not_in_perfs_layout(run, tool)
        if tables := _tables_in_perfs_layout(run, tool):
            rising = (
                printed(f"{tool} lists {a.leading:.2f}% before {b.leading:.2f}%", [a.line, b.line])
                for table in tables
                for a, b in pairwise(table)
                if a.leading < b.leading
            )
            yield next(rising, None)


@rule("symbols.mode", Level.REQUIRED, source="tools/perf/util/event.c, thread__find_map")
def symbols_mode(run: Run) -> Iterator[Check]:
    """`report` and `top` mark a task's own functions as user code, with `[.]`."""
    roles = {function.name: function.role for function in reversed(run.evidence.functions)}
    for tool in run.scenario.show:
        yield from _unsupported(run, tool)
        rows = _rows(run.printouts[tool]) if tool in run.printouts else []
        own = [row for row in rows if row.symbol in roles]
        if wrong := next((row for row in own if row.mode != "."), None):
            message = f"{tool} marks {wrong.symbol} [{wrong.mode}]; expected [.], for user code"
            yield printed(message, [wrong.line], roles[wrong.symbol])
        elif own:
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
    """`report` and `top` list a library's function under its file, and under the name that each
    task had at the time."""
    shared = [code for code in run.scenario.code if isinstance(code, InFile) and not code.hidden]
    files = {name: code for code in reversed(shared) for name in code.names}
    for tool in run.scenario.show if files else ():
        yield from _not_in_perfs_layout(run, tool)
        if not ((printout := run.printouts.get(tool)) and _asked_as_perf(printout)):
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
    """Without `--force`, `report` and `top` ignore a /tmp/perf-PID.map that belongs to neither the
    user nor root, and warn of it."""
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
