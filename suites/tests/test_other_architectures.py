"""What is right on s390x, and wrong on the architecture of the stored bundles."""

from dataclasses import replace

import pytest
import recorded_runs
from recorded_runs import Draft, findings

from perfconform.perfdata import RecordType as T
from perfconform.recorders.rules.stacks import CONTEXT_USER


def draft_of(scenario, folder):
    return Draft(recorded_runs.run_of(recorded_runs.unpack(f"refperf--{scenario}", folder)))


@pytest.mark.parametrize(
    ("architecture", "release", "is_right"),
    [("s390x", "6.1.0", True), ("s390x", "6.12.0", False), ("x86_64", "6.1.0", False)],
)
def test_an_old_s390x_kernel_gives_no_user_frame(architecture, release, is_right, tmp_path):
    draft = draft_of("samples-user-frames", tmp_path)
    machine = replace(draft.evidence.machine, architecture=architecture, release=release)
    draft.evidence = replace(draft.evidence, machine=machine)
    for record in [r for r in draft.records if r.fields.get("callchain", [0])[0] == CONTEXT_USER]:
        draft.change(record, callchain=[CONTEXT_USER])
    assert (not findings("samples.consistent", draft.run())) == is_right


@pytest.mark.parametrize(
    ("text", "skipped", "shorter", "is_right"),
    [
        (0x940, 0x940, 0x940, True),
        (0x940, 0, 0, False),
        (0x940, 0x940, 0x1940, False),
        (0x940, 0x948, 0x948, False),
        (None, 0x940, 0x940, False),
    ],
)
def test_a_modules_map_starts_with_its_code(text, skipped, shorter, is_right, tmp_path):
    draft = draft_of("features-module-table", tmp_path)
    module, *others = draft.evidence.kernel.modules
    module = replace(module, text=module.address + text if text else 0)
    image = replace(draft.evidence.kernel, modules=(module, *others))
    draft.evidence = replace(draft.evidence, kernel=image)
    record = draft.find(T.MMAP, addr=module.address)
    draft.change(record, addr=module.address + skipped, len=record["len"] - shorter)
    assert (not findings("kernel.modules", draft.run())) == is_right
