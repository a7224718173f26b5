"""What the agent hands in for a job. It is one file, since each costs a guest many calls to 9p.

The file is a series of parts: a line with a name and a size, and then that many bytes. Parts of the
same name add up to one file of the bundle. The last part is the evidence.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from perfconform.agent import snapshots
from perfconform.agent.snapshots import Snapshots
from perfconform.evidence.names import ANY, EVIDENCE
from perfconform.evidence.schema import Evidence

_PART_SIZE = 1 << 19
_HEAD = re.compile(rf"({ANY}) (\d+)\n")
_LONGEST_HEAD = 1024


@dataclass
class Answer:
    """What a case has gathered beside its evidence. It is handed in even if the case fails."""

    logs: dict[str, bytes] = field(default_factory=dict)
    recordings: dict[str, str] = field(default_factory=dict)
    """The path of each, by its name in the bundle."""
    snapshots: Snapshots = field(default_factory=Snapshots)

    def write(self, path: str, evidence: Evidence) -> None:
        with open(path, "wb", buffering=_PART_SIZE) as file:
            for name, content in self._parts(evidence):
                file.write(f"{name} {len(content)}\n".encode())
                file.write(content)

    def _parts(self, evidence: Evidence) -> Iterator[tuple[str, bytes]]:
        yield from self.logs.items()
        for name, path in self.recordings.items():
            # A recorder that hung is still running, and may move its files.
            with suppress(FileNotFoundError), open(path, "rb", buffering=0) as file:
                yield name, b""
                size = os.fstat(file.fileno()).st_size
                for start in range(0, size, _PART_SIZE):
                    yield name, file.read(min(_PART_SIZE, size - start))
        seen = evidence, Snapshots() if evidence.error or evidence.lacking else self.snapshots
        yield EVIDENCE, _as_json(seen)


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
