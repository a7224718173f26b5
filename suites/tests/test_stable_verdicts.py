"""Which rules have a result does not depend on what else the machine did meanwhile."""

from dataclasses import replace

import pytest
import recorded_runs

from perfconform.perfdata import RecordType as T
from perfconform.recorders import judge


def outcomes(bundle):
    return {(result.rule, result.outcome) for result in judge.judge(bundle, bundle.path)}


@pytest.mark.slow
def test_record_of_an_outside_task_adds_no_result(tmp_path, monkeypatch):
    bundle = recorded_runs.unpack("perf--features-pipe", tmp_path)
    (run,) = judge._runs(bundle, *judge._contents(bundle))
    sample = run.of_type(T.SAMPLE)[-1]
    ids = {"pid": 31337, "tid": 31337}
    model = run.of_type(T.COMM)[0]
    trailer = {**model.sample_id, **ids, "time": sample.time}
    outside = model.replace(**ids, comm=b"cron", sample_id=trailer)
    quiet = [record for record in run.records if record not in run.live]

    def judged_with(records):
        changed = replace(run, records=records)
        monkeypatch.setattr(judge, "_runs", lambda *_: [changed])
        return len(changed.live), outcomes(bundle)

    (none, alone), (one, disturbed) = judged_with(quiet), judged_with([*quiet, outside])
    assert (none, one) == (0, 1)
    assert disturbed == alone
