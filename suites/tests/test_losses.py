"""Only a sample that the kernel must have taken can be missed after a pause."""

from contextlib import closing

import pytest
from recorded_runs import Draft, findings, run_of

from perfconform.evidence.bundle import open_bundle
from perfconform.perfdata import RecordType as T
from perfconform.recorders import scenario_file
from perfconform.recorders.runner.cases import CaseRunner
from perfconform.recorders.runner.plan import Plan, PlannedCase

SCENARIO = """
format: 1
before: [{process: app}, {pin: app, cpu: 0}, {routines: app}]
record: -p app -e %s -c 1 -m 1
paused: {syscall: app, times: 2000, argument: 1000}
during: {syscall: app, times: 4, argument: 5000}
"""


@pytest.mark.root
@pytest.mark.parametrize(
    ("event", "is_known"),
    [
        ("syscalls:sys_enter_getpgid --filter 'pid < 1500 || pid > 4000'", False),
        ("raw_syscalls:sys_enter:u", False),
        ("syscalls:sys_enter_getpgid --filter 'pid >= 2000'", True),
    ],
)
def test_what_a_filter_or_a_mode_may_keep_out_is_not_lost(event, is_known, tmp_path):
    scenario = scenario_file.parse(SCENARIO % event, "paused", "paused")
    plan = Plan(kernels=("local",), recorders=("refperf",), scenarios=(), out=tmp_path)
    with closing(CaseRunner(plan)) as runner:
        first, *_ = runner.run(PlannedCase("local", "refperf", scenario))
    draft = Draft(run_of(open_bundle(tmp_path / first.bundle)))
    assert not findings("lost.accounted", draft.run())
    if is_known:
        draft.records = [record for record in draft.records if record.type != T.LOST]
        assert findings("lost.accounted", draft.run())
