"""differences.yaml, beyond the shipped scenarios: an entry covers its cause, and no other."""

import json

import pytest

from perfconform.cli import main
from perfconform.recorders.rules.differences import Difference, listed_reason

INHERITED = "before: [{{process: a}}, {{map: a, {}}}, {{process: b, parent: a}}]\nrecord: -p b"


@pytest.mark.root
@pytest.mark.parametrize(
    ("scenario", "reason"),
    [
        ("before: [{process: s}, {thread: a, in: s}]\nrecord: -p s,a", "once for each task"),
        (INHERITED.format("backing: huge-anonymous"), "no MAP_HUGETLB"),
        (INHERITED.format("backing: hugetlbfs, name: huge"), "on hugetlbfs //anon"),
    ],
)
def test_refperf_passes_beside_perf(scenario, reason, tmp_path):
    (tmp_path / "own.yaml").write_text(f"format: 1\n{scenario}\n")
    recorders = "--recorder", "refperf", "--recorder", "perf-6.1"
    main(["run", "--scenario", str(tmp_path / "own.yaml"), *recorders, "--out", str(tmp_path)])
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    own = {result["rule"]: result for result in results if result["implementation"] == "refperf"}
    assert {result["outcome"] for result in own.values()} == {"pass"}
    assert reason in own["perf.same-records"]["reason"]


@pytest.mark.parametrize(
    ("listed", "other_causes"),
    [
        (
            Difference("workload", "synthesized", "COMM", "", "cpu-wide", "count", "1", "2"),
            [{"role": "a"}, {"origin": "kernel"}, {"record": "FORK"}, {"ours": "0"}],
        ),
        (
            Difference("a", "synthesized", "MMAP2", "", "tid", "repeats", "1", "2"),
            [{"choice": "cpu-wide"}, {"field": "count"}, {"origin": "kernel"}],
        ),
        (
            Difference(
                "a",
                "synthesized",
                "MMAP2",
                "long-path",
                "pid",
                "filename",
                '"//toolong"',
                '"STAGE/a"',
            ),
            [{"map": ""}, {"ours": '"//anon"'}, {"origin": "kernel"}],
        ),
        (
            Difference("a", "synthesized", "MMAP2", "huge", "pid", "flags", "0x40002", "0x2"),
            [{"map": ""}, {"field": "prot"}, {"ours": "0x40003"}],
        ),
    ],
)
def test_an_entry_covers_no_other_cause(listed, other_causes):
    assert listed_reason(listed)
    assert [change for change in other_causes if listed_reason(listed._replace(**change))] == []
