"""The rules on features and samples catch faults, and pass what is absent or spelled otherwise."""

import re
from dataclasses import replace
from functools import cache

import pytest
import recorded_runs
import sample_mutants
from feature_mutants import BPF, MUTANTS, PERF, REFPERF, entry
from recorded_runs import Draft, findings

from perfconform.perfdata import RecordType as T
from perfconform.recorders.rules import RULES
from perfconform.recorders.rules.expected_samples import caused
from perfconform.results.verdict import verdict_of

ALL = MUTANTS | sample_mutants.MUTANTS


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    return cache(lambda name: recorded_runs.run_of(recorded_runs.unpack(name, folder)))


@pytest.mark.parametrize("name", ALL)
def test_mutant_is_caught_by_its_rule(name, run_of):
    mutant = ALL[name]
    draft = Draft(run_of(mutant.bundle))
    before = findings(mutant.rule, draft.run())
    mutant.spoil(draft)
    new = [f.message for f in findings(mutant.rule, draft.run()) if f not in before]
    assert any(re.search(mutant.message, message) for message in new), new


def test_recorder_without_optional_features_fails_nothing(run_of):
    draft = Draft(run_of(REFPERF))
    needed = ("arch", "osrelease", "nrcpus", "event_desc")
    draft.features = {name: draft.features[name] for name in needed}
    verdicts = [verdict_of(rule, draft.run()) for rule in RULES]
    assert [finding for verdict in verdicts for finding in verdict.findings] == []
    named = [verdict for verdict in verdicts if verdict.rule.id in draft.original.scenario.rules]
    assert all(verdict.reasons and not verdict.examined for verdict in named)


def test_recorder_that_asks_for_no_bpf_records_is_skipped(run_of):
    draft = Draft(run_of(BPF))
    draft.attributes = [each.replace(ksymbol=0, bpf_event=0) for each in draft.attributes]
    draft.records = [r for r in draft.records if r.type not in (T.KSYMBOL, T.BPF_EVENT)]
    for rule, bit in ("bpf.symbols", "ksymbol"), ("bpf.events", "bpf_event"):
        verdict = verdict_of(RULES.by_name[rule], draft.run())
        assert (verdict.examined, verdict.findings) == (0, ())
        assert bit in verdict.reasons[0]


def test_recorder_of_user_mode_need_not_describe_resident_programs(run_of):
    draft = Draft(run_of(BPF))
    draft.records = [r for r in draft.records if r.time or r.type not in (T.KSYMBOL, T.BPF_EVENT)]
    assert findings("bpf.symbols", draft.run()) and findings("bpf.events", draft.run())
    draft.attributes = [each.replace(exclude_kernel=1) for each in draft.attributes]
    assert not (findings("bpf.symbols", draft.run()) or findings("bpf.events", draft.run()))


def test_the_kernel_may_overwrite_the_field_after_an_empty_stack(run_of):
    draft = Draft(run_of("refperf--samples-dwarf"))
    sample = next(each.sample for each in caused(draft.original))
    spoiled = sample.replace(data_src=0, misc=1)
    draft.records[(at := draft.records.index(sample))] = spoiled
    assert findings("samples.nothing-invented", draft.run())
    draft.records[at] = spoiled.replace(stack_user={"size": 0, "data": b"", "dyn_size": 0})
    assert not findings("samples.nothing-invented", draft.run())


def test_an_empty_stack_excuses_no_field_before_it(run_of, monkeypatch):
    draft = Draft(run_of("refperf--samples-dwarf"))
    sample = next(each.sample for each in caused(draft.original))
    emptied = sample.replace(misc=1, stack_user={"size": 0, "data": b"", "dyn_size": 0})
    draft.records[draft.records.index(sample)] = emptied
    rule = RULES.by_name["samples.nothing-invented"]
    others = verdict_of(rule, draft.run()).examined
    emptied.fields["stream_id"] = emptied.attribute.ids[0]
    monkeypatch.setitem(emptied.attribute.fields, "inherit", 0)
    assert verdict_of(rule, draft.run()).examined == others + 1


@pytest.mark.parametrize("time", [0, 10**12])
def test_a_kworker_may_die_during_the_scan(run_of, time):
    draft = Draft(run_of("refperf--samples-clock-system-wide"))
    worker = next(t for t in draft.evidence.before.tasks if t.name.startswith("kworker/"))
    name = draft.find(T.COMM, tid=worker.tid)
    draft.records.remove(name)
    dying = name.replace(comm=b"kworker/dying", sample_id=name.sample_id | {"time": time})
    draft.records.append(dying)
    assert (dying in draft.run().synthesized) == (not time)
    assert not findings("synth.comm", draft.run())


def test_wrapper_may_change_the_words(run_of):
    run = run_of(REFPERF)
    wrapped = replace(run, session=replace(run.session, argv=("/usr/bin/wrapper", "--profile")))
    assert not findings("features.command", wrapped)


def test_table_without_sizes_fills_short_ids_with_zeros(run_of):
    draft = Draft(run_of(REFPERF))
    with draft.value("build_id") as table:
        for each in table:
            each["misc"] &= 7
    assert len(entry(draft.features["build_id"].value, b"hot_late")["build_id"]) == 20
    assert not findings("build-ids.true", draft.run()) + findings("build-ids.complete", draft.run())


def test_machine_may_be_described_as_it_was_or_as_it_became(run_of):
    draft = Draft(run_of(PERF))
    (state,) = draft.evidence.hardware
    grown = replace(state, nodes=(replace(state.nodes[0], memory_kib=1 << 30),))
    for states, fails in ((grown,), True), ((grown, state), False), ((state, grown), False):
        draft.evidence = replace(draft.evidence, hardware=states)
        assert bool(findings("features.topology", draft.run())) == fails
