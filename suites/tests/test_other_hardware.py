"""The rules on hardware, on a machine unlike this one: real perf reads a made-up /sys for it."""

import os
import subprocess
from dataclasses import replace

import pytest
import recorded_runs
from recorded_runs import Draft, findings

import perfconform_images as images
from perfconform import perfdata
from perfconform.agent.hardware import survey

CPUS, NODES, PMUS = "devices/system/cpu", "devices/system/node", "bus/event_source/devices"
SOCKETS = {0: "0-2", 1: "4-5"}
CORES = {0: (0, 0, "0-1"), 1: (0, 0, "0-1"), 2: (0, 4, "2"), 4: (1, 0, "4"), 5: (1, 8, "5")}
"""Each online CPU's socket, core and siblings. CPU 3 is offline."""


def files():
    yield from {
        f"{CPUS}/present": "0-5",
        f"{CPUS}/possible": "0-7",
        f"{CPUS}/online": "0-2,4-5",
        f"{CPUS}/cpu3/online": "0",
        f"{NODES}/online": "0,2-3",
        f"{NODES}/possible": "0-3",
        "devices/system/memory/block_size_bytes": "8000000",
        f"{PMUS}/software/type": "1",
        f"{PMUS}/cpu_core/type": "4",
        f"{PMUS}/cpu_core/cpus": "0-1",
        f"{PMUS}/cpu_core/caps/branches": "32",
        f"{PMUS}/cpu_atom/type": "10",
        f"{PMUS}/cpu_atom/cpus": "2,4-5",
        f"{PMUS}/cpu_atom/caps/max_precise": "3",
    }.items()
    for node, cpus, blocks in (0, "0-2", [0, 1, 70]), (2, "4-5", []), (3, "", [200]):
        memory = f"\nNode {node} MemTotal: {1024 * len(blocks)} kB\nNode {node} MemFree: 0 kB"
        yield f"{NODES}/node{node}/cpulist", cpus
        yield f"{NODES}/node{node}/meminfo", memory
        yield from ((f"{NODES}/node{node}/memory{block}/online", "1") for block in blocks)
    for cpu, (socket, core, siblings) in CORES.items():
        topology = {"physical_package_id": socket, "die_id": socket, "core_id": core}
        topology |= dict.fromkeys(("core_siblings_list", "die_cpus_list"), SOCKETS[socket])
        topology |= {"thread_siblings_list": siblings}
        yield from ((f"{CPUS}/cpu{cpu}/topology/{name}", own) for name, own in topology.items())
        for index, shared in enumerate([siblings, SOCKETS[socket]]):
            cache = {"level": index + 1, "type": ["Data", "Unified"][index], "size": "32K"}
            cache |= {"coherency_line_size": 64, "number_of_sets": 64, "ways_of_associativity": 8}
            for name, own in (cache | {"shared_cpu_list": shared}).items():
                yield f"{CPUS}/cpu{cpu}/cache/index{index}/{name}", own


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("machine")
    for name, text in files():
        (root / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "sys" / name).write_text(f"{text}\n")
    (root / "proc").symlink_to("/proc")
    return root


@pytest.mark.root
def test_perf_passes_with_two_sockets_three_nodes_hybrid_cores_and_a_cpu_offline(root, tmp_path):
    command = [images.perf("7.x").executable, "record", "-B", "-N", "--no-bpf-event", "-q"]
    command += ["--per-thread", "-e", "cpu-clock", "-o", tmp_path / "perf.data", "true"]
    subprocess.run(command, env=os.environ | {"SYSFS_PATH": f"{root}/sys"}, check=True)
    draft = Draft(recorded_runs.run_of(recorded_runs.unpack("refperf--features-file", tmp_path)))
    with perfdata.open(tmp_path / "perf.data") as recording:
        draft.features = dict(recording.features)
        assert {"cache", "numa_topology", "mem_topology", "hybrid_topology"} <= set(draft.features)
        assert len(draft.features["pmu_caps"].value) == 2
        assert findings("features.topology", draft.run())  # it is not the recorded machine
        draft.evidence = replace(draft.evidence, hardware=(survey(str(root)),))
        for rule in "features.topology", "features.pmus", "features.cpu":
            assert [finding.message for finding in findings(rule, draft.run())] == []


@pytest.mark.parametrize(
    ("architecture", "given", "descriptions", "identities"),
    [
        (
            "aarch64",
            {f"sys/{CPUS}/cpu0/regs/identification/midr_el1": "0x00000000410fd083"},
            (),
            ("0x00000000410fd083",),
        ),
        (
            "s390x",
            {
                "proc/cpuinfo": "vendor_id       : IBM/S390",
                "proc/sysinfo": "Manufacturer: IBM\nType:  3906\nModel:  704   M03",
            },
            ("IBM/S390",),
            ("IBM,3906,704,M03",),
        ),
    ],
)
def test_survey_of_another_architecture(architecture, given, descriptions, identities, tmp_path):
    for name, text in (given | {f"sys/{CPUS}/present": "0"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    hardware = survey(str(tmp_path), architecture)
    assert (hardware.descriptions, hardware.identities) == (descriptions, identities)
    assert (hardware.caches, hardware.nodes, hardware.dies, hardware.domains) == ((), (), (), ())
