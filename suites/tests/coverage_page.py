"""Writes docs/coverage.md from the fields that the sweep meets, and from sweep.yaml."""

import tempfile
from collections import Counter
from pathlib import Path

from sweep import BOUNDED, EXACT, EXCEPTIONS, NO_TRUTH, Sweep, exception_for, matches

from perfconform.common.grouping import by
from perfconform.perfdata import RecordType, SampleType
from perfconform.perfdata.features import FEATURES, LAST_PERF_BIT

PAGE = Path(__file__).parents[2] / "docs/coverage.md"

_KINDS = EXACT, BOUNDED, NO_TRUTH
_INTRODUCTION = """\
# What is held to truth

<!-- Made by `python suites/tests/coverage_page.py`. Change the rules or sweep.yaml. -->

A test changes each field of each record, attribute and feature in {bundles} recordings of refperf
and perf 7.3, and judges the recording again.

| A field is | If |
| --- | --- |
| exact | the least change to it, in one record, fails a rule |
| bounded | a large change does |
| not held | no change does. The test fails if one is caught after all. |

Of {total} fields, **{exact} are exact and {bounded} bounded, which is {share}%**.

A field counts as held if the change is caught in at least one of the recordings, by a recording
rule or a file rule. It is changed in a record about the scenario's own tasks; those of other tasks
are [held to less](limits.md#what-the-recording-rules-cannot-see). The items of a list count as one
field.
"""


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def _names(names):
    return ", ".join(f"`{name}`" for name in names)


def _group(part):
    if part.endswith(" feature"):
        return "Features"
    if part in ("SAMPLE", "attribute"):
        return {"SAMPLE": "Samples", "attribute": "Attributes"}[part]
    is_the_kernels = part in RecordType.__members__ and RecordType[part] < RecordType.HEADER_ATTR
    return "The kernel's other records" if is_the_kernels else "The recorder's own records"


def _counts(fields):
    counts = Counter(exception_for(field)[0] for field in fields)
    return [len(fields), *(counts[kind] for kind in _KINDS)]


def _exceptions(sweep, kind):
    for entry in EXCEPTIONS[kind]:
        own = [f for f in sweep.fields if any(matches(f, each) for each in entry["fields"])]
        yield _listed(own), " ".join(entry["reason"].split())


def _listed(fields):
    """Such as "`pid`, `tid` of COMM, EXIT"."""
    having = by(lambda field: field.partition(": ")[2], fields)
    names = by(lambda name: ", ".join(f.partition(": ")[0] for f in having[name]), having)
    return "; ".join(f"{_names(own)} of {parts}" for parts, own in names.items())


def _unmet(sweep):
    runs = [subject.run for subject in sweep.subjects]
    types = {record.type for run in runs for record in run.records}
    features = {name for run in runs for name in run.header.features}
    bits = {b for run in runs for a in run.header.attributes for b in SampleType(a["sample_type"])}
    perfs_types = [type for type in RecordType if not type.name.startswith("SIMPLEPERF")]
    perfs_features = [name for bit, (name, _) in FEATURES.items() if bit <= LAST_PERF_BIT]
    for what, known, met in (
        ("Record types", perfs_types, types),
        ("Sample fields", list(SampleType), bits),
        ("Features", perfs_features, features),
    ):
        others = [getattr(each, "name", each).upper() for each in known if each not in met]
        yield what, f"{len(known) - len(others)} of {len(known)}", ", ".join(others)


def render(sweep):
    total, exact, bounded, _ = _counts(sweep.fields)
    share = 100 * (exact + bounded) // total
    groups = by(lambda field: _group(field.partition(": ")[0]), sweep.fields)
    return "\n".join(
        [
            _INTRODUCTION.format(
                bundles=len(sweep.subjects), total=total, exact=exact, bounded=bounded, share=share
            ),
            _table(
                ["Part", "Fields", "Exact", "Bounded", "Not held"],
                [[name, *_counts(fields)] for name, fields in sorted(groups.items())],
            ),
            "## What the recordings lack\n",
            "These are not swept. The [file rules](rules.md#file-rules) check their form.\n",
            _table(["Of perf's", "Swept", "Not swept"], _unmet(sweep)),
            "## Bounded fields\n",
            _table(["Fields", "Why"], _exceptions(sweep, BOUNDED)),
            "## Fields that are not held\n",
            _table(["Fields", "Why"], _exceptions(sweep, NO_TRUTH)),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        PAGE.write_text(render(Sweep(Path(folder))))
