"""What a case's results allow for: flags that it was recorded without, and waived rules.

All of it is in the bundle. A rule that is let off is a skip, and never a pass.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from perfconform.evidence.bundle import Bundle, Manifest
from perfconform.evidence.names import log_name
from perfconform.recorders.rules.same_as_perf import perf_same_records
from perfconform.recorders.scenario_file import RULES
from perfconform.recorders.scenarios import flags
from perfconform.recorders.scenarios.model import Scenario
from perfconform.results.result import NOTHING_EXAMINED, Outcome, Result

_CHANGE_THE_RECORDS = ("namespaces", "data", "buildid-mmap")
"""With one of these, perf writes records about tasks that a recorder without it does not."""
_PREVENT_LOSS = ("mmap-pages", "frequency")


def allowing(results: Iterable[Result], manifest: Manifest, scenario: Scenario) -> Iterator[Result]:
    lacks = tuple(_title(feature) for feature in manifest.dropped)
    for result in results:
        if reason := _why_skipped(result, manifest, scenario):
            result = result.unjudged(RULES.by_name[result.rule], Outcome.SKIP, reason)
        yield replace(result, lacks=lacks)


def _title(feature: str) -> str:
    return "cpu-clock" if feature == "event" else flags.title(feature)


def _why_skipped(result: Result, manifest: Manifest, scenario: Scenario) -> str:
    rule = RULES.by_name[result.rule]
    for who, waived in (
        (manifest.implementation, manifest.waived),
        ("the scenario", scenario.waived),
    ):
        if name := next((name for name in (rule.id, *rule.aliases) if name in waived), ""):
            return f"{who} waives this rule: {waived[name]}"
    needs = rule.needs if rule.id in scenario.rules else ()
    if rule is perf_same_records:
        needs = _CHANGE_THE_RECORDS
    if result.reason == NOTHING_EXAMINED and not scenario.hold:  # or else no race was forced
        needs += tuple(manifest.dropped)
    elif result.outcome is Outcome.INCONCLUSIVE:
        needs += _PREVENT_LOSS
    return next((manifest.dropped[name] for name in needs if name in manifest.dropped), "")


def wanted_sysctl(bundle: Bundle) -> str:
    """A hint, if a recorder gave up at the read-only /proc/sys of the user's own machine."""
    for index, session in enumerate(bundle.evidence.sessions if bundle.manifest.host_data else ()):
        log = bundle.file(log_name(index))
        text = log.read_text(errors="replace") if log else ""
        names_one = any(word in text for word in ("/proc/sys", "sysctl", "perf_event_"))
        if session.status and not session.ready and names_one and "Read-only file system" in text:
            return (
                f"{bundle.manifest.implementation} gave up when it could not change a sysctl: "
                "/proc/sys is read-only for a recorder on this machine. Run it in a VM, "
                "with --kernel 6.12"
            )
    return ""
