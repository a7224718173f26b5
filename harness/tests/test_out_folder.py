"""What each command with `--out` leaves there when it fails, is interrupted, or is not alone."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest
import recorded_runs

from perfconform.cli import main
from perfconform.cli.shared import out_folder
from perfconform.common import process, scratch
from perfconform.evidence import bundle

PERFCONFORM = Path(sys.executable).with_name("perfconform")
REPORTS = {"results.json", "junit.xml", "summary.md", "report.html"}
DECLARATION = {"format": 1, "name": "mine", "version": "2", "fields": {"counts": ["SAMPLE"]}}
THREE_SAMPLES = """echo '{"kind": "counts", "SAMPLE": 3}'"""
READ = ["readers", "--reader=./tool", "-k", "records-basic"]
CONVERT = ["converters", "--converter=./tool", "--format=ctf", "-k", "same-name"]
RUN = ["run", "--kernel=local", "--recorder=refperf", "-k", "census-flag-absent"]
BUNDLE = "refperf--maps-backed"


@pytest.fixture(autouse=True)
def out(tmp_path, monkeypatch):
    """The default one, with a temporary folder of the test's own beside it."""
    monkeypatch.chdir(tmp_path)
    Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return Path("perfconform-out")


def tool(body):
    """It serves as an adapter, and as a converter."""
    Path("tool").write_text(
        "#!/bin/sh\n"
        f"[ $1 = --describe ] && echo '{json.dumps(DECLARATION)}' && exit\n"
        f"[ $1 = --version ] && exit\n{body}\n"
    )
    Path("tool").chmod(0o755)


def status_of(arguments):
    try:
        return main(arguments)
    except SystemExit as refusal:
        return refusal.code


def reports_in(out):
    return {name for name in REPORTS if (out / name).exists()}


@pytest.fixture
def verdict(out):
    tool(THREE_SAMPLES)
    assert main(READ) == 0
    assert reports_in(out) == REPORTS
    return (out / "summary.md").read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        "run --kernel local --scenario mistyped.yaml",
        "run --no-such-flag",
        "run --timeout 99999999999999999999",
        "explore --recorder ./missing --kernel local",
        "judge no-such-bundle",
        "readers --reader refperf -k no-such-fixture",
        "readers --reader refperf --timeout 1e300",
        "readers --reader refperf --known-failures missing.yaml",
        "converters --converter ./missing",
    ],
)
def test_a_refused_run_sets_the_earlier_verdict_aside(out, verdict, arguments):
    assert status_of(arguments.split()) == 2
    assert not reports_in(out)
    assert (out / "summary.md.old").read_text() == verdict


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (ImportError, 3)])
def test_a_run_that_ends_while_it_is_loading_does_so_too(out, verdict, error, status, monkeypatch):
    monkeypatch.setattr("perfconform.cli._parser", Mock(side_effect=error))
    assert main(READ) == status
    assert not reports_in(out)


def test_what_is_no_run_leaves_the_verdict(out, verdict):
    assert status_of(["run", "--help"]) == 0
    assert main(["readers", "--export=vendored", "-k", "records-basic"]) == 0
    assert reports_in(out) == REPORTS


def test_a_refused_run_leaves_no_new_folder(out):
    assert main(["judge", "no-such-bundle"]) == 2
    assert not out.exists()


def test_a_bug_in_one_report_leaves_none_and_exits_3(out, verdict, monkeypatch, capsys):
    monkeypatch.setattr("perfconform.results.reports.page.render", lambda *_, **__: 1 / 0)
    assert main(READ) == 3
    assert not reports_in(out)
    assert "this is a bug in perfconform" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [RUN, ["judge", "."], READ, CONVERT, ["run", "--typo"]])
def test_a_second_run_is_refused_and_touches_nothing(out, arguments, capsys):
    with out_folder.held(out):
        (out / "summary.md").write_text("of the first run")
        assert status_of(arguments) == 2
        assert os.listdir(out) == ["summary.md"]
    assert "--typo" in arguments or f"{out} is in use by another run" in capsys.readouterr().err


def partial_results(out):
    for name in ("summary.md", "report.html"):
        assert "partial: " in (out / name).read_text()
    assert ElementTree.parse(out / "junit.xml").find(".//error[@type='partial']") is not None
    document = json.loads((out / "results.json").read_text())
    assert document["partial"] and all(each["unfinished_run"] for each in document["results"])
    return document["results"]


def interrupt_the_second_call(monkeypatch, module, name):
    real, calls = getattr(__import__(module, fromlist=[name]), name), []

    def once(*arguments):
        calls.append(arguments)
        if len(calls) > 1:
            signal.raise_signal(signal.SIGTERM)
        return real(*arguments)

    monkeypatch.setattr(f"{module}.{name}", once)


def test_an_interrupted_reader_keeps_what_was_judged(out, monkeypatch):
    tool(THREE_SAMPLES)
    interrupt_the_second_call(monkeypatch, "perfconform.readers.judge", "judge_trial")
    assert main([*READ, "-k", "damage-magic", "--write-known-failures=known.yaml"]) == 130
    assert {each["scenario"] for each in partial_results(out)} == {"describe", "records-basic"}
    assert "conforms" not in (out / "summary.md").read_text()
    assert not Path("known.yaml").exists()


def test_an_interrupted_converter_keeps_what_was_judged(out, monkeypatch):
    tool("exit 1")
    attempt_each = process.attempt_each

    def interrupted(*arguments):
        interrupt_the_second_call(monkeypatch, "perfconform.common.process", "_result")
        return attempt_each(*arguments)

    monkeypatch.setattr(process, "attempt_each", interrupted)
    assert main([*CONVERT, "-k", "overwrite"]) == 130
    assert len({each["scenario"] for each in partial_results(out)}) == 1


def test_an_interrupted_judge_keeps_what_was_judged(out, tmp_path, monkeypatch):
    shutil.copytree(recorded_runs.unpack(BUNDLE, tmp_path).path, "second")
    interrupt_the_second_call(monkeypatch, "perfconform.cli.judge", "judge")
    assert main(["judge", BUNDLE, "second"]) == 130
    assert {each["bundle"] for each in partial_results(out)} == {f"../{BUNDLE}"}


def test_a_run_that_is_interrupted_before_its_first_result_says_so(out, monkeypatch):
    monkeypatch.setattr("perfconform.cli.run.get_ready", lambda *_: signal.raise_signal(2))
    assert main(RUN) == 130
    assert partial_results(out) == []


def contents_in(folder):
    return [path.read_bytes() for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize(("command", "evidence"), [(READ, "failures/*"), (CONVERT, "traces/*/*")])
def test_a_users_files_outlive_any_number_of_runs(out, command, evidence):
    tool('[ $1 = data ] && mkdir "$4" && echo output >"$4/metadata"; exit 1')
    assert main(command) == 1
    first = next(path for path in out.glob(f"{evidence}/*"))
    mine = [first, *(folder / "notes" for folder in out.glob(evidence))]
    mine += [out / "junit.xml", out / "summary.md.old"]
    for path in mine:
        path.write_text("mine")
    counts = []
    for _ in range(3):
        assert main(command) == 1
        counts.append(len(contents_in(out)))
    assert contents_in(out).count(b"mine") == len(mine)
    assert counts[1] == counts[2]


@pytest.mark.parametrize(("command", "folder"), [(READ, "failures"), (CONVERT, "traces")])
def test_a_users_file_in_the_place_of_a_folder_is_kept(out, command, folder):
    tool("exit 1")
    out.mkdir()
    (out / folder).write_text("mine")
    assert main(command) == 1
    assert (out / f"{folder}.kept").read_text() == "mine"


@pytest.mark.root
def test_a_users_files_in_the_place_of_a_runs_folders_are_kept(out):
    out.mkdir()
    for name in "bundles", "bundles.old", "logs":
        (out / name).write_text("mine")
    assert (main(RUN), main(RUN)) == (0, 0)
    assert [path.read_text() for path in out.glob("*.kept")] == ["mine"] * 3


@pytest.mark.parametrize(
    ("keys", "value", "cause"),
    [
        (("machine", "cpus_present"), 1 << 17, "131072 CPUs"),
        (("sessions", 0, "stopped_by"), 999, "the unknown signal 999"),
        (("acts", -1, "performer"), "nobody", 'the unknown performer "nobody"'),
        (("programs", 0, "loaded"), 999, "no step that loads or unloads the BPF program"),
        (("programs", 0, "tag"), "zz", "other than hex digits"),
    ],
)
def test_impossible_evidence_is_refused_though_its_checksum_fits(keys, value, cause, capsys):
    own = recorded_runs.unpack("refperf--events-bpf", Path())
    evidence = json.loads((own.path / "evidence.json").read_text())
    reduce(getitem, keys[:-1], evidence)[keys[-1]] = value
    (own.path / "evidence.json").write_text(json.dumps(evidence))
    (own.path / bundle.CHECKSUMS).unlink()
    bundle.seal(own.path, own.manifest, own.scenario)
    assert main(["judge", str(own.path)]) == 2
    assert f"its evidence.json has {cause}" in capsys.readouterr().err


@pytest.mark.parametrize("finishes", [True, False])
def test_a_bundle_is_judged_as_partial_until_its_run_has_finished(out, finishes):
    def is_partial():
        assert main(["judge", f"bundles/{BUNDLE}"]) == 0
        return "partial" in json.loads((out / "results.json").read_text())

    with suppress(KeyboardInterrupt), bundle.filling(Path("bundles")):
        recorded_runs.unpack(BUNDLE, Path("bundles"))
        assert is_partial()
        if not finishes:
            raise KeyboardInterrupt
    assert is_partial() != finishes


def test_of_old_bundles_only_what_was_sealed_is_removed(out, tmp_path):
    source = recorded_runs.unpack(BUNDLE, tmp_path)
    name, old = f"{source.manifest.target}--{BUNDLE}", out / "bundles.old"
    for copy in (out / "bundles" / name, old / name, old / "my-copy"):
        shutil.copytree(source.path, copy)
    bundle.partial_path(out / "bundles" / name).mkdir()
    for path in (old / "notes", old / name / "notes", old / name / "scenario.yaml"):
        path.write_text("mine")
    bundle.set_aside(out / "bundles")
    assert sorted(os.listdir(old / f"{name}.kept")) == ["notes", "scenario.yaml"]
    assert contents_in(old).count(b"mine") == 3
    assert [bundle.open_bundle(old / each).files for each in (name, "my-copy")] == [
        source.files
    ] * 2
    assert not os.listdir(out / "bundles")


def test_no_adapter_outlives_sigkill_and_the_next_run_tidies_up(out):
    os.mkfifo("alive")
    # More than a pipe holds, so the harness has begun to read before the adapter speaks up.
    tool("head -c 200000 /dev/zero; exec >alive; sleep 600 & echo started; wait")
    with subprocess.Popen([PERFCONFORM, *READ, "--timeout=600"]) as harness, open("alive") as alive:
        assert alive.readline() == "started\n"
        harness.kill()
        assert select.select([alive], [], [], 120)[0] and not alive.read()
    assert os.listdir("tmp")
    Path("tmp/perfconform-of_users").mkdir(0o700)
    tool(THREE_SAMPLES)
    with scratch.folder() as in_use:
        assert main(READ) == 0
        assert set(os.listdir("tmp")) == {"perfconform-of_users", in_use.name}


FILL = 'cat /dev/zero >"$(dirname "$%d")/big"'


@pytest.mark.root
@pytest.mark.parametrize(
    ("command", "small", "size", "body"),
    [
        (READ, "perfconform-out", "16k", THREE_SAMPLES),
        (READ, "tmp", "1m", FILL % 1),
        (CONVERT, "perfconform-out", "1m", f'{FILL % 4}; rm "${{4%/*}}/big"; exit 1'),
        (RUN, "perfconform-out", "24k", ""),
        (RUN, "tmp", "80k", ""),
    ],
)
def test_a_full_disk_is_named_and_is_nobodys_fault(out, command, small, size, body):
    tool(body)
    out.mkdir()
    script = f'mount -t tmpfs -o size={size} small {small} && "$@"; s=$?; ls {out}; exit $s'
    private = ["unshare", "--mount", "--propagation=private", "sh", "-c", script, "sh"]
    done = subprocess.run([*private, PERFCONFORM, *command], capture_output=True, text=True)
    said = done.stdout + done.stderr
    place = f"the temporary folder {Path(small).absolute()} ($TMPDIR" if small == "tmp" else small
    assert (done.returncode, f"no room in {place}" in said) == (3, True), said
    assert "Traceback" not in said and "bug" not in said
    assert REPORTS & set(done.stdout.splitlines()) in (set(), REPORTS)


@pytest.mark.parametrize(
    ("redirection", "status", "message"),
    [
        (">&-", 2, "standard output is closed"),
        (">/dev/full", 3, "cannot write to standard output: No space left"),
        ("", 141, ""),
    ],
)
def test_an_output_that_takes_nothing_gives_no_verdict(tmp_path, redirection, status, message):
    recorded_runs.unpack(BUNDLE, tmp_path)
    reader, writer = os.pipe()
    os.close(reader)
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", PERFCONFORM, "judge", BUNDLE]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, len(done.stderr.splitlines())) == (status, bool(message))
    assert message in done.stderr
