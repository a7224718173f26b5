"""The Symbols scenarios that need no container, tested by mutation."""

import re
import sys
from contextlib import closing

import pytest
import symbol_mutants
from mutants import REFPERF
from rejudging import Recorded, failed
from symbol_mutants import MUTANTS

from perfconform.evidence.names import output_name
from perfconform.recorders import scenario_file
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import LOCAL, Plan, PlannedCase
from perfconform.results.result import Outcome

pytestmark = [pytest.mark.root, pytest.mark.slow]

SCENARIOS = {scenario.name: scenario for scenario in scenario_file.load_shipped()}

CAUGHT = [
    ("offset-is-address", "forked-children", "symbols.report", "does not name hot_inherited"),
    ("map-offset-ignored", "system-wide", "symbols.report", "does not name hot_namesake"),
    ("child-without-maps", "forked-children", "symbols.share", "gives hot_inherited"),
    ("child-shares-maps", "forked-children", "symbols.owner", 'gives hot_new in "parent"'),
    ("first-map-stays", "forked-children", "symbols.report", "does not name hot_new"),
    ("one-address-for-each-file", "system-wide", "symbols.owner", 'hot_common in "stranger" 0.00'),
    ("files-known-by-base-name", "system-wide", "symbols.report", "does not name hot_namesake"),
    ("samples-after-all-else", "forked-children", "symbols.owner", 'in "leaver" 0.00%'),
    ("renaming-ignored", "forked-children", "symbols.owner", 'in "changer" 0.00%'),
    ("all-in-one-file", "forked-children", "symbols.owner", "does not put hot_new in libnew.so"),
    ("samples-counted", "unequal-periods", "symbols.share", "gives often_faulting"),
    ("invented-row", "unequal-periods", "symbols.share", "rows add up to 1"),
    ("callers-left-out", "call-graph", "symbols.children", "recursive_caller and its callees 0.00"),
    ("recursion-counted-again", "call-graph", "symbols.children", "recursive_caller and its"),
]
CAUGHT_IN_TOP = [
    ("child-without-maps", "symbols.owner", 'does not show hot_inherited in "latecomer"'),
    ("first-map-stays", "symbols.top", "does not name hot_last"),
    ("child-shares-maps", "symbols.owner", 'shows hot_last in "latecomer", which does not run it'),
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("symbols")
    for name in MUTANTS:
        (folder / name).write_text(
            f'#!/bin/sh\n[ "$1" = record ] && exec \'{REFPERF}\' "$@"\n'
            f"exec '{sys.executable}' '{symbol_mutants.__file__}' {name} \"$@\"\n"
        )
        (folder / name).chmod(0o755)
    (folder / "flat.yaml").write_text(
        "format: 1\ncommand: ./harmless record {options} -o {output} {workload}\n"
        "features: {pid: yes, event: yes, frequency: yes, workload: yes, call-graph: yes,\n"
        "  report: './harmless report --no-children --sort sym -i {input}'}\n"
    )
    recorders = tuple(map(str, folder.iterdir()))

    def run(name, scenario, with_top=True):
        text = SCENARIOS[f"symbols-{scenario}"].text
        if not with_top:
            text = text.partition("show:")[0] + "show: report"
            scenario += "-report"  # the runner keeps one bundle for each name
        chosen = scenario_file.parse(text, "", scenario)
        results = runner.run(PlannedCase(LOCAL, str(folder / name), chosen))
        return {result.rule: result for result in results}

    plan = Plan(kernels=(LOCAL,), recorders=recorders, scenarios=(), out=folder)
    with closing(CaseRunner(plan)) as runner:
        yield run


def messages(result):
    return "\n".join(finding.message for finding in result.findings)


def not_passed(results):
    return {r.rule: r.findings or r.reason for r in results.values() if r.outcome != Outcome.PASS}


@pytest.mark.parametrize(("name", "scenario", "rule", "words"), CAUGHT, ids=[c[0] for c in CAUGHT])
def test_mutant_report_is_caught(name, scenario, rule, words, run):
    assert words in messages(run(name, scenario, with_top=False)[rule])


@pytest.mark.parametrize(
    ("name", "rule", "words"), CAUGHT_IN_TOP, ids=[c[0] for c in CAUGHT_IN_TOP]
)
def test_mutant_top_is_caught(name, rule, words, run):
    assert words in messages(run(name, "forked-children")[rule])


@pytest.mark.parametrize("scenario", sorted({scenario for _, scenario, _, _ in CAUGHT}))
def test_wrapper_that_changes_nothing_passes(scenario, run):
    results = run("harmless", scenario)
    assert results.keys() >= set(SCENARIOS[f"symbols-{scenario}"].rules)
    assert not_passed(results) == {}


def test_profile_is_not_asked_for_columns_that_it_never_declared(run):
    assert not_passed(run("flat.yaml", "call-graph")) == {
        "symbols.children": "flat's report has no Children column",
        "symbols.owner": "flat's report is not run with --sort comm,dso,sym",
    }


def ascending(text):
    return re.sub(r"(?m)(^.*\[\.\].*\n)+", lambda m: "".join(m[0].splitlines(True)[::-1]), text)


def scaled(factor):
    return lambda text: re.sub(r"\d+\.\d\d(?=%)", lambda m: f"{float(m[0]) * factor:.2f}", text)


def tables(samples, *shares):
    """Two of `top`'s, each of so many samples."""
    rows = sorted(zip(shares, ("hot_new", "warm_new"), strict=True), reverse=True)
    lines = "".join(f"{share:.2f}% changer libnew.so [.] {name}\n" for share, name in rows)
    return lambda _: f"PerfTop: {samples} irqs/sec\n{lines}" * 2


REPRINTED = [
    ("report", ascending, "symbols.order", "report lists"),
    ("top", ascending, "symbols.order", "top lists"),
    ("report", lambda text: text.replace("[.]", "[k]"), "symbols.mode", "report marks"),
    ("top", lambda text: text.replace("[.]", "[k]"), "symbols.mode", "top marks"),
    ("top", scaled(2), "symbols.top-share", "top's rows add up to"),
    ("top", scaled(0.01), "symbols.top-share", "top's rows add up to"),
    ("top", tables(100, 60, 30), "symbols.top-share", "top's rows add up to 90.00%"),
    ("top", tables(100, 33, 67), "symbols.top-share", "warm_new 67% of the time"),
]


@pytest.fixture(scope="module")
def reprinted(tmp_path_factory):
    """The results of one run, once what a tool printed in it has been changed."""

    def reprinted(tool, change):
        def spoil(bundle, _):
            path = bundle / output_name(tool)
            path.write_text(change(path.read_text()))

        return recorded.judge("symbols-forked-children", spoil)

    with closing(Recorded(tmp_path_factory.mktemp("reprinted"), ("refperf",))) as recorded:
        yield reprinted


@pytest.mark.parametrize(("tool", "change", "rule", "words"), REPRINTED)
def test_wrong_table_is_caught(tool, change, rule, words, reprinted):
    (result,) = (result for result in reprinted(tool, change) if result.rule == rule)
    assert words in messages(result)


@pytest.mark.parametrize("change", [tables(30, 33, 67), tables(5000, 50, 50), tables(100, 67, 33)])
def test_shares_that_chance_or_the_processor_can_give_pass(change, reprinted):
    assert "symbols.top-share" not in failed(reprinted("top", change))
