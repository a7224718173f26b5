import json

import pytest
from sample_results import every_outcome, hostile, result

from perfconform.common.errors import UsageError
from perfconform.results.result import read_results, status_of, write_results


@pytest.fixture
def path(tmp_path):
    return tmp_path / "results.json"


@pytest.mark.parametrize("results", [[], every_outcome(), hostile()])
def test_results_come_back_as_written(path, results):
    write_results(path, results)
    assert read_results(path) == results
    assert list(path.parent.iterdir()) == [path]


def test_the_promised_fields_are_enough_and_later_ones_are_passed_over(path):
    promised = {
        "target": "6.12",
        "kernel": "6.12.57+deb13-amd64",
        "implementation": "mine",
        "scenario": "census-process",
        "rule": "synth.comm",
        "level": "required",
        "outcome": "pass",
        "examined": 3,
    }
    write_results(path, [result()])
    document = json.loads(path.read_text())
    assert document["format"] == 1
    assert document["results"][0].items() >= promised.items()

    path.write_text(json.dumps({"format": 1, "later": 1, "results": [promised | {"later": 1}]}))
    assert read_results(path) == [result(version="")]


def stored(**changes):
    return json.dumps({"format": 1, "results": [result().to_json(), result().to_json() | changes]})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 2}', "this is format 2.*upgrade"),
        ("", "not JSON"),
        (stored()[:-30], "cut short"),
        ("[" * 100_000, "not JSON"),
        ("[]", "Expected `object`, got `array`"),
        ('{"format": 1}', "missing required field `results`"),
        ('{"results": []}', "missing required field `format`"),
        ('{"format": 1, "results": [3]}', r"`object`, got `int` - at `\$.results\[0\]`"),
        ('{"format": 1, "results": [{}]}', "missing required field `target`"),
        (stored(outcome="fine"), r"'fine' - at `\$.results\[1\].outcome`"),
        (stored(kernel=6.1), "got `float` - at .*kernel"),
        (stored(notes=[1]), "got `int` - at .*notes"),
        (stored(findings=[{"message": None}]), "got `null` - at .*message"),
    ],
    ids=range(13),
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(path, text, cause):
    path.write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_results(path)


@pytest.mark.parametrize(
    ("outcomes", "status"),
    [
        ("pass skip known-failure", 0),
        ("known-failure", 0),
        ("pass fail error", 1),
        ("pass unexpected-pass inconclusive", 1),
        ("pass inconclusive", 3),
        ("pass error", 3),
        ("skip", 3),
        ("", 3),
    ],
)
def test_status(outcomes, status):
    assert status_of(map(result, outcomes.split())) == status
