"""What the agent hands in for a job. It is one file, since each costs a guest many calls to 9p.

The file is a series of parts: a line with a name and a size, and then that many bytes. Parts of the
same name add up to one file of the bundle. The last part is the evidence.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from perfconform.agent import allowance, snapshots
from perfconform.agent.job import Job
from perfconform.agent.snapshots import Snapshots
from perfconform.evidence.names import ANY, EVIDENCE, errors_name, log_name, output_name, parts_of
from perfconform.evidence.schema import Evidence

_PART_SIZE = 1 << 19
_NAME = re.compile(ANY)
_HEAD = re.compile(rf"({ANY}) (\d+)\n")
_LONGEST_HEAD = 1024


@dataclass
class Answer:
    """What a case has gathered beside its evidence. It is handed in even after an error."""

    logs: dict[str, bytes] = field(default_factory=dict)
    recordings: dict[str, str] = field(default_factory=dict)
    """The path of each, by its name in the bundle."""
    snapshots: Snapshots = field(default_factory=Snapshots)

    def add_files(self, job: Job, out: str) -> None:
        """Those that the agent asked for. A recorder may have left others beside them."""
        recorders, tools = range(len(job.conditions.record)), job.conditions.show
        for name in (*map(log_name, recorders), *map(output_name, tools), *map(errors_name, tools)):
            if os.path.isfile(f"{out}/{name}"):
                self.logs[name] = allowance.start_and_end(f"{out}/{name}")
        names = [name for index in recorders for name in parts_of(index, os.listdir(out))]
        for folder in [name for name in names if os.path.isdir(f"{out}/{name}")]:
            inside = (name for name in os.listdir(f"{out}/{folder}") if name.startswith("data"))
            names += filter(_NAME.fullmatch, (f"{folder}/{name}" for name in inside))
        files = {name: f"{out}/{name}" for name in names if os.path.isfile(f"{out}/{name}")}
        # A file with holes takes no room here, and its copy would.
        sizes = (os.path.getsize(f"{out}/{name}") for name in (*files, *self.logs))
        allowance.refuse_above(job.max_output, sum(sizes))
        self.recordings = files

    def write(self, path: str, evidence: Evidence) -> None:
        with open(path, "wb", buffering=_PART_SIZE) as file:
            for name, content in self._parts(evidence):
                file.write(f"{name} {len(content)}\n".encode())
                file.write(content)

    def _parts(self, evidence: Evidence) -> Iterator[tuple[str, bytes]]:
        yield from self.logs.items()
        for name, path in self.recordings.items():
            try:
                yield from ((name, content) for content in _contents(path))
            except FileNotFoundError:  # a recorder that hung is still running, and may move it
                pass
            except OSError as error:
                evidence = Evidence(evidence.machine, error=f"cannot read {name}: {error.strerror}")
        taken = Snapshots() if evidence.error or evidence.lacking else self.snapshots
        yield EVIDENCE, _as_json([evidence, taken.as_json()])


def _contents(path: str) -> Iterator[bytes]:
    """As far as it goes now. An empty file has one part too."""
    with open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        for start in range(0, size or 1, _PART_SIZE):
            yield os.read(file.fileno(), min(_PART_SIZE, size - start))


def _as_json(value: object) -> bytes:
    return json.dumps(value, default=vars, separators=(",", ":"), check_circular=False).encode()


def unpack(answer: Path, folder: Path) -> None:
    """Make a new folder of its files. Raises ValueError if it is cut, or is no answer."""
    folder.mkdir()
    with answer.open("rb") as file:
        while head := _HEAD.fullmatch(file.readline(_LONGEST_HEAD).decode()):
            name, content = head[1], file.read(min(int(head[2]), answer.stat().st_size))
            if name == EVIDENCE:
                (folder / name).write_bytes(_with_snapshots(content))
                return
            try:
                (folder / name).parent.mkdir(exist_ok=True)
                with (folder / name).open("ab") as part:
                    part.write(content)
            except (FileExistsError, IsADirectoryError):
                raise ValueError("it has a file and a folder of one name") from None
    raise ValueError("it has no evidence")


def _with_snapshots(content: bytes) -> bytes:
    try:
        evidence, taken = json.loads(content)
        return _as_json(evidence | snapshots.as_evidence(**taken))
    except (AttributeError, LookupError, TypeError, ValueError):
        raise ValueError("its evidence cannot be read") from None
