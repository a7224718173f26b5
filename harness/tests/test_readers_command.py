"""`perfconform readers`, on adapters that misbehave."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from perfconform.cli import main
from perfconform.common import process
from perfconform.common.process import Ending
from perfconform.readers import generated
from perfconform.readers.fixtures import load_fixtures

DECLARATION = {"format": 1, "name": "mine", "version": "2", "fields": {"counts": ["SAMPLE"]}}
THREE_SAMPLES = """echo '{"kind": "counts", "SAMPLE": 3}'"""
TWO_FIXTURES = ("-k", "records-basic", "-k", "damage-magic")


@pytest.fixture
def readers(tmp_path):
    """Runs the command, and gives its status and the (scenario, rule) of each result by outcome."""

    def run(reader, *arguments):
        status = main(["readers", "--reader", reader, "--out", str(tmp_path / "out"), *arguments])
        outcomes = {}
        for result in json.loads((tmp_path / "out/results.json").read_text())["results"]:
            outcomes.setdefault(result["outcome"], []).append((result["scenario"], result["rule"]))
        return status, outcomes

    return run


@pytest.fixture
def adapter(tmp_path):
    def write(body):
        path = tmp_path / "my adapter"
        describe = f"""[ "$1" = --describe ] && echo '{json.dumps(DECLARATION)}' && exit"""
        path.write_text(f"#!/bin/sh\n{describe}\n{body}\n")
        path.chmod(0o755)
        return str(path)

    return write


def test_a_reader_is_judged_on_what_it_declares(readers, adapter, capsys):
    right = adapter(f'[ "$(head -c 8 "$1")" = PERFILE2 ] && {THREE_SAMPLES}')
    status, outcomes = readers(right, *TWO_FIXTURES)
    assert (status, list(outcomes)) == (0, ["pass"])
    shown = capsys.readouterr().out
    assert "left out: every SAMPLE, MMAP, " in shown
    assert "left out: time order" in shown


@pytest.mark.parametrize("command", ["true", "false", "echo", "sh -c 'kill -SEGV $$'"])
def test_a_command_that_does_not_describe_itself_fails(readers, command):
    assert readers(command, *TWO_FIXTURES) == (1, {"fail": [("describe", "reader.declares")]})


@pytest.mark.parametrize(
    ("body", "failures"),
    [
        ("exit 0", [("records-basic", "reader.content"), ("damage-magic", "reader.rejects")]),
        ("echo hello", [("records-basic", "reader.content"), ("damage-magic", "reader.rejects")]),
        (THREE_SAMPLES, [("damage-magic", "reader.rejects")]),
        ("exit 1", [("records-basic", "reader.accepts")]),
        (
            "kill -SEGV $$",
            [("records-basic", "reader.no-crash"), ("damage-magic", "reader.no-crash")],
        ),
    ],
)
def test_each_fault_fails_under_its_own_rule(readers, adapter, body, failures):
    status, outcomes = readers(adapter(body), *TWO_FIXTURES)
    assert (status, outcomes["fail"]) == (1, failures)


def test_a_reader_that_always_hangs_is_soon_given_up(readers, adapter):
    status, outcomes = readers(adapter("sleep 600"), "--timeout", "2", "-k", "framing-")
    assert status == 1
    assert [rule for _, rule in outcomes["fail"]] == ["reader.no-hang"] * 4
    assert len(outcomes["skip"]) == sum(f.group == "framing" for f in load_fixtures()) - 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_run_and_the_reader(adapter, tmp_path, number):
    started, scratch = tmp_path / "started", tmp_path / "scratch"
    os.mkfifo(started)
    scratch.mkdir()
    reader = adapter(f"echo $$ >{shlex.quote(str(started))}; exec sleep 60")
    command = [Path(sys.executable).with_name("perfconform"), "readers", "--reader", reader]
    with subprocess.Popen(
        [*command, "-k", "damage-magic", "--timeout", "600", "--out", tmp_path / "out"],
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as harness:
        pids = started.read_text().split()  # the fixture and its undamaged twin are read at once
        harness.send_signal(number)
        try:
            assert harness.wait(30) == 130
        finally:
            harness.kill()
    assert pids and not any(Path(f"/proc/{pid}").exists() for pid in pids)
    assert not list(scratch.iterdir())


def test_two_readers_of_one_name_and_version_are_told_apart(readers, adapter, tmp_path):
    right = adapter(THREE_SAMPLES)
    wrong = tmp_path / "wrong"
    wrong.write_text(Path(right).read_text().replace(": 3", ": 4"))
    readers(right, "--reader", shlex.join(["sh", str(wrong)]), "-k", "records-basic")
    results = json.loads((tmp_path / "out/results.json").read_text())["results"]
    contents = {r["version"]: r["outcome"] for r in results if r["rule"] == "reader.content"}
    assert contents == {"2": "pass", "2 #2": "fail"}


def test_an_adapter_in_the_current_folder_needs_no_slash(readers, adapter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert readers(Path(adapter(THREE_SAMPLES)).name, "-k", "records-basic")[0] == 0


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [
        ("#!/bin/sh\n", 0o644, "is not executable"),
        ("#!/no/such/shell\n", 0o755, "check its #! line"),
        ("echo\n", 0o755, "check its #! line"),
    ],
)
def test_an_adapter_that_cannot_start_is_explained(tmp_path, capsys, text, mode, cause):
    path = tmp_path / "adapter"
    path.write_text(text)
    path.chmod(mode)
    assert main(["readers", "--reader", str(path), "--out", str(tmp_path), *TWO_FIXTURES]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("command", ["reader", "converter"])
def test_a_perf_that_only_asks_for_a_package_is_undecided(adapter, tmp_path, monkeypatch, command):
    os.rename(adapter("echo perf not found for this kernel >&2; exit 2"), tmp_path / "perf")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert main([f"{command}s", f"--{command}", "perf", "--out", str(tmp_path)]) == 3


def test_a_reader_cannot_harm_the_shipped_fixtures(readers, adapter):
    fixture = next(fixture for fixture in load_fixtures() if fixture.name == "records-basic")
    before = fixture.path.read_bytes()
    readers(adapter('echo >"$1"'), "-k", fixture.name)
    assert fixture.path.read_bytes() == before


def test_known_failures_are_strict(readers, adapter, tmp_path):
    known = tmp_path / "known.yaml"
    known.write_text(
        "format: 1\nknown_failures:\n"
        "- {implementation: mine, scenario: damage-*, rule: reader.rejects, reason: It trusts.}\n"
    )
    arguments = *TWO_FIXTURES, "--known-failures", str(known)
    status, outcomes = readers(adapter(THREE_SAMPLES), *arguments)
    assert (status, outcomes["known-failure"]) == (0, [("damage-magic", "reader.rejects")])
    status, outcomes = readers(adapter(f'grep -q PERFILE2 "$1" && {THREE_SAMPLES}'), *arguments)
    assert (status, outcomes["unexpected-pass"]) == (1, [("damage-magic", "reader.rejects")])


@pytest.mark.parametrize(
    "arguments",
    [
        ["--reader", "no-such-reader"],
        ["--reader", "'unclosed"],
        ["--reader", ""],
        ["--reader", "perf-2.6"],
        ["--reader", "refperf", "-k", "no-such-fixture"],
        ["--export", "/dev/null/fixtures"],
    ],
)
def test_wrong_usage_is_one_line_and_status_2(arguments, capsys, tmp_path):
    assert main(["readers", "--out", str(tmp_path), *arguments]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_export_writes_every_fixture_with_its_expected_json(tmp_path, monkeypatch):
    monkeypatch.setattr(generated, "NAMES", ("profile-threads", "size-ids"))
    for _ in range(2):
        assert main(["readers", "--export", str(tmp_path / "vendored")]) == 0
    assert json.loads((tmp_path / "vendored/size-ids.json").read_bytes())["lines"]
    assert (tmp_path / "vendored/profile-threads.root/opt/demo/server").is_file()
    for fixture in load_fixtures():
        expected = json.loads((tmp_path / "vendored" / f"{fixture.name}.json").read_bytes())
        assert (expected["format"], expected["valid"]) == (1, fixture.valid)
        assert (tmp_path / "vendored" / f"{fixture.name}.data").exists()
    assert (tmp_path / "vendored/records-basic.data").read_bytes().startswith(b"PERFILE2")
    assert (tmp_path / "vendored/framing-directory.data/data.1").is_file()


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ("echo bad magic >&2; exit 1", Ending.REJECTED),
        ("exit 255", Ending.REJECTED),
        ("kill -ABRT $$", Ending.CRASHED),
        ("sh -c 'kill -SEGV $$'; exit $?", Ending.CRASHED),
        (f"{shlex.quote(sys.executable)} -c '1 / 0'", Ending.CRASHED),
        ("""echo "thread 'main' panicked at src/main.rs:2:5:" >&2; exit 101""", Ending.CRASHED),
        (r"printf 'panic: index\n\ngoroutine 1 [running]:\n' >&2; exit 2", Ending.CRASHED),
        ("yes", Ending.HUNG),
        ("sleep 600 & exit 0", Ending.ACCEPTED),
    ],
)
def test_how_a_reader_ended(script, ending):
    assert process.run(["sh", "-c", script], 60).ending is ending


def test_a_reader_that_closes_its_output_can_still_hang():
    assert process.run(["sh", "-c", "exec >&- 2>&-; sleep 600"], 0.3).ending is Ending.HUNG


@pytest.mark.parametrize("words", [b"panic: x\n", b"thread '", b"'", b"ERROR: x"])
def test_a_flood_of_what_may_start_a_crash_report_is_searched_once(words):
    """A search that started again at each would take days."""
    flood = b"thread '" + words * 1_000_000
    assert process.is_refusal(1, flood)
    assert not process.is_refusal(2, flood + b"\npanic: x\n\ngoroutine 1 [running]:\n")
