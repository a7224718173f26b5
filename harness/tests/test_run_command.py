"""`perfconform run` and `judge`, as a user runs them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from perfconform.agent import crowding, waiting
from perfconform.evidence import bundle

pytestmark = [pytest.mark.root, pytest.mark.slow]

BIN = Path(sys.executable).parent


def start(folder, *arguments, **environment):
    (folder / "tmp").mkdir(exist_ok=True)
    return subprocess.Popen(
        [BIN / "perfconform", *arguments],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "tmp"), "MARK": str(folder)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process, folder):
    """Its status and output, once it is certain to have left nothing behind."""
    output = process.communicate(timeout=400)[0]
    assert "Traceback" not in output
    assert waiting.until(lambda: not marked_processes(folder), 20)
    assert list((folder / "tmp").iterdir()) == []
    assert str(folder) not in Path("/proc/mounts").read_text()
    return process.returncode, output


def perfconform(folder, *arguments, **environment):
    return finish(start(folder, *arguments, **environment), folder)


def marked_processes(folder):
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"MARK={folder}\0".encode() in environment.read_bytes():
                found.append(int(environment.parent.name))
        except OSError:
            continue
    return found


def results(folder, out="perfconform-out"):
    return json.loads((folder / out / "results.json").read_text())["results"]


def outcomes(folder):
    return {result["outcome"] for result in results(folder)}


def script(path, body):
    path.write_text(f'#!/bin/sh\n[ "$1" = record ] || exit 2\n{body}\n')
    path.chmod(0o755)
    return str(path)


@pytest.fixture(scope="module")
def census(tmp_path_factory):
    folder = tmp_path_factory.mktemp("census")
    (folder / "conftest.py").write_text("raise SystemExit('the conftest.py of the user')")
    (folder / "pytest.ini").write_text("[pytest]\naddopts = --no-such-flag\n")
    status, output = perfconform(
        folder, "run", "-k", "census-workload", PYTEST_ADDOPTS="--nor-this"
    )
    assert status == 0, output
    return folder, output


def test_the_census_explains_perfs_duplicate(census):
    folder, output = census
    (known,) = (result for result in results(folder) if result["outcome"] != "pass")
    assert (known["implementation"], known["rule"]) == ("perf", "synth.once")
    assert (known["outcome"], known["kernel"]) == ("known-failure", os.uname().release)
    for line in (
        "8 lines of ps axH",
        "-1 ps itself",
        "(workload) again: at 0x",
        "= 9 synth",
        "= 8",
    ):
        assert line in output
    assert "forks the workload before it scans" in output
    assert "\x1b" not in output


def test_local_bundles_are_marked_as_host_data(census):
    manifests = map(bundle.read_manifest, (census[0] / "perfconform-out/bundles").iterdir())
    assert [manifest.host_data for manifest in manifests] == [True, True]


def test_judge_reaches_the_same_verdicts(census):
    folder, _ = census
    assert perfconform(folder, "judge", "perfconform-out/bundles", "--out", "again")[0] == 0

    def verdicts(out):
        kept = ("implementation", "rule", "outcome", "examined", "findings")
        return sorted(json.dumps([result[key] for key in kept]) for result in results(folder, out))

    assert verdicts("again") == verdicts("perfconform-out")


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


def reseal(path, change):
    """Alter the evidence, and make the checksums fit."""
    original = bundle.open_bundle(path)
    evidence = json.loads((path / "evidence.json").read_text())
    change(evidence)
    (path / "evidence.json").write_text(json.dumps(evidence))
    (path / bundle.CHECKSUMS).unlink()
    bundle.seal(path, original.manifest, original.scenario)


def link_outside(path):
    (path / "perf.data").rename(path.parent / "outside")
    (path / "perf.data").symlink_to("../outside")


@pytest.fixture
def copied(census, tmp_path):
    source = census[0] / "perfconform-out/bundles/local--refperf--census-workload"
    return shutil.copytree(source, tmp_path / "bundle")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda b: rewrite(b / "perf.data", lambda d: d[:-9]), "perf.data does not match"),
        (lambda b: (b / "perf.data").unlink(), "perf.data is missing"),
        (lambda b: rewrite(b / "bundle.json", lambda d: d[:30]), "bundle.json is not JSON"),
        (lambda b: rewrite(b / "bundle.json", lambda d: d.replace(b"local", b"x")), "not match"),
        (lambda b: rewrite(b / "bundle.json", lambda d: d.replace(b": 1,", b": 2,")), "format 2"),
        (lambda b: (b / "bundle.json").unlink(), "is not a bundle"),
        (lambda b: (b / "SHA256SUMS").unlink(), "SHA256SUMS is missing"),
        (lambda b: rewrite(b / "SHA256SUMS", lambda d: d[: d.index(b"\n")]), "does not list"),
        (lambda b: rewrite(b / "SHA256SUMS", lambda d: d.replace(b"  p", b"  ../p")), "line 3"),
        (link_outside, "not a plain file"),
        (lambda b: reseal(b, lambda e: e["acts"][0].update(task=3)), "does not fit its format"),
    ],
)
def test_a_cut_or_altered_bundle_is_refused(damage, message, copied, tmp_path):
    damage(copied)
    status, output = perfconform(tmp_path, "judge", "bundle")
    assert status == 2
    assert message in output


def test_evidence_that_contradicts_its_scenario_is_an_error(copied, tmp_path):
    def stay_home(evidence):
        server = next(act for act in evidence["acts"] if act["role"] == "server")
        server["task"]["namespaces"] = evidence["acts"][0]["task"]["namespaces"]

    reseal(copied, stay_home)
    status, output = perfconform(tmp_path, "judge", "bundle")
    assert (status, outcomes(tmp_path)) == (3, {"error"})
    assert "server in the net namespace that it has left" in output


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("sleep 1000 & sleep 1000", "the recorder hung: it did not"),
        ("kill -SEGV $$", "the recorder crashed with SIGSEGV"),
        ("echo no such flag; exit 129", "exited with status 129"),
        ("exit 0", "exited with status 0 and did not"),
    ],
)
def test_a_fault_of_the_recorder_exits_1(body, message, tmp_path):
    recorder = script(tmp_path / "broken", body)
    status, output = perfconform(
        tmp_path, "run", "-k", "census", "--recorder", recorder, "--timeout=3"
    )
    assert status == 1
    assert message in output
    assert not outcomes(tmp_path) & {"pass", "skip"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing(number, tmp_path):
    recorder = script(tmp_path / "slow", f"touch {tmp_path}/started; sleep 1000")
    process = start(tmp_path, "run", "--recorder", recorder)
    assert waiting.until((tmp_path / "started").exists, 120)
    os.killpg(process.pid, number)
    status, output = finish(process, tmp_path)
    assert (status, "interrupted" in output) == (130, True)
    assert list((tmp_path / "perfconform-out/bundles").iterdir()) == []


def test_a_judged_part_of_an_interrupted_run_says_so(tmp_path):
    body = f'case "$*" in *" -p "*) touch {tmp_path}/started; sleep 1000;; esac'
    body += f'\n{BIN}/refperf "$@"'
    run = "run", "--recorder", script(tmp_path / "slow", body), "-k", "census-flag-absent"
    process = start(tmp_path, *run, "-k", "config-absent")
    assert waiting.until((tmp_path / "started").exists, 120)
    os.killpg(process.pid, signal.SIGINT)
    assert finish(process, tmp_path)[0] == 130
    assert perfconform(tmp_path, *run)[0] == 0
    for folder, is_part in (("bundles.old", True), ("bundles", False)):
        output = perfconform(tmp_path, "judge", f"perfconform-out/{folder}", "--out", "again")[1]
        for text in (output, (tmp_path / "again/summary.md").read_text()):
            assert ("part of a run that did not finish" in text) == is_part


def test_a_wrapper_may_leave_files_and_give_up_on_any_status_but_0(tmp_path):
    body = f'{BIN}/refperf "$@" || exit 9\ntouch "out/perf.data~" "out/.a b"'
    recorder = script(tmp_path / "untidy", body)
    for scenario in ("census-no-workload", "config-absent"):
        assert perfconform(tmp_path, "run", "-k", scenario, "--recorder", recorder)[0] == 0
    kept = [str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/bundles*/*")]
    assert sorted(kept) == [
        "perfconform-out/bundles.old/local--untidy--census-no-workload",
        "perfconform-out/bundles/local--untidy--config-absent",
    ]


def test_a_recorder_runs_nowhere_but_on_its_target(tmp_path):
    (tmp_path / "eager").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    (tmp_path / "eager").chmod(0o755)
    assert perfconform(tmp_path, "run", "-k", "kernel-modules", "--recorder", "./eager")[0] == 3
    assert not (tmp_path / "ran").exists()


def test_a_large_crowd_waits_for_that_of_another_run():
    order = []

    def second_run():
        with crowding.turn_for(10_000, 300):
            order.append("second")

    with crowding.turn_for(10_000, 300):
        second = threading.Thread(target=second_run)
        second.start()
        second.join(0.2)
        order.append("first")
    second.join()
    assert order == ["first", "second"]


def test_unasked_losses_are_inconclusive(tmp_path):
    (tmp_path / "flood.yaml").write_text(
        "format: 1\nrecord: -p stage -e dummy -m 1\nduring:\n"
        "  - {pin: stage, cpu: 0}\n  - {rename: stage, to: flood, times: 100000}\n"
        "  - {spin: stage, milliseconds: 500}\n  - {rename: stage, to: calm}\n"
    )
    pinned = script(tmp_path / "pinned", f'exec chrt -i 0 taskset 1 {BIN}/refperf "$@"')
    status, output = perfconform(tmp_path, "run", "--scenario", "flood.yaml", "--recorder", pinned)
    assert (status, "which the scenario did not ask for" in output) == (3, True)
    assert [r["rule"] for r in results(tmp_path) if r["outcome"] != "pass"] == ["live.complete"]


def test_a_race_that_was_not_forced_is_inconclusive(tmp_path):
    (tmp_path / "race.yaml").write_text(
        "format: 1\nrules: scan.siblings-survive\nbefore:\n"
        "  - {process: a}\n  - {thread: b, in: a}\n  - {process: unread}\n"
        "record: -p a\nmid-scan: {hold: unread, steps: {exit: b}}\n"
    )
    status, _ = perfconform(tmp_path, "run", "--scenario", "race.yaml", "--recorder", "refperf")
    undecided = [r["rule"] for r in results(tmp_path) if r["outcome"] != "pass"]
    assert (status, undecided) == (3, ["scan.siblings-survive"])


def test_a_profile_joins_and_skips_only_what_it_does_not_declare(tmp_path):
    translate = """shift; for w do shift; [ "$w" = everything ] && w=-a; set -- "$@" "$w"; done"""
    script(tmp_path / "tool", f'{translate}\nexec {BIN}/refperf record "$@"')
    (tmp_path / "tool.yaml").write_text(
        "format: 1\nversion: 2.0\ncommand: ./tool record {options} -o {output} {workload}\n"
        "features: {system-wide: everything, namespaces: true, workload: --, pid: no}\n"
    )
    assert perfconform(tmp_path, "run", "-k", "census", "--recorder", "tool.yaml")[0] == 0
    by_scenario = {r["scenario"]: r for r in results(tmp_path)}
    assert by_scenario["census-process"]["reason"] == "tool does not support: pid"
    passed = {name for name, result in by_scenario.items() if result["outcome"] == "pass"}
    assert passed == {"census-workload", "census-flag-absent", "census-command-alone"}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-k", "no-such-scenario"], 3, "nothing ran"),
        (["-k", "kernel-modules"], 3, "nothing ran"),
        (["-k", "census and"], 2, "-k"),
        (["--recorder", "./missing"], 2, "there is no recorder"),
        (["--kernel", "4.2"], 2, "nor a series of the catalog"),
        (["-n", "0"], 2, "positive"),
    ],
)
def test_wrong_usage_and_empty_runs(arguments, status, message, tmp_path):
    actual, output = perfconform(tmp_path, "run", *arguments)
    assert (actual, message in output) == (status, True), output


def test_a_failed_download_exits_3(tmp_path):
    mirror = ["--mirror", (tmp_path / "no-mirror").as_uri()]
    cache = tmp_path / "cache"
    status, output = perfconform(
        tmp_path, "run", "--kernel", "6.12", *mirror, PERFCONFORM_CACHE=str(cache)
    )
    assert (status, "no-mirror" in output) == (3, True)
    assert [path for path in cache.rglob("*") if path.is_file() and path.stat().st_size] == []


@pytest.mark.vm
def test_a_panic_is_the_fault_of_the_harness_and_keeps_the_console_log(tmp_path):
    boot_id = Path("/proc/sys/kernel/random/boot_id")
    in_the_guest = f'[ "$(cat {boot_id})" != {boot_id.read_text().strip()} ]'
    recorder = script(tmp_path / "deadly", f"{in_the_guest} && echo c >/proc/sysrq-trigger")
    status, output = perfconform(
        tmp_path, "run", "--kernel", "6.12", "-k", "census", "--recorder", recorder
    )
    assert (status, outcomes(tmp_path)) == (3, {"error"})
    assert "panicked" in output
    assert "Kernel panic" in (tmp_path / "perfconform-out/logs/6.12.log").read_text()
