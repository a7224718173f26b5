"""A correct recorder breaks no required rule, however unlike perf. No verdict hides another."""

import shutil
import struct
from contextlib import closing

import pytest
from rejudging import Recorded, failed, required_problems
from variations import RIGHT, WRONG, T, rewriting

from perfconform.results.result import Outcome

pytestmark = [pytest.mark.root, pytest.mark.slow]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    with closing(Recorded(tmp_path_factory.mktemp("variations"), ("refperf",))) as recorded:
        yield recorded


QUICK = "like_simpleperf", "as_they_are_at_the_end", "real_times_and_no_end_of_init", "no_forks"
CASES = [
    pytest.param(
        scenario, name, marks=[pytest.mark.slow] * (scenario != "wide" or name not in QUICK)
    )
    for scenario in ("wide", "attached", "census-command-alone")
    for name in RIGHT
]


def test_there_are_forty_variations():
    assert len(RIGHT) > 40


@pytest.mark.parametrize(("scenario", "name"), CASES)
def test_correct_variation_breaks_no_required_rule(scenario, name, recorded):
    assert required_problems(recorded.judge(scenario, rewriting(RIGHT[name]))) == []


@pytest.mark.parametrize("name", WRONG)
def test_near_miss_breaks_a_required_rule(name, recorded):
    variation, rule = WRONG[name]
    assert rule in dict(required_problems(recorded.judge("wide", rewriting(variation))))


def perf_with(flags, folder):
    wrapper = folder / "wrapped"
    wrapper.write_text(
        f'#!/bin/sh\n[ "$1" = record ] || exit 2\nshift\n'
        f'exec {shutil.which("perf")} record {flags} "$@"\n'
    )
    wrapper.chmod(0o755)
    return str(wrapper)


@pytest.mark.parametrize("flags", ["--tail-synthesize", "--call-graph dwarf"])
def test_perf_in_another_mode_breaks_no_required_rule(flags, tmp_path):
    wrapper = perf_with(flags, tmp_path)
    with closing(Recorded(tmp_path, (wrapper,))) as recorded:
        for scenario in "wide", "maps-backed", "census-command-alone":
            assert required_problems(recorded.run(wrapper, scenario)) == []


def test_perf_under_threads_skips_a_pipe(tmp_path):
    wrapper = perf_with("--threads", tmp_path)
    with closing(Recorded(tmp_path, (wrapper,))) as recorded:
        assert {result.outcome for result in recorded.run(wrapper, "file-pipe")} == {"skip"}


def test_records_before_a_pipes_attributes_are_not_called_too_long(tmp_path):
    wrapper = perf_with("--tail-synthesize", tmp_path)
    with closing(Recorded(tmp_path, (wrapper,))) as recorded:
        broken = failed(recorded.run(wrapper, "file-pipe"))
    assert "attr.present" in broken and "namespaces.seven-slots" not in broken


def read_at_the_end(role, slots, of_first_too=False):
    """A task is described once more after all of the kernel's records, with these slots changed."""

    def change(d):
        if "idler" in d.tids:  # the scenario with a scan, which must then be at the end too
            RIGHT["described_at_the_end"](d)
        (record,) = d.of(role, d.own(T.NAMESPACES))
        links = [link | slots.get(n, {}) for n, link in enumerate(record["link_info"])]
        d.change([record] * of_first_too, lambda _: record.replace(link_info=links))
        d.records.append(record.replace(link_info=links))

    return rewriting(change)


AS_A_ZOMBIE = {slot: {"dev": 0, "ino": 0} for slot in (0, 1, 2, 5, 6)}
"""It keeps its pid and user namespaces."""


@pytest.mark.parametrize("scenario", ["census-command-alone", "wide"])
def test_a_workload_that_was_read_as_it_exited_may_lack_namespaces(scenario, recorded):
    results = recorded.judge(scenario, read_at_the_end("workload", AS_A_ZOMBIE))
    assert required_problems(results) == []


@pytest.mark.parametrize(
    ("scenario", "change"),
    [
        ("census-command-alone", read_at_the_end("workload", AS_A_ZOMBIE, of_first_too=True)),
        ("census-command-alone", read_at_the_end("workload", {0: {"ino": 0xF0001234}})),
        ("wide", read_at_the_end("workload", {0: {"ino": 0xF0001234}})),
        ("wide", read_at_the_end("idler", AS_A_ZOMBIE)),
    ],
    ids=["before-it-ran", "another-alone", "another-among-all", "never-exits"],
)
def test_an_exit_excuses_no_other_wrong_namespace(scenario, change, recorded):
    assert "namespaces.match-proc" in failed(recorded.judge(scenario, change))


def test_tracking_only_the_chosen_cpu_leaves_samples_without_name_or_file(recorded):
    def chosen_cpu_alone(d):
        tracking = d.kernels(T.FORK, T.COMM, T.NAMESPACES, T.MMAP2)
        d.drop([record for record in tracking if record.sample_id["cpu"] != 1])

    assert failed(recorded.judge("modes-tracked-elsewhere", rewriting(RIGHT["unchanged"]))) == set()
    results = recorded.judge("modes-tracked-elsewhere", rewriting(chosen_cpu_alone))
    assert failed(results) == {"live.complete", "replay.names", "replay.maps", "replay.namespaces"}


def outcomes_after_losing_one(recorded, spoil):
    def change(d):
        record = d.of("worker", d.kernels(T.COMM))[0]
        trailer = record.raw[record.span("sample_id").start :]
        body = struct.pack("<QQ", record.attribute.ids[0], 1) + trailer
        lost = struct.pack("<IHH", T.LOST, 0, 8 + len(body)) + body
        spoil(d)
        d.change([record], lambda _: [lost])

    return {result.rule: result.outcome for result in recorded.judge("wide", rewriting(change))}


def test_a_loss_excuses_the_missing_record_and_not_a_wrong_one(recorded):
    outcomes = outcomes_after_losing_one(
        recorded, lambda d: d.set(d.of("idler", d.own(T.COMM)), comm=b"other")
    )
    assert outcomes["live.complete"] is Outcome.INCONCLUSIVE
    assert outcomes["synth.comm"] is Outcome.FAIL
    assert outcomes["maps.complete"] is Outcome.PASS


def test_a_loss_excuses_no_more_records_than_were_lost(recorded):
    outcomes = outcomes_after_losing_one(recorded, lambda d: d.drop(d.kernels(T.EXIT)))
    assert outcomes["live.complete"] is Outcome.FAIL


def beside_perf(recorded, own, perfs):
    """refperf's recording stands in for perf's too, so that they differ only as the test says."""
    perf = recorded.copy("wide", rewriting(perfs))
    results = recorded.judge("wide", rewriting(own), perf)
    return next(result for result in results if result.rule == "perf.same-records")


def misname_idler(d):
    d.set(d.of("idler", d.own(T.COMM)), comm=b"other")


def test_perfs_fault_excuses_its_own_field_and_no_other_record_of_the_role(recorded):
    def other_flags(d):
        d.set(d.of("idler", d.own(T.MMAP2))[:1], flags=0)

    assert beside_perf(recorded, RIGHT["unchanged"], misname_idler).outcome is Outcome.PASS
    (finding,) = beside_perf(recorded, other_flags, misname_idler).findings
    assert (finding.role, finding.field) == ("idler", "flags")


def test_a_true_record_that_perf_lacks_is_no_difference(recorded):
    result = beside_perf(recorded, RIGHT["unchanged"], RIGHT["no_forks"])
    assert result.outcome is Outcome.PASS
