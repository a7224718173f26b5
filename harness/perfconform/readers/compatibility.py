"""The compatibility table: how many fixtures of each group each reader gets right."""

from collections import Counter
from collections.abc import Iterator, Sequence

from perfconform.readers import rules
from perfconform.readers.fixtures import Fixture
from perfconform.readers.protocol import FORMAT, FORMATS, count_fields
from perfconform.results.result import Outcome, Result

FAULTS = {
    rules.accepts.id: "valid, but rejected",
    rules.content.id: "silently misread",
    rules.time_order.id: "out of time order",
    rules.refuses.id: "not refused as declared",
    rules.rejects.id: "damaged, but accepted",
    rules.notices_damage.id: "lesser damage unnoticed",
    rules.input_unchanged.id: "input changed",
    rules.no_crash.id: "crashes",
    rules.no_hang.id: "hangs",
}
SCORING_RULES = (rules.content.id, rules.rejects.id, rules.notices_damage.id)


def right_fixtures(results: Sequence[Result]) -> set[str]:
    """Those whose content was found, or whose damage was, without a fault. A skip is not right."""
    scoring = [result for result in results if result.rule in SCORING_RULES]
    return _fixtures(scoring, Outcome.PASS) - _fixtures(results, Outcome.FAIL)


def compatibility(fixtures: Sequence[Fixture], runs: Sequence[Sequence[Result]]) -> Iterator[str]:
    """Markdown, from each reader's results before known failures apply."""
    sizes = Counter(fixture.group for fixture in fixtures)
    labels = [
        "",
        f"fields declared (of {count_fields(FORMATS[FORMAT], FORMATS[FORMAT])})",
        *(f"`{group}-*` right (of {size})" for group, size in sorted(sizes.items())),
        "refused as declared",
        "nothing to judge",
        *FAULTS.values(),
    ]
    columns = [labels, *(_column(sorted(sizes), fixtures, results) for results in runs)]
    widths = [max(map(len, column)) for column in columns]
    header, *rows = zip(*columns, strict=True)
    for row in header, ["-" * width for width in widths], *rows:
        yield "| " + " | ".join(map(str.ljust, row, widths)) + " |"


def _column(groups: list[str], fixtures: Sequence[Fixture], results: Sequence[Result]) -> list[str]:
    right, failed = right_fixtures(results), _fixtures(results, Outcome.FAIL)
    by_group = Counter(fixture.group for fixture in fixtures if fixture.name in right)
    refusals = [result for result in results if result.rule == rules.refuses.id]
    faults = Counter(result.rule for result in results if result.outcome is Outcome.FAIL)
    declared = next(result for result in results if result.rule == rules.declares.id)
    numbers = [
        rules.fields_declared(declared),
        *(by_group[group] for group in groups),
        len(_fixtures(refusals, Outcome.PASS) - failed),
        len(_fixtures(results, Outcome.SKIP) - failed),
        *(faults[rule] for rule in FAULTS),
    ]
    return [f"{declared.implementation} {declared.version}".strip(), *map(str, numbers)]


def _fixtures(results: Sequence[Result], outcome: Outcome) -> set[str]:
    return {result.scenario for result in results if result.outcome is outcome}
