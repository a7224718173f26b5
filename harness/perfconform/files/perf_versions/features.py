"""How each perf takes the features of a file."""

import math
import re
from collections.abc import Iterator, Mapping

from perfconform.files.perf_versions.catalog import Perf
from perfconform.files.perf_versions.traits import Traits
from perfconform.files.rules.feature_values import MAY_BE_EMPTY, refusal
from perfconform.files.scan import Scan
from perfconform.perfdata import Feature, SampleType
from perfconform.perfdata.features import BITS, name_of

_MAY_BE_DAMAGED = "build_id", "event_desc"
_CPU_LIST = re.compile(rb"(\d+(-\d+)?(,\d+(-\d+)?)*)?\s*")


def features_seen(scan: Scan, perf: Perf) -> Mapping[str, Feature]:
    """In file mode it gives up on the features, in silence, at the first that it cannot read."""
    if not scan.store.sections:
        return scan.features
    if _lacks_byte_order_mark(scan):
        return {}
    sound = {name: feature for name, feature in scan.features.items() if not feature.damage}
    bits = (bit for bit in scan.store.header.feature_bits if bit <= perf.last_feature)
    stop = next((bit for bit in bits if name_of(bit) not in (*sound, *_MAY_BE_DAMAGED)), math.inf)
    return {name: feature for name, feature in sound.items() if feature.bit < stop}


def objection(feature: Feature, features: Mapping[str, Feature], perf: Perf) -> str | None:
    """What a perf that validates finds wrong with a feature."""
    if feature.bit > perf.last_feature or feature.name in _MAY_BE_DAMAGED:
        return None
    if feature.damage:
        return "is damaged"
    if feature.dialect:
        return f"is in {feature.dialect}'s own layout"
    nodes = feature.value if feature.name == "numa_topology" else None
    if not all(_CPU_LIST.fullmatch(node["cpus"]) for node in nodes or ()):
        return "has a node without a list of CPUs"
    found = refusal(feature, features)
    return found.problem if found else None


def feature_obstacles(scan: Scan, traits: Traits, perf: Perf) -> Iterator[tuple[str, str]]:
    sections = scan.store.sections
    for feature in (sections.features if sections else scan.features).values():
        minds = perf.validates or (not sections and feature.damage)
        if minds and (problem := objection(feature, scan.features, perf)):
            yield "feature", f"it refuses the {feature.name.upper()} feature, which {problem}"
    if not sections:
        yield from (("pipe", reason) for reason in _in_pipe(scan, traits, perf))
        return
    if perf.validates and _lacks_byte_order_mark(scan) and "build_id" not in scan.features:
        yield "feature", "it cannot find the features of a big-endian file without HOSTNAME"
    branches = any(a["sample_type"] & SampleType.BRANCH_STACK for a in scan.attributes)
    if "branch_stack" in scan.features and not branches:
        yield "feature", "the BRANCH_STACK feature makes it ask for branches, and no event has any"


def _lacks_byte_order_mark(scan: Scan) -> bool:
    """perf tells the width of a big-endian feature bitmap by looking for HOSTNAME's bit."""
    header = scan.store.header
    return header.byte_order == "big" and BITS["hostname"] not in header.feature_bits


def _in_pipe(scan: Scan, traits: Traits, perf: Perf) -> Iterator[str]:
    if traits.pipe_features and scan.walk.order == "big" and not perf.swaps_pipe_features:
        yield "it does not swap the bytes of a feature's number in a big-endian pipe"
        return
    end_mark = perf.last_feature + 1
    least_mark = BITS["cpu_topology"] if perf.skips_unknown else end_mark
    for bit, filled in sorted(traits.pipe_features):
        name = name_of(bit).upper()
        if bit > end_mark and not perf.skips_unknown:
            yield f"it stops at a feature in a pipe that it does not know: {name}"
            return
        if bit in (0, BITS["tracing_data"]):
            yield f"it does not take {name} from a HEADER_FEATURE record"
        elif not filled and bit < least_mark and name_of(bit) not in MAY_BE_EMPTY:
            yield f"it takes the record that ends an older perf's features for an empty {name}"
