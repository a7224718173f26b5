"""What a refusal advises at settings that a test may not give this machine."""

import pytest

from refperf.record import negotiate

PERFMON, SYS_ADMIN = 38, 21


@pytest.mark.parametrize(
    ("paranoia", "held", "advice"),
    [
        (2, None, "get CAP_PERFMON, or `sysctl kernel.perf_event_paranoid=0`"),
        (3, None, "get CAP_SYS_ADMIN, or `sysctl kernel.perf_event_paranoid=0`"),
        (3, PERFMON, "get CAP_SYS_ADMIN, or `sysctl kernel.perf_event_paranoid=2`"),
        (2, PERFMON, "seccomp"),
        (4, SYS_ADMIN, "seccomp"),
    ],
)
def test_above_2_only_sys_admin_is_advised(monkeypatch, paranoia, held, advice):
    monkeypatch.setattr(negotiate, "_paranoia", lambda: paranoia)
    monkeypatch.setattr(negotiate, "_has", lambda *capabilities: held in capabilities)
    said = negotiate._denial(negotiate.dummy_event(), negotiate.EVERY_TASK, namespaces=True)
    assert advice in said
    assert paranoia <= 2 or "get CAP_PERFMON" not in said
