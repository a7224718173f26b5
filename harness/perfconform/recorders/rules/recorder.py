"""How the recorder behaved as a command."""

import re
import signal
from collections.abc import Iterator

from perfconform.common.text import printable
from perfconform.evidence.conditions import WORKLOAD
from perfconform.recorders.rules.base import (
    PERF_RECORD,
    PERFS_RECORDER,
    printed,
)
from perfconform.recorders.rules.run import Run
from perfconform.results.rule import Check, Finding, Level, Policy, rule

_LAST_WORDS = 6


def should_refuse(run: Run) -> bool:
    return not (run.session.permitted and run.scenario.workload_starts)


def has_hung(run: Run) -> bool:
    return run.session.status is None


@rule(
    "recorder.finishes",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, DESCRIPTION and --control",
    policy=Policy.NEEDS_NO_RECORDING,
)
def recorder_finishes(run: Run) -> Iterator[Check]:
    """The recorder records until it is told to stop, then ends, and leaves a recording."""
    if should_refuse(run):
        return
    session = run.session
    if has_hung(run):
        yield _fault(run, f"the recorder hung: it did not {session.trouble or 'end'}")
    elif session.trouble:
        yield _fault(run, f"the recorder {_ending(run)} and did not {session.trouble}")
    elif _has_crashed(run):
        yield _fault(run, f"the recorder {_ending(run)}")
    elif run.header is None:
        yield _fault(run, f"the recorder {_ending(run)} and left no readable recording")
    else:
        yield None


@rule(
    "recorder.status",
    Level.SAME_AS_PERF,
    source=f"{PERFS_RECORDER}, __cmd_record",
    policy=Policy.NEEDS_NO_RECORDING,
)
def recorder_status(run: Run) -> Iterator[Check]:
    """The exit status is the workload's, 0 without one, and after a signal 0 or the signal's."""
    session = run.session
    if should_refuse(run) or has_hung(run) or session.trouble or _has_crashed(run):
        return
    if session.stopped_by:
        allowed = [0, *(n for s in _stop_signals(run) for n in (-s, 128 + s, 256 - s))]
        expected = f"0, or the status of {signal.Signals(session.stopped_by).name}"
    else:
        allowed = [run.scenario.workload_status]
        expected = f"{run.scenario.workload_status}" + ", the workload's" * (WORKLOAD in run.tids)
    if session.status in allowed:
        yield None
    else:
        yield _fault(run, f"the recorder {_ending(run)}; expected {expected}")


@rule(
    "recorder.refuses",
    Level.REQUIRED,
    source=f"perf_event_open(2), ERRORS; {PERFS_RECORDER}, __cmd_record",
    policy=Policy.NEEDS_NO_RECORDING,
    needs=("namespaces",),
)
def recorder_refuses(run: Run) -> Iterator[Check]:
    """Without permission, or without a workload to run, the recorder fails."""
    if not should_refuse(run):
        return
    cause, _ = _obstacle(run)
    if has_hung(run):
        yield _fault(run, f"the recorder hung instead of reporting {cause}")
    elif run.session.status == 0 or _has_crashed(run):
        yield _fault(run, f"the recorder {_ending(run)} instead of reporting {cause}")
    else:
        yield None


@rule(
    "recorder.names-cause",
    Level.SAME_AS_PERF,
    source="tools/perf/util/evsel.c, evsel__open_strerror",
    policy=Policy.NEEDS_NO_RECORDING,
)
def recorder_names_cause(run: Run) -> Iterator[Check]:
    """A recorder that fails for want of permission or of its workload says which, as perf does."""
    if should_refuse(run) and run.session.status and not _has_crashed(run):
        cause, words = _obstacle(run)
        message = f"the recorder failed without naming {cause} ({words})"
        yield None if re.search(words, run.log) else _fault(run, message)


def _obstacle(run: Run) -> tuple[str, str]:
    """Why it cannot record, and a pattern for the words that say so."""
    if run.session.permitted:
        return "the missing workload", "No such file|not found|no-such-workload"
    return "the missing permission", "perf_event_paranoid|CAP_PERFMON|CAP_SYS_ADMIN"


@rule("recorder.warns", Level.SAME_AS_PERF, source=PERFS_RECORDER, policy=Policy.NEEDS_NO_RECORDING)
def recorder_warns(run: Run) -> Iterator[Check]:
    """The recorder says so when it ignores a setting or leaves something out."""
    if run.scenario.warns and not has_hung(run):
        warned = re.search(run.scenario.warns, run.log, re.IGNORECASE)
        pattern = printable(run.scenario.warns)
        yield None if warned else _fault(run, f"the recorder gave no warning like /{pattern}/")


def _stop_signals(run: Run) -> list[int]:
    """A recorder that is told to stop ends its workload with SIGTERM, and may pass that on."""
    return [run.session.stopped_by, signal.SIGTERM] if run.session.stopped_by else []


def _has_crashed(run: Run) -> bool:
    status = run.session.status or 0
    return status < 0 and -status not in _stop_signals(run)


def _ending(run: Run) -> str:
    status = run.session.status or 0
    if status >= 0:
        return f"exited with status {status}"
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    return f"crashed with {name}" if _has_crashed(run) else f"ended by {name}"


def _fault(run: Run, message: str) -> Finding:
    return printed(message, [line for line in run.log.splitlines() if line.strip()][-_LAST_WORDS:])
