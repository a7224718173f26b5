"""Recordings that are not one plain file: a directory, switched files, a flight recorder."""

from collections.abc import Iterator
from dataclasses import replace

from perfconform.common.text import as_bytes, count, quoted
from perfconform.evidence.schema import Act
from perfconform.perfdata.constants import USER_TYPE_START
from perfconform.recorders.rules.base import (
    PERF_RECORD,
    PERFS_RECORDER,
    misplaced,
)
from perfconform.recorders.rules.expected_samples import Caused, caused, ledgers
from perfconform.recorders.rules.reader import Reader, in_reading_order
from perfconform.recorders.rules.run import Part, Run
from perfconform.recorders.rules.sampled import in_kernel
from perfconform.results.rule import Check, Finding, Level, rule


@rule(
    "modes.directory",
    Level.SAME_AS_PERF,
    source=f"{PERF_RECORD}, --threads; perf.data-directory-format.txt",
    needs=("threads",),
)
def modes_directory(run: Run) -> Iterator[Check]:
    """Under `--threads` the recording is a directory."""
    assert run.header is not None
    if "threads" in run.options:
        message = f"the recording is in {run.header.mode} mode; expected a directory"
        yield None if run.header.mode == "directory" else Finding(message)


@rule(
    "modes.switched-files",
    Level.REQUIRED,
    source=f"{PERF_RECORD}, --switch-output; {PERFS_RECORDER}, record__switch_output",
    needs=("switch-output",),
)
def modes_switched_files(run: Run) -> Iterator[Check]:
    """Each SIGUSR2 ends one file. A sample is in the file of its time, and that file alone gives
    its thread's name and the code that it ran."""
    switches = [act for act, command in run.commands if command == "switch-output"]
    by_signal_alone = run.options.last("switch-output") in ("", "signal")
    if switches and by_signal_alone and len(run.parts) != len(switches) + 1:
        files, signals = count(len(run.parts), "file"), count(len(switches), "signal")
        yield Finding(f"{signals} gave {files}", expected=str(len(switches) + 1))
        return
    known = {id(each.sample): each for each in caused(run)}
    for number, part in enumerate(run.parts if len(run.parts) > 1 else ()):
        reader = Reader()
        for record in in_reading_order(replace(run, records=part.records), {}):
            reader.take(record)
            if (each := known.get(id(record))) is None:
                continue
            due = sum(switch.ended <= each.round.act.began for switch in switches)
            if switches and by_signal_alone and due != number:
                message = f"{each.who}: the {record} is in {part.name}, not {run.parts[due].name}"
                yield misplaced(record, each.who, message)
            else:
                yield _undescribed(run, part, reader, each)


def _undescribed(run: Run, part: Part, reader: Reader, each: Caused) -> Check:
    sample, task, who = each.sample, each.round.act.task, each.who
    name = reader.names.get(task.tid)
    lacks = ""
    may_be_newer = _is_renamed_later(run, each.round.act) and run.reads_proc_late
    if not may_be_newer and (name is None or name["comm"] != as_bytes(task.name)):
        lacks = f"the name {quoted(task.name)}"
    code = reader.map_at(task.pid, sample["ip"])
    if not (in_kernel(sample) or (code and run.history.is_true(code))):
        lacks = "a map of its code"
    if not lacks or "synth" in run.options or run.is_gone_before_scan(task):
        return None
    message = f"{who}: read alone, {part.name} lacks {lacks} at the {sample}"
    return misplaced(sample, who, message)


def _is_renamed_later(run: Run, act: Act) -> bool:
    later = (own.task for own in run.evidence.acts if own.began > act.began)
    return any(task.tid == act.task.tid and task.name != act.task.name for task in later)


@rule(
    "modes.newest-kept", Level.REQUIRED, source=f"{PERF_RECORD}, --overwrite", needs=("overwrite",)
)
def modes_newest_kept(run: Run) -> Iterator[Check]:
    """Under `--overwrite` the samples of a thread on one CPU are its newest, with no gap, and as
    many as the ring buffer holds."""
    pages = run.options.last("mmap-pages")
    if "overwrite" not in run.options or not pages or len(run.parts) > 1:
        return
    by_kernel = [r for r in run.records if r.type < USER_TYPE_START and r.time]
    stored, largest = sum(r.size for r in by_kernel), max((r.size for r in by_kernel), default=0)
    for book in ledgers(run):
        cpus = {cpu for round in book.due for cpu in round.act.cpus}
        kept = {id(round) for _, round in book.pairs if round.number is not None}
        if book.period != 1 or len(cpus) != 1 or len(kept) < len(book.found) or not book.due:
            continue
        if not all(map(run.writes_to_ring, {id(r.act): r.act for r in book.due}.values())):
            continue
        who, ring = run.who(book.tid), book.due[0].series.page_size << (int(pages) - 1).bit_length()
        newest = book.due[len(book.due) - len(kept) :]
        if gap := next((round for round in reversed(newest) if id(round) not in kept), None):
            message = (
                f"{who} has no sample of event {gap.number} of a {gap.act.verb}, and older ones"
            )
            yield who.finding(message, "SAMPLE")
        elif len(kept) < len(book.due) and stored + 2 * largest < ring:
            message = f"{who} lacks samples, and the file holds {stored} bytes of a ring of {ring}"
            yield who.finding(message, "SAMPLE", expected=str(ring), actual=str(stored))
        else:
            yield None
