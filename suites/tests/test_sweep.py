"""Every field that the scenarios produce is held to truth, or is listed with the reason why not."""

import coverage_page
import pytest
from sweep import EXCEPTIONS, NO_TRUTH, Sweep, exception_for, matches

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    return Sweep(tmp_path_factory.mktemp("sweep"))


def test_recordings_break_only_the_rules_that_perf_is_known_to(sweep):
    broken = {(each.run.implementation, rule) for each in sweep.subjects for rule in each.known}
    assert broken == {("perf", "features.command"), ("perf", "record.aligned")}


def test_change_to_any_field_fails_a_rule(sweep):
    held = [field for field in sweep.fields if exception_for(field)[0] != NO_TRUTH]
    assert len(held) > 500
    assert [field for field in held if not sweep.objection(field)] == []


def test_no_field_that_is_listed_as_without_truth_is_caught(sweep):
    assert list(sweep.caught_without_truth()) == []


def test_each_listed_field_occurs(sweep):
    patterns = [p for entries in EXCEPTIONS.values() for entry in entries for p in entry["fields"]]
    assert [p for p in patterns if not any(matches(field, p) for field in sweep.fields)] == []


def test_page_is_current(sweep):
    assert coverage_page.PAGE.read_text() == coverage_page.render(sweep)
