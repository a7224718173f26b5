"""The one file in which the agent hands in a case."""

import os
from dataclasses import replace

import pytest

from perfconform.agent import answer, kernel, procfs
from perfconform.agent.answer import Answer, unpack
from perfconform.common.stored import read_json
from perfconform.evidence.bundle import FORMAT, names_in
from perfconform.evidence.schema import Evidence

EVIDENCE = Evidence(kernel.machine())


@pytest.fixture
def gathered(tmp_path, monkeypatch):
    monkeypatch.setattr(answer, "_PART_SIZE", 10)
    (tmp_path / "long").write_bytes(b"evidence.json 2\n{}" * 3)
    (tmp_path / "empty").touch()
    paths = {"perf.data/data.0": "long", "perf-2.data": "empty", "perf-3.data": "moved"}
    own = Answer({"recorder.log": b""}, {name: f"{tmp_path}/{p}" for name, p in paths.items()})
    own.snapshots.take("before", [os.getpid()], False)
    return own


def handed_in(gathered, evidence, tmp_path):
    gathered.write(f"{tmp_path}/answer", evidence)
    unpack(tmp_path / "answer", tmp_path / "bundle")
    return read_json(tmp_path / "bundle/evidence.json", Evidence, FORMAT)


def test_the_host_gets_what_the_agent_gathered(gathered, tmp_path):
    pid, evidence = os.getpid(), handed_in(gathered, EVIDENCE, tmp_path)
    assert replace(evidence, before=EVIDENCE.before) == EVIDENCE
    assert procfs.task(pid, pid) in evidence.before.tasks
    assert [space.maps for space in evidence.before.spaces] == [tuple(procfs.maps(pid, False))]
    names = ["evidence.json", "perf-2.data", "perf.data/data.0", "recorder.log"]
    assert names_in(tmp_path / "bundle") == names
    assert (tmp_path / "bundle/perf.data/data.0").read_bytes() == (tmp_path / "long").read_bytes()


def test_a_case_that_failed_hands_in_its_log_and_no_snapshot(gathered, tmp_path):
    failed = replace(EVIDENCE, error="stage is gone")
    assert handed_in(gathered, failed, tmp_path) == failed
    assert (tmp_path / "bundle/recorder.log").exists()


def test_a_recording_that_cannot_be_read_is_an_error_of_its_case(gathered, tmp_path):
    gathered.recordings["perf-4.data"] = str(tmp_path)
    error = handed_in(gathered, EVIDENCE, tmp_path).error
    assert error == "cannot read perf-4.data: Is a directory"


def test_an_answer_that_is_cut_anywhere_is_refused(gathered, tmp_path):
    gathered.write(f"{tmp_path}/answer", EVIDENCE)
    whole = (tmp_path / "answer").read_bytes()
    for size in (*range(300), len(whole) - 1):
        (tmp_path / "answer").write_bytes(whole[:size])
        with pytest.raises(ValueError):
            unpack(tmp_path / "answer", tmp_path / str(size))


@pytest.mark.parametrize(
    "content",
    [
        b"../outside 1\nx",
        b"\xff 1\nx",
        b"perf.data 1\nxperf.data/data 1\nx",
        b"perf.data/data 1\nxperf.data 1\nx",
        b"recorder.log 99999999999999999999999\nx",
        b"evidence.json 2\n[]",
        b'evidence.json 99\n[{},{"taken":{},"tasks":[],"maps":[[["x"]]]}]',
    ],
)
def test_what_is_no_answer_is_refused(tmp_path, content):
    (tmp_path / "answer").write_bytes(content)
    with pytest.raises(ValueError):
        unpack(tmp_path / "answer", tmp_path / "bundle")
    assert not (tmp_path / "outside").exists()
