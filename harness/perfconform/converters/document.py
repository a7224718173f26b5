"""perf's JSON: the samples that a recording should give, and those that a document has."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perfconform import perfdata
from perfconform.common.text import printable, quoted
from perfconform.converters.expected import FIRST_MARKER, TRACEPOINT, Sampled, samples_of
from perfconform.converters.tracepoints import tracepoint_strings
from perfconform.perfdata import Record, Recording, RecordType

_LARGEST = 256 << 20
_STRINGS = {
    "hostname": "hostname",
    "os-release": "osrelease",
    "arch": "arch",
    "perf-version": "version",
}
_OWN_KEYS = ("timestamp", "pid", "tid", "cpu", "comm", "callchain")
_ESCAPED_BYTE = re.compile(r"\\x[89a-f][0-9a-f]|[\x80-\xff\ufffd\udc80-\udcff]", re.IGNORECASE)


class Invalid(Exception):
    """The output is not the document that perf defines."""


@dataclass(frozen=True)
class Document:
    headers: dict[str, Any]
    samples: list[dict[str, Any]]


@dataclass(frozen=True)
class DueSample:
    offset: int
    """Of the record that it comes from."""
    time: int
    values: dict[str, Any]
    """By the keys of a sample. A call chain is its addresses, and text is bytes."""
    if_present: dict[str, bytes]
    """A tracepoint's strings, which perf leaves out up to 6.1."""


def read_document(path: Path) -> Document:
    if not path.is_file():
        raise Invalid("the converter made no file")
    if path.stat().st_size > _LARGEST:
        raise Invalid(f"it has over {_LARGEST >> 20} MB")
    try:
        text = path.read_bytes().decode()
        whole = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_not_json)
    except UnicodeDecodeError as error:
        raise Invalid(
            f"it has the byte {error.object[error.start]:#x}, which is not UTF-8"
        ) from None
    except OSError as error:
        raise Invalid(f"it cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"it is not JSON: {printable(str(error))}") from None
    match whole:
        case {"linux-perf-json-version": 1, "headers": dict(headers), "samples": list(samples)}:
            if all(isinstance(s, dict) and type(s.get("timestamp")) is int for s in samples):
                return Document(headers, samples)
            raise Invalid("a sample is not an object whose timestamp is a whole number")
    raise Invalid("it is not an object with linux-perf-json-version 1, headers and samples")


def _not_json(word: str) -> None:
    """Python takes NaN and Infinity for numbers, and other readers refuse the document."""
    raise ValueError(f"{word} is not a value")


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(members)) < len(members):
        [(key, _)] = Counter(key for key, _ in members).most_common(1)
        raise Invalid(f"an object has the key {quoted(key)} twice, and readers keep only one")
    return unique


def value_in(sample: dict[str, Any], key: str) -> Any:
    """In the terms of `DueSample.values`, if it has the right form."""
    value = sample.get(key)
    try:
        return tuple(int(frame["ip"], 16) for frame in value or ()) if key == "callchain" else value
    except (KeyError, TypeError, ValueError):
        return value


def first_frame(sample: dict[str, Any]) -> dict[str, Any]:
    """Empty if there is none in the right form."""
    match sample.get("callchain"):
        case [dict(frame), *_]:
            return frame
    return {}


def agrees(due: Any, actual: Any) -> bool:
    """JSON has no form for a byte that is not UTF-8, so any that stands for one will do."""
    if isinstance(due, list):
        return (
            isinstance(actual, list) and len(due) == len(actual) and all(map(agrees, due, actual))
        )
    if not isinstance(due, bytes):
        return bool(due == actual) and type(due) is type(actual)
    text = due.decode(errors="replace")
    if isinstance(actual, str) and "\ufffd" in text:
        return _ESCAPED_BYTE.sub("", actual) == _ESCAPED_BYTE.sub("", text)
    return bool(actual == text)


def due_headers(path: Path) -> dict[str, Any]:
    with perfdata.open(path) as recording:
        for _ in recording.records(RecordType.HEADER_FEATURE):
            pass  # which is where a pipe has them
        values = {name: feature.value for name, feature in recording.features.items()}
    names = _STRINGS | {"cmdline": "cmdline"}
    return {key: values[name] for key, name in names.items() if name in values}


def due_samples(path: Path) -> list[DueSample]:
    with perfdata.open(path) as recording:
        types = RecordType.SAMPLE, RecordType.COMM, RecordType.FORK, RecordType.CALLCHAIN_DEFERRED
        records = sorted(recording.records(*types), key=lambda record: record.time or 0)
        names = dict(_names_at_samples(records))
        return [
            _due(recording, each, names[id(each.record)]) for each in samples_of(recording, records)
        ]


def _names_at_samples(records: list[Record]) -> Iterator[tuple[int, bytes | None]]:
    """For each sample, the name that the recording has given its thread by then."""
    names: dict[int, bytes | None] = {}
    for record in records:
        if record.type == RecordType.COMM:
            names[record["tid"]] = record["comm"]
        elif record.type == RecordType.FORK and record.time:
            names[record["tid"]] = names.get(record["ptid"])
        elif record.type == RecordType.SAMPLE:
            yield id(record), names.get(record.fields.get("tid", -1))


def _due(recording: Recording, sampled: Sampled, comm: bytes | None) -> DueSample:
    record, attribute, fields = sampled
    values: dict[str, Any] = {key: fields[key] for key in ("pid", "tid", "cpu") if key in fields}
    if comm is not None:
        values["comm"] = comm
    chain = fields.get("callchain", [fields.get("ip", 0)])
    values["callchain"] = tuple(address for address in chain if address < FIRST_MARKER)
    strings = {}
    if attribute["type"] == TRACEPOINT:
        strings = tracepoint_strings(recording, attribute, fields["raw"])
    own = {key: value for key, value in strings.items() if key not in _OWN_KEYS}
    return DueSample(record.offset, record.time or 0, values, own)
