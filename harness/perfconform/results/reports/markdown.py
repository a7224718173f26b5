"""The summary in Markdown, short enough for the page of a CI job.

Text that a user or a recording chose goes into code, where no renderer makes markup of it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from perfconform.common.grouping import by
from perfconform.common.text import count, printable
from perfconform.results.faults import Fault, faults_of
from perfconform.results.reports import digest
from perfconform.results.result import Outcome, Result

_CAUSES_SHOWN = 25
_PROBLEMS_SHOWN = 10
_LINES_SHOWN = 20
_LONGEST_LINE = 400
"""Together these keep the summary under the 1 MiB that GitHub shows."""


def render(results: Sequence[Result]) -> str:
    parts = [f"# perfconform: {digest.conclusion(results)}"]
    if results:
        parts += [_coverage(results), _totals(results)]
    parts += _faults(faults_of(results))
    parts += _problems(digest.causes(results, digest.OTHER_PROBLEMS))
    parts += _reasons("Known failures", digest.causes(results, [Outcome.KNOWN_FAILURE]))
    parts += _reasons("Skipped", digest.causes(results, [Outcome.SKIP]))
    parts.append("`report.html` has every result, by scenario.")
    return "\n\n".join(parts) + "\n"


def _coverage(results: Sequence[Result]) -> str:
    subjects = by(digest.subject, results).items()
    return "\n".join(f"- {_code(f'{name}: {digest.coverage(own)}')}" for name, own in subjects)


def _totals(results: Sequence[Result]) -> str:
    outcomes = list(digest.tally(results))
    rows = [["", "scenarios", *outcomes], ["---", *["--:"] * (1 + len(outcomes))]]
    for name, own in by(digest.subject, results).items():
        tally, scenarios = digest.tally(own), len({result.scenario for result in own})
        rows.append([_code(name), str(scenarios), *(str(tally.get(o, "")) for o in outcomes)])
    return _table(rows)


def _faults(faults: Sequence[Fault]) -> Iterator[str]:
    if faults:
        yield f"## {count(len(faults), 'fault')}"
    for number, fault in enumerate(faults[:_CAUSES_SHOWN], 1):
        yield f"### Fault {number}: {_code(digest.fault_headline(fault))}"
        yield _block(digest.fault_report(fault))
    yield from _rest(faults)


def _problems(groups: Sequence[Sequence[Result]]) -> Iterator[str]:
    if groups:
        yield f"## {count(len(groups), 'other problem')}"
    for group in groups[:_PROBLEMS_SHOWN]:
        first = group[0]
        yield f"### {first.outcome}: {_code(digest.rules_of(group))}, {_code(first.implementation)}"
        yield _block([digest.headline(*group), *(f"  {line}" for line in digest.bug_report(group))])
    yield from _rest(groups, _PROBLEMS_SHOWN)


def _block(lines: list[str]) -> str:
    if len(lines) > _LINES_SHOWN:
        lines[_LINES_SHOWN // 2 : -_LINES_SHOWN // 2] = ["  ..."]
    text = "\n".join(map(_shortened, lines))
    fence = "``" + _backticks(text)
    return f"{fence}text\n{text}\n{fence}"


def _reasons(title: str, groups: Sequence[Sequence[Result]]) -> Iterator[str]:
    if not groups:
        return
    rows = [["implementation", "scenarios", "reason"], ["---"] * 3]
    for group in groups[:_CAUSES_SHOWN]:
        scenarios = digest.some(sorted({result.scenario for result in group}))
        rows.append(list(map(_code, (group[0].implementation, scenarios, group[0].reason))))
    yield f"<details><summary>{title}: {count(len(groups), 'reason')}</summary>"
    yield _table(rows)
    yield from _rest(groups)
    yield "</details>"


def _rest(groups: Sequence[object], shown: int = _CAUSES_SHOWN) -> Iterator[str]:
    if len(groups) > shown:
        yield f"And {len(groups) - shown} more."


def _table(rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(_cell(text) for text in row)} |" for row in rows)


def _cell(text: str) -> str:
    return text.replace("|", r"\|")


def _code(text: str) -> str:
    text = _shortened(printable(text))
    ticks, padding = _backticks(text), " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}" if text else ""


def _backticks(text: str) -> str:
    """One more than the longest run of them in `text`."""
    return max(re.findall("`+", text), default="") + "`"


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..."
