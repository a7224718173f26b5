"""Results for the tests of what comes after judging."""

from perfconform.common.versions import dotted, series
from perfconform.results.result import Outcome, Result
from perfconform.results.rule import Finding, Level

HOSTILE = '<img src=x onerror="document.title=1">&amp; ]]> `|``` *x* \x1b[31m\x00\n\udcff\uffff'
HOSTILE_SHOWN = (
    r'<img src=x onerror="document.title=1">&amp; ]]> `|``` *x* \x1b[31m\x00\n\xff\uffff'
)


def result(outcome="pass", scenario="census-process", rule="synth.comm", **fields):
    kernel = fields.pop("kernel", "6.12.57+deb13-amd64")
    failed = outcome in ("fail", "known-failure")
    defaults = {
        "target": dotted(series(kernel)),
        "implementation": "mine",
        "version": "1.0",
        "level": Level.REQUIRED,
        "examined": 3 if failed or outcome.endswith("pass") else 0,
        "findings": (Finding("thread 4 has no COMM record"),) if failed else (),
    }
    return Result(
        outcome=Outcome(outcome), scenario=scenario, rule=rule, kernel=kernel, **defaults | fields
    )


def wrong(record, field, role="server", offset=0x40, **more):
    message = f"thread 4 ({role}): the {record} record at {offset:#x} has {field} 1; expected 2"
    return Finding(message, offset, role=role, record=record, field=field, **more)


def every_outcome():
    finding = Finding(
        "thread 4 has the wrong name",
        offset=0x40,
        cause="an escape was kept",
        excerpt=("  0x000038  03 00 00 00  pid = 3", "> 0x000040  61 62 00 00  comm = ab"),
    )
    return [
        result("pass", "census-a", notes=("8 lines of ps axH",)),
        result("pass", "census-b", "synth.fork"),
        result("fail", "census-b", findings=(finding,), rerun="perfconform run -k census-b"),
        result("known-failure", "names-c", reason="It trims names."),
        result("unexpected-pass", "names-d", reason="It drops names."),
        result("skip", "maps-e", reason="mine does not support: data"),
        result("inconclusive", "maps-f", reason="the kernel lost 3 records"),
        result("error", "maps-g", reason="the VM hung\nsee its log"),
        result("pass", "census-b", kernel="5.10.0-39-amd64"),
    ]


def hostile():
    """Every outcome, with HOSTILE in every text."""
    texts = ("target", "kernel", "implementation", "version", "rerun", "bundle", "reason")
    finding = Finding(HOSTILE, cause=HOSTILE, excerpt=(HOSTILE, f">{HOSTILE}"))
    fields = dict.fromkeys(texts, HOSTILE) | {"notes": (HOSTILE,), "findings": (finding,) * 3}
    return [result(outcome, HOSTILE, outcome + HOSTILE, **fields) for outcome in Outcome]
