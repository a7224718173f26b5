"""`-k`, in every command that has it, and the labels of namesakes."""

import pytest

from perfconform.cli import main
from perfconform.cli.shared.names import is_chosen
from perfconform.common.errors import UsageError
from perfconform.recorders.runner.plan import labels

NAMES = ["maps-anon", "maps-huge", "census-all", "damage-not-zstd"]


@pytest.mark.parametrize(
    ("expressions", "chosen"),
    [
        ([], "maps-anon maps-huge census-all damage-not-zstd"),
        ([""], "maps-anon maps-huge census-all damage-not-zstd"),
        (["MAPS"], "maps-anon maps-huge"),
        (["m*n", "census"], "maps-anon census-all damage-not-zstd"),
        (["maps-[!a]"], "maps-huge"),
        (["maps and not huge"], "maps-anon"),
        (["census or maps and huge"], "maps-huge census-all"),
        (["not (census or maps)"], "damage-not-zstd"),
        (["not"], "damage-not-zstd"),
        (["__import__ or 1/0"], ""),
    ],
)
def test_what_is_chosen(expressions, chosen):
    assert [name for name in NAMES if is_chosen(name, expressions)] == chosen.split()


@pytest.mark.parametrize(
    "expression",
    ["a and", "a b", "(a", "a)", "()", "maps or a (b)", "(a)(b)", "a not b", "(" * 999],
)
def test_a_malformed_expression_is_refused_whatever_the_name(expression):
    with pytest.raises(UsageError, match="is not words joined by"):
        is_chosen("maps", ["maps", expression])


@pytest.mark.parametrize("word", ["test_", "conforms", "refperf", "local", "xdist_group"])
def test_run_looks_at_the_scenarios_name_alone(word, tmp_path, capsys):
    assert main(["run", "--kernel", "local", "-k", word, "--out", str(tmp_path)]) == 3
    assert "nothing ran" in capsys.readouterr().err


def test_namesakes_get_labels_that_no_other_has():
    specs = ["a/rec", "b/rec", "c/rec.2", "d/rec"]
    assert list(labels(specs).values()) == ["rec", "rec.3", "rec.2", "rec.4"]


def test_readers_take_the_same_expressions(tmp_path):
    assert main(["readers", "--export", str(tmp_path), "-k", "ONLY-ip or only-t*d and not x"]) == 0
    assert sorted(path.stem for path in tmp_path.glob("*.json")) == [
        "samples-only-ip",
        "samples-only-tid",
    ]
