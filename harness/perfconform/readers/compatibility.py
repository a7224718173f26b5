"""The compatibility table: how many fixtures of each group each reader gets right."""

from collections import Counter
from collections.abc import Iterator, Sequence

from perfconform.readers import rules
from perfconform.readers.fixtures import Fixture
from perfconform.readers.protocol import FIELDS, count_fields
from perfconform.results.result import Outcome, Result

FAULTS = {
    rules.accepts.id: "valid, but rejected",
    rules.content.id: "silently misread",
    rules.time_order.id: "out of time order",
    rules.rejects.id: "damaged, but accepted",
    rules.notices_damage.id: "lesser damage unnoticed",
    rules.no_crash.id: "crashes",
    rules.no_hang.id: "hangs",
}
VERDICT_RULES = (rules.accepts.id, rules.rejects.id, rules.notices_damage.id)


def compatibility(fixtures: Sequence[Fixture], runs: Sequence[Sequence[Result]]) -> Iterator[str]:
    """Markdown, from each reader's results before known failures apply."""
    sizes = Counter(fixture.group for fixture in fixtures)
    labels = [
        "",
        f"fields declared (of {count_fields(FIELDS)})",
        *(f"`{group}-*` right (of {size})" for group, size in sorted(sizes.items())),
        *FAULTS.values(),
    ]
    columns = [labels, *(_column(sorted(sizes), fixtures, results) for results in runs)]
    widths = [max(map(len, column)) for column in columns]
    header, *rows = zip(*columns, strict=True)
    for row in header, ["-" * width for width in widths], *rows:
        yield "| " + " | ".join(map(str.ljust, row, widths)) + " |"


def _column(groups: list[str], fixtures: Sequence[Fixture], results: Sequence[Result]) -> list[str]:
    failures = [result for result in results if result.outcome is Outcome.FAIL]
    finished = {result.scenario for result in results if result.rule in VERDICT_RULES}
    passed = finished - {result.scenario for result in failures}
    right = Counter(fixture.group for fixture in fixtures if fixture.name in passed)
    faults = Counter(result.rule for result in failures)
    declared = next(result for result in results if result.rule == rules.declares.id)
    numbers = [
        declared.examined if declared.outcome is Outcome.PASS else 0,
        *(right[group] for group in groups),
        *(faults[rule] for rule in FAULTS),
    ]
    return [f"{declared.implementation} {declared.version}".strip(), *map(str, numbers)]
