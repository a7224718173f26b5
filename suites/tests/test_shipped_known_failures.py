"""Each shipped known failure names its cause, so that it cannot hide another fault."""

import pytest

from perfconform.cli.shared.all_rules import RULES
from perfconform.results import known_failures

ENTRIES = known_failures.load_shipped(RULES)

PERF_REJECTS = "rejected a valid file: perf reported an error: "
SAMPLY_REJECTS = "rejected a valid file: exit status 1: Error importing perf.data file: "
MISREAD = "silent misread: "
WANDERER = "thread 6 (wanderer): at the SAMPLE record at 0x268, a reader "
MAP = "thread 3 (mapper): the MMAP2 record at 0x268 has "

# Findings of other faults, in the words of each rule, and as near to a listed one as may be.
OTHER_FAULTS = {
    "namespaces.filled": [
        "perf.data: NAMESPACES record at 0x268 for thread 3: the user slot is empty",
    ],
    "modes.switched-files": [
        "1 signal gave 1 file",
        "thread 3 (app), on touch: read alone, perf.data.2 lacks a map of its code at the SAMPLE",
    ],
    "reader.accepts": [
        f"{PERF_REJECTS}failed to process sample",
        f"{PERF_REJECTS}incompatible file format (rerun with -v to learn more)",
        f"{PERF_REJECTS}0x148 [0x50]: failed to process type: 10 [Invalid argument]",
        f"{PERF_REJECTS}0x148 [0x50]: failed to process type: 9 [Cannot allocate memory]",
        f"{PERF_REJECTS}0x88 [0x58]: failed to process type: 80",
        f"{PERF_REJECTS}wrong feature ID: 3: 0x88 [0x58]: failed to process type: 80",
        f"{SAMPLY_REJECTS}LinuxPerf(UnrecognizedMagicValue([80, 69]))",
        f"{SAMPLY_REJECTS}LinuxPerf(IoError(Os {{ code: 13, kind: PermissionDenied }}))",
    ],
    "reader.content": [
        MISREAD + 'SAMPLE 1 has {"ip": 0}, expected {"ip": 4198400}',
        MISREAD + 'SAMPLE 1 has {}, expected {"cpu": 1}',
        MISREAD + 'SAMPLE 1 has {}, expected {"cpu": 1, "data_page_size": 4096}',
        MISREAD + 'SAMPLE 1 has {"weight": 3}, expected {"branch_counters": [33], "weight": 7}',
        MISREAD + 'SAMPLE 2 has {"pid": 1, "tid": 2, "cpu": 0}, expected {"pid": 3, "tid": 1, ',
        MISREAD + 'MMAP2 1 has {"prot": 0}, expected {"prot": 5, "filename": "/bin/sh"}',
        MISREAD + 'MMAP2 2 has {"build_id": "00"}, expected {"build_id": "01"}',
        MISREAD + 'KSYMBOL 1 has {"name": ""}, expected {"name": "bpf_prog"}',
        MISREAD + 'by_event 1 has {"period": 5}, expected {"period": 7}, for {"name": "cpu-clock"}',
        MISREAD + 'a by_place too many, {"filename": "/opt/demo/server", "symbol": ""}',
        MISREAD + 'LOST 1 is missing, {"lost": 3}',
        MISREAD + 'a SAMPLE too many, {"pid": 4100, "tid": 4100, "time": 1}',
        MISREAD + 'counts has {"MMAP2": 2}, expected {"MMAP2": 1}',
        MISREAD + 'features has {"hostname": "other"}, expected {"hostname": "fixture"}',
    ],
    "reader.no-crash": [
        "crashed: killed by signal 8 (Floating point exception)",
        "crashed: killed by signal 9 (Killed)",
        "crashed: exit status 101 after a crash report: attempt to subtract with overflow",
    ],
    "reader.refuses": ["accepted a file that its trait no-pipes excludes: exit status 0"],
    "reader.time-order": ["SAMPLE of time 5000100000 comes after SAMPLE of time 5000200000"],
    "reader.no-hang": ["hung: still printing after 32 MB"],
    "converter.converts": [
        "the converter failed: killed by signal 11 (Segmentation fault)",
        "the converter failed: exit status 255: failed to open perf.data: Permission denied",
        "the converter failed: exit status 255: [ perf data convert: Converted and wrote 0.000 MB "
        "(0 samples) ]",
    ],
    "converter.readable": ["babeltrace2 cannot read the trace: the converter made no folder"],
    "converter.rejects": ["the converter did not end by itself: still running after 60 s"],
    "converter.json-valid": [
        "the document is not valid: the converter made no file",
        'the document is not valid: an object has the key "tid" twice, and readers keep only one',
    ],
    "converter.json-values": [
        'the sample at time 1, from the record at 0xf8, has comm = "a"; expected "b"',
        "the sample at time 1, from the record at 0xf8, has callchain = []; expected [0x401234]",
    ],
    "converter.json-order": ["the sample at time 1 comes after the one at 2"],
    "converter.values": [
        'sock:inet_sock_set_state at time 1 has saddr = "ABCDE"; expected "\\x7fABC"',
        "sock:inet_sock_set_state at time 1 has sport = 1; expected 2",
    ],
    "features.command": [
        'the CMDLINE feature has "/bin/perf record -a"; expected "/bin/perf record -a -g"',
        'the VERSION feature has "6.1.0"; expected "7.3.8"',
    ],
    "synth.once": [
        'thread 1 ("init") has 2 synthesized COMM records, at 0x370 and 0x16d0; expected 1',
        'thread 3 ("server") has 3 synthesized COMM records, at 0x370, 0x400 and 0x16d0',
    ],
    "synth.comm": [
        'thread 4 (broken): the COMM record at 0x4240 has comm "two"; expected "two\\nlines"',
        'thread 4 (slanted): the COMM record at 0x4240 has comm "back"; expected "back\\\\slash"',
        'thread 3 (leader): the COMM record at 0x4240 has comm "Umask:\\t0022"; expected "leader"',
    ],
    "live.complete": [
        "thread 6 (wanderer) has 1 COMM record from the kernel; expected 2, from: rename",
        "thread 3 (parent) has 0 COMM records from the kernel; expected 1, from: rename",
    ],
    "replay.names": [WANDERER + 'has the name "parent", from the COMM record at 0x40'],
    "replay.maps": [WANDERER + 'has the file at 0x1084 "/bin/sh"+0x84, from the MMAP2 record'],
    "replay.namespaces": ["thread 6 (wanderer): at the end, a reader has no namespaces"],
    "synth.fork": ["thread 4 (tgid): the FORK record at 0x4158 has ppid 1; expected 3"],
    "synth.complete": ["thread 6 (last) has no synthesized NAMESPACES record"],
    "scan.siblings-survive": ["thread 4 (first) has no records, since victim died during the scan"],
    "namespaces.match-proc": [
        "thread 4 (tgid): the NAMESPACES record at 0x8 has pid 12; expected 3"
    ],
    "maps.complete": ['thread 3 (leader) has no record of its map at 0x1000, "/bin/sh"'],
    "maps.match-proc": [
        MAP + 'filename ""; expected "//toolong"',
        MAP + 'filename "//toolong"; expected "/files/1/ordinary.so"',
    ],
    "maps.timeout": [
        MAP + "header.misc KERNEL|PROC_MAP_PARSE_TIMEOUT; expected USER|PROC_MAP_PARSE_TIMEOUT"
    ],
    "attr.present": ["the recording has no attribute"],
    "samples.count": ["thread 3 (app) has 29 samples of page-faults:u; expected 30, for 30 events"],
    "samples.read-once": ["the SAMPLE record at 0x268, of an earlier round, one of 877 repeats"],
    "live.once": ["thread 3 (a): the MMAP2 record at 0x268 says what no step has changed"],
    "compressed.stream": ["COMPRESSED record at 0x268 cannot be decompressed, nor any after it"],
    "features.compression": ["the COMPRESSED feature has ratio 1; expected 7 or 8"],
    "maps.build-id": [
        "the MMAP2 record at 0x268 has no build id, though its file has",
    ],
    "build-ids.true": ['the build-id entry of "/bin/sh" has CPU mode 1; expected 2'],
    "bpf.events": ["the BPF program resident, on unloading has no BPF_EVENT record, the kernel's"],
    "bpf.symbols": [
        "function 1 of the BPF program resident, on loading: the KSYMBOL record at 0x8"
    ],
    "bpf.features": ["the BPF_PROG_INFO feature has for resident the id 1; expected 2"],
    "recorder.finishes": [
        "the recorder exited with status 1 and did not answer on its --control pipe"
    ],
    "record.cpumode": ["SAMPLE record at 0x268 has CPU mode 7"],
    "record.aligned": ["COMM record at 0x140 has size 84, which leaves the records after it"],
    "string.padding": [
        'COMM record at 0x140 has stale bytes after "insmod a.ko"',
        'MMAP2 record at 0x140 has stale bytes after "/usr/lib/x86_64-linux-gnu/libc.so"...',
    ],
    "symbols.top": ["top ended with status 7 and showed no table"],
    "symbols.foreign-map": [
        "top uses app's perf map, which is another user's",
        "report ignores app's perf map without a warning",
    ],
}
ONE_WAY_TO_FAIL = {"reader.rejects", "reader.notices-damage"}
"""Their findings are all alike, so only the fixture tells one fault from another."""


@pytest.mark.parametrize(
    "entry", ENTRIES, ids=lambda entry: f"{entry.implementation}-{entry.cases.scenarios[0]}"
)
def test_an_entry_explains_no_other_fault(entry):
    assert entry.message and not entry.explains("something else is wrong")
    for rule in set(entry.rules) - ONE_WAY_TO_FAIL:
        others = OTHER_FAULTS[rule]
        if (rule, *entry.cases.scenarios) == ("converter.converts", "json-pipe"):
            others = others[1:]  # there, that crash is the fault
        if entry.cases.scenarios == ("real-*_s390x-pipe",):
            others = others[1:]  # there, perf says no more than that
        assert list(filter(entry.explains, others)) == []


def test_where_findings_are_all_alike_each_fixture_is_named():
    alike = [entry for entry in ENTRIES if ONE_WAY_TO_FAIL & set(entry.rules)]
    assert alike
    assert [name for e in alike for name in e.cases.scenarios if set(name) & set("*?[")] == []
