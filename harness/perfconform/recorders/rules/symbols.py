"""What `report` and `top` call code that exists only in another mount namespace."""

import re
from collections.abc import Iterator

from perfconform.evidence import overhead
from perfconform.evidence.overhead import Row
from perfconform.evidence.schema import Function
from perfconform.perfdata import RecordType
from perfconform.recorders.rules.base import printed
from perfconform.recorders.rules.run import Printout, Run
from perfconform.recorders.scenarios.steps.maps import Code, Jit, Library
from perfconform.results.rule import Check, Finding, Level, Skipped, rule

_JIT_INTERFACE = "jit-interface.txt"
_TOLERANCE = 1.0
_WARNING = re.compile(r"perf-\d+\.map.*(own|ignor)|(own|ignor).*perf-\d+\.map", re.IGNORECASE)
_LINES_SHOWN = 4


def _is_foreign(run: Run, code: Code) -> bool:
    return isinstance(code, Jit) and code.foreign and not run.scenario.force


def _rows(printout: Printout) -> list[Row]:
    return [row for table in overhead.tables(printout.output) for row in table]


def _sampled(run: Run, function: Function) -> float:
    """The function's percentage of the first event's samples, by their addresses."""
    samples = run.of_type(RecordType.SAMPLE)
    pid = next(act.task.pid for act in run.evidence.acts if act.role == function.role)
    own = total = 0
    for sample in samples:
        if sample.attribute is samples[0].attribute:
            period = sample.fields.get("period", 1)
            total += period
            if sample.fields.get("pid") == pid:
                own += period * (function.start <= sample.fields.get("ip", 0) < function.end)
    return 100 * own / total if total else 0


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
        elif hot in busy:
            message = f"{tool} does not name {hot}, in which {code.role} spins"
            yield None if hot in shown else printed(message, lines, code.role)


@rule("symbols.report", Level.REQUIRED, source=f"perf-report(1); {_JIT_INTERFACE}")
def symbols_report(run: Run) -> Iterator[Check]:
    """`report` names a hot function from the task's own binary or perf map, never from outside."""
    return _names(run, "report", {f.name for f in run.evidence.functions if _sampled(run, f)})


@rule("symbols.top", Level.REQUIRED, source=f"perf-top(1); {_JIT_INTERFACE}")
def symbols_top(run: Run) -> Iterator[Check]:
    """`top` names a hot function from the task's own binary or perf map, never from outside."""
    return _names(run, "top", {function.name for function in run.evidence.functions})


@rule("symbols.share", Level.REQUIRED, source="perf-report(1), OVERHEAD CALCULATION")
def symbols_share(run: Run) -> Iterator[Check]:
    """`report` gives a function its share of the recording's samples, within one point."""
    yield from _unsupported(run, "report")
    printout = run.printouts.get("report")
    table = next(iter(overhead.tables(printout.output)), []) if printout else []
    ignored = {
        name for code in run.scenario.code if _is_foreign(run, code) for name in code.functions
    }
    for function in run.evidence.functions:
        rows = [row for row in table if row.symbol == function.name]
        shown, sampled = sum(row.percent for row in rows), _sampled(run, function)
        if not printout or function.name in ignored or not (shown or sampled):
            continue
        message = f"report gives {function.name} {shown:.2f}%; its samples make {sampled:.2f}%"
        is_close = abs(shown - sampled) <= _TOLERANCE
        yield (
            None
            if is_close
            else printed(message, [row.line for row in table[:_LINES_SHOWN]], function.role)
        )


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
