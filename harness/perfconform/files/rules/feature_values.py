"""Features that can be decoded, and still make perf 7 refuse the whole file."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from perfconform.files.scan import Scan, in_feature
from perfconform.perfdata import Feature
from perfconform.perfdata.features import LAST_PERF_BIT, dialects
from perfconform.results.rule import Check, Level, rule

NEED_NRCPUS = "cpu_topology", "cpu_domain_info"
MAY_BE_EMPTY = "build_id", "event_desc", "branch_stack", "stat"

_MOST_CPUS = 1 << 20
_PAGE = 4096


class Refusal(NamedTuple):
    problem: str
    expected: object
    actual: object


@rule("feature.possible", Level.REQUIRED, source="tools/perf/util/header.c, process_nrcpus")
def feature_possible(scan: Scan) -> Iterator[Check]:
    """Features hold nothing for which perf 7 refuses a file. None that has fields is empty. NRCPUS
    has at most 1048576 CPUs, and no more online than it has. CPU_TOPOLOGY and CPU_DOMAIN_INFO come
    with NRCPUS, and CPU_TOPOLOGY has no more groups than CPUs. COMPRESSED's mmap_len is whole pages
    of 4096 bytes. Three oddities pass: the empty CPUDESC of old perfs, the COMPRESSED of zeros of
    perf stat record, and hiperf's exchanged numbers in NRCPUS."""
    for feature in scan.features.values():
        found = refusal(feature, scan.features)
        if found and not is_known_oddity(feature, scan.features):
            # What a cut or a zeroed tail took away has been reported.
            if feature.name not in NEED_NRCPUS or "nrcpus" in scan.features or scan.lacks("nrcpus"):
                message = f"the {feature.name.upper()} feature {found.problem}"
                yield in_feature(feature, message, found.expected, found.actual)
        else:
            yield None


def is_known_oddity(feature: Feature, features: Mapping[str, Feature]) -> bool:
    """Whether a real recorder writes this feature so, though perf 7 refuses it."""
    if not feature.size:
        return feature.name == "cpudesc"
    if feature.name == "compressed":
        return "stat" in features and not any(feature.raw)
    exchanged = feature.name == "nrcpus" and "hiperf" in dialects(features)
    return exchanged and max(feature.value.values()) <= _MOST_CPUS


def refusal(feature: Feature, features: Mapping[str, Feature]) -> Refusal | None:
    """None also for a feature that cannot be decoded."""
    name = feature.name
    if not 0 < feature.bit <= LAST_PERF_BIT or name in MAY_BE_EMPTY or feature.damage:
        return None
    if not feature.size:
        return Refusal("is empty", "its contents, or its bit clear", "0 bytes")
    if name in NEED_NRCPUS and "nrcpus" not in features:
        return Refusal("comes without NRCPUS", "the NRCPUS feature", "none")
    return next(_impossible(name, feature.value, features), None)


def _impossible(name: str, value: Any, features: Mapping[str, Feature]) -> Iterator[Refusal]:
    if name == "nrcpus":
        available, online = value.values()
        if available > _MOST_CPUS:
            yield Refusal("has more CPUs than any machine", f"at most {_MOST_CPUS}", available)
        if online > available:
            yield Refusal("has more CPUs online than available", f"at most {available}", online)
    elif name == "cpu_topology" and (nrcpus := features["nrcpus"]).size and not nrcpus.damage:
        cpus = nrcpus.value["nr_cpus_available"]
        groups = max(len(value.get(kind, ())) for kind in ("cores", "threads", "dies"))
        if groups > cpus:
            yield Refusal("has more groups of CPUs than CPUs", f"at most {cpus}", groups)
    elif name == "compressed" and (not (size := value["mmap_len"]) or size % _PAGE):
        problem = "gives a buffer size that is not a number of pages"
        yield Refusal(problem, f"a multiple of {_PAGE}", size)
