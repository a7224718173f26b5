"""`-n` shares one kernel's scenarios out among several VMs."""

import json
from collections import Counter

import pytest

from perfconform import cli
from perfconform.cli import run


def plan_of(*words):
    return run.make_plan(cli._parser("run").parse_args(["run", *words]), print)


@pytest.mark.parametrize(
    ("words", "guests"),
    [
        ("--kernel 6.12", {"6.12": 1}),
        ("--kernel 6.12 -n 4", {"6.12": 4}),
        ("--kernel 6.12 -n 4 -k names-newline", {"6.12": 1}),
        ("--kernel 6.12 --kernel 6.1 -n 5", {"6.12": 2, "6.1": 2}),
        ("--kernel 6.12 --kernel local -n 4", {"6.12": 3, "local": 1}),
        ("--kernel local --docker -n 8", {"local": 1, "docker": 1}),
    ],
)
def test_spare_workers_become_guests(words, guests):
    plan = plan_of(*words.split())
    assert Counter(kernel for kernel, _ in plan.targets()) == guests
    assert len({plan.console_log(*target) for target in plan.targets()}) == sum(guests.values())


def test_the_shares_are_even_and_compared_recorders_have_one_guest():
    plan = plan_of("--kernel=6.12", "-n3")
    places = {(case.scenario.name, plan.guest(case)) for case in plan.cases()}
    assert len(places) == len({name for name, _ in places})
    shares = Counter(guest for _, guest in places).values()
    assert max(shares) - min(shares) <= 1


@pytest.mark.vm
def test_two_guests_give_one_report(tmp_path):
    chosen = "names-newline or names-empty"
    words = ["run", "--kernel=6.12", "--recorder=perf", "-n2", "-k", chosen, f"--out={tmp_path}"]
    assert cli.main(words) == 0
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    assert {r["scenario"] for r in results if r["outcome"] == "pass"} == set(chosen.split()[::2])
    assert sorted(log.name for log in tmp_path.glob("logs/*")) == ["6.12.log", "6.12@2.log"]
