"""`check` on files that others wrote: the corpus and the reader fixtures."""

from importlib.resources import files

import pytest
from perfdata_builder import broken

import perfconform
from perfconform.files.check import check_file
from perfconform.results.rule import Level

ODDITIES = {
    "The CMDLINE feature": "dialect.feature",
    "stderr text": "file.stray-text",
    "has size 0": "feature.not-empty",
    "HEADER_TRACING_DATA": "dialect.tracing-data",
    "attr.size says": "attr.fills-entry",
}

FIXTURES = sorted(
    path
    for path in (files("perfconform_suites") / "reading" / "fixtures").iterdir()
    if path.name.endswith(".data")
)


def test_corpus_file(corpus_entry, corpus_file):
    report = check_file(corpus_file)
    assert {str(type): count for type, count in report.counts.items()} == corpus_entry["counts"]
    oddity = corpus_entry["oddity"] or ""
    expected = {rule for words, rule in ODDITIES.items() if words in oddity}
    assert bool(expected) == bool(oddity)
    assert broken(report, Level.REQUIRED) <= expected <= broken(report)


def test_corpus_file_decodes(corpus_entry, corpus_file):
    with perfconform.open(corpus_file, on_damage=lambda _: None) as recording:
        one_of_each = {record.type: record for record in recording.records()}
        assert not [feature for feature in recording.features.values() if feature.damage]
        if corpus_entry["arch"]:
            assert recording.features["arch"].value.decode() == corpus_entry["arch"]
    assert not [record for record in one_of_each.values() if record.damage or not record.excerpt()]


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.name)
def test_only_the_damaged_reader_fixtures_break_a_required_rule(path):
    assert bool(broken(check_file(path), Level.REQUIRED)) == path.name.startswith("damage-")
