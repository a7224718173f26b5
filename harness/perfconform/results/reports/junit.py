"""JUnit XML: a suite for each implementation on each kernel, and a test for each result."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from perfconform.common.grouping import by
from perfconform.common.text import printable
from perfconform.results.reports import digest
from perfconform.results.result import Outcome, Result, is_partial

_TAGS = {
    Outcome.FAIL: "failure",
    Outcome.UNEXPECTED_PASS: "failure",
    Outcome.ERROR: "error",
    Outcome.INCONCLUSIVE: "error",
    Outcome.KNOWN_FAILURE: "skipped",
    Outcome.SKIP: "skipped",
}


def render(results: Sequence[Result]) -> str:
    root = Element("testsuites", {"name": "perfconform", **_counts(results)})
    subjects = by(digest.subject, results)
    namesakes = Counter((own[0].target, own[0].implementation) for own in subjects.values())
    for name, own in subjects.items():
        first = own[0]
        # CI servers follow a test by its names, so those hold no version unless they must.
        alone = namesakes[first.target, first.implementation] == 1
        prefix = printable(f"{first.target}.{first.implementation}") if alone else name
        suite = SubElement(root, "testsuite", {"name": name, **_counts(own)})
        suite.extend([_test(prefix, result) for result in own])
    if is_partial(results):
        _mark_as_partial(root)
    indent(root, "")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _mark_as_partial(root: Element) -> None:
    """With one more test, in error, or a CI server would show the tests so far as a green run."""
    counts = {"tests": "1", "failures": "0", "errors": "1", "skipped": "0"}
    suite = SubElement(root, "testsuite", {"name": "perfconform", **counts})
    test = SubElement(suite, "testcase", classname="perfconform", name="the run finishes")
    SubElement(test, "error", type="partial", message="this is part of a run that did not finish")
    for key in ("tests", "errors"):
        root.set(key, str(int(root.attrib[key]) + 1))


def _tag(result: Result) -> str | None:
    tag = _TAGS.get(result.outcome)
    return "skipped" if tag and result.advisory else tag


def _counts(results: Sequence[Result]) -> dict[str, str]:
    tags = Counter(map(_tag, results))
    return {
        "tests": str(len(results)),
        "failures": str(tags["failure"]),
        "errors": str(tags["error"]),
        "skipped": str(tags["skipped"]),
    }


def _test(prefix: str, result: Result) -> Element:
    classname = f"{prefix}.{printable(result.scenario)}"
    test = Element("testcase", classname=classname, name=printable(result.rule))
    if tag := _tag(result):
        verdict = SubElement(test, tag, type=result.outcome, message=digest.gist(result))
        if tag != "skipped":
            verdict.text = "\n".join([digest.headline(result), *digest.bug_report([result])])
    if result.notes:
        SubElement(test, "system-out").text = "\n".join(map(printable, result.notes))
    return test
